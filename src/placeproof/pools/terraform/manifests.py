"""NodePools and ComputeClasses in kubectl_manifest and kubernetes_manifest."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from placeproof.data import Json, Map, Seq, dig, mapping, place
from placeproof.errors import InputError, Location
from placeproof.files import documents, unread
from placeproof.files.unknown import Unknown, entry, unknown_in
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED, is_applied
from placeproof.model.remarks import Caution, Effect
from placeproof.model.unread import effect_of_applied
from placeproof.pools import bootstrap, compute_class, karpenter, node_classes
from placeproof.pools.reading import Pools, Reading
from placeproof.terraform import evidence, files_in, templates
from placeproof.terraform.values import BlockInstance

FIELDS = frozenset({"yaml_body", "manifest", "kind", *templates.FIELDS})
_KIND = r"""\bkind\\?["']?\s*[:=]\s*\\?["']?"""
_MAKES_NODES = re.compile(rf"(?m)^[^#\n]*({_KIND}(NodePool|Provisioner|ComputeClass)\b|\bnodePools?\s*[:=])")
# Of the kinds that are applied, these act on pods that do not name them.
_ACT_UNASKED = (
    "Namespace",
    "LimitRange",
    "ResourceQuota",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)
_LIMITS = re.compile(rf"{_KIND}({'|'.join(_ACT_UNASKED[1:])})\b")
_CLASS = re.compile(rf"{_KIND}(EC2|AKS|)NodeClass\b")
_CLASS_SETTINGS = re.compile(r"(?i)windows|node-?labels|taints")
_RESERVES = re.compile(r"(?i)(kube|system)-?reserved|eviction-?hard")
_MARK = re.compile(r"placeproof-unknown-(\d+)")


def makes_nodes(text: str) -> bool:
    return ("Pool" in text or "Provisioner" in text or "ComputeClass" in text) and bool(
        _MAKES_NODES.search(text)
    )


def could_matter(text: str) -> bool:
    """Return whether a manifest that is made from this text could make or change nodes, or change pods."""
    return _could_be_more_than_class(text) or bool(_CLASS.search(text))


def _could_be_more_than_class(text: str) -> bool:
    names_its_kind = re.search(_KIND + "[A-Z]", text) and not re.search(_KIND + r"(\$|[a-z]+\.)", text)
    return not names_its_kind or makes_nodes(text) or bool(unread.changes_pods(text) or _LIMITS.search(text))


def read(instance: BlockInstance, reading: Reading) -> Pools:
    items = _objects(instance)
    if items is None:
        return _unknown_manifest(instance, reading)
    pools = Pools()
    if len(items) > 1:
        text = f"{instance.kind}.{instance.label} applies only the first document of its manifest"
        fix = "Give each document a resource, as with kubectl_file_documents."
        pools.notes.append(Caution(Code.IDLE_SETTING, text, place(items[1]), fix))
    for item in items[:1]:
        has_name = isinstance(dig(item, "metadata", "name"), str)
        role = Role.CHANGES_PODS if item["kind"] in _ACT_UNASKED and is_applied(item) else classify(item)
        if role not in (Role.MAKES_NODES, Role.CHANGES_PODS):
            continue
        if node_classes.is_node_class(item):
            pools.node_classes += reading.intake.kept([_with_script_as_written(item, instance)])
        elif is_applied(item) and (not has_name or _holds_unknown(item)):
            if item["kind"] != "Namespace" or "scheduler.alpha" in str(item):
                report_applied(instance, item["kind"], mapping(item, "metadata"), reading)
        elif not has_name or (role is Role.CHANGES_PODS and _holds_unknown(item)):
            pools.extend(_unknown_manifest(instance, reading))
        elif not reading.intake.kept([item]):
            continue
        elif karpenter.is_node_pool(item):
            pools.extend(karpenter.read(item, reading))
        elif compute_class.is_compute_class(item):
            pools.extend(compute_class.read(item, reading))
        elif role is Role.CHANGES_PODS:
            pools.objects.append(item)
        else:
            cause = f"this {item['kind']} makes nodes, and placeproof cannot read it"
            reading.unread(item["kind"], item["metadata"]["name"], place(item), cause)
    return pools


def report_applied(instance: BlockInstance, kind: str, metadata: Any, reading: Reading) -> None:
    """Record a namespace, a quota or the like that is not read. It touches only the pods that it could."""
    cause = f"{instance.kind}.{instance.label} applies a {kind}, and placeproof does not read it"
    fix = "Give it under the Cluster's objects, and then leave it out."
    could = Effect.KEEP_OFF if kind == "LimitRange" else effect_of_applied(kind)
    doubt = reading.doubt_if_needed(instance.kind, instance.label, instance.at, cause, fix, could)
    if doubt and doubt.left_out:
        names = {key: entry(metadata, key) for key in ("name", "namespace")}
        known = {key: value if isinstance(value, str) else "${unknown}" for key, value in names.items()}
        content = Map(
            {"apiVersion": f"{APPLIED[kind].group}/v1".lstrip("/"), "kind": kind, "metadata": known},
            instance.at,
        )
        reading.intake.ledger.add(replace(doubt, left_out=replace(doubt.left_out, content=content)))


def _with_script_as_written(item: Json, instance: BlockInstance) -> Json:
    """Where a node class's user data is not known, its source still shows whether it sets placement."""
    if isinstance(dig(item, "spec", "userData"), Unknown):
        texts = instance.texts()
        if texts and not bootstrap.sets_placement(evidence.joined(texts)):
            unknown = item["spec"]["userData"]
            item["spec"]["userData"] = unknown if unknown.is_a_variable else ""
    return item


def _unknown_manifest(instance: BlockInstance, reading: Reading) -> Pools:
    """Say what it means that a manifest is not known."""
    kind = instance.values.get("kind")  # the kubectl provider's own record of it
    if isinstance(kind, str) and not makes_nodes(f"kind: {kind}") and not _CLASS.search(f"kind: {kind}"):
        return Pools()
    unknown = unknown_in(instance.values.get("yaml_body") or instance.values.get("manifest"))
    subject = f"the manifest of {instance.kind}.{instance.label}"
    subject += f" depends on {unknown.source}" if unknown else " is not a Kubernetes object"
    fix = unknown.fix if unknown else "Correct it."
    text = evidence.joined(instance.texts())
    code = bootstrap.without_comments(text)
    changes_nodes = makes_nodes(text) or (_CLASS.search(code) and _CLASS_SETTINGS.search(code))
    # Definitions of kinds are the usual download, and people name their resources for them.
    if re.search(r"(^|[-_])crds?$", instance.label) and not (changes_nodes or unread.changes_pods(text)):
        return Pools()
    is_scripted = "userData" in code and unknown is not None and unknown.is_a_variable
    if changes_nodes or is_scripted or _could_be_more_than_class(text):
        cause = f"{subject}, and it may make nodes or change pods"
        reading.unread(instance.kind, instance.label, instance.at, cause, fix)
    elif _RESERVES.search(code):
        cause = f"{subject}, and it reserves a part of each node"
        reading.unread(instance.kind, instance.label, instance.at, cause, fix, Effect.KEEP_OFF)
    return Pools()


def _holds_unknown(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_unknown, value.values()))
    if isinstance(value, list):
        return any(map(_holds_unknown, value))
    return isinstance(value, Unknown)


