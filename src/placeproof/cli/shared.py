"""The flags and habits that commands share."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from placeproof.errors import Location, input_error
from placeproof.masking import masked_data
from placeproof.options import Options
from placeproof.text import safe

if TYPE_CHECKING:
    from placeproof.engine import Engine
    from placeproof.engine.world import World


def flag(*names: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, metavar=metavar, help=help, show_default=False)
    return option


Backend = Annotated[
    str | None, flag("--backend", metavar="auto|embedded|kind", help="Where the cluster runs.")
]
Kubernetes = Annotated[str | None, flag("--kubernetes", metavar="VERSION", help="The minor, such as 1.33.")]
KindImage = Annotated[str | None, flag("--kind-image", metavar="IMAGE", help="The node image for kind.")]
Keep = Annotated[bool, typer.Option("--keep", help="Leave kind clusters for the next run.")]
Strict = Annotated[bool, typer.Option("--strict", help="Make the tests that a warning touches unproven.")]
Fetch = Annotated[bool, typer.Option("--fetch", help="Fetch the charts that are not in the cache.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Paths = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[PATH]...", help="Policies, or folders to search. The default is here.", show_default=False
    ),
]
Cluster = Annotated[
    str | None,
    flag(
        "--cluster", metavar="FILE", help="A Cluster, a dump, a kind config, or the code that creates pools."
    ),
]
Files = Annotated[
    list[str] | None,
    flag("-f", "--filename", metavar="FILE", help="Manifests; - is standard input. Repeatable."),
]
More = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[POLICY]", help="A policy file; or, after -f, more manifests.", show_default=False
    ),
]
JudgeAs = Annotated[
    str | None,
    flag(
        "--judge-as",
        metavar="default-scheduler",
        help="With -f: judge pods meant for another scheduler anyway.",
    ),
]


def engine(
    backend: str | None = None,
    kubernetes: str | None = None,
    kind_image: str | None = None,
    keep: bool = False,
    *,
    strict: bool = False,
    fetch: bool = False,
) -> Engine:
    from placeproof.engine import Engine

    options = Options.resolve(
        backend=backend, kubernetes=kubernetes, kind_image=kind_image, keep=keep, strict=strict, fetch=fetch
    )
    return Engine(options)


def worlds(
    arguments: list[str] | None,
    files: list[str] | None,
    cluster: str | None,
    judge_as: str | None,
    options: Options,
    *,
    placed: bool,
) -> list[World]:
    """Load a policy, or manifests. `placed` says that manifests need a cluster."""
    from placeproof.engine import world

    usage = f"Give a policy, or {'--cluster FILE and ' if placed else ''}-f FILE."
    if files:
        if placed and not cluster:
            raise input_error(
                Location(note="-f"), "manifests need a cluster to be judged on", "Add --cluster FILE."
            )
        return [world.from_files(cluster, [*files, *(arguments or ())], judge_as, options)]
    if not arguments:
        raise input_error(Location(), "there is nothing to judge", usage)
    if len(arguments) > 1:
        raise input_error(Location(), "there are several policies", usage)
    if judge_as:
        raise input_error(
            Location(note="--judge-as"), "this flag is for -f", "In a policy, write judgeAs in the workload."
        )
    return world.from_policy(Path(arguments[0]), cluster, options)


def show(text: str) -> None:
    print(safe(text), flush=True)


def show_json(data: object) -> None:
    # A CI runner would obey "##[" in a name. The escape means the same in JSON.
    print(json.dumps(masked_data(data)).replace("##", "#\\u0023"), flush=True)
