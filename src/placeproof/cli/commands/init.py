from pathlib import Path
from typing import Annotated

import typer

from placeproof.cli import shared

Folder = Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Where the files go.")]
Values = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="Helm values of Flyte or Union. Repeatable.", show_default=False),
]
Manifests = Annotated[
    list[str] | None,
    typer.Option("-f", "--filename", metavar="FILE", help="Manifests. Repeatable.", show_default=False),
]
Presets = Annotated[
    list[str] | None, shared.flag("--preset", metavar="FILE", help="Polyaxon's presets. Repeatable.")
]
FlyteVersion = Annotated[
    str | None,
    typer.Option(metavar="VERSION", help="The one that you run. Union is 2.x.", show_default=False),
]


def command(
    folder: Folder = Path("placement"),
    values: Values = None,
    flyte_version: FlyteVersion = None,
    presets: Presets = None,
    cluster: shared.Cluster = None,
    files: Manifests = None,
    judge_as: shared.JudgeAs = None,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
    fetch: shared.Fetch = False,
) -> None:
    """Write a first policy that passes under --strict.

    In a repository that has pools, that is the gate for all of it.
    Given some of your files, it asks the scheduler where their pods land today, and writes rules for that.
    It overwrites nothing.
    """
    from placeproof.commands.init import run as first

    given = first.Given(
        folder=folder,
        cluster=cluster,
        manifests=files or (),
        values=values or (),
        presets=presets or (),
        flyte_version=flyte_version,
        judge_as=judge_as,
    )
    with shared.engine(backend, kubernetes, kind_image, keep, fetch=fetch) as engine:
        shared.show("\n".join(first.init(engine, given)))
