"""The pods that run on a real cluster: one for each owner, and for each way in which its pods are placed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from placeproof.data import Json, Map, dig, fingerprint, mapping, maps, place, text_at, texts_at
from placeproof.errors import Location, counted, input_error, listed
from placeproof.files import documents, files, objects
from placeproof.files.intake import Intake
from placeproof.gitops.context import Context
from placeproof.model import dumped_pods, podspec
from placeproof.model.cluster import Node
from placeproof.model.codes import Code
from placeproof.model.objects import WORKLOAD_KINDS, is_builtin_workload, is_dumped, name_of, namespace_of
from placeproof.model.owners import Owner, Owners, is_static
from placeproof.model.remarks import Doubt, Effect, Note, Remark, assumed
from placeproof.model.template import Rendered, Running, Template
from placeproof.model.traits import BUDGET, SYSTEM_CLASSES
from placeproof.pools import dump, header
from placeproof.workloads import replacements

# Operators write a pod's role in one of these. Reports and selectors know it by the same word.
_ROLE_LABELS = (
    "spark-role",
    "dask.org/component",
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "jobset.sigs.k8s.io/replicatedjob-name",
)


@dataclass
class _Group:
    """The replicas of one owner that are placed alike."""

    made: Json  # their replacement
    owners: tuple[Owner, ...]
    is_owner_seen: bool
    replicas: list[Json] = field(default_factory=list)

    @property
    def top(self) -> Owner:
        return self.owners[-1] if self.owners else ("Pod", name_of(self.made))


def render(context: Context) -> Rendered:
    references = texts_at(context.variant.spec.raw, "running")
    items = [item for reference, at in references for item in objects_at(reference, at, context.intake)]
    if not any(item["kind"] == "Pod" and is_dumped(item) for item in items):
        fix = "Name a snapshot, or the output of: kubectl get nodes,pods --all-namespaces -o yaml"
        raise input_error(context.variant.spec.at("running"), "running: this holds no dumped pod", fix)
    context.ledger.add(*_gaps(items))
    made = templates(items, context.setting.cluster_objects, context.ledger.add)
    return Rendered([own for own in made if context.intake.kept([as_object(own)])])


def objects_at(reference: str, at: Location, intake: Intake) -> Iterator[Json]:
    """Yield all that a dump's files hold. Only their pods count, so nothing else in them is a doubt."""
    for path in files.expand(reference, at):
        intake.take([path])
        loaded = documents.load(path, at)
        if path == files.beside(reference, at) or not objects.are_stray(loaded):
            yield from objects.flatten(loaded, Location(str(path), 1))


def _gaps(items: Iterable[Json]) -> Iterator[Doubt]:
    for item in filter(header.is_header, items):
        yield from header.gaps_in_pods(item)


def as_object(template: Template, owner: Owner | None = None) -> Json:
    """Return an object that stands for the top owner of some running pods, so that `ignore` can name it."""
    kind, name = owner or (template.kind, template.name)
    metadata = {"name": name, "namespace": namespace_of(template.pod)}
    return Map({"apiVersion": "placeproof/running", "kind": kind, "metadata": metadata}, template.at)


def templates(
    items: Sequence[Json], known: Iterable[Json], remark: Callable[[Remark], None]
) -> list[Template]:
    """Return the templates of a dump's live pods. `known` may say where their volumes are."""
    live = [item for item in items if item["kind"] == "Pod" and not dumped_pods.is_finished(item)]
    pods = [pod for pod in live if not is_static(pod)]
    if len(pods) < len(live):
        text = f"left out: {counted(len(live) - len(pods), 'static pod')}, which no scheduler places"
        remark(Note(Code.STATIC_PODS, text))
    owners = Owners(items)
    groups = _grouped(pods, owners, Owners([*known, *items]))
    nodes = {name_of(item): dump.node(item).at_rest() for item in items if _is_sized_node(item)}
    budgets = defaultdict(list)
    for item in items:
        if item["kind"] == BUDGET:
            budgets[namespace_of(item)].append(item)
    classes = _classes(group.replicas[0] for group in groups)
    annotations = header.kept_annotations(items)
    totals: Counter[object] = Counter()
    hosts: dict[object, set[str]] = defaultdict(set)
    for group in groups:
        totals[_role_key(group)] += len(group.replicas)
        hosts[_role_key(group)].update(map(_host_of, group.replicas))
    made = []
    for group in groups:
        first = group.replicas[0]
        kind, name = group.top
        role, is_worker = _role(group)
        running = Running(
            replicas=tuple(group.replicas),
            owners=group.owners,
            is_owner_seen=group.is_owner_seen,
            is_top_seen=not group.owners or owners.find(first, group.top) is not None,
            budgets=tuple(budgets[namespace_of(first)]),
            classes=classes,
            annotations=annotations,
        )
        template = Template(
            pod=replacements.with_lines(group.made, first),
            # An operator's DaemonSet is one like any other, and rules leave those out by their kind.
            kind="DaemonSet" if _is_daemon(group) else kind,
            name=group.owners[0][1] if _is_daemon(group) else name,
            role=role,
            worker=is_worker,
            replicas=len(group.replicas),
            least_replicas=totals[_role_key(group)],
            at=place(first),
            notes=tuple(_doubts(group, nodes, hosts[_role_key(group)])),
            running=running,
        )
        made.append(template)
    return made


def _is_sized_node(item: Json) -> bool:
    return item["kind"] == "Node" and bool(dig(item, "status", "allocatable"))


def _is_daemon(group: _Group) -> bool:
    return bool(group.owners) and group.owners[0][0] == "DaemonSet"


