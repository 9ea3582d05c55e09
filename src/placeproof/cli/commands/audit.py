import json
import os
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from placeproof import progress
from placeproof.cli import formats, shared
from placeproof.errors import Location, input_error
from placeproof.masking import masked_data

Folder = Annotated[
    Path, typer.Argument(metavar="[PATH]", help="The repository, a part of it, or a snapshot.")
]
Clusters = Annotated[
    list[str] | None,
    shared.flag(
        "--cluster",
        metavar="[FOLDER=]FILE",
        help="Judge the workloads, or those in FOLDER, on this cluster. Repeatable.",
    ),
]
Variables = Annotated[
    list[str] | None,
    shared.flag("--var", metavar="NAME=VALUE", help="For Terraform and ${NAME} placeholders. Repeatable."),
]
Globs = Annotated[
    list[str] | None, shared.flag("--ignore", metavar="GLOB", help="Leave these paths out. Repeatable.")
]
Sarif = Annotated[
    str | None, shared.flag("--sarif", metavar="FILE", help="Also write SARIF, for code scanning.")
]
Write = Annotated[
    str | None,
    shared.flag("--write", metavar="FOLDER", help="Write a gate, with today's findings as its exceptions."),
]
_NAME_A_PATH = "Name a repository's folder, a snapshot, or a dump of nodes and pods."


def command(
    folder: Folder = Path(),
    clusters: Clusters = None,
    variables: Variables = None,
    ignore: Globs = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if there is a finding.")] = False,
    as_json: shared.AsJson = False,
    html: formats.Html = None,
    sarif: Sarif = None,
    write: Write = None,
    fetch: shared.Fetch = False,
    judge_as: shared.JudgeAs = None,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
    keep: shared.Keep = False,
) -> None:
    """Find placement mistakes in a repository. No policy is needed.

    It finds the pools and the workloads, asks the real scheduler, and changes nothing.
    """
    from placeproof.commands.audit import report, run
    from placeproof.files import files
    from placeproof.report import target
    from placeproof.writing import gate

    dump = folder.resolve() if files.is_file(folder) else None
    if dump:
        _check_is_dump(folder, clusters)
        folder = folder.parent
    if not files.is_folder(folder):
        raise input_error(Location(), f"{folder} is not a folder", _NAME_A_PATH)
    if judge_as not in (None, "default-scheduler"):
        raise input_error(
            Location(note="--judge-as"), f"cannot judge as {judge_as!r}", "Give default-scheduler."
        )
    for name, example in ((html, "report.html"), (sarif, "report.sarif")):
        if name is not None:
            target.check(name, example)
    top = folder.resolve()
    given = gate.Given(
        top=top,
        clusters=[(top, dump)] if dump else [_cluster(text, folder) for text in clusters or ()],
        variables=dict(map(_variable, variables or ())),
        ignore=[glob for glob in ignore or () if glob],
        judge_as=judge_as,
        searches=not dump,
    )
    destination = Path(write).resolve() if write else None
    outputs = {}
    # Reports name files as the repository does.
    with shared.engine(backend, kubernetes, kind_image, keep, fetch=fetch) as engine, chdir(top):
        audit = run.run(engine, top, given.keys_from(top), searches=given.searches)
        if as_json:
            shared.show_json(report.as_json(audit, engine.ran_on))
        else:
            shared.show(report.as_text(audit))
        if sarif:
            from placeproof.commands.audit.sarif import as_sarif

            outputs[sarif] = json.dumps(masked_data(as_sarif(audit)), indent=2) + "\n"
        if html:
            from placeproof.report.html import audit_page

            for view in audit.views:
                view.ask(engine, list(view.reaches), checks=True)
            outputs[html] = audit_page(audit, engine.ran_on)
        if destination and audit.clusters:
            dumps = {name: paths for own in audit.clusters for name, paths in own.dumps.items()}
            for line in gate.write(engine, replace(given, dumps=dumps), destination):
                progress.say(line)
    for name, content in outputs.items():
        target.write(name, content)
    if not audit.pod_count and not (destination and audit.clusters):
        raise input_error(
            Location(), "the audit judged no pod, so it shows nothing", _advice(bool(audit.clusters))
        )
    raise typer.Exit(int(check and bool(audit.findings)))


def _check_is_dump(path: Path, clusters: list[str] | None) -> None:
    from placeproof.files import documents
    from placeproof.pools import format_of

    if clusters:
        raise input_error(
            Location(note="--cluster"), f"{path} is the cluster", "Audit a folder, or drop the flag."
        )
    documents.load(path.resolve())  # it says what is wrong with a broken file
    if format_of(path.resolve()) != "dump":
        raise input_error(Location(), f"{path} is not a folder, and holds no node", _NAME_A_PATH)


def _cluster(text: str, folder: Path) -> tuple[Path, Path]:
    """Return the folder and the cluster that a --cluster names."""
    scope, _, name = text.partition("=")
    if not name or os.path.lexists(text):
        return folder.resolve(), _existing(text, folder)
    return _existing(scope, folder), _existing(name, folder)


def _existing(name: str, folder: Path) -> Path:
    """Find a path from the working directory, or else from the audited folder, as reports name it."""
    for path in (Path(name), folder / name):
        if name and os.path.exists(path):  # noqa: PTH110 (pathlib raises on names that are too long)
            return path.resolve()
    raise input_error(Location(note="--cluster"), f"{name!r} does not exist", "Name a file or a folder.")


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise input_error(Location(note="--var"), f"{text!r} sets no variable", "Write NAME=VALUE.")
    return name, value


def _advice(has_cluster: bool) -> str:
    if has_cluster:
        return "Take a step that the report names, or audit the folder that holds the workloads."
    return "Name a cluster with --cluster, such as the output of `kubectl get nodes -o yaml`."
