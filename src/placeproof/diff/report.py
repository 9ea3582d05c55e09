"""A placement diff, for a terminal and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from placeproof import text
from placeproof.data import Json
from placeproof.diff.model import Change, Diff, Event, Move, Place
from placeproof.errors import counted, listed
from placeproof.model import notes
from placeproof.model.pod import identity

SECTIONS = ("New access to spot or GPU pools", "Guards lost", "Other changes")
EVENTS = "Policies, clusters and pools"
_MOST_LINES = 8  # of each sort, for a pod

Quote = Callable[[str], str]  # marks the user's own text
Line = tuple[str, Sequence[str]]  # what happened, and why


def headline(diff: Diff, quote: Quote = str) -> str:
    since = f"since {quote(diff.base)}" + (
        "" if diff.commit.startswith(diff.base) else f" ({diff.commit[:7]})"
    )
    if not diff:
        return f"No placement changed {since}"
    if not diff.changes:
        return f"No pod moved {since}, but policies or pools changed"
    opened = sum(change.opens for change in diff.changes)
    unguarded = sum(bool(change.unguarded) for change in diff.changes)
    parts = [
        f"Placement changed for {counted(len(diff.changes), 'pod')} {since}",
        *([f"{opened:,} with new access to spot or GPU pools"] if opened else []),
        *([f"{unguarded:,} with a guard lost"] if unguarded else []),
    ]
    return ", ".join(parts)


def sections(diff: Diff) -> Iterator[tuple[str, dict[Change, list[str]]]]:
    """Each title, and its changes with the pods that changed alike."""
    for rank, title in enumerate(SECTIONS):
        alike: dict[Change, list[str]] = {}
        for change in diff.changes:
            if change.rank == rank:
                alike.setdefault(change, []).append(change.pod.id)
        if alike:
            yield title, alike


def story(change: Change, quote: Quote = str) -> list[Line]:
    before, after = change.before, change.after
    lines: list[Line] = []
    if not before or not after or before.outcome != after.outcome:
        lines.append((_outcome(before, after), [after.message] if after and after.message else []))
    lines += _moves(change.gained, quote, lambda _, pools: f"{'gains' if before else 'can use'} {pools}")
    lines += _moves(change.unguarded, quote, _guard)
    lines += _moves(change.lost, quote, lambda _, pools: f"{'loses' if after else 'could use'} {pools}")
    for edit in change.edits[:_MOST_LINES]:
        origin = f", {'from' if edit.added else 'which was at'} {quote(edit.origin)}" if edit.origin else ""
        lines.append((f"{'new' if edit.added else 'dropped'} {edit.kind}: {quote(edit.text)}{origin}", []))
    rest = len(change.edits) - _MOST_LINES
    return lines + ([(f"and {counted(rest, 'more edit')}", [])] if rest > 0 else [])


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
    rest = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + ([(f"and {rest:,} more; --json lists them all", [])] if rest > 0 else [])


def _pool(move: Move, quote: Quote) -> str:
    nodes = f"{listed(map(quote, move.nodes), most=3)} of " if move.nodes else ""
    return nodes + quote(move.pool) + (f" ({', '.join(move.traits)})" if move.traits else "")


def place_of(subject: Change | Event, quote: Quote = str) -> str:
    return quote(subject.policy) + (f" on {quote(subject.cluster)}" if subject.cluster else "")


def as_text(diff: Diff) -> str:
    blocks = [[headline(diff)]]
    for title, alike in sections(diff):
        blocks.append([f"{title}:"])
        for change, pods in alike.items():
            lines = [
                line
                for lead, reasons in story(change)
                for line in (lead, *text.indented(f"- {why}" for why in reasons))
            ]
            blocks.append(text.indented([f"{listed(pods)} in {place_of(change)}", *text.indented(lines)]))
    if diff.events:
        blocks.append(
            [f"{EVENTS}:", *text.indented(f"{place_of(each)}: {each.text}" for each in diff.events)]
        )
    blocks.append(text.note_lines(diff.notes))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_json(diff: Diff, ran_on: dict[str, str]) -> Json:
    return {
        **ran_on,
        "base": diff.base,
        "commit": diff.commit,
        "changed": bool(diff),
        "pods": [
            {
                **identity(each.pod),
                "policy": each.policy,
                "cluster": each.cluster,
                "change": "added" if not each.before else "changed" if each.after else "removed",
                "opensSpotOrGpu": each.opens,
                "before": each.before and asdict(each.before),
                "after": each.after and asdict(each.after),
                "gained": [*map(_move, each.gained)],
                "lost": [*map(_move, each.lost)],
                "guardsLost": [asdict(move) for move in each.unguarded],
                "edits": [*map(asdict, each.edits)],
            }
            for each in diff.changes
        ],
        "events": [*map(asdict, diff.events)],
        **notes.as_json(diff.notes),
    }


def _move(move: Move) -> Json:
    return {"pool": move.pool, "traits": move.traits, "nodes": move.nodes, "reasons": move.reasons}
