"""Terraform's JSON syntax, turned into the blocks that its usual syntax gives."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from placeproof.data import Json, place
from placeproof.errors import Location, input_error
from placeproof.files import documents
from placeproof.terraform import hcl
from placeproof.terraform.hcl import Block, Expression

_LABELS = {"locals": 0, "variable": 1, "output": 1, "module": 1, "resource": 2, "data": 2}
_COMMENT = "//"
# In JSON, only a provider's schema tells a block from a map. These are the blocks that the readers use.
_NESTED = (
    *("taint", "scaling_config", "launch_template", "compute_config", "remote_network_config", "selector"),
    *("node_pool", "node_config", "guest_accelerator", "gpu_driver_installation_config", "autoscaling"),
    *("gpu_sharing_config", "sandbox_config", "taint_config", "placement_policy", "cluster_autoscaling"),
    *("ephemeral_storage_local_ssd_config", "workload_metadata_config", "default_node_pool"),
    *("node_provisioning_profile", "content", "lifecycle", "queued_provisioning", "linux_node_config"),
    *("advanced_machine_features", "hugepages_config", "local_nvme_ssd_block_config"),
)
_WITH_BLOCKS = ("aws_eks_", "google_container_", "azurerm_kubernetes_cluster")
_END = "PLACEPROOF_TEXT"


def load(path: Path) -> Block:
    """Return a file as one block."""
    top = Block("file", (), Location(str(path), 1))
    for document in _maps(documents.parse(hcl.source_of(path), str(path)), top.at):
        for block_type in filter(_LABELS.__contains__, document):
            top.blocks += _blocks(block_type, (), _LABELS[block_type], document, block_type)
    return top


def _maps(value: Any, at: Location) -> list[Json]:
    """Return the objects at a level. Each level may be one object, or a list of them."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, dict) for item in items):
        raise input_error(at, "Terraform expects an object here", "Correct it.")
    return items


def _names(body: Json) -> Iterator[str]:
    for name in body:
        if name == _COMMENT:
            continue
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
            raise input_error(place(body, name), f"{name!r} is not a name in Terraform", "Correct it.")
        yield name


def _blocks(block_type: str, labels: tuple[str, ...], count: int, parent: Json, key: str) -> Iterator[Block]:
    """Yield the blocks under a key. `count` is the number of labels that they have."""
    at = place(parent, key)
    for body in _maps(parent[key], at):
        if len(labels) == count:
            yield _filled(Block(block_type, labels, at), body)
            continue
        for label in _names(body):
            yield from _blocks(block_type, (*labels, label), count, body, label)


def _filled(block: Block, body: Json) -> Block:
    is_read = block.type == "resource" and block.labels[0].startswith(_WITH_BLOCKS)
    may_nest = is_read or block.type in ("dynamic", *_NESTED)
    for name in _names(body):
        value = body[name]
        at = place(body, name)
        if (may_nest or block.type == "resource") and name == "dynamic":
            block.blocks += _blocks(name, (), 1, body, name)
        elif may_nest and name in _NESTED and isinstance(value, dict | list):
            block.blocks += _blocks(name, (), 0, body, name)
        elif (block.type, name) == ("variable", "type"):
            block.attributes[name] = Expression(hcl.checked(str(value), at), at)
        else:
            # A variable's default is never a template.
            block.attributes[name] = Expression(_source(value, at, is_template=block.type != "variable"), at)
    return block


def _source(value: Any, at: Location, *, is_template: bool) -> str:
    """Return a value as the usual syntax writes it."""
    if isinstance(value, list):
        return f"[{', '.join(_source(item, at, is_template=is_template) for item in value)}]"
    if isinstance(value, dict):
        pairs = ([_source(part, at, is_template=is_template) for part in pair] for pair in value.items())
        return "{\n" + "".join(f"({key}) = {item}\n" for key, item in pairs) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    return _template(value, at) if is_template else hcl.quoted(value)


def _template(text: str, at: Location) -> str:
    if not re.search(r'[$%]\{|["\n]', text):
        return hcl.quoted(text)
    pieces = [piece for piece in _pieces_of(text) if piece[0]]
    if len(pieces) == 1 and pieces[0][1]:  # a lone expression keeps its type
        return hcl.checked(f"({pieces[0][0]}\n)", at)
    return hcl.checked(f'trimsuffix(<<{_END}\n{text}\n{_END}\n, "\\n")', at)


def _pieces_of(template: str) -> Iterator[tuple[str, bool]]:
    """Yield a template's text and its ${expressions}, each with whether it is an expression."""
    start = 0
    depth = 0
    for match in re.finditer(r"\$\$\{|\$\{|[{}]", template):
        if depth == 0 and match[0] == "${":
            yield template[start : match.start()].replace("$${", "${"), False
            start = match.end()
            depth = 1
        elif depth:
            depth += -1 if match[0] == "}" else 1
            if depth == 0:
                yield template[start : match.start()].strip("~"), True
                start = match.end()
    yield template[start:].replace("$${", "${"), False
