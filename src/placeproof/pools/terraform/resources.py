"""The resources and modules that make nodes. A new one is a function and a row of ROWS."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from placeproof.data import Json, fingerprint
from placeproof.errors import Fix, Location, Problems
from placeproof.files import unread
from placeproof.model.guess import NodeGuess
from placeproof.model.remarks import Effect
from placeproof.pools import arguments
from placeproof.pools.reading import CLUSTER, DESCRIBE, Pools, Reading
from placeproof.pools.terraform import (
    aws,
    aws_module,
    aws_self_managed,
    azure,
    clusters,
    google,
    google_module,
    handed,
    lifecycle,
    manifests,
)
from placeproof.terraform import evidence, objects, signs, typed
from placeproof.terraform.hcl import Block
from placeproof.terraform.installed import EKS, GKE, GKE_CLUSTER
from placeproof.terraform.modules import ModuleScope, closure
from placeproof.terraform.values import BlockInstance

_GIVE_OBJECTS = "Give what it deploys under the Cluster's objects, and then leave it out."


class Row(NamedTuple):
    read: Callable[[BlockInstance, Reading], Pools]
    fields: frozenset[str] = frozenset()  # the arguments and blocks that it reads, at any depth
    harmless: str = ""  # the table of its other arguments, if it makes pools


def _unread(instance: BlockInstance, reading: Reading) -> Pools:
    cause = f"{instance.kind}.{instance.label} may make nodes, and placeproof cannot read it"
    fix: Fix = DESCRIBE
    if instance.kind == "module":
        fix = "Give the output of terraform show -json, in which modules are expanded."
    reading.unread(instance.kind, instance.label, instance.at, cause, fix)
    return Pools()


def _written_file(instance: BlockInstance, reading: Reading) -> Pools:
    """Something else applies the file. The cluster's other files may well hold its pools."""
    cause = f"{instance.kind}.{instance.label} writes a file with a pool, and nothing here applies it"
    fix = "Name the file under the Cluster's nodes too."
    doubt = reading.doubt_if_needed(instance.kind, instance.label, instance.at, cause, fix, Effect.ADD_NODES)
    names = manifests.pool_names(evidence.joined(instance.texts())) or [instance.label]
    return Pools(missing=dict.fromkeys(names, doubt) if doubt else {})


def _policies(instance: BlockInstance, reading: Reading) -> Pools:
    cause = f"{instance.kind}.{instance.label} may change pods or nodes, and placeproof cannot read it"
    reading.unread(instance.kind, instance.label, instance.at, cause, _GIVE_OBJECTS)
    return Pools()


def _release(instance: BlockInstance, reading: Reading) -> Pools:
    """Read a release that may hold pools or policies. Without its chart, that stays a doubt."""
    pools = manifests.read_release(instance, reading)
    if pools is not None:
        return pools
    text = evidence.joined(instance.texts()) or str(instance.values)
    return (_unread if signs.makes_nodes(text) else _policies)(instance, reading)


def _limits(instance: BlockInstance, reading: Reading) -> Pools:
    """Read a release that may hold quotas or classes. Without a class, a pod that names it never passes."""
    pools = manifests.read_release(instance, reading)
    if pools is None and signs.LIMITS.search(evidence.joined(instance.texts()) or str(instance.values)):
        cause = f"{instance.kind}.{instance.label} may hold quotas or limits, and placeproof cannot read it"
        reading.unread(instance.kind, instance.label, instance.at, cause, _GIVE_OBJECTS, Effect.KEEP_OFF)
    return pools or Pools()


def _without_version(kind: str) -> str:
    return re.sub(r"_v\d\w*$", "", kind)


def _karpenter(instance: BlockInstance, reading: Reading) -> Pools:
    return reading.expects_node_pools(instance.kind, instance.label, instance.at)


