"""`placeproof init`: a first policy, from the user's own files where there are any."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from placeproof.commands.init import claims, guess
from placeproof.data import Json, plain
from placeproof.discovery import flyte, polyaxon, sites
from placeproof.engine import Engine
from placeproof.engine.loading import read_cluster
from placeproof.errors import Location, Problems, input_error, shown
from placeproof.files import documents, files
from placeproof.gitops.context import Setting
from placeproof.model import providers
from placeproof.model.cluster import Cluster, Node
from placeproof.model.pod import Pod, pods_in
from placeproof.model.remarks import Ledger
from placeproof.policy.base import API_VERSION
from placeproof.workloads import render_all, require_pods
from placeproof.workloads.platforms.flyte import version as releases
from placeproof.writing import draft, gate, policy

POLICY = gate.FILE_NAME
CLUSTER = "cluster.yaml"
_GUESSED = """\
# A GUESS, made to fit what the pods ask for. Until it is your own cluster, the rules prove nothing about it.
# Correct it, or replace this file with the output of `kubectl get nodes -o yaml`.
"""
# The first policy of someone who has given no file.
_EXAMPLE_POLICY = """\
# A first policy, on a made-up cluster. Run it with `placeproof test --strict`, then make it yours.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

# Each takes a file, a folder or a glob too, as in `manifest: ../k8s`.
# The other sources include kustomize, helm, flyte and polyaxon.
workloads:
  web:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: main, image: web}]
  batch:
    interruptible: true
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: batch}
      spec:
        containers: [{name: main, image: batch}]
        # The toleration allows spot nodes, and the selector insists on them. Remove either to see a failure.
        tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
        nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
  train:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: train}
      spec:
        containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 1}}}]

rules:
  - name: non-interruptible pods never land on spot
    pods: {interruptible: false}
    never: spot
    blockedBy: [taint]
  - name: interruptible pods use only spot
    pods: {interruptible: true}
    only: spot
  - name: GPU pods go only to GPU nodes
    pods: {requests: nvidia.com/gpu}
    only: gpu
  - name: other pods stay off GPU nodes
    pods: {not: {requests: nvidia.com/gpu}}
    never: gpu
"""

_EXAMPLE_CLUSTER = """\
# Describe your own pools here, or replace this file with the output of `kubectl get nodes -o yaml`.
apiVersion: placeproof/v1
kind: Cluster
provider: eks
pools:
  general: {count: 2}
  cheap:
    spot: true
    taints: ["capacity=spot:NoSchedule"]
  accel:
    resources: {nvidia.com/gpu: 4}
    taints: ["nvidia.com/gpu=present:NoSchedule"]
