"""Each argument of a pool is read, or is listed in harmless.toml. Any other puts that pool in doubt."""

from __future__ import annotations

import fnmatch
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any

from placeproof.data import place
from placeproof.errors import Location, closest
from placeproof.model.codes import Code
from placeproof.model.guess import LabelGuess, NodeGuess
from placeproof.model.remarks import Effect, Note
from placeproof.pools.reading import Pools, Reading

Written = Mapping[str, Location]  # the names of some arguments, each with its line


def written_in(*parts: Any) -> dict[str, Location]:
    """Return the keys that some maps set."""
    maps = (part for part in parts if isinstance(part, dict))
    return {str(key): place(part, key) for part in maps for key in part if part[key] is not None}


def checked(pools: Pools, written: Written, read: Collection[str], table: str, reading: Reading) -> Pools:
    """Return some pools with a guess for each argument that is neither `read` nor in a table."""
    if not pools.specs:
        return pools
    for name, at in _unknown(written, read, table).items():
        if reading.ignores("Argument", name, at):
            continue
        why = f"it sets {name}, which placeproof does not know"
        line = f"ignore: [{{kind: Argument, name: {name}, because: …}}]"
        fix = f"{_hint(name, read)}If it changes no label, taint or size, say so: {line}"
        guess = NodeGuess(why, fix, at if any(at) else pools.specs[0].at, may_lack_taints=True)
        pools = in_doubt(pools, guess, {"*": LabelGuess(may_be_absent=True, fix=fix)})
    return pools


def check_cluster(written: Written, read: Collection[str], table: str, reading: Reading) -> None:
    """Record a doubt for each unknown argument of a cluster that has no pool of its own to carry a guess."""
    for name, at in _unknown(written, read, table).items():
        cause = (
            f"this cluster sets {name}, which placeproof does not know, and which may make or change nodes"
        )
        fix = f"{_hint(name, read)}Describe any nodes that it makes under the Cluster's pools."
        reading.unread("Argument", name, at, cause, fix, Effect.ADD_NODES | Effect.KEEP_OFF)


def in_doubt(pools: Pools, guess: NodeGuess, labels: Mapping[str, LabelGuess] | None = None) -> Pools:
    """Return some pools with one more guess, and a note about it."""
    specs = [
        replace(spec, guesses=(guess, *spec.guesses), label_guesses={**spec.label_guesses, **(labels or {})})
        for spec in pools.specs
    ]
    notes = [Note(Code.GUESSED, f"for the {spec.noun} {spec.name}, {guess.why}", guess.at) for spec in specs]
    return replace(pools, specs=specs, notes=[*notes, *pools.notes])


def _unknown(written: Written, read: Collection[str], table: str) -> dict[str, Location]:
    harmless = _harmless(table)
    return {name: at for name, at in written.items() if name not in read and not harmless.fullmatch(name)}


def _hint(name: str, read: Collection[str]) -> str:
    """A name that looks misspelt may as well be a new argument, so this settles nothing."""
    meant = closest(name, read)
    return f"Did you mean {meant!r}? " if meant else ""


@cache
def _harmless(table: str) -> re.Pattern[str]:
    tables = tomllib.loads(resources.files(__package__).joinpath("harmless.toml").read_text(encoding="utf-8"))
    names = tables["every"].split() + tables[table].split()
    return re.compile("|".join(map(fnmatch.translate, names)), re.IGNORECASE)
