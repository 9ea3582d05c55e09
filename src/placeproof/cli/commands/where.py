import typer

from placeproof.cli import formats, shared
from placeproof.errors import unless_errors


def command(
    arguments: shared.More = None,
    cluster: shared.Cluster = None,
    files: shared.Files = None,
    judge_as: shared.JudgeAs = None,
    as_json: shared.AsJson = False,
    output: formats.Format = None,
    html: formats.Html = None,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
    fetch: shared.Fetch = False,
) -> None:
    """Show which pools each pod can land on.

    A policy's pods are judged at rest; manifests given with -f, on the cluster as it is.
    """
    output = formats.chosen(output, as_json, html)
    from placeproof.engine import views
    from placeproof.model import queues
    from placeproof.report import markdown, target, where

    source = ", ".join([*(files or ()), *(arguments or ())])
    with shared.engine(backend, kubernetes, kind_image, keep, fetch=fetch) as engine:
        worlds = shared.worlds(arguments, files, cluster, judge_as, engine.options, placed=True)
        seen = [views.summarised(engine, views.of_world(engine, world, source)) for world in worlds]
        for view in seen:
            unless_errors(view.ask(engine, list(view.by_id), checks=bool(html)).values())
        # The guesses are tried when a report first needs them, so the engine must still run.
        if output == "json":
            shared.show_json(where.as_json(seen, engine.ran_on))
        elif output == "markdown":
            shared.show(markdown.of_views(seen, engine.ran_on))
        else:
            shared.show(where.as_text(seen, engine.ran_on))
        if html:
            from placeproof.report.html import page

            target.write(html, page(seen, engine.ran_on, []))
    # A script may read only the pools, and those are not the word of the pod's own scheduler.
    if any(queues.stands_in(view.notes) for view in seen):
        raise typer.Exit(2)
