from typing import Annotated

import typer

from placeproof.cli import shared


def command(
    paths: shared.Paths = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a mutant survives.")] = False,
    as_json: shared.AsJson = False,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
    strict: shared.Strict = False,
    fetch: shared.Fetch = False,
) -> None:
    """Break each guard in turn, and list those that no rule notices.

    Each comes with a rule that would catch it. No file is edited.
    """
    from placeproof import progress
    from placeproof.commands.mutate import report, run
    from placeproof.files import search
    from placeproof.report import findings

    with shared.engine(backend, kubernetes, kind_image, keep, strict=strict, fetch=fetch) as engine:
        paths = search.absolute(paths)
        cases = run.load(search.policies(paths), engine.options)
        results = findings.Results([engine.run(case) for case in cases if case.plan], engine.ran_on)
        if results.exit_code:
            if as_json:
                shared.show_json(results.as_json())
            else:
                blocks = [findings.as_text(finding) for finding in results.findings if finding.exit_code]
                shared.show("\n\n".join([*blocks, str(results.coverage)]))
            progress.say("no mutant was tried, because the rules must pass as they stand first")
            raise typer.Exit(results.exit_code)
        score = run.run(engine, cases)
    score.notes.extend(search.left_out(paths))
    if as_json:
        shared.show_json(report.as_json(score, engine.ran_on))
    else:
        shared.show(report.as_text(score, engine.ran_on))
    raise typer.Exit(int(check and bool(score.survivors)))
