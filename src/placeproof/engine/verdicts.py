"""Verdicts for pods. Each distinct question is put to Kubernetes once a run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property

from placeproof import admission as mutators
from placeproof.admission import Setup
from placeproof.data import fingerprint
from placeproof.engine.batches import Batch, Batcher
from placeproof.engine.questions import Answers, Questions
from placeproof.engine.uniting import Way, united
from placeproof.errors import InputError, Problems
from placeproof.model.cluster import Cluster
from placeproof.model.demands import Demand
from placeproof.model.pod import Pod
from placeproof.model.verdict import Checks, Verdict
from placeproof.policy.rule import CHECKS
from placeproof.scheduler import profiles
from placeproof.scheduler.feed.panel import Panel
from placeproof.scheduler.protocols import Admission, Scheduler
from placeproof.scheduler.session import Lease, Session

# For each pod that has been submitted, the forms in which it left admission.
_Admitted = dict[str, list[Questions]]


class Verdicts:
    def __init__(self, lease: Lease, *, plain: bool = False) -> None:
        """With `plain`, every node and probe is stored. Tests hold the fast path to those answers."""
        self._lease = lease
        self._plain = plain
        self._batcher = Batcher()
        self._memories: dict[tuple[str, ...], tuple[_Admitted, Answers]] = {}
        self._admitted: dict[str, _Admitted] = {}

    def of(
        self, cluster: Cluster, pods: Sequence[Pod], *, checks: Checks = False, scores: bool = False
    ) -> list[Verdict]:
        names = CHECKS if checks is True else tuple(checks or ())
        ways: list[list[Way]] = [[] for _ in pods]
        problems = Problems()
        for batch in self._batcher.batches(cluster, pods):
            admitted, answers = self._memory(batch)
            with _OnDemand(self._lease, batch.setup, answers, plain=self._plain) as plane:
                forms = _admit(batch, admitted, plane.admission)
                _ask(
                    [form for group in forms for form in group],
                    cluster,
                    answers,
                    names,
                    scores,
                    plane.scheduler,
                )
            for (position, pod, subject), group in zip(batch.members, forms, strict=True):
                with problems.gather():
                    for form in group:
                        verdict = form.verdict(pod, cluster, batch.setup.objects, answers, names, scores)
                        ways[position].append(Way(subject.submission, form.draft.flavor, verdict))
        problems.check()
        return [united(pod, own) for pod, own in zip(pods, ways, strict=True)]

    def demands(self, cluster: Cluster, pods: Sequence[Pod]) -> list[Demand]:
        """Return the pods as admission leaves them. One that is refused or cannot be judged is left out."""
        try:
            batches = self._batcher.batches(cluster, pods)
        except InputError:  # it is raised again if a test asks about that pod
            if len(pods) == 1:
                return []
            half = len(pods) // 2
            return [*self.demands(cluster, pods[:half]), *self.demands(cluster, pods[half:])]
        demands: list[Demand] = []
        for batch in batches:
            admitted, answers = self._memory(batch)
            with _OnDemand(self._lease, batch.setup, answers, plain=self._plain) as plane:
                drafts = [form.draft for group in _admit(batch, admitted, plane.admission) for form in group]
            objects = tuple(batch.setup.objects.values())
            demands += (Demand(draft.pod, objects) for draft in drafts if not draft.is_stopped)
        return demands

    def _memory(self, batch: Batch) -> tuple[_Admitted, Answers]:
        cluster = batch.setup.cluster
        key = (cluster.key, cluster.provider, batch.signature, batch.setup.signature)
        if key not in self._memories:
            # Admission does not look at nodes, so clusters that differ only in those share its answers.
            seen = [cluster.objects, cluster.running, sorted(cluster.admission), cluster.kubernetes]
            admitted = self._admitted.setdefault(fingerprint([*key[1:], seen]), {})
            self._memories[key] = (admitted, Answers())
        return self._memories[key]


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


def _admit(batch: Batch, admitted: _Admitted, admission: Callable[[], Admission]) -> list[list[Questions]]:
    """Return the forms in which each member of a batch leaves admission."""
    keys = [batch.setup.key_of(member.subject) for member in batch.members]
    subjects = (member.subject for member in batch.members)
    new = {key: subject for key, subject in zip(keys, subjects, strict=True) if key not in admitted}
    if new:
        forms = mutators.admit(admission(), batch.setup, list(new.values()))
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
