"""Under `ignore_changes`, a pool keeps what it was created with, whatever its source says now."""

from __future__ import annotations

import re
from typing import Any

from placeproof.files.unknown import Unknown
from placeproof.pools import bootstrap
from placeproof.pools.reading import Reading
from placeproof.terraform.values import BlockInstance

_MARKS = {"taint", "node_taints", "only_critical_addons_enabled", "labels", "node_labels"}
_MACHINES = {"capacity_type", "spot", "preemptible", "priority", "instance_types", "machine_type", "vm_size"}
# A whole block is ignored because the cloud adds to it. A new machine is made by replacing the pool.
_WHOLE = re.compile(r'\b(all|node_config|node_pool|default_node_pool)(\[0\]|\.0)?"?\s*(,|\]\s*$|$)')


def hide_ignored_changes(instance: BlockInstance, reading: Reading) -> None:
    """Make the arguments unknown whose changes Terraform does not apply."""
    blocks = instance.block.blocks if instance.block else ()
    ignored = next((own.attributes.get("ignore_changes") for own in blocks if own.type == "lifecycle"), None)
    if not ignored:
        return
    text = bootstrap.without_comments(ignored.text)
    names = set(re.findall(r"\w+", text)) & (_MARKS | _MACHINES)
    if _WHOLE.search(text):
        names |= _MARKS
    if names and not reading.ignores("IgnoredChanges", instance.label, ignored.at):
        line = f"ignore: [{{kind: IgnoredChanges, name: {instance.label}, because: …}}]"
        unknown = Unknown(f"ignore_changes at {ignored.at}", f"If the pool is as its source says: {line}")
        _hide(instance.values, names, unknown)


def _hide(value: Any, names: set[str], unknown: Unknown) -> None:
    for key, part in value.items() if isinstance(value, dict) else ():
        if key in names and part not in (None, [], {}):
            value[key] = unknown
        elif isinstance(part, list):
            for block in part:
                _hide(block, names, unknown)
