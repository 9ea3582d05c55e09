"""One self-contained page: the rules, a diff's changes, and a grid of pods by pools."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from placeproof import text
from placeproof.commands.audit.model import Audit
from placeproof.commands.diff import report as diff_report
from placeproof.commands.diff.model import Diff
from placeproof.commands.verify.model import Verification
from placeproof.engine.views import View, coverage_of
from placeproof.errors import counted, listed
from placeproof.masking import masked_data
from placeproof.model.finding import Finding
from placeproof.model.remarks import Remark
from placeproof.report import findings, markdown
from placeproof.report.html.grid import Details, grid
from placeproof.report.html.tags import tag

_SIGNS = {"passed": "✓", "failed": "✗", "xfailed": "≈", "error": "!", "unproven": "?"}
_MOST_WORDS = 1000  # pods by which the filter finds a rule; a range has thousands
_LEGEND = "✓ the pod can land there. ✗ names each check that refuses it. Select a cell to see why."


def page(
    views: Sequence[View],
    ran_on: dict[str, str],
    notes: Sequence[Remark],
    *,
    results: findings.Results | None = None,
    diff: Diff | None = None,
) -> str:
    """Return the page of `where`, or with `results` that of `test`, or with `diff` that of `diff`."""
    details = Details()
    title = "Where pods can land"
    coverage = coverage_of(views)
    notes = list(notes)
    parts: list[Element] = []
    if results is not None:
        title = f"Placement policies: {markdown.tally(results)}"
        coverage = results.coverage
        notes += results.notes
        parts.append(_rules(results))
    if diff is not None:
        title = diff_report.headline(diff)
        parts += _changes(diff)
    if views:
        grids = (_grid(view, results, diff, details) for view in views)
        parts.append(tag("section", tag("h2", "Pods by pools"), tag("p", _LEGEND), *grids, data_group=""))
    notes += (note for view in views for note in view.notes)
    if notes:
        parts.append(_notes(notes))
    parts.append(tag("p", str(coverage), class_="counts"))
    return _framed(title, parts, ran_on, details)


def audit_page(audit: Audit, ran_on: dict[str, str]) -> str:
    """Return the page of `audit`. Its views must hold each check's verdict."""
    from placeproof.commands.audit.report import headline
    from placeproof.report.html.audit import sections

    details = Details()
    parts = list(sections(audit))
    grids = []
    for view in audit.views:
        own = (finding for finding in audit.findings if finding.cluster == view.cluster.name)
        grids.append(
            grid(view, {}, {pod.id: finding.check for finding in own for pod in finding.pods}, details)
        )
    if grids:
        parts.append(tag("section", tag("h2", "Pods by pools"), tag("p", _LEGEND), *grids, data_group=""))
    if audit.notes:
        parts.append(_notes(audit.notes))
    return _framed(f"Placement audit: {headline(audit).lower()}", parts, ran_on, details)


def verify_page(result: Verification, ran_on: dict[str, str]) -> str:
    from placeproof.commands.verify.report import headline
    from placeproof.report.html.verify import sections

    parts = [*sections(result), *([_notes(result.notes)] if result.notes else ())]
    return _framed(f"The repository and the cluster: {headline(result).lower()}", parts, ran_on, Details())


def _framed(title: str, parts: Sequence[Element], ran_on: dict[str, str], details: Details) -> str:
    about = " · ".join(filter(None, ["placeproof", text.ran_on(ran_on)]))
    header = tag("header", tag("p", about), tag("h1", title))
    return _document(title, [header, _filters(), tag("main", *parts), _dialog()], details)


def _notes(notes: Sequence[Remark]) -> Element:
    items = []
    for note in text.worst_first(notes):
        fix = [tag("small", str(note.fix))] if note.fix else []
        items.append(tag("li", text.note_line(note), *fix, class_=note.lead))
    return tag("section", tag("h2", "Notes"), tag("ul", *items))