def _objects(instance: BlockInstance) -> list[Json] | None:
    """Return a resource's objects, or None if not even their kinds are known."""
    values = instance.values
    whole = values.get("yaml_body") or values.get("manifest")
    if isinstance(whole, Unknown):
        whole = values.get(templates.OBJECT, whole)
    if isinstance(whole, Unknown):
        items = _from_pieces(_pieces(values, whole), instance)
    else:
        items = _parsed(whole, instance) if isinstance(whole, str) else [whole]
    is_object = (isinstance(dig(item, key), str) for item in items for key in ("apiVersion", "kind"))
    return items if items and all(is_object) else None


def _pieces(values: Map, unknown: Unknown) -> list[Any]:
    path = values.get(templates.PATH)
    if isinstance(path, str) and isinstance(values.get(templates.VALUES), dict):
        template = evidence.of_file(Path(values.at.file).parent / path)
        return templates.filled(template.content, values[templates.VALUES], unknown) if template else []
    parts = values.get(templates.PARTS)
    return parts if isinstance(parts, list) else []


def _from_pieces(pieces: list[Any], instance: BlockInstance) -> list[Any]:
    """Parse a text with a mark for each unknown piece, and then put those in place of the marked values."""
    text = ""
    for index, piece in enumerate(pieces):
        if isinstance(piece, Unknown):
            # A piece that starts a line could be any number of keys.
            if not text.rpartition("\n")[2].strip():
                return []
            text += f"placeproof-unknown-{index}"
        else:
            text += piece if isinstance(piece, str) else json.dumps(piece, default=str)
    return [_unmarked(item, pieces) for item in _parsed(text, instance)]


