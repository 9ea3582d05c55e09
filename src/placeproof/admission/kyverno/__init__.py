"""Kyverno's policies, which its real CLI applies."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from placeproof.admission.kyverno import cli, policies, rules
from placeproof.admission.kyverno.policies import KyvernoPolicy
from placeproof.admission.kyverno.settings import Settings
from placeproof.admission.matching import Namespaces
from placeproof.admission.request import AdmissionPolicy, AdmissionRequest, Denial
from placeproof.data import Json, dig, mapping, place, plain
from placeproof.model.codes import Code
from placeproof.model.objects import group_of, is_builtin_workload, namespace_of
from placeproof.model.remarks import Caution, Note, Remark, assumed
from placeproof.model.unread import title

_NO_RESULT = "the CLI gave no result"
_PARSES_IMAGES = re.compile(r"\bimages\b|image_normalize")


class Kyverno:
    """The policies of one cluster, with what they read."""

    def __init__(self, mutators: Sequence[Json], config_maps: Sequence[Json], namespaces: Namespaces) -> None:
        self.namespaces = namespaces
        self.labels_of = namespaces.labels
        self.settings = Settings(config_maps, namespaces)
        self.policies: list[KyvernoPolicy] = []
        self.exceptions: list[Json] = []
        self.notes: list[Remark] = []  # these touch every pod
        self.broken: dict[tuple[KyvernoPolicy, bool], Remark] = {}  # with whether that was on pods alone
        latest = {
            (item["apiVersion"], item["kind"], _path(item)): item
            for item in mutators
            if "kyverno" in group_of(item)
        }
        for item in latest.values():
            self.notes += policies.emptiness(item)
            if item["kind"] == "PolicyException":
                if self.settings.honours(item):
                    self.exceptions.append(item)
                else:
                    cause = f"Kyverno's flags do not let {title(item)} count"
                    fix = f"Run it with --enablePolicyException --exceptionNamespace={namespace_of(item)}."
                    self.notes.append(Note(Code.IGNORED_SETTING, cause, place(item), fix))
            elif group_of(item) == "kyverno.io":
                self.policies += policies.of_classic(item)
            else:
                self.policies += policies.of_cel(item)
        self.mutating = [policy for policy in self.policies if policy.is_mutating and policy.can_run]
        self.validating = [policy for policy in self.policies if not policy.is_mutating and policy.can_run]
        self.config_maps = {_path(item): _config_map(item) for item in config_maps if self.policies}

    def could_run(self, policy: KyvernoPolicy, item: Json) -> bool:
        is_known = is_builtin_workload(item) or not policy.is_cel
        return is_known and policy.could_match(item, self.labels_of(item))

    def doubts(self, item: Json) -> Iterator[Remark]:
        """Yield a note for each policy that could match an object, and that is not run on it."""
        labels = self.labels_of(item)
        matched = [policy for policy in self.policies if policy.could_match(item, labels)]
        settings = self.settings
        if matched and not settings.hides(item):
            could = reduce(or_, (policy.could_by_text for policy in matched))
            if could:
                yield from self.namespaces.doubts(
                    settings.namespace_selector, item, settings.config_map, could
                )
        if matched and settings.skips(item):
            if not settings.config_map and item["kind"] == "Pod":
                cause = f"Kyverno is taken to skip the namespace {namespace_of(item)}, as it does by default"
                fix = "Add Kyverno's own ConfigMap, with its resourceFilters, to the cluster's objects."
                yield Note(Code.KYVERNO_FILTERS, cause, matched[0].at, fix)
            return
        key = settings.registry_setting(item)
        for policy in matched:
            yield from policy.doubts(item, labels, self.config_maps)
            if key and policy.could_by_text and _PARSES_IMAGES.search(policy.text_behind("")):
                cause = f"{title(policy.item)} reads images, and is run without Kyverno's {key}"
                at = place(settings.config_map["data"], key)
                fix = "Name the registry in each image."
                yield assumed(Code.UNSEEN_CONFIG, cause, at, fix, could=policy.could_by_text)
            for exception in self.exceptions:
                obstacle = _exception_obstacle(exception)
                if obstacle and policy.name in str(exception.get("spec")):
                    part = {"name": dig(exception, "metadata", "name"), "spec": exception.get("spec")}
                    yield policy.doubt(f"has an exception, {title(exception)}, that {obstacle}", part=part)


def mutate(
    kyverno: Kyverno, order: Sequence[AdmissionPolicy], requests: Sequence[AdmissionRequest]
) -> list[AdmissionRequest]:
    """Return the requests as some policies leave them, when those run in the order given."""
    done = list(requests)
    ordered = [policy for policy in order if isinstance(policy, KyvernoPolicy)]
    for is_cel, group in itertools.groupby(ordered, key=lambda policy: policy.is_cel):
        done = _run(kyverno, list(group), done, _mutated_by_cel if is_cel else _mutated)
    return done


def validate(kyverno: Kyverno, requests: Sequence[AdmissionRequest]) -> list[AdmissionRequest]:
    """Return the requests with the denials of the enforced validation rules."""
    done = list(requests)
    for is_cel in (False, True):
        batch = [policy for policy in kyverno.validating if policy.is_cel == is_cel]
        done = _run(kyverno, batch, done, _validated)
    return done


_Reader = Callable[[Kyverno, Sequence[KyvernoPolicy], AdmissionRequest, cli.Outcome], AdmissionRequest]


def _run(
    kyverno: Kyverno, batch: Sequence[KyvernoPolicy], requests: Sequence[AdmissionRequest], read: _Reader
) -> list[AdmissionRequest]:
    done = list(requests)
    going = (i for i, own in enumerate(done) if not own.refusal and not kyverno.settings.skips(own.body))
    chosen = [i for i in going if any(kyverno.could_run(policy, done[i].body) for policy in batch)]
    items = [done[i].body for i in chosen]
    batch = [policy for policy in batch if any(kyverno.could_run(policy, item) for item in items)]
    loaded, outcomes = _apply(kyverno, batch, items)
    for i, outcome in zip(chosen, outcomes, strict=True):
        left_out = (
            policy for policy in batch if policy not in loaded and kyverno.could_run(policy, done[i].body)
        )
        notes = [kyverno.broken[policy, _only_pods(items)] for policy in left_out]
        before = done[i]
        after = read(kyverno, loaded, before.noting(*notes), outcome)
        acted = [edit.policy for edit in after.edits[len(before.edits) :]]
        acted += (denial.policy for denial in after.denials)
        for policy in loaded:
            after = after.noting(*_unsure_settings(kyverno, policy, before.body, outcome, policy in acted))
        done[i] = after
    return done


def _unsure_settings(
    kyverno: Kyverno, policy: KyvernoPolicy, item: Json, outcome: cli.Outcome, has_acted: bool
) -> Iterator[Remark]:
    """Yield a doubt if a policy has acted, or was kept from it, by a setting whose effect is not known."""
    settings = kyverno.settings
    if has_acted and (key := settings.may_skip(item)) and policy.could_by_text:
        cause = f"Kyverno's {key} may hide a {item['kind']} from {title(policy.item)}, and is taken not to"
        at = place(settings.config_map["data"], key)
        yield assumed(Code.UNSEEN_CONFIG, cause, at, could=policy.could_by_text)
    results = cli.results_of(policy, outcome)
    is_excepted = any(own.status == "skip" and "exception" in own.message for own in results)
    if is_excepted and settings.flags is None and policy.could_by_text:
        cause = (
            f"a PolicyException is taken to keep {title(policy.item)} from a {item['kind']}, "
            "but Kyverno ignores those unless its flags turn them on"
        )
        fix = "Give Kyverno's chart or its Deployment as a workload."
        named = (own for own in kyverno.exceptions if policy.name in str(own.get("spec")))
        yield assumed(
            Code.ASSUMED_EXCEPTION, cause, place(next(named, policy.item)), fix, could=policy.could_by_text
        )


def _apply(
    kyverno: Kyverno, batch: Sequence[KyvernoPolicy], items: Sequence[Json]
) -> tuple[list[KyvernoPolicy], list[cli.Outcome]]:
    """Run the policies that the CLI can load. Return those, and what it said of each object."""
    only_pods = _only_pods(items)
    loaded = [policy for policy in batch if (policy, only_pods) not in kyverno.broken]
    if not loaded:
        return [], [cli.Outcome() for _ in items]
    namespaces = {namespace_of(item): kyverno.labels_of(item) for item in items}
    exceptions = [_bare(item) for item in kyverno.exceptions if not _exception_obstacle(item)]
    try:
        return loaded, cli.apply(
            loaded, items, cli.KyvernoContext(namespaces, kyverno.config_maps, exceptions)
        )
    except cli.NotLoaded as error:
        known = len(kyverno.broken)
        if len(loaded) > 1:  # the log does not always name the policy, so halve the batch until it does
            for half in (loaded[: len(loaded) // 2], loaded[len(loaded) // 2 :]):
                _apply(kyverno, half, sorted(items, key=lambda item: item["kind"] == "Pod")[:1])
        for policy in loaded if len(kyverno.broken) == known else ():
            clause = f"cannot be run by Kyverno {cli.PACKAGE.version}: {error}"
            kyverno.broken[policy, only_pods] = policy.doubt(clause, "Correct it.")
        return _apply(kyverno, batch, items)


def _mutated(
    kyverno: Kyverno, batch: Sequence[KyvernoPolicy], request: AdmissionRequest, outcome: cli.Outcome
) -> AdmissionRequest:
    documents = outcome.documents
    previous = ""
    for position, policy in enumerate(batch):
        error = _error_of(policy, outcome)
        if error or position >= len(documents):
            # The CLI loses the object after an error, so the rest must run again.
            request = request.noting(_error_note(policy, request, error or _NO_RESULT))
            return _run(kyverno, batch[position + 1 :], [request], _mutated)[0]
        if documents[position] != previous:
            previous = documents[position]
            request = request.edited(policy, cli.parse(previous))
    return request


def _mutated_by_cel(
    kyverno: Kyverno, batch: Sequence[KyvernoPolicy], request: AdmissionRequest, outcome: cli.Outcome
) -> AdmissionRequest:
    """The CLI shows only what all CEL policies have done together."""
    acting = []
    for policy in batch:
        error = _error_of(policy, outcome)
        if error or not outcome.documents:
            request = request.noting(_error_note(policy, request, error or _NO_RESULT))
        elif any(result.status == "pass" for result in cli.results_of(policy, outcome)):
            acting.append(policy)
    return (
        request.edited_together(acting or batch, cli.parse(outcome.documents[-1]))
        if outcome.documents
        else request
    )


def _error_of(policy: KyvernoPolicy, outcome: cli.Outcome) -> str:
    errors = (result for result in cli.results_of(policy, outcome) if result.status in ("error", "fail"))
    return next((" ".join(result.message.split()) or result.status for result in errors), "")


def _error_note(policy: KyvernoPolicy, request: AdmissionRequest, error: str) -> Remark:
    """In production the error would refuse the object, unless it comes only from what the CLI lacks."""
    clause = f"fails on a {request.body['kind']}: {error}"
    if policy.references or not policy.ignores_errors or error == _NO_RESULT:
        advice = "Correct it, or give what it reads."
        if policy.is_cel and request.body["kind"] != "Pod":
            advice += " To keep it to pods, set autogen: {podControllers: {controllers: []}}."
        return policy.doubt(clause, advice)
    cause = f"{title(policy.item)} is skipped, under its failurePolicy, since it {clause}"
    return Caution(Code.POLICY_ERROR, cause, place(policy.item), "Correct it.")


def _validated(
    kyverno: Kyverno, batch: Sequence[KyvernoPolicy], request: AdmissionRequest, outcome: cli.Outcome
) -> AdmissionRequest:
    denials = list(request.denials)
    for policy in batch:
        for result in cli.results_of(policy, outcome):
            if result.status in ("pass", "skip") or not kyverno.could_run(policy, request.body):
                continue
            if not policy.enforces(result.rule, kyverno.labels_of(request.body)):
                continue
            if result.status == "error":
                request = request.noting(_error_note(policy, request, result.message))
            else:
                denials.append(
                    Denial(
                        policy,
                        f"{policy.at} denies the {request.body['kind']}: {result.message}",
                        result.rule,
                    )
                )
    return replace(request, denials=tuple(denials))


def _only_pods(items: Sequence[Json]) -> bool:
    return all(item["kind"] == "Pod" for item in items)


def _exception_obstacle(exception: Json) -> str:
    return rules.obstacle(mapping(exception, "spec"))


def _path(item: Json) -> str:
    return f"{namespace_of(item)}/{dig(item, 'metadata', 'name')}"


def _bare(item: Json) -> Json:
    metadata = {"name": str(dig(item, "metadata", "name")), "namespace": namespace_of(item)}
    own: Json = plain({key: value for key, value in item.items() if key != "status"})
    return {**own, "metadata": metadata}


def _config_map(item: Json) -> Json:
    own = _bare(item)
    own["metadata"] |= {key: plain(mapping(item, "metadata", key)) for key in ("labels", "annotations")}
    return {"data": {}, **own}
