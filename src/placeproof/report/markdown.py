"""Reports for a pull request's comment.

Whatever a user wrote goes in code, where markup, HTML, links and mentions mean nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from placeproof import text
from placeproof.diff import report as diffs
from placeproof.diff.model import Diff
from placeproof.errors import counted, listed
from placeproof.judge.view import View, coverage_of
from placeproof.model.coverage import Coverage
from placeproof.model.finding import Finding
from placeproof.model.notes import Note
from placeproof.report import findings, where

LIMIT = 60_000  # bytes; a GitHub comment holds 65,536 characters
_WIDEST = 400
_MOST_LINES = 40
_MOST_COLUMNS = 12
STATUS = {
    "error": "error",
    "unproven": "unproven",
    "failed": "failed",
    "xfailed": "failed as expected",
    "passed": "passed",
}


def code(value: str) -> str:
    line = _clipped(text.safe(" ".join(value.splitlines()))).strip() or "''"
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def fenced(lines: Iterable[str]) -> str:
    parts = [_clipped(text.safe(part)) for line in lines for part in line.splitlines()]
    rest = len(parts) - _MOST_LINES
    body = "\n".join(parts[:_MOST_LINES] + ([f"and {counted(rest, 'more line')}"] if rest > 0 else []))
    return f"\n{_ticks(body, 3)}text\n{body}\n{_ticks(body, 3)}"


def _clipped(line: str) -> str:
    return line if len(line) <= _WIDEST else f"{line[:_WIDEST]}…"


def _ticks(content: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", content))])


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    def row(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    yield f"\n{row(head)}\n{row(['---'] * len(head))}"
    yield from map(row, rows)


def _document(parts: Iterable[str], ran_on: dict[str, str], notes: Sequence[Note], coverage: Coverage) -> str:
    """Each part is whole Markdown, so the report can end after any of them. What matters most comes first."""
    kept, size = [], 0
    more = ["\nNotes:\n", *(f"- {code(line)}" for line in text.note_lines(notes, most=20))] if notes else []
    for part in (part for group in (parts, more) for part in group):
        if (size := size + len(part.encode()) + 1) > LIMIT:
            kept.append("\n**The rest is too long for a comment.** `--html` and `--json` have all of it.")
            break
        kept.append(part)
    footer = ", ".join(filter(None, ["placeproof", text.ran_on(ran_on)]))
    return "\n".join([*kept, f"\n{coverage}", f"\n_{footer}_"])


def tally(results: findings.Results) -> str:
    counts = Counter(findings.outcome(finding) for finding in results.findings)
    parts = [
        counted(count, "error") if status == "error" else f"{count:,} {word}"
        for status, word in STATUS.items()
        if (count := counts[status])
    ]
    return ", ".join(parts) or "nothing ran"


def worst_first(results: findings.Results) -> list[Finding]:
    return sorted(results.findings, key=lambda finding: list(STATUS).index(findings.outcome(finding)))


def of_results(results: findings.Results) -> str:
    def parts() -> Iterator[str]:
        yield f"### Placement policies: {tally(results)}"
        ordered = worst_first(results)
        for each in (each for each in ordered if each.exit_code):
            cluster = f" on {code(each.cluster)}" if each.cluster else ""
            title = f"**{findings.outcome(each).capitalize()}:** {code(each.name)} at {_at(each)}{cluster}"
            yield f"\n{title}\n{fenced(findings.body(each))}"
        rows = (
            [STATUS[findings.outcome(each)], code(each.name), _at(each), each.cluster and code(each.cluster)]
            for each in ordered
        )
        yield from _table(["Result", "Test", "File", "Cluster"], rows) if ordered else ()

    return _document(parts(), results.ran_on, results.notes, results.coverage)


def _at(finding: Finding) -> str:
    return code(f"{finding.file}:{finding.line}")


def of_views(views: Sequence[View], ran_on: dict[str, str]) -> str:
    def parts() -> Iterator[str]:
        yield "### Where pods can land"
        for view in views:
            cluster = view.cluster
            wide = len(cluster.pools) > _MOST_COLUMNS
            yield f"\n{code(cluster.name)}, provider {cluster.provider}"
            rows = (
                [
                    code(pod.id),
                    *(
                        [listed(map(code, verdict.pools)) or "-"]
                        if wide
                        else where.cells(cluster, verdict.nodes)
                    ),
                    verdict.outcome,
                ]
                for pod, verdict in view.judged
            )
            yield from _table(["Pod", *(["Pools"] if wide else map(code, cluster.pools)), "Outcome"], rows)
            if messages := where.messages(view):
                yield fenced(messages)

    return _document(parts(), ran_on, [note for view in views for note in view.notes], coverage_of(views))


def of_diff(diff: Diff, ran_on: dict[str, str]) -> str:
    def parts() -> Iterator[str]:
        yield f"### {diffs.headline(diff, code)}"
        for title, alike in diffs.sections(diff):
            yield f"\n#### {title}"
            for change, pods in alike.items():
                yield f"\n{listed(map(code, pods))} in {diffs.place_of(change, code)}\n"
                for lead, reasons in diffs.story(change, code):
                    yield "\n".join([f"- {lead}", *(f"  - {code(why)}" for why in reasons[:_MOST_LINES])])
        if diff.events:
            yield f"\n#### {diffs.EVENTS}\n"
            yield from (f"- {diffs.place_of(each, code)}: {code(each.text)}" for each in diff.events)

    return _document(parts(), ran_on, diff.notes, coverage_of(diff.views))
