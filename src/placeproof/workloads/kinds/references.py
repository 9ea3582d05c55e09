"""Finds the objects that another one names, such as a job's runtime."""

from __future__ import annotations

from placeproof.data import Json, dig
from placeproof.errors import Location, closest
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.flags import Flags, in_deployments
from placeproof.model.remarks import Doubt, Remark


def visible_to(context: Context, group: str, kind: str, user: Json) -> list[Json]:
    """Return the objects of a kind that `user` may name: those of its namespace, or of the whole cluster.

    An object that names no namespace is put in one when it is applied, so it may be in any. Those come last.
    """
    candidates = list(context.all_of(group, kind))
    if kind.startswith("Cluster"):
        return candidates
    namespace = dig(user, "metadata", "namespace")
    same = [item for item in candidates if dig(item, "metadata", "namespace") == namespace]
    if not namespace:
        return same + [item for item in candidates if dig(item, "metadata", "namespace") == "default"]
    return same + [item for item in candidates if not dig(item, "metadata", "namespace")]


def find(context: Context, group: str, kind: str, name: str, user: Json) -> Json | None:
    """Return the object that `user` names, and take it as an input of its pods."""
    for item in visible_to(context, group, kind, user):
        if dig(item, "metadata", "name") == name:
            context.mark_used(item)
            context.account.draws_on(item)
            return item
    return None


def operator_flags(context: Context, image: str) -> list[Flags]:
    """Return the flags of each given Deployment whose image matches a pattern."""
    return list(in_deployments(context.all_of("apps", "Deployment"), image))


def missing(context: Context, group: str, kind: str, name: str, at: Location) -> Remark:
    """Return the note for an object that pods come from, and that was not given."""
    names = [str(dig(item, "metadata", "name")) for item in context.all_of(group, kind)]
    fix = "Add it to the workload's manifests, or to the cluster's objects."
    nearest = closest(name, names)
    if nearest == name:
        fix = "One of that name is in another namespace. Put the two in the same one."
    elif nearest:
        fix += f" Did you mean {nearest!r}?"
    return Doubt(Code.UNREAD_OBJECT, f"pods come from the {kind} {name!r}, which is not given", at, fix)