def _unmarked(value: Any, pieces: list[Any]) -> Any:
    if isinstance(value, str):
        mark = _MARK.search(value)
        return pieces[int(mark[1])] if mark and int(mark[1]) < len(pieces) else value
    if isinstance(value, dict):
        marked_keys = [key for key in value if _MARK.search(key)]
        if marked_keys:
            return _unmarked(marked_keys[0], pieces)
        result: Any = Map({key: _unmarked(part, pieces) for key, part in value.items()}, place(value))
        result.spelt = getattr(value, "spelt", {})
    elif isinstance(value, list):
        result = Seq((_unmarked(part, pieces) for part in value), place(value))
    else:
        return value
    result.places = getattr(value, "places", {})
    return result


def _parsed(text: str, instance: BlockInstance) -> list[Any]:
    """Parse a manifest, with the lines of the heredoc or the file that it comes from."""
    at = _first_line(text, instance)
    try:
        if at:
            return documents.parse("\n" * (at.line - 1) + text, at.file)
        return [_at_one_line(item, instance.at) for item in documents.parse(text, instance.at.file)]
    except InputError:  # its message could quote a value
        return []


def _first_line(text: str, instance: BlockInstance) -> Location | None:
    """Return where a text starts, by the source that shares the most lines with it."""
    lines = [line.strip() for line in text.split("\n")]
    wanted = set(lines) - {""}
    sources = [
        ([line.strip() for line in source.content.split("\n")], source.at) for source in instance.texts()
    ]
    if not sources:
        return None
    own, at = max(sources, key=lambda source: len(wanted.intersection(source[0])))
    shared = [line for line in lines if line and line in own]
    if len(shared) < 3:
        return None
    anchor = min(shared, key=own.count)
    return at._replace(line=max(at.line + own.index(anchor) - lines.index(anchor), 1))


def _at_one_line(value: Any, at: Location) -> Any:
    if isinstance(value, dict):
        result = Map({key: _at_one_line(part, at) for key, part in value.items()}, at)
        result.spelt = getattr(value, "spelt", {})
        return result
    return Seq((_at_one_line(part, at) for part in value), at) if isinstance(value, list) else value


def not_applied(root: Path, reading: Reading) -> Pools:
    """Report the pools and the policies in a root module's folder that its source does not name."""
    pools = Pools()
    for path in unread.below(root):
        # A module that is not called deploys nothing.
        if path in reading.intake.included or (
            "modules" in path.relative_to(root).parts and files_in(path.parent)
        ):
            continue
        text = unread.text_of(path)
        names = pool_names(text)
        if not names or unread.changes_pods(text):
            reading.intake.report(path)
        elif not reading.intake.skips(path):
            fix = "If something else applies it, name the file under the Cluster's nodes too."
            for name in names:
                cause = f"this file holds the pool {name!r}, and the Terraform beside it does not apply it"
                if doubt := reading.doubt_if_needed("File", path.name, Location(str(path), 1), cause, fix):
                    pools.missing[name] = doubt
    return pools


def pool_names(text: str) -> list[str]:
    """Return the names of the NodePools and ComputeClasses in some YAML, or in a template of it."""
    return re.findall(
        r"(?m)^ *kind: *(?:NodePool|ComputeClass)\b(?:.*\n)+?.*?\bname: *[\"']?([^\s\"',}]+)", text
    )
