"""A cluster with the pods that are rendered for it: from a policy, or from manifests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from placeproof.data import NOWHERE, Json, fingerprint
from placeproof.engine import loading, mutators, prepare
from placeproof.engine.policies import Policy
from placeproof.errors import Location, Problems
from placeproof.files import documents, files, objects, placeholders, secrets
from placeproof.files.intake import Intake
from placeproof.gitops.context import Setting
from placeproof.model import versions
from placeproof.model.cluster import Cluster
from placeproof.model.demands import Demand, terms_of_sets
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Gap, Pod, Workloads
from placeproof.model.unread import passed_over
from placeproof.options import Options
from placeproof.rules.pods import PodList
from placeproof.workloads import loose_context, render_all, render_loose, require_pods

_DEFAULTS = Options()


@dataclass(frozen=True)
class Inputs:
    """The cluster is as it was read. `Engine.prepare` makes it ready for questions."""

    cluster: Cluster
    pods: Sequence[Pod]
    gaps: Sequence[Gap] = ()
    node_sets: dict[str, NodeSet] = field(default_factory=dict)
    all_node_sets: Sequence[NodeSet] = ()  # those in rules too
    at_rest: bool = False  # whether the pods are to be judged on the cluster at rest


def from_policy(path: Path, cluster: str | None = None, options: Options = _DEFAULTS) -> list[Inputs]:
    """Load a policy's pods for each of its clusters, to be judged at rest.

    If `cluster` is given, it is used in place of the policy's clusters.
    """
    policy = loading.load_policy(path, options)
    if cluster:
        policy = replace(
            policy, clusters=(loading.read_cluster(cluster, ignore=policy.ignore, options=options),)
        )
    inputs = of_policy(policy, options)
    for given in inputs:
        require_pods(Workloads(list(given.pods), list(given.gaps)))
    return inputs


def of_policy(policy: Policy, options: Options = _DEFAULTS) -> list[Inputs]:
    """Render a policy's pods for each of its clusters. Clusters that look alike to a renderer share them."""
    known: dict[str, Workloads] = {}
    rendered = []
    for cluster in policy.clusters:
        setting = replace(setting_for(cluster, options), policy=policy.file, ignore=policy.ignore)
        key = fingerprint([setting.kubernetes, setting.cluster_objects]) if len(policy.clusters) > 1 else ""
        if key not in known:
            known[key] = render_all(policy.variants, setting)
        rendered.append((setting, known[key]))
    inputs = []
    for cluster, (setting, workloads) in zip(policy.clusters, rendered, strict=True):
        cluster = replace(cluster, notes=(*cluster.notes, *policy.ignore.unmatched()))
        given = paired(cluster, workloads)
        all_sets = policy.all_node_sets(cluster)
        given = replace(given, node_sets=policy.node_sets, all_node_sets=all_sets, at_rest=True)
        inputs.append(_with_ranges(given, policy, setting))
    return inputs


def _with_ranges(given: Inputs, policy: Policy, setting: Setting) -> Inputs:
    variants = [variant for variant in policy.variants if variant.spec.authors_may_set]
    if not variants:
        return given
    from placeproof.workloads import choices

    cluster = cache(lambda: likely_cluster(given.cluster, given.pods, given.all_node_sets))
    return replace(given, pods=PodList(choices.attach(given.pods, variants, setting, cluster)))


def likely_cluster(cluster: Cluster, pods: Sequence[Pod], node_sets: Sequence[NodeSet]) -> Cluster:
    """Return a cluster with nodes for the pods as they are written, since none has been admitted yet."""
    if cluster.can_be_asked:
        return cluster
    demands = (Demand(pod.manifest, (*cluster.objects, *pod.objects)) for pod in pods)
    return prepare.with_nodes_for(cluster, demands, terms_of_sets(node_sets))


def from_files(
    cluster: str | None, names: Sequence[str], judge_as: str | None = None, options: Options = _DEFAULTS
) -> Inputs:
    """Load manifests, to be judged on a cluster as it is. With no `cluster`, they can only be shown."""
    problems = Problems()
    described = Cluster(name="")
    items: list[Json] = []
    with problems.gather():
        described = loading.read_cluster(cluster, options=options) if cluster else described
    context = loose_context(setting_for(described, options), judge_as, Location(note=", ".join(names)))
    with problems.gather():
        items = objects_in(names, context.intake)
    problems.check()
    # Code says which nodes could run, and not which do.
    return replace(paired(described, render_loose(items, context)), at_rest=described.is_from_code)


def setting_for(cluster: Cluster, options: Options = _DEFAULTS) -> Setting:
    """Return what renderers may know of a cluster."""
    minor = versions.minor_of(options.kubernetes or "") or cluster.kubernetes or versions.DEFAULT
    known = (*cluster.objects, *cluster.mutators, *cluster.others)
    return Setting(kubernetes=minor, cluster_objects=known, options=options)


def paired(cluster: Cluster, workloads: Workloads) -> Inputs:
    """Put a cluster with its pods. Those of its objects that no renderer has used are reported."""
    cluster = mutators.with_config_maps(cluster, workloads.pods)
    used = set(map(fingerprint, workloads.used_cluster_objects))
    unread, notes = passed_over(item for item in cluster.others if not used or fingerprint(item) not in used)
    unread += placeholders.unknown_in_cluster([*cluster.objects, *cluster.mutators])
    secrets.keep_showing(cluster)
    cluster = replace(cluster, unread=(*cluster.unread, *unread), notes=(*cluster.notes, *notes))
    cluster, unread_pools = prepare.add_workload_pools(cluster, workloads.pods)
    cluster, unread_mutators = mutators.report_unsupported(cluster, workloads.pods)
    return Inputs(cluster, PodList(workloads.pods), [*workloads.gaps, *unread_pools, *unread_mutators])


def objects_in(names: Sequence[str], intake: Intake) -> list[Json]:
    """Return the objects in the files that a command line names. The name "-" is standard input."""
    problems = Problems()
    items: list[Json] = []
    for name in names:
        with problems.gather():
            if name == "-":
                parsed = documents.parse(files.read_stdin(), files.STDIN)
                items += objects.flatten(parsed, Location(files.STDIN, 1))
            else:
                items += intake.objects_at(name, NOWHERE)
    problems.check()
    return items


def pods_from(
    items: Sequence[Json], judge_as: str | None = None, at: Location = NOWHERE, cluster: Cluster | None = None
) -> list[Pod]:
    """Return the pods of some loose objects, each of which is its own workload."""
    setting = setting_for(cluster) if cluster else Setting()
    return render_loose(items, loose_context(setting, judge_as, at)).pods
