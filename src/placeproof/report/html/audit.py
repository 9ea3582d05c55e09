"""The parts of the page that only an audit has."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from placeproof.commands.audit import report
from placeproof.commands.audit.model import Audit, AuditedCluster, AuditFinding
from placeproof.errors import counted
from placeproof.model.remarks import Remark
from placeproof.report.html.tags import tag

_OPEN_FINDINGS = 3


def sections(audit: Audit) -> Iterator[Element]:
    yield tag("p", audit.counts, class_="counts")
    findings = [
        _finding(finding, is_open=number < _OPEN_FINDINGS) for number, finding in enumerate(audit.findings)
    ]
    parts = {
        "Findings": findings,
        "Only possible, since something is not known": [
            _finding(own, is_open=False) for own in audit.possible
        ],
        "Not judged": [_not_judged(step, group) for step, group in report.by_step(audit.not_judged)],
        "Clusters": [_cluster(cluster) for cluster in audit.clusters],
    }
    for title, items in parts.items():
        if items:
            yield tag("section", tag("h2", title), tag("div", *items, class_="list"), data_group="")


def _finding(finding: AuditFinding, *, is_open: bool) -> Element:
    sign = tag("b", f"✗ {finding.check}", class_="failed")
    if finding.guesses:
        sign = tag("b", f"? {finding.check}, possibly", class_="xfailed")
    summary = tag("summary", sign, tag("span", finding.message), tag("small", str(finding.at)))
    lines = tag("ul", *(tag("li", line) for line in report.details(finding, most=1000)))
    pools = (f"on:{pool}" for pool in finding.pools)
    words = " ".join(
        [finding.check, finding.cluster, str(finding.at), *pools, *(pod.id for pod in finding.pods)]
    )
    state = {"open": ""} if is_open else {}
    return tag(
        "details",
        summary,
        tag("p", f"On {finding.cluster}"),
        lines,
        data_words=words,
        data_marked="",
        **state,
    )


def _not_judged(step: str, records: list[Remark]) -> Element:
    summary = tag("summary", tag("b", counted(len(records), "object")), tag("span", step))
    items = (tag("li", str(record.at), tag("small", record.text)) for record in records)
    words = " ".join(f"{record.at} {record.text}" for record in records)
    return tag("details", summary, tag("ul", *items), data_words=words, data_marked="")


def _cluster(cluster: AuditedCluster) -> Element:
    summary = tag("summary", tag("span", report.cluster_title(cluster)))
    items = (tag("li", path, tag("small", reason)) for path, reason in cluster.paired.items())
    return tag("details", summary, tag("ul", *items), data_words=" ".join([cluster.name, *cluster.paired]))
