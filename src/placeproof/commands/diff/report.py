"""A placement diff as JSON, and in the words that the terminal, Markdown and the page all use."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from placeproof import text
from placeproof.commands.diff.model import Diff, Event, Move, Place, PodChange, RuleChange
from placeproof.data import Json
from placeproof.errors import counted, listed
from placeproof.model import remarks
from placeproof.model.pod import identity

SECTIONS = ("New access to spot or GPU pools", "Guards lost", "Other changes")
EVENTS = "Policies, clusters and pools"
RULES = "Rules with a new result"
_WAS = {
    "passed": "passed",
    "failed": "failed",
    "xfailed": "failed as expected",
    "unproven": "was UNPROVEN",
    "error": "could not be judged",
}
_IS = {
    "passed": "now passes",
    "failed": "now fails",
    "xfailed": "now fails as expected",
    "unproven": "is now UNPROVEN",
    "error": "now cannot be judged",
}
_MOST_LINES = 8  # of each sort, for a pod

Quote = Callable[[str], str]  # marks the user's own text
Line = tuple[str, Sequence[str]]  # what happened, and why


def headline(diff: Diff, quote: Quote = str) -> str:
    since = f"since {quote(diff.base)}"
    if not diff.commit.startswith(diff.base):
        since += f" ({diff.commit[:7]})"
    if not diff:
        return f"No placement changed {since}"
    rules = f"the result of {counted(len(diff.rules), 'rule')} changed"
    if not diff.changes:
        return f"No pod moved {since}, but {rules if diff.rules else 'policies or pools changed'}"
    line = f"Placement changed for {counted(len(diff.changes), 'pod')} {since}"
    opened = sum(change.opens for change in diff.changes)
    if opened:
        line += f", {opened:,} with new access to spot or GPU pools"
    unguarded = sum(bool(change.unguarded) for change in diff.changes)
    if unguarded:
        line += f", {unguarded:,} with a guard lost"
    return f"{line}; {rules}" if diff.rules else line


def rule_story(change: RuleChange, quote: Quote = str) -> Line:
    lead = f"{place_of(change, quote)}: {quote(repr(change.name))} {_WAS[change.before]}"
    return f"{lead}, and {_IS[change.after]}", [change.reason] if change.reason else []


def sections(diff: Diff) -> Iterator[tuple[str, dict[PodChange, list[str]]]]:
    """Yield each section's title, and its changes with the pods that changed alike."""
    for rank, title in enumerate(SECTIONS):
        alike: dict[PodChange, list[str]] = {}
        for change in diff.changes:
            if change.rank == rank:
                alike.setdefault(change, []).append(change.pod.id)
        if alike:
            yield title, alike


def story(change: PodChange, quote: Quote = str) -> list[Line]:
    """Say what happened to a pod."""
    before = change.before
    after = change.after
    lines: list[Line] = []
    if not before or not after or before.outcome != after.outcome:
        lines.append((_outcome(before, after), [after.message] if after and after.message else []))
    lines += _moves(change.gained, quote, lambda _, pools: f"{'gains' if before else 'can use'} {pools}")
    lines += _moves(change.unguarded, quote, _guard)
    lines += _moves(change.lost, quote, lambda _, pools: f"{'loses' if after else 'could use'} {pools}")
    for edit in change.edits[:_MOST_LINES]:
        verb, source = ("new", "from") if edit.added else ("dropped", "which was at")
        origin = f", {source} {quote(edit.origin)}" if edit.origin else ""
        lines.append((f"{verb} {edit.kind}: {quote(edit.text)}{origin}", []))
    if len(change.edits) > _MOST_LINES:
        lines.append((f"and {counted(len(change.edits) - _MOST_LINES, 'more edit')}", []))
    return lines


def _outcome(before: Place | None, after: Place | None) -> str:
    if not after:
        return "is removed"
    if not before:
        return "is new" + ("" if after.outcome == "schedulable" else f", and {after.outcome}")
    return f"was {before.outcome}, and is now {after.outcome}"


