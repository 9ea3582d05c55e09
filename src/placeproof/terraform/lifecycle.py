"""Under `ignore_changes`, a resource keeps what it was created with, whatever its source says now."""

from __future__ import annotations

import re
from collections.abc import Iterator

from placeproof.data import Json
from placeproof.files.intake import Intake
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.placement import speaks_of_placement
from placeproof.model.remarks import Effect, Remark, assumed
from placeproof.model.unread import code_object, ignoring, not_judged
from placeproof.terraform.hcl import Expression
from placeproof.terraform.values import BlockInstance

KIND = "IgnoredChanges"  # under which `ignore` says that a resource is as its source has it
_HOLDS_ALL = re.compile("all|manifest|yaml_body|spec|(job_)?template")
_OF_A_RELEASE = re.compile(r"all|values|set(_\w+)?|chart|version|namespace")
_SIZE = re.compile(r"(init_)?containers?|resources")


def written(instance: BlockInstance) -> Expression | None:
    """Return a resource's `ignore_changes`. A plan has applied that already, and has none."""
    blocks = instance.block.blocks if instance.block else ()
    found = next((own.attributes.get("ignore_changes") for own in blocks if own.type == "lifecycle"), None)
    return found and Expression(re.sub(r"(?m)(^|\s)(#|//).*$", "", found.text), found.at)


def ignored(instance: BlockInstance, intake: Intake) -> Expression | None:
    """Return the same, unless the user has said that the resource is as its source has it."""
    found = written(instance)
    return found if found and intake.kept([code_object(KIND, instance.label, found.at)]) else None


def _paths(changes: Expression | None) -> list[list[str]]:
    paths = (re.findall(r"[A-Za-z][\w/-]*", own) for own in changes.text.split(",")) if changes else ()
    return list(filter(None, paths))


def covers(changes: Expression | None, part: str) -> bool:
    """Return whether changes to an object's labels, or to its annotations, are ignored."""
    whole = ("all", "manifest", "yaml_body", "metadata", part)
    keys = {"scheduler", "pod-security"}  # how those start that act on pods
    return any(path[-1] in whole or (part in path and keys & set(path)) for path in _paths(changes))


def covers_values(changes: Expression | None) -> bool:
    """Return whether changes are ignored to what a release renders."""
    return any(_OF_A_RELEASE.fullmatch(path[0]) for path in _paths(changes))


def doubts(item: Json, instance: BlockInstance, changes: Expression | None) -> Iterator[Remark]:
    """Yield a doubt if what an object has kept could bear on placement."""
    paths = _paths(changes)
    could = Effect.ANY
    if item["kind"] == "Namespace":
        bears = covers(changes, "annotations") or covers(changes, "labels")
    elif classify(item) is Role.MAKES_PODS:
        bears = any(_HOLDS_ALL.fullmatch(path[-1]) or speaks_of_placement(" ".join(path)) for path in paths)
        if not bears and any(_SIZE.fullmatch(path[-1]) or "resources" in path for path in paths):
            bears, could = True, Effect.KEEP_OFF
    else:
        is_idle = classify(item) in (Role.HARMLESS, Role.REFERRED_TO, Role.UNKNOWN)
        bears = not is_idle and any({"metadata", "client_config"}.isdisjoint(path) for path in paths)
        if classify(item) is Role.MAKES_NODES:
            could = Effect.ADD_NODES | Effect.KEEP_OFF
    if changes and bears:
        text = f"Terraform ignores changes to {instance.kind}.{instance.label}, so it may not be as written"
        fix = ignoring(code_object(KIND, instance.label, changes.at))
        yield not_judged(item, assumed(Code.MISSING_VALUES, text, changes.at, fix, could=could))
