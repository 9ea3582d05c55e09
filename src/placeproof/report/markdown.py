"""Reports for a pull request's comment.

Whatever a user wrote goes in code, where markup, HTML, links and mentions mean nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from placeproof import text
from placeproof.commands.diff import report as diff_report
from placeproof.commands.diff.model import Diff
from placeproof.engine.reach import Reach
from placeproof.engine.views import View, coverage_of
from placeproof.errors import counted, listed
from placeproof.model.coverage import Coverage
from placeproof.model.finding import Finding
from placeproof.model.remarks import Remark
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
    """Set a value as inline code."""
    line = _clipped(text.safe(" ".join(value.splitlines()))).strip() or "''"
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def fenced(lines: Iterable[str]) -> str:
    """Set some lines as a block of code."""
    parts = [_clipped(text.safe(part)) for line in lines for part in line.splitlines()]
    if len(parts) > _MOST_LINES:
        parts[_MOST_LINES:] = [f"and {counted(len(parts) - _MOST_LINES, 'more line')}"]
    body = "\n".join(parts)
    fence = _ticks(body, 3)
    return f"\n{fence}text\n{body}\n{fence}"


def _clipped(line: str) -> str:
    return line if len(line) <= _WIDEST else f"{line[:_WIDEST]}…"


def _ticks(content: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", content))])


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    def row(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    yield f"\n{row(head)}\n{row(['---'] * len(head))}"
    yield from map(row, rows)


def _document(
    parts: Iterable[str], ran_on: dict[str, str], notes: Sequence[Remark], coverage: Coverage
) -> str:
    """Join as many parts as fit a comment. Each is whole Markdown, so the report can end after any."""
    kept = []
    size = 0
    for part in chain(parts, _notes(notes)):
        size += len(part.encode()) + 1
        if size > LIMIT:
            kept.append("\n**The rest is too long for a comment.** `--html` and `--json` have all of it.")
            break
        kept.append(part)
    footer = ", ".join(filter(None, ["placeproof", text.ran_on(ran_on)]))
    return "\n".join([*kept, f"\n{coverage}", f"\n_{footer}_"])


def _notes(notes: Sequence[Remark]) -> Iterator[str]:
    if notes:
        yield "\nNotes:\n"
        yield from (f"- {code(line)}" for line in text.note_lines(notes, most=20))


def tally(results: findings.Results) -> str:
    """Return a phrase such as "1 failed, 4 passed"."""
    counts = Counter[str](finding.status for finding in results.findings)
    parts = [counted(counts["error"], "error")] if counts["error"] else []
    parts += [
        f"{counts[status]:,} {word}"
        for status, word in STATUS.items()
        if counts[status] and status != "error"
    ]
    return ", ".join(parts) or "nothing ran"


def worst_first(results: findings.Results) -> list[Finding]:
    return sorted(results.findings, key=lambda finding: list(STATUS).index(finding.status))


def of_results(results: findings.Results) -> str:
    return _document(_result_parts(results), results.ran_on, results.notes, results.coverage)


def _result_parts(results: findings.Results) -> Iterator[str]:
    yield f"### Placement policies: {tally(results)}"
    rows = []
    for finding in worst_first(results):
        outcome = finding.status
        cluster = code(finding.cluster) if finding.cluster else ""
        rows.append([STATUS[outcome], code(finding.name), _at(finding), cluster])
        if finding.exit_code:
            title = f"**{outcome.capitalize()}:** {code(finding.name)} at {_at(finding)}"
            if cluster:
                title += f" on {cluster}"
            yield f"\n{title}\n{fenced(findings.body(finding))}"
    if rows:
        yield from _table(["Result", "Test", "File", "Cluster"], rows)


def _at(finding: Finding) -> str:
    return code(f"{finding.file}:{finding.line}")


def of_views(views: Sequence[View], ran_on: dict[str, str]) -> str:
    parts = chain(["### Where pods can land"], *map(_view_parts, views))
    return _document(
        parts, ran_on, [note for view in views for note in where.remarks_on(view)], coverage_of(views)
    )


def _view_parts(view: View) -> Iterator[str]:
    cluster = view.cluster
    wide = len(cluster.pools) > _MOST_COLUMNS

    def cells(reach: Reach) -> list[str]:
        if wide:
            return [listed(map(code, where.pool_names(reach))) or "-"]
        return where.cells(reach)

    yield f"\n{code(cluster.name)}, provider {cluster.provider}"
    columns = ["Pools"] if wide else map(code, cluster.pools)
    rows = ([code(pod.id), *cells(reach), reach.outcome] for pod, reach in view.judged)
    yield from _table(["Pod", *columns, "Outcome"], rows)
    messages = where.messages(view)
    if messages:
        yield fenced(messages)


def of_diff(diff: Diff, ran_on: dict[str, str]) -> str:
    return _document(_diff_parts(diff), ran_on, diff.notes, diff.coverage)


def _diff_parts(diff: Diff) -> Iterator[str]:
    yield f"### {diff_report.headline(diff, code)}"
    if diff.rules:
        yield f"\n#### {diff_report.RULES}\n"
        yield from (_bullet(*diff_report.rule_story(rule, code)) for rule in diff.rules)
    for title, alike in diff_report.sections(diff):
        yield f"\n#### {title}"
        for change, pods in alike.items():
            yield f"\n{listed(map(code, pods))} in {diff_report.place_of(change, code)}\n"
            yield from (_bullet(lead, reasons) for lead, reasons in diff_report.story(change, code))
    if diff.events:
        yield f"\n#### {diff_report.EVENTS}\n"
        yield from (f"- {diff_report.place_of(event, code)}: {code(event.text)}" for event in diff.events)


def _bullet(lead: str, reasons: Sequence[str]) -> str:
    return "\n".join([f"- {lead}", *(f"  - {code(reason)}" for reason in reasons[:_MOST_LINES])])
