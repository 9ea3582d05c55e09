"""The parts of the page that only `verify` has."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from placeproof.commands.verify import report
from placeproof.commands.verify.model import Difference, Verification
from placeproof.report.html.tags import tag


def sections(result: Verification) -> Iterator[Element]:
    yield tag("p", report.counts(result), class_="counts")
    if result.differences:
        items = tag("div", *map(_difference, result.differences), class_="list")
        yield tag("section", tag("h2", "Differences"), items, data_group="")
    if result.settled:
        lines = (tag("li", own.line, tag("small", str(own.at))) for own in result.settled)
        yield tag("section", tag("h2", "Settled"), tag("p", report.SETTLED), tag("ul", *lines))


def _difference(difference: Difference) -> Element:
    sign = tag("b", f"✗ {difference.kind}", class_="failed")
    summary = tag("summary", sign, tag("span", difference.message), tag("small", str(difference.at)))
    names = tag("ul", *(tag("li", name) for name in difference.names))
    words = " ".join([difference.kind, str(difference.at), *difference.names])
    return tag("details", summary, names, data_words=words, data_marked="")
