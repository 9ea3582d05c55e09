from pathlib import Path
from typing import Annotated

import typer

from placeproof.cli import shared

Pods = Annotated[
    list[str] | None,
    typer.Option(
        "--pod",
        metavar="NAME",
        help="An id, a workload or a glob; in a snapshot, [NAMESPACE/]NAME. Repeatable.",
        show_default=False,
    ),
]
Save = Annotated[
    Path | None,
    typer.Option("--save", metavar="FILE", help="Write a policy that holds the case.", show_default=False),
]


def command(
    arguments: shared.More = None,
    cluster: shared.Cluster = None,
    files: shared.Files = None,
    pods: Pods = None,
    save_to: Save = None,
    judge_as: shared.JudgeAs = None,
    as_json: shared.AsJson = False,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
    fetch: shared.Fetch = False,
) -> None:
    """Show a pod against every pool and every check.

    It takes the same inputs as where. With only --cluster, it explains the snapshot's own pods: those that
    --pod names, else the pending ones.
    """
    from placeproof import progress
    from placeproof.commands.explain import report, run, save
    from placeproof.model import queues

    with shared.engine(backend, kubernetes, kind_image, keep, fetch=fetch) as engine:
        if cluster and not arguments and not files:
            worlds = [run.from_dump(cluster, pods or (), judge_as)]
        else:
            worlds = shared.worlds(arguments, files, cluster, judge_as, engine.options, placed=True)
            worlds = [run.narrowed(world, pods or ()) for world in worlds]
        if save_to:
            save.check(save_to, worlds)
        explanations = [explanation for world in worlds for explanation in run.of_world(engine, world)]
        if as_json:
            shared.show_json(report.as_json(explanations, engine.ran_on))
        else:
            shared.show(report.as_text(explanations, engine.ran_on))
        if save_to:
            save.save(engine, save_to, explanations)
            progress.say(f"wrote {save_to}, which passes; run it with placeproof test")
    if any(queues.stands_in(explanation.notes) for explanation in explanations):
        raise typer.Exit(2)
