"""The API server's chain of mutators: its plugins, its policies, the webhooks, and then a second round."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from placeproof.admission import admission_policies, builtin, gatekeeper, kyverno, orders
from placeproof.admission.request import AdmissionPolicy, AdmissionRequest, Runner
from placeproof.admission.setup import Setup
from placeproof.data import Json
from placeproof.model import podspec
from placeproof.model.objects import is_builtin_workload
from placeproof.scheduler.protocols import Admission


class Chain:
    def __init__(self, admission: Admission, setup: Setup) -> None:
        self._admission = admission
        self._setup = setup
        self._in_server = [own for own in setup.admission_policies if not own.obstacle(admission.version)]
        self._run_again: set[AdmissionPolicy] = {own for own in self._in_server if own.runs_again}
        self._all = (*setup.admission_policies, *setup.gatekeeper.policies, *setup.kyverno.policies)

    @property
    def has_policies(self) -> bool:
        return bool(self._all)

    def could_act_on(self, item: Json) -> bool:
        return self._matches_any(self._all, item)

    def run(self, items: Sequence[Json]) -> list[AdmissionRequest]:
        """Return each pod or controller once for every way in which the chain can leave it."""
        requests = [AdmissionRequest(index=index, body=item) for index, item in enumerate(items)]
        requests = _where(lambda own: is_builtin_workload(own.body), self._run_plugins, requests)
        given = [request.body for request in requests]
        requests = self._in_every_order(self._run_in_server, self._in_server, requests)
        # The server calls webhooks in the order of their names, so Gatekeeper comes before Kyverno.
        requests = self._run_gatekeeper(requests)
        requests = self._in_every_order(self._run_kyverno, self._setup.kyverno.mutating, requests)
        requests = self._second_round(requests, given)
        return [self._with_doubts(request, given[request.index]) for request in requests]

    def _second_round(
        self, requests: list[AdmissionRequest], given: Sequence[Json]
    ) -> list[AdmissionRequest]:
        """After a change the plugins run again, and so does each policy whose object has changed since."""

        def wakes_plugins(request: AdmissionRequest) -> bool:
            is_pod = request.body["kind"] == "Pod"
            return is_pod and bool(request.edits) and builtin.would_act(given[request.index], request.body)

        after_plugins = _where(wakes_plugins, self._run_plugins, requests)
        wanted = []
        for first, now in zip(requests, after_plugins, strict=True):
            # The last to change the object, and those after it, have seen it as it is now.
            last = first.edits[-1].policy if first.edits and now.body == first.body else None
            seen = first.order[first.order.index(last) :] if last in first.order else ()
            stale = (own for own in first.order if first.edits and own not in seen)
            wanted.append(tuple(own for own in stale if own in self._run_again))
        done = _by_order(self._run_in_server, wanted, after_plugins)
        if self._setup.gatekeeper.runs_again:
            done = _where(lambda own: bool(own.edits), self._run_gatekeeper, done)
        wanted = [
            tuple(own for own in now.order if own not in self._in_server and now.body != first.body)
            for first, now in zip(requests, done, strict=True)
        ]
        done = _by_order(self._run_kyverno, wanted, done)
        return list(map(_with_losses, after_plugins, done))

    def _in_every_order(
        self, run: Runner, policies: Sequence[AdmissionPolicy], requests: list[AdmissionRequest]
    ) -> list[AdmissionRequest]:
        going = []
        others = []
        candidates = []
        for request in requests:
            labels = self._labels(request)
            own = tuple(policy for policy in policies if policy.could_match(request.body, labels))
            if own and not request.refusal:
                going.append(request)
                candidates.append(own)
            else:
                others.append(request)
        matched = set().union(*candidates)
        used = tuple(policy for policy in policies if policy in matched)
        return [*others, *orders.in_every_order(run, used, going, candidates)]

    def _run_plugins(self, requests: Sequence[AdmissionRequest]) -> list[AdmissionRequest]:
        return builtin.run(self._admission, requests)

    def _run_in_server(
        self, policies: Sequence[AdmissionPolicy], requests: Sequence[AdmissionRequest]
    ) -> list[AdmissionRequest]:
        done = list(requests)
        for policy in policies:
            done = self._run_one_in_server(policy, done)
        return done

    def _run_one_in_server(
        self, policy: AdmissionPolicy, requests: Sequence[AdmissionRequest]
    ) -> list[AdmissionRequest]:
        def is_wanted(request: AdmissionRequest) -> bool:
            assert isinstance(policy, admission_policies.BoundPolicy)
            item = request.body
            return (
                is_builtin_workload(item)
                and self._matches_any([policy], item)
                and policy.selects_labels(item)
            )

        return _where(is_wanted, lambda own: admission_policies.run(self._admission, policy, own), requests)

    def _run_gatekeeper(self, requests: Sequence[AdmissionRequest]) -> list[AdmissionRequest]:
        return [gatekeeper.run(self._setup.gatekeeper, self._setup.namespaces, own) for own in requests]

    def _run_kyverno(
        self, policies: Sequence[AdmissionPolicy], requests: Sequence[AdmissionRequest]
    ) -> list[AdmissionRequest]:
        return kyverno.mutate(self._setup.kyverno, policies, requests)

    def _with_doubts(self, request: AdmissionRequest, given: Json) -> AdmissionRequest:
        """Add a note for each policy that could match the object, and that has not run."""
        labels = self._labels(request)
        forms = [given, *(edit.after for edit in request.edits)]
        notes = [note for form in forms for note in self._setup.kyverno.doubts(form)]
        for policy in self._setup.admission_policies:
            if policy.could_match(given, labels) and any(map(policy.selects_labels, forms)):
                obstacle = policy.obstacle(self._admission.version)
                if obstacle:
                    notes.append(obstacle)
                elif not is_builtin_workload(given):
                    notes.append(policy.doubt(f"could change a {given['kind']}, which no test server knows"))
        return request.noting(*dict.fromkeys(notes))

    def _labels(self, request: AdmissionRequest) -> Json:
        return self._setup.namespaces.labels(request.body)

    def _matches_any(self, policies: Sequence[AdmissionPolicy], item: Json) -> bool:
        labels = self._setup.namespaces.labels(item)
        return any(policy.could_match(item, labels) for policy in policies)


def _where(
    is_wanted: Callable[[AdmissionRequest], bool],
    run: Callable[[Sequence[AdmissionRequest]], list[AdmissionRequest]],
    requests: Sequence[AdmissionRequest],
) -> list[AdmissionRequest]:
    """Run a step on the requests that want it and have not been refused. The others stay as they are."""
    done = list(requests)
    chosen = [i for i, request in enumerate(done) if not request.refusal and is_wanted(request)]
    if chosen:
        for i, request in zip(chosen, run([done[i] for i in chosen]), strict=True):
            done[i] = request
    return done


def _by_order(
    run: Runner, wanted: Sequence[orders.Order], requests: Sequence[AdmissionRequest]
) -> list[AdmissionRequest]:
    """Run on each request the policies that it wants, with one batch for each order."""
    done = list(requests)
    batches: dict[orders.Order, list[int]] = defaultdict(list)
    for i, order in enumerate(wanted):
        if order and not done[i].refusal:
            batches[order].append(i)
    for order, members in batches.items():
        for i, request in zip(members, run(order, [done[i] for i in members]), strict=True):
            done[i] = request
    return done


def _with_losses(after_plugins: AdmissionRequest, done: AdmissionRequest) -> AdmissionRequest:
    kept = podspec.tolerations(done.body)
    lost = tuple(own for own in podspec.tolerations(after_plugins.body) if own not in kept)
    return replace(done, lost_tolerations=lost) if lost else done
