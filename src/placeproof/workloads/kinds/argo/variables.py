"""Fills in Argo's {{…}} variables, as far as they are known before the workflow runs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from placeproof.data import Json, Map, copy, dig, maps, place, plain, spelling
from placeproof.errors import InputError, Location, input_error
from placeproof.files import documents
from placeproof.model import shapes
from placeproof.model.codes import Code
from placeproof.model.placement import POD_FIELDS
from placeproof.model.remarks import Doubt, Effect, Ledger, Remark, assumed
from placeproof.workloads.kinds import fields

T = TypeVar("T")
# This stands for a value that only a run can know. It is valid as a name and as a label's value.
UNKNOWN = "known-at-run-time"
_VARIABLE = re.compile(r"\{\{(?!\{)(.*?)\}\}", re.DOTALL)
_LONGEST_VALUE = 100_000  # parameters that repeat each other could otherwise grow without end
_PLACING = (*POD_FIELDS, "resources", "resourceClaims", "schedulingGates", "hostNetwork")


def fill_text(text: str, known: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda match: known.get(match[1].strip(), UNKNOWN), text)


def fill(value: T, known: Mapping[str, str]) -> T:
    """Return a copy of a map or a list with its variables filled in, and its origins kept."""
    result = copy(value)
    _fill_in_place(result, known)
    return result


def _fill_in_place(parent: Any, known: Mapping[str, str]) -> None:
    if isinstance(parent, Map):
        for templated_key in [key for key in parent if "{{" in key]:
            filled_key = fill_text(templated_key, known)
            parent.places[filled_key] = place(parent, templated_key)
            parent[filled_key] = parent.pop(templated_key)
    entries: list[tuple[Any, Any]] = []
    if isinstance(parent, dict):
        entries = list(parent.items())
    elif isinstance(parent, list):
        entries = list(enumerate(parent))
    for key, value in entries:
        if isinstance(value, str):
            parent[key] = fill_text(value, known)
        else:
            _fill_in_place(value, known)


def arguments(parent: Json, known: Mapping[str, str], key: str = "arguments") -> dict[str, str]:
    """Return the value of each parameter under `arguments` or `inputs`."""
    values = {}
    for parameter in fields.maps_at(fields.map_at(parent, key), "parameters"):
        sources = [source for source in ("value", "default") if parameter.get(source) is not None]
        value = UNKNOWN
        if sources and not parameter.get("valueFrom"):
            value = fill_text(spelling(parameter, sources[0]), known)
        values[fields.text_at(parameter, "name")] = value if len(value) <= _LONGEST_VALUE else UNKNOWN
    return values


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def of_item(item: Any) -> dict[str, str]:
    """Return the variables of one turn of a loop."""
    known = {"item": as_text(item)}
    if isinstance(item, dict):
        known |= {f"item.{key}": spelling(item, key) for key in item}
    return known


def parse_map(text: str, at: Location, name: str) -> Json:
    """Return the map in YAML or JSON that is held as text. All of it has the origin `at`."""
    try:
        parsed = documents.parse(text, name)
    except InputError as error:
        cause = f"{name} is not valid YAML: {error.problems[0].cause}"
        raise input_error(at, cause, error.problems[0].fix) from None
    if not parsed:
        return {}
    shapes.check(parsed[0], {}, name, at)
    result: Json = copy(plain(parsed[0] or {}), at=at._replace(note=name))
    return result


def settle(pod: Json, role: str, ledger: Ledger) -> bool:
    """Return whether a pod can be judged, although some of its variables may be unknown."""
    spec = pod["spec"]
    for part in (spec, *maps(spec, "containers"), *maps(spec, "initContainers")):
        for key in _PLACING:
            if UNKNOWN in json.dumps(part.get(key)):
                ledger.add(unknown(f"the {key} of {role!r}", place(part, key)))
                return False
    for volume in maps(spec, "volumes"):
        if UNKNOWN in json.dumps([volume.get("persistentVolumeClaim"), dig(volume, "ephemeral")]):
            cause = (
                f"the claim of the volume {volume.get('name')!r} is known only at run time, and is left out"
            )
            ledger.add(assumed(Code.UNKNOWN_VOLUME, cause, place(volume), could=Effect.KEEP_OFF))
            volume.pop("persistentVolumeClaim", None)
            volume.pop("ephemeral", None)
            volume["emptyDir"] = {}
    return True


def unknown(subject: str, at: Location) -> Remark:
    cause = f"{subject} depends on a value that is known only at run time"
    fix = "Give the parameter a value or a default, or write the field with no {{…}}."
    return Doubt(Code.UNREAD_OBJECT, cause, at, fix)