"""


@dataclass(frozen=True, kw_only=True)
class Given:
    folder: Path
    cluster: str | None = None
    manifests: Sequence[str] = ()
    values: Sequence[str] = ()
    presets: Sequence[str] = ()
    flyte_version: str | None = None
    judge_as: str | None = None


def init(engine: Engine, given: Given) -> list[str]:
    """Write the files, and return what to tell the user."""
    folder = given.folder
    if files.is_file(folder):
        fix = "Name a folder. Each input needs its own -f or --values."
        raise input_error(Location(), f"{shown(folder)} is a file", fix)
    has_files = given.cluster or given.manifests or given.presets or given.values or given.flyte_version
    top = Path.cwd()
    if not has_files and files.beside(str(folder), Location()).is_relative_to(top) and sites.has_pools(top):
        return gate.write(
            engine, gate.Given(top=top, judge_as=given.judge_as), files.beside(str(folder), Location())
        )
    draft.check_free(folder, [POLICY] if given.cluster else [POLICY, CLUSTER], "placeproof init FOLDER")
    notes: list[str] = []
    texts = {POLICY: _EXAMPLE_POLICY, CLUSTER: _EXAMPLE_CLUSTER}
    if has_files:
        texts = _from_own_files(engine, given, notes)
    written = draft.save(folder, texts)
    name = shlex.quote(shown(folder / POLICY))
    return [
        *(f"wrote {shown(path)}" for path in written),
        *(f"note: {note}" for note in dict.fromkeys(notes)),
        "Next:",
        f"  placeproof test {name} --strict",
        f"  placeproof where {name}",
        f"  placeproof explain {name}",
    ]


def _from_own_files(engine: Engine, given: Given, notes: list[str]) -> dict[str, str]:
    """Return the text of each file, by name."""
    path = given.folder / POLICY
    document: Json = {"apiVersion": API_VERSION, "kind": "Policy", "cluster": CLUSTER}
    texts = {}
    clusters = []
    if given.cluster:
        document["cluster"] = draft.relative(given.cluster, given.folder)
        document |= _sources(given, read_cluster(given.cluster), notes)
    else:
        document |= _sources(given, None, notes)
        guessed = guess.cluster(_pods(engine, document, path))
        clusters.append(read_cluster(guessed))
        texts[CLUSTER] = _GUESSED + draft.as_yaml(guessed)
        advice = "make it your own cluster before you trust a rule"
        notes.append(f"{CLUSTER} is a guess that fits the pods; {advice}")
    written = policy.write(engine, document, path, claims.claims, clusters=clusters)
    notes += written.notes
    return {POLICY: written.text, **texts}


def _pods(engine: Engine, document: Json, path: Path) -> list[Pod]:
    """Return the pods of a policy whose cluster is still to be guessed."""
    loaded = draft.load(document, path, [Cluster(name=CLUSTER)])
    made, _ = render_all(loaded.variants, Setting(policy=loaded.file, options=engine.options))
    require_pods(pods_in(made), [remark for own in made for remark in own.remarks])
    return pods_in(made)


def _sources(given: Given, cluster: Cluster | None, notes: list[str]) -> Json:
    """Return the policy's keys `defaults` and `workloads`."""
    keys: Json = {}
    workloads: Json = {}
    gpu_nodes = [node for node in cluster.at_rest.nodes if flyte.offers_gpu(node)] if cluster else []
    if given.values or given.flyte_version:
        source: Json = {"version": _flyte_version(given, notes)}
        if given.values:
            source["values"] = _references(given.values, given.folder)
        keys["defaults"] = {"flyte": source}
        workloads |= flyte.workloads({}, cluster, ranged=True)
    if given.presets:
        workloads[polyaxon.ANY_STACK] = polyaxon.with_any_presets(_references(given.presets, given.folder))
    if given.manifests:
        workloads[claims.OWN] = {"manifest": _references(given.manifests, given.folder)}
        if given.judge_as:
            workloads[claims.OWN]["judgeAs"] = given.judge_as
    if not workloads:
        workloads = _samples(gpu_nodes)
        notes.append("the workloads are samples; put your own manifests in their place")
    return keys | {"workloads": workloads}


def _samples(gpu_nodes: Sequence[Node]) -> Json:
    """Return a web pod, and a training pod that fits one of the GPU nodes."""
    samples: Json = plain(documents.parse(_EXAMPLE_POLICY, "example")[0]["workloads"])
    if not gpu_nodes:
        return {"web": samples["web"]}
    node = min(gpu_nodes, key=lambda node: (providers.is_spot(node), len(node.taints)))
    if node.taints:
        samples["train"]["manifest"]["spec"]["tolerations"] = [taint._asdict() for taint in node.taints]
    return {"web": samples["web"], "train": samples["train"]}


def _flyte_version(given: Given, notes: list[str]) -> str:
    """Return a whole version, since a rule is not proven under --strict for part of one."""
    if given.flyte_version:
        source = documents.parse(documents.dump({"version": given.flyte_version}), "--flyte-version")[0]
        version = str(releases.read(source, Location(), Ledger()))
    else:
        loaded = (document for name in given.values for document in documents.load_all(name))
        version = flyte.newest_version([document for document in loaded if isinstance(document, dict)])
    if version != (given.flyte_version or "").removeprefix("v"):
        advice = "set yours in defaults.flyte.version"
        notes.append(f"Flyte {version} is assumed, and pods differ by version; {advice}")
    return version


def _references(names: Sequence[str], folder: Path) -> list[str]:
    """Return the user's files, as a policy in `folder` names them."""
    if "-" in names:
        cause = "a policy cannot refer to standard input"
        raise input_error(Location(note="-"), cause, "Save it to a file first.")
    problems = Problems()
    paths = []
    for name in names:
        with problems.gather():
            path = files.beside(name, Location())
            # A folder that holds the new files would make manifests of them.
            if files.is_folder(path) and not files.beside(str(folder), Location()).is_relative_to(path):
                paths.append(path)
            else:
                documents.load_all(name)
                paths += files.expand(name)
    problems.check()
    return [draft.relative(path, folder) for path in paths]
