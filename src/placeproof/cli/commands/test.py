from typing import Annotated

import typer

from placeproof.cli import shared

# pytest's own options pass through, such as -k, -n and --junitxml.
SETTINGS = {"ignore_unknown_options": True}


def command(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]... [PYTEST OPTIONS]", help="Policies, or folders to search.", show_default=False
        ),
    ] = None,
    as_json: shared.AsJson = False,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Run the I-th of N parts of the policy files.", show_default=False),
    ] = None,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
) -> None:
    """Run the policies through pytest.

    Options of pytest's own, such as -k, -v, -n and --junitxml, are passed on.
    """
    from placeproof.cli.runner import run_policies

    with shared.engine(backend, kubernetes, kind_image, keep) as engine:
        results, code = run_policies(engine, arguments or [], shard=shard, quiet=as_json)
    if as_json:
        shared.show_json(results.as_json())
    raise typer.Exit(code)
