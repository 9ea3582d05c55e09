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
    strict: shared.Strict = False,
    fetch: shared.Fetch = False,
) -> None:
    """Show the pools that pods gain and lose since a git revision.

    It also lists lost guards, changed pools, and rules whose result changed. No rule is needed.
    """
    output = formats.chosen(output, as_json, html)
    from placeproof.commands.diff import report, run
    from placeproof.engine import views
    from placeproof.files import search
    from placeproof.report import github, markdown, target

    with shared.engine(backend, kubernetes, kind_image, keep, strict=strict, fetch=fetch) as engine:
        diff = run.run(engine, base, search.absolute(paths))
        if html:
            from placeproof.report.html import page

            notes = [*diff.notes, *views.fill(engine, diff.views)]
            drawn = page(diff.views, engine.ran_on, notes, diff=diff)
    if output == "json":
        shared.show_json(report.as_json(diff, engine.ran_on))
    elif output == "markdown":
        shared.show(markdown.of_diff(diff, engine.ran_on))
    else:
        shared.show(report.as_text(diff))
    if github.active():
        github.summarise(markdown.of_diff(diff, engine.ran_on))
    if html:
        target.write(html, drawn)
    raise typer.Exit(int(check and bool(diff)))
