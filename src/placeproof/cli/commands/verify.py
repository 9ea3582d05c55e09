from pathlib import Path
from typing import Annotated

import typer

from placeproof.cli import formats, shared


def command(
    snapshot: Annotated[
        Path, shared.flag("--snapshot", metavar="FILE", help="A snapshot or a dump of the real cluster.")
    ],
    paths: shared.Paths = None,
    cluster: Annotated[
        str | None, shared.flag("--cluster", metavar="NAME", help="Which of the repository's clusters it is.")
    ] = None,
    as_json: shared.AsJson = False,
    html: formats.Html = None,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
    fetch: shared.Fetch = False,
) -> None:
    """Check what placeproof makes of a repository against the real cluster.

    It exits 1 if a node or a pod differs in something that placement depends on.
    """
    formats.chosen(None, as_json, html)
    from placeproof.commands.verify import report, run
    from placeproof.files import search
    from placeproof.report import target

    with shared.engine(backend, kubernetes, kind_image, keep, fetch=fetch) as engine:
        result = run.run(engine, search.absolute(paths), search.absolute([snapshot])[0], cluster)
    if as_json:
        shared.show_json(report.as_json(result, engine.ran_on))
    else:
        shared.show(report.as_text(result))
    if html:
        from placeproof.report.html import verify_page

        target.write(html, verify_page(result, engine.ran_on))
    raise typer.Exit(2 if result.lacks_pods else int(bool(result.differences)))
