from typing import Annotated

import typer

from placeproof.cli import formats, shared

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
    output: formats.Format = None,
    html: formats.Html = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Run the I-th of N parts of the policy files.", show_default=False),
    ] = None,
    watch: Annotated[
        bool,
        typer.Option(
            "--watch", help="Keep running, and rerun each policy when a file that it reads changes."
        ),
    ] = False,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
    strict: shared.Strict = False,
    fetch: shared.Fetch = False,
) -> None:
    """Run the policies through pytest.

    Options of pytest's own, such as -k, -v, -n and --junitxml, are passed on.
    """
    output = formats.chosen(output, as_json, html)
    from placeproof.cli.runner import run_policies
    from placeproof.report.findings import Results

    def show(results: Results) -> None:
        if output == "json":
            shared.show_json(results.as_json())
        elif output == "markdown":
            from placeproof.report import markdown

            shared.show(markdown.of_results(results))
        if html:
            from placeproof.plugin.run import write_page

            write_page(html, engine, results)

    with shared.engine(backend, kubernetes, kind_image, keep, strict=strict, fetch=fetch) as engine:
        if watch:
            from placeproof.cli import watch as watching

            sharding = [f"--placeproof-shard={shard}"] if shard else []
            watching.watch(engine, [*sharding, *(arguments or ())], show, quiet=output != "text")
        results, code = run_policies(engine, arguments or [], shard=shard, quiet=output != "text")
        show(results)
    raise typer.Exit(code)
