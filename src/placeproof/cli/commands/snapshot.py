import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from placeproof import progress
from placeproof.cli import shared
from placeproof.errors import Location, input_error
from placeproof.text import safe


def command(
    more: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="After --from, more dumps.", show_default=False),
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="The kubeconfig context to read.", show_default=False)
    ] = None,
    kubeconfig: Annotated[
        str | None, typer.Option(metavar="FILE", help="The default is kubectl's.", show_default=False)
    ] = None,
    dumps: Annotated[
        list[str] | None,
        typer.Option(
            "--from", metavar="FILE", help="Dumps to read instead; - is standard input.", show_default=False
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="The default is standard output.", show_default=False
        ),
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Save a real cluster's placement state, as a file that is safe to commit.

    It only reads, and only from the context that is named. Give the file to --cluster.
    """
    if bool(context) == bool(dumps) or (more and not dumps) or (kubeconfig and dumps):
        fix = "Give --context NAME, or --from FILE. The current context is never used unless it is named."
        raise input_error(Location(), "a snapshot needs one source", fix)
    if output in ("yaml", "json"):
        fix = f"For JSON, give --json. For a file of that name, write ./{output}."
        raise input_error(Location(note="--output"), "this takes a file's name, not a format", fix)
    if output not in (None, "-"):
        _check_replaceable(Path(output), [*(dumps or ()), *(more or ())])
    if context:
        from placeproof.commands.snapshot import server

        snapshot = server.take(context, kubeconfig)
    else:
        from placeproof.commands.snapshot.dumps import take

        snapshot = take([*(dumps or ()), *(more or ())])
    notes, text = snapshot.notes(), snapshot.as_json() if as_json else snapshot.as_yaml()
    if output in (None, "-"):
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    else:
        from placeproof.output import write

        write(output, text)
    for line in (f"the snapshot holds {snapshot.summary()}", *notes):
        progress.say(safe(line))


def _check_replaceable(path: Path, sources: list[str]) -> None:
    """Only an earlier snapshot is the user's to lose without asking."""
    from placeproof.files import discover

    kind = discover.own_kind(path)
    is_source = any(os.path.realpath(path) == os.path.realpath(source) for source in sources)
    if path.name.endswith(discover.SUFFIXES) or kind not in ("Snapshot", None) or (is_source and not kind):
        raise input_error(
            Location(note="--output"), f"the snapshot would replace {path}", "Give it a file of its own."
        )
