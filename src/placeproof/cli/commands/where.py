from placeproof.cli import formats, shared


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
) -> None:
    """Show which pools each pod can land on.

    A policy's pods are judged at rest; manifests given with -f, on the cluster as it is.
    """
    output = formats.chosen(output, as_json, html)
    from placeproof.engine import views
    from placeproof.judge.view import View
    from placeproof.report import markdown, target, where

    given = shared.inputs(arguments, files, cluster, judge_as, placed=True)
    source = ", ".join([*(files or ()), *(arguments or ())])
    seen = [View(source, each, given.pods, given.node_sets) for each in given.clusters]
    with shared.engine(backend, kubernetes, kind_image, keep) as engine:
        for view in seen:
            views.ask(engine, view, list(view.by_id), checks=bool(html))
    placements = [
        where.Placement(view.cluster, [(pod, view.verdicts[pod.id]) for pod in view.pods]) for view in seen
    ]
    if output == "json":
        shared.show_json(where.as_json(placements, engine.ran_on))
    else:
        shared.show(
            (markdown.of_placements if output == "markdown" else where.as_text)(placements, engine.ran_on)
        )
    if html:
        from placeproof.report.html import page

        target.write(html, page(seen, engine.ran_on, []))