def _guard(move: Move, pools: str) -> str:
    left = f"only {' and '.join(move.holding)} now" if move.holding else "no one check now"
    verb = "hold" if len(move.holding) > 1 else "holds"
    return f"loses the {' and '.join(move.checks)} guard on {pools}: {left} {verb}"


def _moves(moves: Sequence[Move], quote: Quote, lead: Callable[[Move, str], str]) -> list[Line]:
    alike: dict[object, list[Move]] = {}
    for move in moves:
        alike.setdefault((move.checks, move.holding, move.reasons), []).append(move)
    lines: list[Line] = [
        (lead(group[0], listed(_pool(move, quote) for move in group)), group[0].reasons)
        for group in alike.values()
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [(f"and {len(lines) - _MOST_LINES:,} more; --json lists them all", [])]
    return lines


def _pool(move: Move, quote: Quote) -> str:
    nodes = f"{listed(map(quote, move.nodes), most=3)} of " if move.nodes else ""
    return nodes + quote(move.pool) + (f" ({', '.join(move.traits)})" if move.traits else "")


def place_of(subject: PodChange | Event | RuleChange, quote: Quote = str) -> str:
    return quote(subject.policy) + (f" on {quote(subject.cluster)}" if subject.cluster else "")


def as_text(diff: Diff) -> str:
    blocks = [[headline(diff)]]
    if diff.rules:
        blocks.append([f"{RULES}:", *text.indented(_with_reasons(map(rule_story, diff.rules)))])
    for title, alike in sections(diff):
        blocks.append([f"{title}:"])
        for change, pods in alike.items():
            lines = text.indented(_with_reasons(story(change)))
            blocks.append(text.indented([f"{listed(pods)} in {place_of(change)}", *lines]))
    if diff.events:
        lines = [f"{place_of(event)}: {event.text}" for event in diff.events]
        blocks.append([f"{EVENTS}:", *text.indented(lines)])
    blocks.append(text.note_lines(diff.notes))
    blocks.append([str(diff.coverage)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _with_reasons(lines: Iterable[Line]) -> Iterator[str]:
    for lead, reasons in lines:
        yield lead
        yield from text.indented(f"- {reason}" for reason in reasons)


def as_json(diff: Diff, ran_on: dict[str, str]) -> Json:
    """What `diff --json` prints."""
    return {
        **ran_on,
        "base": diff.base,
        "commit": diff.commit,
        "changed": bool(diff),
        **diff.coverage.as_json(),
        "rules": [_rule(change) for change in diff.rules],
        "pods": [_pod(change) for change in diff.changes],
        "events": [
            {"policy": event.policy, "cluster": event.cluster, "text": event.text} for event in diff.events
        ],
        **remarks.as_json(diff.notes),
    }


def _rule(change: RuleChange) -> Json:
    return {
        "policy": change.policy,
        "cluster": change.cluster,
        "name": change.name,
        "before": change.before,
        "after": change.after,
        "reason": change.reason,
    }


def _pod(change: PodChange) -> Json:
    return {
        **identity(change.pod),
        "policy": change.policy,
        "cluster": change.cluster,
        "change": _kind(change),
        "opensSpotOrGpu": change.opens,
        "before": _place(change.before),
        "after": _place(change.after),
        "gained": [_move(move) for move in change.gained],
        "lost": [_move(move) for move in change.lost],
        "guardsLost": [
            {**_move(move), "checks": move.checks, "holding": move.holding} for move in change.unguarded
        ],
        "edits": [
            {"added": edit.added, "kind": edit.kind, "text": edit.text, "origin": edit.origin}
            for edit in change.edits
        ],
    }


def _kind(change: PodChange) -> str:
    if not change.before:
        return "added"
    return "changed" if change.after else "removed"


def _place(place: Place | None) -> Json | None:
    if not place:
        return None
    return {"outcome": place.outcome, "pools": place.pools, "message": place.message}


def _move(move: Move) -> Json:
    return {"pool": move.pool, "traits": move.traits, "nodes": move.nodes, "reasons": move.reasons}
