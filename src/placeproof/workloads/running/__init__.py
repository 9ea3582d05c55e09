"""The pods that run on a real cluster: one for each owner, and for each way in which its pods are placed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from placeproof.data import Json, Map, dig, mapping, place
from placeproof.errors import Location, counted
from placeproof.files import documents, files, objects
from placeproof.files.intake import Intake
from placeproof.model import dumped_pods, podspec, queues
from placeproof.model.codes import Code
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.owners import Owner, Owners, is_static
from placeproof.model.remarks import Ledger, Note
from placeproof.model.running import Running
from placeproof.model.template import Template
from placeproof.model.traits import BUDGET, SYSTEM_CLASSES
from placeproof.pools import dump, header
from placeproof.workloads.running import doubts, replacements
from placeproof.workloads.running.groups import Group, grouped


def objects_at(reference: str, at: Location, intake: Intake) -> Iterator[Json]:
    """Yield all that a dump's files hold. Only their pods count, so nothing else in them is a doubt."""
    for path in files.expand(reference, at):
        intake.take([path])
        loaded = documents.load(path, at)
        if path == files.beside(reference, at) or not objects.are_stray(loaded):
            yield from objects.flatten(loaded, Location(str(path), 1))


def as_object(template: Template, owner: Owner | None = None) -> Json:
    """Return an object that stands for the top owner of some running pods, so that `ignore` can name it."""
    kind, name = owner or (template.kind, template.name)
    metadata = {"name": name, "namespace": namespace_of(template.pod)}
    return Map({"apiVersion": "placeproof/running", "kind": kind, "metadata": metadata}, template.at)


def templates(items: Sequence[Json], known: Iterable[Json], ledger: Ledger) -> list[Template]:
    """Return the templates of a dump's live pods. `known` may say where their volumes are."""
    for item in filter(header.is_header, items):
        ledger.add(*header.gaps_in_pods(item))
    groups = grouped(_scheduled(items, ledger), Owners(items), Owners([*known, *items]))
    sized = (item for item in items if item["kind"] == "Node" and dig(item, "status", "allocatable"))
    nodes = {name_of(item): dump.node(item).at_rest() for item in sized}
    budgets = defaultdict(list)
    for item in items:
        if item["kind"] == BUDGET:
            budgets[namespace_of(item)].append(item)
    classes = _classes(group.replicas[0] for group in groups)
    annotations = header.kept_annotations(items)
    by_role = defaultdict(list)
    for group in groups:
        by_role[namespace_of(group.made), group.top, group.role].append(group)
    made = []
    for (namespace, (kind, name), (role, is_worker)), siblings in by_role.items():
        for group in siblings:
            running = Running(
                replicas=tuple(group.replicas),
                owners=group.owners,
                owner_template=podspec.template_of(group.controller) if group.controller else None,
                is_top_seen=not group.above or group.above[-1] is not None,
                stated_replicas=_stated_replicas(group),
                budgets=tuple(budgets[namespace]),
                classes=classes,
                annotations=annotations,
            )
            template = Template(
                pod=replacements.with_lines(group.made, group.replicas[0]),
                kind=kind,
                name=name,
                role=role,
                worker=is_worker,
                replicas=len(group.replicas),
                at=place(group.replicas[0]),
                queue=next(filter(None, map(queues.queue_of, filter(None, group.above))), None),
                notes=tuple(doubts.about(group, siblings, nodes)),
                running=running,
            )
            made.append(template)
    return made


def _scheduled(items: Sequence[Json], ledger: Ledger) -> list[Json]:
    live = [item for item in items if item["kind"] == "Pod" and not dumped_pods.is_finished(item)]
    pods = [pod for pod in live if not is_static(pod)]
    if len(pods) < len(live):
        text = f"left out: {counted(len(live) - len(pods), 'static pod')}, which no scheduler places"
        ledger.add(Note(Code.STATIC_PODS, text))
    return pods


def _stated_replicas(group: Group) -> int | None:
    keepers = (item for item in group.above if item and item["kind"] in ("Deployment", "StatefulSet"))
    count = dig(next(keepers, None), "spec", "replicas")
    return count if type(count) is int else None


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
