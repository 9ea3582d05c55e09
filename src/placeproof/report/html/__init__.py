"""One self-contained page: the rules, a diff's changes, and a grid of pods by pools."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from placeproof import text
from placeproof.diff import report as diffs
from placeproof.diff.model import Diff
from placeproof.errors import counted, listed
from placeproof.judge.view import View, coverage_of
from placeproof.model.finding import Finding
from placeproof.model.notes import Note, distinct
from placeproof.report import findings, markdown
from placeproof.report.html.grid import Details, grid
from placeproof.report.html.tags import tag

_SIGNS = {"passed": "✓", "failed": "✗", "xfailed": "≈", "error": "!", "unproven": "?"}
_LEGEND = "✓ the pod can land there. ✗ names each check that refuses it. Select a cell to see why."


def page(
    views: Sequence[View],
    ran_on: dict[str, str],
    notes: Sequence[Note],
    *,
    results: findings.Results | None = None,
    diff: Diff | None = None,
) -> str:
    details = Details()
    title, parts = "Where pods can land", list[Element]()
    if results is not None:
        title, parts = f"Placement policies: {markdown.tally(results)}", [_rules(results)]
    if diff is not None:
        title, parts = diffs.headline(diff), list(_changes(diff))
    if views:
        grids = (_grid(view, results, diff, details) for view in views)
        parts.append(tag("section", tag("h2", "Pods by pools"), tag("p", _LEGEND), *grids, data_group=""))
    own = (note for view in views for note in view.notes)
    every_note = distinct([*notes, *(results.notes if results else ()), *own])
    if lines := text.note_lines(every_note, most=len(every_note)):
        parts.append(tag("section", tag("h2", "Notes"), tag("ul", *(tag("li", line) for line in lines))))
    parts.append(tag("p", str(results.coverage if results else coverage_of(views))))
    about = " · ".join(filter(None, ["placeproof", text.ran_on(ran_on)]))
    header = tag("header", tag("p", about), tag("h1", title))
    return _document(title, [header, _filters(), tag("main", *parts), _dialog()], details)


def _grid(view: View, results: findings.Results | None, diff: Diff | None, details: Details) -> Element:
    here = (view.policy, view.cluster.name)
    changes = {
        each.pod.id: each for each in (diff.changes if diff else ()) if (each.policy, each.cluster) == here
    }
    failing = {
        pod
        for finding in (results.findings if results else ())
        if finding.exit_code and (finding.file, finding.cluster) == here
        for failure in finding.failures
        for pod in failure.pods
    }
    return grid(view, changes, failing, details)


def _rules(results: findings.Results) -> Element:
    rows = map(_rule, markdown.worst_first(results))
    return tag("section", tag("h2", "Rules"), tag("div", *rows, class_="list"), data_group="")


def _rule(finding: Finding) -> Element:
    outcome = findings.outcome(finding)
    word = markdown.STATUS[outcome]
    where = " · ".join(filter(None, [f"{finding.file}:{finding.line}", finding.cluster]))
    summary = tag(
        "summary",
        tag("b", f"{_SIGNS[outcome]} {word}", class_=finding.status),
        tag("span", finding.name),
        tag("small", where),
    )
    body = [tag("pre", "\n".join(lines))] if (lines := findings.body(finding)) else []
    if finding.pods:
        body.append(tag("p", f"{counted(len(finding.pods), 'pod')}: {listed(finding.pods, most=30)}"))
    state = {"open": "", "data_marked": ""} if finding.exit_code else {}
    words = " ".join([word, finding.name, where, *finding.pods])
    return tag("details", summary, *body, data_words=words, **state)


def _changes(diff: Diff) -> Iterator[Element]:
    for title, alike in diffs.sections(diff):
        items: list[Element] = []
        for change, pods in alike.items():
            summary = tag("summary", tag("span", listed(pods)), tag("small", diffs.place_of(change)))
            lines = (
                tag("li", lead, *(tag("small", why) for why in reasons))
                for lead, reasons in diffs.story(change)
            )
            words = " ".join([*pods, diffs.place_of(change), "changed"])
            shown = {"open": ""} if len(items) < 5 else {}
            items.append(
                tag("details", summary, tag("ul", *lines), data_words=words, data_marked="", **shown)
            )
        yield tag("section", tag("h2", title), tag("div", *items, class_="list"), data_group="")
    if diff.events:
        texts = (f"{diffs.place_of(each)}: {each.text}" for each in diff.events)
        events = tag("ul", *(tag("li", each, data_words=each, data_marked="") for each in texts))
        yield tag("section", tag("h2", diffs.EVENTS), events, data_group="")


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
    style, script = (
        resources.files(__name__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js")
    )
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
    data = json.dumps(details.all, separators=(",", ":")).replace("<", "\\u003c")
    scripts = tag("script", data, id="details", type="application/json"), tag("script", script)
    root = tag("html", head, tag("body", *body, *scripts), lang="en")
    return f"<!doctype html>\n{tostring(root, encoding='unicode', method='html')}\n"


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