ROWS = {
    "aws_eks_cluster": Row(aws.cluster, aws.CLUSTER_FIELDS, "aws"),
    "aws_eks_node_group": Row(aws.node_group, aws.GROUP_FIELDS | clusters.KEYS, "aws"),
    "aws_eks_fargate_profile": Row(aws.fargate_profile, aws.FARGATE_FIELDS),
    "aws_launch_template": Row(lambda *_: Pools(), aws.TEMPLATE_FIELDS),
    "google_container_cluster": Row(google.cluster, google.FIELDS, "google"),
    "google_container_node_pool": Row(google.node_pool, google.FIELDS | clusters.KEYS, "google"),
    "azurerm_kubernetes_cluster": Row(azure.cluster, azure.FIELDS, "azure"),
    "azurerm_kubernetes_automatic_cluster": Row(azure.automatic_cluster, azure.FIELDS),
    "azurerm_kubernetes_cluster_node_pool": Row(azure.node_pool, azure.FIELDS | clusters.KEYS, "azure"),
    "eks module": Row(aws_module.cluster, aws_module.CLUSTER_FIELDS, "eks-module"),
    "eks managed group module": Row(
        aws_module.managed_group, aws_module.GROUP_FIELDS | clusters.KEYS, "eks-module"
    ),
    "eks self-managed group module": Row(
        aws_module.self_managed_group, aws_module.GROUP_FIELDS | clusters.KEYS, "eks-module"
    ),
    "self-managed group": Row(aws_self_managed.group, aws_self_managed.FIELDS, "autoscaling-group"),
    "eks fargate module": Row(aws.fargate_profile, aws.FARGATE_FIELDS),
    "gke module": Row(google_module.cluster, google_module.FIELDS, "gke-module"),
    "manifest": Row(manifests.read),
    "release": Row(_release),
    "limits": Row(_limits),
    "written file": Row(_written_file),
    "policies": Row(_policies),
    "karpenter": Row(_karpenter),
    "unread": Row(_unread),
    "handed": Row(_unread),
}
DOCUMENTS = ("manifest", "release", "limits")  # the rows whose values are Kubernetes objects, or give some
_CLUSTER_WORD = r"(node[-_]?(pool|group)s?|(/|/terraform-\w+-)(aks|eks|gke)([-_]?cluster)?|managedcluster)"
# The first that matches the end of a module's source counts.
_MODULES = {
    EKS: "eks module",
    f"{EKS}//modules/eks-managed-node-group": "eks managed group module",
    f"{EKS}//modules/self-managed-node-group": "eks self-managed group module",
    f"{EKS}//modules/fargate-profile": "eks fargate module",
    f"{EKS}//modules/karpenter": "karpenter",
    GKE_CLUSTER: "gke module",
    GKE + r"//modules/.*(cluster|node-pool)": "unread",
    rf"(?i){_CLUSTER_WORD}(/(aws|azurerm|google)|\.git)?": "unread",
}
POOL_ARGUMENT = re.compile(r"(node|agent|worker)s?_?(pool|group)s?($|_defaults)|(^|_)taints$")
_OTHER_POOLS = re.compile(
    r"(?!google_compute_|aws_memorydb_|aws_elasticache_).*_(node_?pool|node_?group)(_v\d+)?|(digitalocean|vultr|civo)_kubernetes(_cluster)?|linode_lke_cluster|spotinst_ocean_\w+"
    r"|awscc_eks_\w*(cluster|profile)|castai_(node_template|autoscaler|\w+_cluster)"
)
_STARTS_KUBELET = re.compile(r"/etc/eks/bootstrap\.sh|node\.eks\.aws/|\[settings\.kubernetes")
_JOINS_EKS = re.compile(rf"kubernetes\.io/cluster/|{_STARTS_KUBELET.pattern}")
_MACHINES = ("aws_instance", "aws_ec2_fleet", "aws_spot_fleet_request", "aws_spot_instance_request")
# These create any resource of their cloud, whose type is named in their arguments.
_GENERIC = ("azapi_resource", "aws_cloudformation_stack", "aws_cloudcontrolapi_resource")
_POOL_TYPE = re.compile(r"(?i)AWS::EKS::Nodegroup|ContainerService/managedClusters(/agentPools)?@")
_RESOURCE = re.compile(r'(?<!data )"([a-z0-9]+_\w+)"\s*("[^"\n]*"\s*\{|:\s*\{)')
_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*"([^"]*)"')
# These can apply any manifest, in a way that we do not follow.
_APPLIERS = ("null_resource", "terraform_data", "kustomization_resource", "k8s_manifest")
# These could install something in the cluster, by the starts of their types.
INSTALLERS = ("helm_", "kubectl_", "kubernetes_", "kustomization_", "null_", "terraform_data", "argocd_")
_FILES = ("local_file", "local_sensitive_file")
_NAMESPACE_DEFAULTS = re.compile(
    r"scheduler\.alpha\.kubernetes\.io/(node-selector|defaultTol|tolerationsWhite)"
)
_PATCHERS = ("kubernetes_labels", "kubernetes_annotations")
_GOVERNING_CHART = re.compile("policies|queues?$|node-?(pool|class)|compute-?class")


