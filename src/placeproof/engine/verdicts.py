"""Verdicts for pods. Each distinct question is put to Kubernetes once a run."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property

from placeproof import admission
from placeproof.admission import Setup
from placeproof.admission.draft import Draft
from placeproof.admission.selection import could_select
from placeproof.data import fingerprint
from placeproof.engine.alternatives import Sights
from placeproof.engine.batches import Batch, Batcher
from placeproof.engine.questions import Answers, Questions
from placeproof.engine.uniting import Way, united
from placeproof.errors import InputError
from placeproof.model.cluster import Cluster
from placeproof.model.demands import Demand
from placeproof.model.pod import Pod
from placeproof.model.verdict import Checks, Verdict
from placeproof.policy.rule import CHECKS, Pods
from placeproof.rules.pods import picks
from placeproof.rules.scope import could_move
from placeproof.scheduler import profiles
from placeproof.scheduler.feed.panel import Panel
from placeproof.scheduler.protocols import Admission, Scheduler
from placeproof.scheduler.session import Lease, Session

# For each pod that has been submitted, the forms in which it left admission.
_Admitted = dict[str, list[Questions]]


@dataclass
class _Memory:
    """What is known of one cluster with one set of objects."""

    admitted: _Admitted
    answers: Answers = field(default_factory=Answers)
    refusal: InputError | None = None  # of one of the objects


class Verdicts:
    def __init__(self, lease: Lease, *, plain: bool = False) -> None:
        """With `plain`, every node and probe is stored. Tests hold the fast path to those answers."""
        self._lease = lease
        self._plain = plain
        self._batcher = Batcher()
        self._memories: dict[tuple[str, ...], _Memory] = {}
        self._admitted: dict[str, _Admitted] = {}

    def of(
        self,
        cluster: Cluster,
        pods: Sequence[Pod],
        *,
        checks: Checks = False,
        scores: bool = False,
        selector: Pods | None = None,
    ) -> list[Verdict | InputError]:
        """Return a verdict for each pod, or why it has none. One pod's error costs the others nothing.

        If a `selector` picks only some of the forms that a pod can take, the verdict is for those.
        """
        names = CHECKS if checks is True else tuple(checks or ())
        ways: list[list[Way]] = [[] for _ in pods]
        errors: dict[int, InputError] = {}
        batches = self._batcher.batches(cluster, pods, errors)
        for batch, forms, answers in self._asked(batches, errors, (names, scores)):
            for (position, pod, subject, sight), group in zip(batch.members, forms, strict=True):
                if position in errors:
                    continue
                refused = [doubt for doubt in batch.refused if could_move(doubt, pod, cluster)]
                try:
                    for form in group:
                        verdict = form.verdict(
                            pod, sight.cluster, batch.setup.objects, answers, names, scores
                        )
                        if refused:
                            verdict = replace(verdict, notes=(*verdict.notes, *refused))
                        if sight.cluster is not cluster:
                            verdict = replace(verdict, cluster=cluster, absent=sight.absent)
                        ways[position].append(Way(sight.case, subject.submission, form.draft.flavor, verdict))
                except InputError as error:
                    errors[position] = error
        return [
            errors.get(position) or united(pod, _picked(selector, pod, ways[position]))
            for position, pod in enumerate(pods)
        ]

    def demands(self, cluster: Cluster, pods: Sequence[Pod]) -> list[Demand]:
        """Return the pods as admission leaves them. One that is refused or cannot be judged is left out."""
        demands: list[Demand] = []
        errors: dict[int, InputError] = {}
        for batch, forms, _ in self._asked(self._batcher.batches(cluster, pods, errors), errors):
            objects = tuple(batch.setup.objects.values())
            drafts = (form.draft for form in _judged(batch, forms, errors))
            demands += (Demand(draft.pod, objects) for draft in drafts if not draft.is_stopped)
        return demands

    def admitted(self, cluster: Cluster, pods: Sequence[Pod]) -> list[list[Draft]]:
        """Return the forms in which each pod leaves admission, even if the scheduler cannot judge it."""
        drafts: list[list[Draft]] = [[] for _ in pods]
        for batch, forms, _ in self._asked(self._batcher.batches(cluster, pods, {}), {}):
            for member, group in zip(batch.members, forms, strict=True):
                drafts[member.position] += (form.draft for form in group)
        return drafts

    def sights(self, cluster: Cluster) -> Sights:
        return self._batcher.sights(cluster)

    def _asked(
        self,
        batches: Sequence[Batch],
        errors: dict[int, InputError],
        wanted: tuple[Sequence[str], bool] | None = None,
    ) -> Iterator[tuple[Batch, list[list[Questions]], Answers]]:
        """Admit each batch. If some checks and scores are `wanted`, put it to the scheduler too."""
        waiting = deque(batches)
        while waiting:
            batch = waiting.popleft()
            memory = self._memory(batch)
            try:
                if memory.refusal:
                    raise memory.refusal
                with _OnDemand(self._lease, batch.setup, memory.answers, plain=self._plain) as plane:
                    forms = _admit(batch, memory.admitted, plane.admission)
                    if wanted:
                        judged = _judged(batch, forms, errors)
                        _ask(judged, batch.setup.cluster, memory.answers, *wanted, plane.scheduler)
            except InputError as error:  # the API server refuses an object that these pods see
                if rest := batch.without_refused(error):
                    memory.refusal = error
                    waiting.appendleft(rest)
                else:
                    errors |= dict.fromkeys((member.position for member in batch.members), error)
            else:
                yield batch, forms, memory.answers

    def _memory(self, batch: Batch) -> _Memory:
        cluster = batch.setup.cluster
        key = (cluster.key, cluster.provider, batch.signature, batch.setup.signature)
        if key not in self._memories:
            # Admission does not look at nodes, so clusters that differ only in those share its answers.
            seen = [cluster.objects, cluster.running, sorted(cluster.admission), cluster.kubernetes]
            admitted = self._admitted.setdefault(fingerprint([*key[1:], seen]), {})
            self._memories[key] = _Memory(admitted)
        return self._memories[key]


def _judged(batch: Batch, forms: Sequence[list[Questions]], errors: Container[int]) -> list[Questions]:
    pairs = zip(batch.members, forms, strict=True)
    return [form for member, group in pairs if member.position not in errors for form in group]


def _picked(selector: Pods | None, pod: Pod, ways: list[Way]) -> list[Way]:
    """A form that a doubt could bring under the selector leaves that doubt behind."""
    if len(ways) == 1:
        return ways
    picked = []
    doubts = []
    for way in ways:
        if picks(selector, pod, way.verdict.admitted or pod.manifest):
            picked.append(way)
        else:
            doubts += could_select(way.verdict.notes)
    noted = (
        way._replace(verdict=replace(way.verdict, notes=(*way.verdict.notes, *doubts))) for way in picked
    )
    return list(noted) or ways


class _OnDemand(ExitStack):
    """A batch's admission and scheduler. Until one of them is asked for, no cluster is touched."""

    def __init__(self, lease: Lease, setup: Setup, answers: Answers, *, plain: bool) -> None:
        super().__init__()
        self._lease = lease
        self._setup = setup
        self._answers = answers
        self._plain = plain

    @cached_property
    def _session(self) -> Session:
        session = self.enter_context(self._lease(self._setup.cluster))
        self._answers.host_sized = bool(session.plane.workers)
        if self._plain or not Panel.suits(session, self._setup.objects):
            self._plain = True
            session.load(self._setup.cluster, self._setup.stored(session.version))
        else:
            session.fed.start()  # it warms up meanwhile
        return session

    def admission(self) -> Admission:
        session = self._session
        session.load_for_admission(self._setup.cluster, self._setup.stored(session.version))
        return session

    def scheduler(self) -> Scheduler:
        session = self._session
        return session if self._plain else Panel(session, self._setup.cluster, self._setup.objects)


