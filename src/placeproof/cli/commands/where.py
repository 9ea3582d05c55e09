from placeproof.cli import shared


def command(
    arguments: shared.More = None,
    cluster: shared.Cluster = None,
    files: shared.Files = None,
    judge_as: shared.JudgeAs = None,
    as_json: shared.AsJson = False,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
) -> None:
    """Show which pools each pod can land on.

    A policy's pods are judged at rest; manifests given with -f, on the cluster as it is.
    """
    from placeproof.report import where

    given = shared.inputs(arguments, files, cluster, judge_as, placed=True)
    with shared.engine(backend, kubernetes, kind_image, keep) as engine:
        placements = [
            where.Placement(each, list(zip(given.pods, engine.verdicts(each, given.pods), strict=True)))
            for each in given.clusters
        ]
    if as_json:
        shared.show_json(where.as_json(placements, engine.ran_on))
    else:
        shared.show(where.as_text(placements, engine.ran_on))
