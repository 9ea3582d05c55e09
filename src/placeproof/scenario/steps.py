"""The steps that change a scenario's world."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from placeproof import limits
from placeproof.errors import Location, input_error, listed
from placeproof.judge import pods as selecting
from placeproof.judge.nodes import Nodes
from placeproof.model.cluster import CORDON, Cluster, Node
from placeproof.model.nodesets import NodeSet
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.model.unread import unreadable
from placeproof.probe import state
from placeproof.probe.instance import Instance, check_node, instance, ref
from placeproof.read.formats.rule import Pods
from placeproof.read.formats.scenario import Scale, Step, TaintChange
from placeproof.read.nodes import dump
from placeproof.render import loose_context, named_pods
from placeproof.render.context import Setting
from placeproof.render.objects import render_objects
from placeproof.scenario import daemons
from placeproof.scenario.budgets import SCALABLE
from placeproof.scenario.replica import Replica
from placeproof.scenario.world import World


class Steps:
    def __init__(
        self, world: World, cluster: Cluster, named: Mapping[str, NodeSet], pods: Sequence[Pod]
    ) -> None:
        self.world, self._cluster, self._named, self._pods = world, cluster, named, pods
        self._ever = {node.name: node for node in (*cluster.nodes, *cluster.spare)}
        self._made: Counter[str] = Counter()
        self._daemons: dict[str, Pod] = {}
        self.removed: set[str] = set()  # the nodes that a scale step has taken
        self.notes: list[Note] = []

    def nodes(self, *, absent: bool = False) -> Nodes:
        """With `absent`, sets also hold the nodes that are gone or not yet started."""
        now = {**self._ever, **self.world.nodes} if absent else self.world.nodes
        return Nodes(
            replace(self._cluster, nodes=tuple(now.values()), spare=tuple(self._ever.values())), self._named
        )

    def selected(self, selector: Pods | None, at: Location) -> list[Replica]:
        """A dump's pods count too, where the selector picks by what any pod has."""
        of_dump = (
            selector and not selector.workload and (selector.name or selector.namespace or selector.labels)
        )
        live = (
            each for each in self.world.replicas if each.fate != "deleted" and (of_dump or not each.dumped)
        )
        found = [each for each in live if selecting.matches(selector, each.pod, each.admitted or each.body)]
        missing = [word for _, word in selecting.unmatched(selector, [each.pod for each in found])]
        if not found or missing:
            which = f"no pod of {listed(missing)}" if missing else "no pod"
            raise input_error(
                at, f"this selector matches {which} at this step", "Run the pods in an earlier step."
            )
        return found

    def take(self, step: Step) -> None:
        at = step.at(step.action)
        if step.run:
            chosen = [pod for pod in self._pods if selecting.matches(step.run.pods, pod, pod.manifest)]
            if not chosen:
                raise selecting.no_match(self._pods, at)
            self._run(chosen, step.run.count, at)
        elif step.delete:
            for replica in self.selected(step.delete.pods, at):
                self.world.end(replica, "deleted")
                self._daemons.pop(replica.pod.id, None)
        elif step.taint:
            self._taint(step.taint, at)
        elif step.scale:
            self._scale(step.scale, at)
        elif step.uncordon:
            self._change(step.uncordon, at, _uncordoned)
        elif wanted := step.cordon or step.drain:
            names = self._change(wanted, at, lambda node: replace(node, cordoned=True))
            if step.drain:
                self.world.drain(names)
        else:
            self._apply(step, at)
        self.world.settle()

    def _run(self, pods: Sequence[Pod], count: int | None, at: Location) -> None:
        world = self.world
        world.add_objects(state.index(*(pod.objects for pod in pods)))
        new: list[tuple[Replica, Instance]] = []
        for pod in pods:
            self.notes += pod.notes
            for old in world.replicas:  # these are the ones that the new pods replace
                if old.pod.id == pod.id and (old.doomed or old.fate in ("evicted", "preempted", "rejected")):
                    world.end(old, "deleted")
            if pod.template.kind == "DaemonSet" and count is None:
                self._daemons[pod.id] = pod
                copies = daemons.pods_for(world, pod)
            elif (size := count or pod.template.replicas) > limits.REPLICAS:
                raise input_error(
                    at, f"{pod.id} has over {limits.REPLICAS:,} replicas", "Give the step a smaller count."
                )
            else:
                copies = [pod] * size
            # A StatefulSet's new pod takes the lowest free ordinal, and with it that ordinal's claims.
            taken = {old.ordinal for old in world.replicas if old.pod.id == pod.id and old.fate != "deleted"}
            new += map(self._replica, copies, (number for number in itertools.count() if number not in taken))
        if not new and not any(pod.id in self._daemons for pod in pods):
            raise input_error(
                at, f"{listed(pod.id for pod in pods)} would start no pod", "Give the step a count."
            )
        world.add_objects({ref(claim): claim for _, subject in new for claim in subject.claims})
        world.admit(new)

    def _replica(self, pod: Pod, ordinal: int) -> tuple[Replica, Instance]:
        self._made[pod.id] += 1
        number = self._made[pod.id]
        name = f"{pod.manifest['metadata']['name']}-{number}" if number > 1 else None
        subject = instance(pod, self.world.session.state.objects, name, ordinal)
        check_node(pod, subject.pod, self.world.nodes)
        owner = pod.id if pod.template.kind in SCALABLE else ""
        return Replica(f"{pod.id}#{number}", pod, subject.pod, owner, ordinal), subject

    def _change(self, wanted: NodeSet, at: Location, change: Callable[[Node], Node]) -> frozenset[str]:
        names = self.nodes().of(wanted, at)
        self.world.set_nodes(
            [change(node) if name in names else node for name, node in self.world.nodes.items()]
        )
        return names

    def _taint(self, change: TaintChange, at: Location) -> None:
        given = change.add or change.remove

        def retainted(node: Node) -> Node:
            kept = [
                each for each in node.taints if each.key != given.key or given.effect not in ("", each.effect)
            ]
            return replace(node, taints=(*kept, *([given] if change.add else [])))

        before = dict(self.world.nodes)
        self._change(change.nodes, at, retainted)
        if not change.remove:
            return
        changed = {name for name, node in self.world.nodes.items() if before[name] != node}
        if not changed:
            raise input_error(
                at, f"no node of '{change.nodes}' has the taint {given}", "Remove one that is there."
            )
        self._check_in_time(changed, at)

    def _check_in_time(self, relieved: set[str], at: Location) -> None:
        """Lifting a taint comes too late for a pod whose toleration has run out on the real clock."""
        self.world.settle()
        for late in self.world.replicas:
            if late.doomed and late.fate == "evicted" and late.node in relieved:
                cause = f"the {late.deadline}s that {late.label} was given really ran out before this step"
                fix = "Use a longer tolerationSeconds, so that the clock cannot decide the result."
                raise input_error(at, cause, fix)

    def _scale(self, scale: Scale, at: Location) -> None:
        world = self.world
        members = [node for node in world.nodes.values() if node.pool == scale.pool]
        members.sort(key=lambda node: (len(node.name), node.name))
        if any(node.name in world.session.plane.workers for node in members):
            cause = f"the pool {scale.pool} is made of real kind workers, which cannot be scaled"
            raise input_error(at, cause, "Describe the pool in a Cluster, or use the embedded backend.")
        gone = {node.name for node in members[scale.count :]}
        self.removed |= gone
        for replica in world.bound():
            if replica.node in gone:
                replica.deadline = 0
                world.end(replica, "evicted", "with its node")
        models = [node.at_rest() for node in self._cluster.at_rest.pools[scale.pool]]
        more = (
            models[index % len(models)].renamed(f"{scale.pool}-{index + 1}")
            for index in itertools.count(len(models))
        )
        unused = (node for node in itertools.chain(models, more) if node.name not in world.nodes)
        added = {node.name: node for node in itertools.islice(unused, max(0, scale.count - len(members)))}
        self._ever |= added
        world.set_nodes([*(node for node in world.nodes.values() if node.name not in gone), *added.values()])
        if added and self._daemons:
            self._run([*self._daemons.values()], None, at)

    def _apply(self, step: Step, at: Location) -> None:
        context = loose_context(Setting(), None, at)
        found = context.intake.objects(step.raw, "apply")
        nodes = {node.name: node for node in (dump.node(item) for item in found if item["kind"] == "Node")}
        rendered = render_objects([item for item in found if item["kind"] != "Node"], context)
        if not (nodes or rendered.objects or rendered.templates):
            raise input_error(
                at, "nothing here affects placement", "Apply pods, nodes, or objects such as a quota."
            )
        self.notes += rendered.notes
        unapplied = filter(None, map(unreadable, (*rendered.mutators, *rendered.node_makers)))
        self.notes += (record.note for record in (*context.intake.unread, *rendered.unread, *unapplied))
        self._ever |= nodes
        self.world.set_nodes({**self.world.nodes, **nodes}.values())
        self.world.add_objects(state.index(rendered.objects))
        if rendered.templates:
            self._run(named_pods(context, rendered).pods, None, at)


def _uncordoned(node: Node) -> Node:
    return replace(node, cordoned=False, taints=tuple(taint for taint in node.taints if taint != CORDON))