def row_of(scope: ModuleScope, block: Block, text: Callable[[], str]) -> str | None:
    """Return the row for a resource or a remote module. `text` gives all the source that it is made from."""
    if block.type == "resource":
        rows = [_row_of_resource(block.labels[0], chart, text) for chart in _charts(scope, block)]
        row = next((own for own in ("release", "karpenter") if own in rows), rows[0])
        return row or ("handed" if handed.by_resource(block) else None)
    source = block.literal("source")
    if row := _row_of_source(source):
        return row
    if any(map(POOL_ARGUMENT.search, block.attributes)) or signs.makes_nodes(text()):
        return "unread"
    if re.search("autoscaling|ec2-instance", source) and _JOINS_EKS.search(text()):
        return "unread"
    if block.literal("enable_karpenter") not in ("", "false"):
        return "karpenter"
    if _NAMESPACE_DEFAULTS.search(text()):
        return "policies"
    return "handed" if handed.by_module(scope, block) else None


def _charts(scope: ModuleScope, block: Block) -> list[str]:
    """Return what a release's chart may be called. A module often takes it from a variable."""
    names = [block.literal("chart")]
    if "chart" in block.attributes:
        for _, part in closure(scope, [block.attributes["chart"]], only_whole=True).expressions:
            names += re.findall(r'"([\w./:-]+)"', part.text)
    return names


def rows_in(text: str) -> set[str]:
    """Return the rows of the blocks that some source names. It is only searched, which is quick."""
    rows = {_row_of_resource(kind, "", str) for kind, _ in _RESOURCE.findall(text)}
    remote = (source for source in _SOURCE.findall(text) if not source.startswith("."))
    return set(filter(None, rows | set(map(_row_of_source, remote))))


def _row_of_source(source: str) -> str | None:
    address = source.partition("?")[0].rstrip("/")
    return next((row for pattern, row in _MODULES.items() if re.search(f"{pattern}$", address)), None)


def row_of_stored(kind: str, values: Json, module: str) -> str | None:
    """Return the row for a resource in a plan or a state."""
    if kind in objects.MANIFESTS:
        return "manifest"
    # The EKS module's tags may be unknown in a plan, but its address tells.
    is_in_module = "module.self_managed_node_group" in module
    if kind == "aws_autoscaling_group" and (is_in_module or _JOINS_EKS.search(fingerprint(values))):
        return "self-managed group"
    row = _row_of_resource(kind, str(values.get("chart")), lambda: fingerprint(values).replace("\\n", "\n"))
    return row or ("handed" if handed.by_stored(kind, values) else None)


