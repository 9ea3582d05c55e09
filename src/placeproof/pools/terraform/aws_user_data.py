"""Which arguments of the EKS module reach a node. That depends on its version, and on the group's image."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from placeproof.errors import Location, listed
from placeproof.files.unknown import Unknown, entry, flag, unknown_in
from placeproof.model.cluster import OS
from placeproof.model.codes import Code
from placeproof.model.remarks import Note
from placeproof.pools import bootstrap, drivers
from placeproof.pools.draft import PoolDraft
from placeproof.pools.terraform.parts import items_of, line_of
from placeproof.terraform import evidence, versions
from placeproof.terraform.values import BlockInstance
from placeproof.terraform.versions import Version

_BY_AMI_TYPE: Version = (20, 9)  # before it, `platform` chose the user data
_UP_TO_20 = ("cluster_version", "eks_managed_node_group_defaults", "self_managed_node_group_defaults")

_ARGUMENTS = "bootstrap_extra_args"
_BEFORE, _AFTER = "pre_bootstrap_user_data", "post_bootstrap_user_data"
_BEFORE_NODEADM, _AFTER_NODEADM = "cloudinit_pre_nodeadm", "cloudinit_post_nodeadm"
SCRIPTS = (_BEFORE, _ARGUMENTS, _AFTER, _BEFORE_NODEADM, _AFTER_NODEADM)


class _Used(NamedTuple):
    always: tuple[str, ...]
    with_own_bootstrap: tuple[str, ...]  # in a self-managed group, or with enable_bootstrap_user_data


# By the module's name for a family of images.
_USED = {
    "linux": _Used((_BEFORE,), (_ARGUMENTS, _AFTER)),
    "windows": _Used((_BEFORE,), (_ARGUMENTS, _AFTER)),
    "bottlerocket": _Used((_ARGUMENTS,), ()),
    "al2023": _Used((_BEFORE_NODEADM,), (_AFTER_NODEADM,)),
}


def version_of(call: BlockInstance) -> Version:
    """Return the version that a call gets. An argument that version 21 has dropped rules that one out."""
    is_root = call.type == "eks module"
    is_older = any(name in call.written for name in (*_UP_TO_20, *(["cluster_name"] if is_root else [])))
    return versions.of_call(call, 20 if is_older else 21)


def add_image(draft: PoolDraft, group: Any, call: BlockInstance, *, is_managed: bool) -> None:
    """Add what a group's image and its user data give its nodes."""
    version = version_of(call)
    # A self-managed group had no choice of image until the module went by its type.
    image = entry(group, "ami_type") if is_managed or version >= _BY_AMI_TYPE else None
    has_own_image = bool(entry(group, "ami_id")) or has_foreign_template(group, call, is_managed=is_managed)
    drivers.add_eks_image(draft, image, is_custom=has_own_image)
    family = _family(group, version, is_managed=is_managed)
    if family == "windows" and not is_managed:
        draft.labels[OS] = "windows"
    has_template = makes_template(group, call, is_managed=is_managed)
    has_own_bootstrap = not is_managed or flag(entry(group, "enable_bootstrap_user_data"))
    is_unsure = bool(
        unknown_in([family, has_template, has_own_bootstrap]) or entry(group, "user_data_template_path")
    )
    used = _USED.get(str(family), _Used((), ()))
    reaching = (*used.always, *(used.with_own_bootstrap if has_own_bootstrap else ())) if has_template else ()
    for key in SCRIPTS:
        at = line_of(group, key, draft.at)
        for part in items_of(entry(group, key)):
            script = entry(part, "content") if isinstance(part, dict) else part
            text = evidence.joined(call.texts()) if isinstance(script, Unknown) else str(script)
            # EKS writes a flag of its own for a managed group's taints, and only one of the two counts.
            has_rival = (
                family == "al2023" and is_managed and entry(group, "taints") and bootstrap.sets_taints(text)
            )
            if key not in reaching and not is_unsure:
                _note_dropped(draft, key, text, at, reaching)
            elif (
                is_unsure
                or has_rival
                or isinstance(script, Unknown)
                or not _is_for_kubelet(key, text, family)
            ):
                bootstrap.add_guesses(draft, text, at)
            else:
                bootstrap.add_flags(draft, text, at._replace(line=at.line + ("\n" in text)))
    if entry(group, "user_data_template_path") and has_template:
        at = line_of(group, "user_data_template_path", draft.at)
        bootstrap.add_guesses(draft, evidence.joined(call.texts()), at)


def _is_for_kubelet(key: str, script: str, family: str | Unknown) -> bool:
    """Return whether a script has the form in which its image hands settings to the kubelet."""
    if key == _ARGUMENTS:
        return family == "bottlerocket" or bool(re.search(r"(?i)kubelet-?extra-?args", script))
    return key in (_BEFORE_NODEADM, _AFTER_NODEADM) and "NodeConfig" in script


def has_foreign_template(group: Any, call: BlockInstance, *, is_managed: bool) -> bool:
    """Return whether a group uses a launch template that the module does not make."""
    if flag(entry(group, "create_launch_template", default=True)):
        return False
    if is_managed and version_of(call) < (19, 0):
        return bool(entry(group, "launch_template_name", default=call.type == "eks module"))
    return not is_managed or bool(flag(entry(group, "use_custom_launch_template", default=True)))


def makes_template(group: Any, call: BlockInstance, *, is_managed: bool) -> bool | Unknown:
    keys = ["create_launch_template"]
    if is_managed and version_of(call) >= (19, 0):
        keys.append("use_custom_launch_template")
    switches = [flag(entry(group, key, default=True)) for key in keys]
    return all(switches) and (unknown_in(switches) or True)


def _family(group: Any, version: Version, *, is_managed: bool) -> str | Unknown:
    """Return the family of images for which the module writes a group's user data."""
    image = entry(group, "ami_type") if version >= _BY_AMI_TYPE else None
    platform = (
        entry(group, "platform") if version < (21, 0) and (is_managed or version < _BY_AMI_TYPE) else None
    )
    if unknown := unknown_in([image, platform]):
        return unknown
    if image and image != "CUSTOM":
        start = str(image).partition("_")[0].lower()
        return "linux" if start == "al2" else start
    return str(platform or ("al2023" if version >= (21, 0) and not image else "linux"))


def _note_dropped(draft: PoolDraft, key: str, script: str, at: Location, reaching: Sequence[str]) -> None:
    if bootstrap.sets_placement(script):
        text = f"the module drops {key} for the node group {draft.name}, so its labels and taints are lost"
        fix = (
            f"With this image, it uses {listed(reaching)}."
            if reaching
            else "Let it make the launch template."
        )
        draft.notes.append(Note(Code.DROPPED_TAINTS, text, at, fix))
