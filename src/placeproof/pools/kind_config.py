"""A kind config: its workers, with their labels, taints and fake GPUs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from placeproof.data import Json, as_list, dig, mapping, place, spelling
from placeproof.errors import InputError, Problems, input_error, located, suggest
from placeproof.files import documents
from placeproof.model.cluster import POOL, Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.labels import Taint, check_key, check_name, check_value, parse_taint
from placeproof.model.remarks import Caution, Remark
from placeproof.policy.base import Format, Object, validate
from placeproof.policy.cluster import Pool
from placeproof.pools import guessed, pools

GROUP = "kind.x-k8s.io"
_KUBEADM = "kubeadm.k8s.io/v1beta3"  # what kind writes for every Kubernetes below 1.36
_GPUS = "nvidia.com/gpu.count"
_REGISTRATION = (
    "name",
    "criSocket",
    "taints",
    "kubeletExtraArgs",
    "ignorePreflightErrors",
    "imagePullPolicy",
)


class _Patched(Format):
    kubeadm_config_patches: list[str] | None = None
    json_patches: Any = Field(None, alias="kubeadmConfigPatchesJSON6902")


class _KindNode(_Patched):
    role: Literal["control-plane", "worker"] = "control-plane"
    labels: Object | None = None
    image: Any = None
    extra_mounts: Any = None
    extra_port_mappings: Any = None


class _KindConfig(_Patched):
    api_version: Literal["kind.x-k8s.io/v1alpha4"]
    kind: Literal["Cluster"]
    nodes: list[_KindNode] = Field(default_factory=list)
    name: Any = None
    networking: Any = None
    feature_gates: Any = None
    runtime_config: Any = None
    containerd_config_patches: Any = None
    containerd_json_patches: Any = Field(None, alias="containerdConfigPatchesJSON6902")


def read(raw: Json, name: str) -> Cluster:
    """Return the cluster of a kind config. Only its workers are nodes."""
    config = validate(_KindConfig, raw)
    problems = Problems()
    for part in (config, *config.nodes):
        for key in ("featureGates", "runtimeConfig", "kubeadmConfigPatchesJSON6902"):
            if part.raw.get(key):
                fix = (
                    "Remove it from the copy that placeproof reads; write labels and taints as plain patches."
                )
                problems.add(part.at(key), f"{key} could change placement, and is not applied", fix)
    nodes = []
    counts: Counter[str] = Counter()
    for entry in config.nodes:
        if entry.role == "worker":
            with problems.gather():
                nodes.append(_worker(entry, [*_patches(config), *_patches(entry)], counts))
    problems.check()
    if not nodes:
        raise input_error(
            config.at("nodes"), "this kind config has no worker", "Add a node with 'role: worker'."
        )
    plugins = {
        plugin
        for part in (config, *config.nodes)
        for patch in _patches(part)
        if patch.get("kind") == "ClusterConfiguration"
        for plugin in _flag(mapping(patch, "apiServer"), "extraArgs", "enable-admission-plugins")
    }
    return Cluster(
        name=name,
        at=place(raw),
        nodes=tuple(nodes),
        admission=frozenset(plugins),
        remarks=tuple(_unused_parts(config)),
    )


def _worker(entry: _KindNode, patches: list[Json], counts: Counter[str]) -> Node:
    given = entry.labels or {}
    labels = {key: "" if given[key] is None else spelling(given, key) for key in given}
    taints: list[Taint] = []
    flagged: list[Taint] = []
    for patch in patches:
        registration = mapping(patch, "nodeRegistration")
        if registration and patch.get("kind") == "InitConfiguration" and patch in _patches(entry):
            raise input_error(
                place(patch), "kind ignores an InitConfiguration on a worker", "Write JoinConfiguration."
            )
        if patch.get("kind") != "JoinConfiguration":
            continue
        with located(place(patch)):
            for key in registration.keys() - {*_REGISTRATION, "imagePullSerial"}:
                raise input_error(
                    place(patch), f"nodeRegistration has no key {key!r}", suggest(key, _REGISTRATION)
                )
            if "taints" in registration:
                taints = [parse_taint(taint) for taint in as_list(registration, "taints")]
            texts = _flag(registration, "kubeletExtraArgs", "register-with-taints")
            if texts:
                flagged = [parse_taint(text) for text in texts]
            pairs = _flag(registration, "kubeletExtraArgs", "node-labels")
            if pairs:
                # kind hands a node's labels to the kubelet in this very flag, so the patch replaces them.
                ours = {key: labels[key] for key in (POOL, _GPUS) if key in labels}
                labels = ours | {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
    pool = labels.get(POOL) or "worker"
    counts[pool] += 1
    with located(entry.at("labels")):
        name = check_value(check_name(f"{pool}-{counts[pool]}"))
        labels = {check_key(key): check_value(value) for key, value in labels.items()}
    gpus = labels.get(_GPUS, "0")
    if not gpus.isdecimal():
        raise input_error(
            place(given, _GPUS), f"{_GPUS} cannot be {gpus!r}", "Write the number of fake GPUs."
        )
    return Node(
        name=name,
        pool=pool,
        labels=pools.kubelet_labels(name) | labels,
        allocatable=pools.size(Pool()) | ({"nvidia.com/gpu": gpus} if int(gpus) else {}),
        taints=tuple(flagged or taints),  # kubeadm lets an extra argument override its own
        worker=True,
        size_guesses=guessed.pool_sizes(pool, Pool(), "Name this file under a Cluster's nodes. "),
        at=entry.at(),
    )


def _unused_parts(config: _KindConfig) -> Iterator[Remark]:
    """Warn of what kind itself would pass over without a word."""
    for part in (config, *config.nodes):
        for patch in _every_patch(part):
            if not _is_applied(patch):
                cause = f"kind skips this patch: it needs a kind, and no apiVersion or {_KUBEADM}"
                yield Caution(
                    Code.SKIPPED_PATCH, cause, place(patch), "Give it a kind, and remove its apiVersion."
                )
    for entry in config.nodes:
        for patch in (*_patches(config), *_patches(entry)):
            replaces = _flag(mapping(patch, "nodeRegistration"), "kubeletExtraArgs", "node-labels")
            if replaces and patch["kind"] == "JoinConfiguration" and set(entry.labels or ()) - {POOL, _GPUS}:
                cause = "kind drops these labels, because a patch sets node-labels"
                yield Caution(
                    Code.DROPPED_LABELS, cause, entry.at("labels"), "Write all the labels in one place."
                )


def _is_applied(patch: Json) -> bool:
    return bool(patch.get("kind")) and patch.get("apiVersion") in (None, "", _KUBEADM)


def _patches(part: _Patched) -> Iterator[Json]:
    return filter(_is_applied, _every_patch(part))


def _every_patch(part: _Patched) -> Iterator[Json]:
    for index, text in enumerate(part.kubeadm_config_patches or ()):
        at = place(part.raw["kubeadmConfigPatches"], index)
        try:
            # The patch starts on the line after its '|'. Padding gives it the lines of the file.
            parsed = documents.parse("\n" * at.line + text, at.file)
        except InputError as error:
            problems = (old._replace(cause=f"in this patch, {old.cause}") for old in error.problems)
            raise InputError(*problems) from None
        yield from (patch for patch in parsed if isinstance(patch, dict))


def _flag(parent: Json, key: str, name: str) -> list[str]:
    """Return the parts of a flag. kubeadm takes flags as a map, or as a list of names and values."""
    flags = parent.get(key)
    if isinstance(flags, list):
        flags = {str(dig(flag, "name")): dig(flag, "value") for flag in flags}
    return [part.strip() for part in str(dig(flags, name) or "").split(",") if part.strip()]