def _grid(view: View, results: findings.Results | None, diff: Diff | None, details: Details) -> Element:
    here = (view.policy, view.cluster.name)
    changes = {}
    failing = set()
    if diff is not None:
        changes = {
            change.pod.id: change for change in diff.changes if (change.policy, change.cluster) == here
        }
    if results is not None:
        for finding in results.findings:
            if finding.exit_code and (finding.file, finding.cluster) == here:
                failing |= {pod for failure in finding.failures for pod in failure.pods}
    return grid(view, changes, dict.fromkeys(failing, "fails a rule"), details)


def _rules(results: findings.Results) -> Element:
    rows = map(_rule, markdown.worst_first(results))
    return tag("section", tag("h2", "Rules"), tag("div", *rows, class_="list"), data_group="")


def _rule(finding: Finding) -> Element:
    outcome = finding.status
    word = markdown.STATUS[outcome]
    where = " · ".join(filter(None, [f"{finding.file}:{finding.line}", finding.cluster]))
    summary = tag(
        "summary",
        tag("b", f"{_SIGNS[outcome]} {word}", class_=outcome),
        tag("span", finding.name),
        tag("small", where),
    )
    lines = findings.body(finding)
    body = [tag("pre", "\n".join(lines))] if lines else []
    if finding.pods:
        body.append(tag("p", f"{counted(len(finding.pods), 'pod')}: {listed(finding.pods, most=30)}"))
    state = {"open": "", "data_marked": ""} if finding.exit_code else {}
    words = " ".join([word, finding.name, where, *finding.pods[:_MOST_WORDS]])
    return tag("details", summary, *body, data_words=words, **state)


def _changes(diff: Diff) -> Iterator[Element]:
    if diff.rules:
        yield _marked_list(diff_report.RULES, map(diff_report.rule_story, diff.rules))
    for title, alike in diff_report.sections(diff):
        items: list[Element] = []
        for change, pods in alike.items():
            place = diff_report.place_of(change)
            summary = tag("summary", tag("span", listed(pods)), tag("small", place))
            lines = tag("ul", *(_item(lead, reasons) for lead, reasons in diff_report.story(change)))
            words = " ".join([*pods, place, "changed"])
            state = {"open": ""} if len(items) < 5 else {}
            items.append(tag("details", summary, lines, data_words=words, data_marked="", **state))
        yield tag("section", tag("h2", title), tag("div", *items, class_="list"), data_group="")
    if diff.events:
        events = ((f"{diff_report.place_of(event)}: {event.text}", ()) for event in diff.events)
        yield _marked_list(diff_report.EVENTS, events)


def _marked_list(title: str, lines: Iterable[diff_report.Line]) -> Element:
    items = (_item(lead, reasons, data_words=lead, data_marked="") for lead, reasons in lines)
    return tag("section", tag("h2", title), tag("ul", *items), data_group="")


def _item(lead: str, reasons: Sequence[str], **attributes: str) -> Element:
    return tag("li", lead, *(tag("small", reason) for reason in reasons), **attributes)


def _asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")


def _filters() -> Element:
    hint = "Filter by pod, rule or file; on:POOL for the pods that can use a pool"
    return tag(
        "nav",
        tag("input", id="filter", type="search", placeholder=hint, aria_label=hint),
        tag("label", tag("input", id="marked", type="checkbox"), " Only what needs a look"),
        tag("output", id="count"),
        hidden="",  # until the script runs
    )


def _dialog() -> Element:
    close = tag("form", tag("button", "Close"), method="dialog")
    return tag(
        "dialog", tag("div", close, tag("h2", id="cell"), tag("table", id="checks")), aria_labelledby="cell"
    )


def _document(title: str, body: list[Element], details: Details) -> str:
    style = _asset("page.css")
    script = _asset("page.js")
    # The page can load nothing, and run nothing but its own script.
    allowed = f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=allowed),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", style),
    )
    # A script's text is not escaped, so it must hold no '<' of the user's.
    data = json.dumps(masked_data(details.all), separators=(",", ":")).replace("<", "\\u003c")
    scripts = tag("script", data, id="details", type="application/json"), tag("script", script)
    root = tag("html", head, tag("body", *body, *scripts), lang="en")
    return f"<!doctype html>\n{tostring(root, encoding='unicode', method='html')}\n"


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