def _admit(batch: Batch, admitted: _Admitted, server: Callable[[], Admission]) -> list[list[Questions]]:
    """Return the forms in which each member of a batch leaves admission."""
    keys = [batch.setup.key_of(member.subject) for member in batch.members]
    subjects = (member.subject for member in batch.members)
    new = {key: subject for key, subject in zip(keys, subjects, strict=True) if key not in admitted}
    if new:
        forms = admission.admit(server(), batch.setup, list(new.values()))
        for key, drafts in zip(new, forms, strict=True):
            admitted[key] = [Questions(draft) for draft in drafts]
    return [admitted[key] for key in keys]


def _ask(
    forms: Sequence[Questions],
    cluster: Cluster,
    answers: Answers,
    checks: Sequence[str],
    scores: bool,
    scheduler: Callable[[], Scheduler],
) -> None:
    """Add to `answers` those that the forms need, and that are not there yet."""
    missing = {
        (probe.key, profile): (probe.pod, profile)
        for form in forms
        for probe, profile in form.needed(cluster, checks)
        if (probe.key, profile) not in answers.by_profile
    }
    if missing:
        answers.by_profile.update(zip(missing, scheduler().ask(list(missing.values())), strict=True))
    for form in forms:
        if scores and form.reaches_scheduler and form.probe.key not in answers.scores:
            has_choice = len(answers.by_profile[form.probe.key, profiles.FULL].nodes) > 1
            answers.scores[form.probe.key] = scheduler().scores(form.probe.pod) if has_choice else {}
