"""The flags that choose a report, for `test`, `where` and `diff`."""

from __future__ import annotations

from typing import Annotated

import typer

from placeproof.errors import Location, input_error, suggest

_FORMATS = ("text", "markdown", "json")

Format = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="|".join(_FORMATS), help="Markdown fits a pull request.", show_default=False
    ),
]
Html = Annotated[
    str | None,
    typer.Option("--html", metavar="FILE", help="Also write a self-contained page.", show_default=False),
]


def chosen(name: str | None, as_json: bool, html: str | None) -> str:
    """The format for standard output, once the flags are known to be good."""
    if name is not None and name not in _FORMATS:
        raise input_error(Location(note="--format"), f"unknown format {name!r}", suggest(name, _FORMATS))
    if as_json and name not in (None, "json"):
        raise input_error(
            Location(note="--json"), f"the format is already {name}", "Give --json or --format."
        )
    if html is not None:
        from placeproof.report import target

        target.check(html)
    return name or ("json" if as_json else "text")