def _grouped(pods: Sequence[Json], owners: Owners, storage: Owners) -> list[_Group]:
    groups: dict[str, _Group] = {}
    previous: Json = {}
    key = ""
    for pod in sorted(pods, key=lambda pod: (namespace_of(pod), name_of(pod))):
        if _is_twin(pod, previous):
            groups[key].replicas.append(pod)
            continue
        previous = pod
        above = owners.above(pod)
        controller = owners.find(pod, above[0]) if above else None
        made = replacements.of(pod, above, controller)
        volumes = [_volume_key(volume, pod, storage) for volume in podspec.volumes(made)]
        metadata = made["metadata"] | {"labels": replacements.lasting_labels(pod)}
        kinds = [kind for kind, _ in above]
        daemon = above[0] if kinds[:1] == ["DaemonSet"] else None
        key = fingerprint([kinds, daemon, metadata, made["spec"] | {"volumes": volumes}])
        if key not in groups:
            groups[key] = _Group(
                made, above, is_owner_seen=bool(controller and is_builtin_workload(controller))
            )
        groups[key].replicas.append(pod)
    return list(groups.values())


def _is_twin(pod: Json, other: Json) -> bool:
    """Return whether two replicas differ only in their name and their node, as most in a snapshot do."""
    one, two = (mapping(own, "metadata") | {"name": ""} for own in (pod, other))
    if one != two or not one.get("ownerReferences"):
        return False
    return mapping(pod, "spec") | {"nodeName": ""} == mapping(other, "spec") | {"nodeName": ""}


def _volume_key(volume: Json, pod: Json, storage: Owners) -> object:
    """Each replica may have a claim of its own. Two claims are alike if they tie a pod to the same nodes."""
    name = text_at(volume, "persistentVolumeClaim", "claimName")
    if not name:
        return volume
    claim = mapping(storage.find(pod, ("PersistentVolumeClaim", name)), "spec")
    bound = storage.find({}, ("PersistentVolume", str(claim.get("volumeName"))))
    if not bound:
        return claim | {"volumeName": bool(claim.get("volumeName"))}
    return [podspec.labels(bound), dig(bound, "spec", "nodeAffinity"), dig(bound, "spec", "csi", "driver")]


def _role(group: _Group) -> tuple[str, bool]:
    """Return a pod's role, and whether it is one of Ray's workers."""
    labels = podspec.labels(group.made)
    if labels.get("ray.io/node-type") == "head":
        return "head", False
    if labels.get("ray.io/node-type") == "worker":
        return labels.get("ray.io/group") or "worker", True
    names = (container.get("name") for container in podspec.containers(group.made))
    if [kind for kind, _ in group.owners[:2]] == ["Job", "RayJob"] or "ray-job-submitter" in names:
        return "submitter", False
    return next((labels[key].lower() for key in _ROLE_LABELS if labels.get(key)), "main"), False


def _role_key(group: _Group) -> object:
    owner = group.owners[0] if _is_daemon(group) else group.top
    return namespace_of(group.made), owner, _role(group)


def _host_of(pod: Json) -> str:
    """Return the node that a pod is on. A DaemonSet's pod that is Pending names its node in a term."""
    named = (
        field.get("values") for term in podspec.required_terms(pod) for field in maps(term, "matchFields")
    )
    return podspec.node_name(pod) or next((str(values[0]) for values in named if values), "")


def _doubts(group: _Group, nodes: dict[str, Node], hosts: set[str]) -> Iterator[Doubt]:
    """Yield what only the pods' controller would show, if the nodes give a sign of it."""
    if group.is_owner_seen or not group.owners:
        return
    kind, name = group.owners[0]
    pod = group.made
    at = place(group.replicas[0])
    fix = f"Dump its {kind} too, or take a new snapshot." if kind in WORKLOAD_KINDS else ""
    if _is_daemon(group):
        others = (node for node in nodes.values() if node.name not in hosts)
        if not nodes or any(_is_open(node, pod) for node in others):
            text = f"the DaemonSet {name!r} may have a required node affinity, which its pods do not show"
            yield replace(assumed(Code.UNSEEN_OWNER, text, at, fix, could=Effect.KEEP_OFF), about=name)
        return
    own = (nodes[host] for host in map(podspec.node_name, group.replicas) if host in nodes)
    if barred := sorted({node.pool for node in own if not _tolerates(pod, node)}):
        text = (
            f"the {kind} {name!r} may set nodeName, since its pod is on {listed(barred)} without a toleration"
        )
        yield replace(assumed(Code.UNSEEN_OWNER, text, at, fix, could=Effect.LET_ON), about=name)


def _tolerates(pod: Json, node: Node) -> bool:
    return all(podspec.is_tolerated(taint, pod) for taint in node.hard_taints)


def _is_open(node: Node, pod: Json) -> bool:
    return podspec.node_selector(pod).items() <= node.labels.items() and _tolerates(pod, node)


def _classes(pods: Iterable[Json]) -> tuple[Json, ...]:
    """Return a stand-in for each class that some pods name. What a class gave a pod is in the pod."""
    classes: dict[tuple[str, str], Json] = {}
    for spec in (mapping(pod, "spec") for pod in pods):
        if (name := spec.get("priorityClassName")) and name not in SYSTEM_CLASSES:
            head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
            classes["PriorityClass", str(name)] = head | {"value": spec.get("priority") or 0}
        if name := spec.get("runtimeClassName"):
            head = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}}
            overhead = {"overhead": {"podFixed": spec["overhead"]}} if spec.get("overhead") else {}
            classes["RuntimeClass", str(name)] = head | {"handler": dumped_pods.PLACEHOLDER} | overhead
    return tuple(classes.values())