def _row_of_resource(kind: str, chart: str, text: Callable[[], str]) -> str | None:
    if kind in ROWS:
        return kind
    if kind in objects.MANIFESTS:
        return "manifest" if signs.could_matter(text()) else None
    if signs.is_for_cluster(typed.kind_of(kind)):
        return "manifest"
    if kind == objects.RELEASE:
        name = chart.rpartition("/")[2]
        if signs.makes_nodes(text()) or unread.changes_pods(text()) or _GOVERNING_CHART.search(name):
            return "release"
        if name == "karpenter":
            return "karpenter"
        return "limits" if signs.may_apply(text()) else None
    if _OTHER_POOLS.fullmatch(kind) or (kind in _APPLIERS and signs.makes_nodes(text())):
        return "unread"
    if kind in _GENERIC and (_POOL_TYPE.search(text()) or _JOINS_EKS.search(text())):
        return "unread"
    if kind == "aws_autoscaling_group" and _JOINS_EKS.search(text()):
        return "unread"
    if kind in _MACHINES and _STARTS_KUBELET.search(text()):
        return "unread"
    if kind in _FILES and signs.makes_nodes(text()) and not unread.changes_pods(text()):
        return "written file"
    bare = _without_version(kind)
    if bare == "kubernetes_node_taint" or (
        bare in _PATCHERS and re.search(r"scheduler\.alpha|\bNode\b", text())
    ):
        return "policies"
    return "policies" if kind in (*_APPLIERS, *_FILES) and unread.changes_pods(text()) else None


def taken(instances: list[BlockInstance]) -> frozenset[Location]:
    """Return the blocks whose objects the cluster reads, so that no workload needs to."""
    return frozenset(instance.at for instance in instances if instance.type == "manifest")


def read(instances: list[BlockInstance], reading: Reading) -> Pools:
    pools = Pools()
    problems = Problems()
    instances = objects.for_this_cluster(instances, reading.intake)
    homes = clusters.of_instances(instances)
    left_out = _ignored_clusters(homes, reading)
    kept = [instance for instance in instances if homes[instance] not in left_out]
    by_name = {homes[instance]: instance for instance in kept if clusters.is_cluster(instance)}
    for instance in kept:
        instance.neighbours = kept
        instance.cluster = by_name.get(homes[instance])
        if reading.ignores(instance.kind, instance.label, instance.at):
            continue
        with problems.gather():
            own = _pools_of(instance, reading)
            if homes[instance] and (own.specs or clusters.is_cluster(instance)):
                pools.clusters.setdefault(homes[instance], instance.at)
            pools.extend(_maybe_elsewhere(own, instance) if left_out and not homes[instance] else own)
    problems.check()
    pools.versions = clusters.minors(kept)
    return pools


def _ignored_clusters(homes: dict[BlockInstance, str], reading: Reading) -> set[str]:
    # A cluster's own block stands for it, and else the first of its pools.
    ordered = sorted(homes, key=clusters.is_cluster, reverse=True)
    places = {homes[instance]: instance.at for instance in reversed(ordered)}
    return {name for name, at in places.items() if name and reading.ignores(CLUSTER, name, at)}


def _maybe_elsewhere(pools: Pools, instance: BlockInstance) -> Pools:
    why = "the code does not show whether it belongs to a cluster that is ignored"
    fix = "Put each cluster with its pools in a module of its own."
    return arguments.in_doubt(pools, NodeGuess(why, fix, instance.at))


def _pools_of(instance: BlockInstance, reading: Reading) -> Pools:
    read, fields, harmless = ROWS[instance.type]
    pools = read(instance, reading)
    if harmless:
        if clusters.is_cluster(instance) and not pools.specs:
            arguments.check_cluster(instance.written, fields, harmless, reading)
        pools = arguments.checked(pools, instance.written, fields, harmless, reading)
        pools = lifecycle.with_ignored_changes(pools, instance, reading)
    if unknown := instance.may_not_exist:
        guess = NodeGuess(f"whether it exists depends on {unknown.source}", unknown.fix, instance.at)
        return arguments.in_doubt(pools, guess)
    return pools
