from typing import Annotated

import typer

from placeproof.cli import formats, shared


def command(
    base: Annotated[
        str, typer.Argument(metavar="BASE", help="A git revision, such as origin/main.", show_default=False)
    ],
    paths: shared.Paths = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if anything changed.")] = False,
    as_json: shared.AsJson = False,
    output: formats.Format = None,
    html: formats.Html = None,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
    fetch: shared.Fetch = False,
) -> None:
    """Show the pools that pods gain and lose since a git revision.

    Guards that are lost are listed too, even where another still holds. No rule is needed.
    """
    output = formats.chosen(output, as_json, html)
    from placeproof.diff import report
    from placeproof.diff import run as diff
    from placeproof.engine import views
    from placeproof.read import search
    from placeproof.report import github, markdown, target

    with shared.engine(backend, kubernetes, kind_image, keep, fetch=fetch) as engine:
        found = diff.run(engine, base, search.absolute(paths))
        left_out = views.fill(engine, found.views) if html else []
    if output == "json":
        shared.show_json(report.as_json(found, engine.ran_on))
    else:
        shared.show(markdown.of_diff(found, engine.ran_on) if output == "markdown" else report.as_text(found))
    if github.active():
        github.summarise(markdown.of_diff(found, engine.ran_on))
    if html:
        from placeproof.report.html import page

        target.write(html, page(found.views, engine.ran_on, [*found.notes, *left_out], diff=found))
    raise typer.Exit(int(check and bool(found)))
