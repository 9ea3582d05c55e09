"""Finds the parameters of a template that decide where its pods go, by making the pods without them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from placeproof.data import Json, leaves, mapping, place
from placeproof.errors import InputError
from placeproof.model.codes import Code
from placeproof.model.placement import fields_in
from placeproof.model.remarks import Doubt, Effect, Ledger, assumed, doubts_in
from placeproof.workloads.kinds.argo import variables
from placeproof.workloads.kinds.argo.workflow import Workflow

_SIZE = "(size)"  # no label can have this key
# It gives each pod or object that a run makes, after its name. One that cannot be known at all is None.
Make = Callable[[Workflow], Iterable[tuple[str, Json | None]]]


def doubts(run: Workflow, make: Make) -> Iterator[Doubt]:
    """Yield a doubt for each parameter that whoever starts a run can set, and that places or labels a pod."""
    if not run.open_parameters:
        return
    usual = _gaps(run, (), make)
    if not _gaps(run, run.open_parameters, make) - usual:
        return
    for name in run.open_parameters:
        labels = {label for _, label in _gaps(run, [name], make) - usual}
        fix = f"List its values under its enum, or state the one that runs use: variables: {{{name}: …}}."
        at = place(run.spec, "arguments")
        if "" in labels:
            cause = f"placement depends on the parameter {name}, and a run may give it any value"
            yield assumed(Code.ASSUMED_PARAMETER, cause, at, fix, could=Effect.MOVE)
            continue
        if _SIZE in labels:
            cause = f"a pod's size comes from the parameter {name}, and a run may give it any value"
            yield assumed(Code.UNKNOWN_SIZE, cause, at, fix, could=Effect.KEEP_OFF)
        for label in sorted(labels - {_SIZE}):
            cause = f"the label or annotation {label} comes from the parameter {name}, which a run may set"
            yield replace(assumed(Code.ASSUMED_PARAMETER, cause, at, fix, could=Effect.ADD_PODS), label=label)


def _gaps(run: Workflow, hidden: Iterable[str], make: Make) -> set[tuple[str, str]]:
    """Return each pod's name with what is unknown: a label, an annotation, `_SIZE`, or "" for placement."""
    run = replace(run.with_values(dict.fromkeys(hidden, variables.UNKNOWN)), ledger=Ledger())
    gaps = set()
    try:
        for name, item in make(run):
            placing = [parent[key] for parent, key in fields_in(item)]
            resources = [(key, parent[key]) for path, parent, key in leaves(item) if "resources" in path]
            if variables.UNKNOWN in json.dumps(resources):
                gaps.add((name, _SIZE))
            # A count of devices chooses among pools, and CPU and memory only make a pod larger or smaller.
            devices = [(key, value if "/" in str(key) else "") for key, value in resources]
            if item is None or variables.UNKNOWN in json.dumps([placing, devices]):
                gaps.add((name, ""))
            labels = mapping(item, "metadata", "labels") | mapping(item, "metadata", "annotations")
            gaps.update((name, key) for key in labels if variables.UNKNOWN in str(labels[key]))
    except InputError:  # a parameter names a template, or stands for a whole part of the workflow
        gaps.add(("", ""))
    return gaps | {(doubt.text, "") for doubt in doubts_in(run.ledger)}
