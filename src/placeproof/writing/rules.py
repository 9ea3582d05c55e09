"""Turns claims about pods into rules that pass under --strict, and whose names are true."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from placeproof.data import Json
from placeproof.engine import Engine
from placeproof.engine.views import View
from placeproof.errors import InputError, listed
from placeproof.model.codes import Code
from placeproof.model.pod import Pod
from placeproof.model.remarks import Doubt, Note, Remark
from placeproof.policy.base import validate
from placeproof.policy.rule import Pods, Rule
from placeproof.rules import plans
from placeproof.rules.assertions import Broken, Holds, Result, Undecided
from placeproof.rules.faults import Fault
from placeproof.rules.outlooks import with_subjects
from placeproof.rules.pods import matches
from placeproof.writing.selectors import Selectors

_GUARDS = (["taint", "affinity"], ["taint"], ["affinity"])


@dataclass(frozen=True, kw_only=True)
class RuleClaim:
    """Something that ought to hold for some pods."""

    pods: Sequence[Pod]
    assertion: Json  # such as {"never": "spot"}
    verb: str  # as said of several pods: "never land on spot"
    verb_of_one: str  # "never lands on spot"
    # If these are given, the claim is meant for every pod that the selector picks.
    subject: str = ""  # such as "non-interruptible pods"
    selector: Json | None = None
    reason: str = ""  # for the xfail; the default is what the scheduler says
    is_wanted: bool = True  # if not, the pods that do not meet it get no xfail


class Writer:
    def __init__(self, engine: Engine, view: View, *, strict: bool = True) -> None:
        self._engine = engine
        self._view = view
        self._selectors = Selectors(view.pods)
        self._names: set[str] = set()
        self._strict = strict
        self.doubts: dict[Remark, list[str]] = {}  # why some pods got no rule, with their ids

    def rules_for(self, claim: RuleClaim) -> list[Json]:
        """Return a rule for the pods that are proven to meet a claim, and an xfail for those that do not."""
        assertion = claim.assertion
        if claim.selector and any(pod.range for pod in claim.pods):
            assertion = assertion | {"pods": claim.selector}
            claim = replace(claim, pods=[pod for pod in claim.pods if self._has_a_place(pod, claim.selector)])
        results = self._results(assertion, claim.pods)
        holding = []
        failing = []
        faults: list[Fault] = []
        for pod in claim.pods:
            own = results[pod.id]
            broken = [result for result in own if isinstance(result, Broken)]
            reasons = [reason for result in own if isinstance(result, Undecided) for reason in result.reasons]
            if broken:
                failing.append(pod)
                faults += broken[0].faults
            elif own and not reasons:
                holding.append(pod)
            for reason in with_subjects((pod, reason) for reason in reasons if not broken):
                self.doubts.setdefault(reason, []).append(pod.id)
        holding = self._selectors.separable(holding)
        failing = self._selectors.separable(failing) if claim.is_wanted else []
        written = []
        if holding:
            written.append(self._rule(claim, holding, wish=False) | self._guards(assertion, holding))
        if failing:
            fault = faults[0]
            today = fault.gist or "; ".join(filter(None, [fault.problem, *fault.reasons[:1]]))
            written.append(
                self._rule(claim, failing, wish=True) | {"xfail": claim.reason or f"today it {today}"}
            )
        return [rule for rule in written if self._passes(rule)]

    def _passes(self, rule: Json) -> bool:
        """Try a rule as it is written, among all of the policy's pods."""
        try:
            plan = plans.plan(
                validate(Rule, rule), self._view.nodes, self._selectors.forms_of(self._view.pods)
            )
            finding = self._engine.check(plan, explained=False, strict=self._strict)
            reasons = finding.unproven or [Note(Code.ASIDE, "its selector picks other pods too")]
            if not finding.exit_code:
                return True
        except InputError as error:
            reasons = [Doubt(Code.NO_RULE, error.problems[0].cause)]
        self.doubts.setdefault(reasons[0], []).append(rule["name"])
        return False

    def _has_a_place(self, pod: Pod, selector: Json | None) -> bool:
        """Say whether any of the picked forms of a pod can land. If none can, there is nothing to claim."""
        parsed = validate(Pods, selector)
        forms = [form for form in self._selectors.forms_of([pod]) if matches(parsed, form, form.manifest)]
        return any(reach.likely for reach in self._engine.reaches(self._view.cluster, forms))

    def _rule(self, claim: RuleClaim, pods: Sequence[Pod], *, wish: bool) -> Json:
        selector = self._selectors.exactly(pods, claim.selector)
        name = self._name(claim, pods, is_general=selector == claim.selector, wish=wish)
        name = unused(name, self._names)
        self._names.add(name)
        return {"name": name, **({"pods": selector} if selector else {}), **claim.assertion}

    def _name(self, claim: RuleClaim, pods: Sequence[Pod], *, is_general: bool, wish: bool) -> str:
        """Return a name that speaks of a kind of pod only if the rule is about all of that kind."""
        # Nothing is known of the pods that an ignored object makes.
        if is_general and claim.subject and not any(own.scope for own in self._view.cluster.remarks):
            return f"{claim.subject} {claim.verb}"
        verb = f"should {claim.verb.removeprefix('can ')}" if wish else claim.verb
        if len(pods) == 1:
            return f"{pods[0].id} {verb if wish else claim.verb_of_one}"
        return f"these {len(pods):,} pods {verb}: {listed((pod.id for pod in pods), most=3)}"

    def _guards(self, assertion: Json, pods: Sequence[Pod]) -> Json:
        """Return the strongest `blockedBy` that holds."""
        if assertion.keys() <= {"never", "only", "pods"}:
            for checks in _GUARDS:
                results = self._results(assertion | {"blockedBy": checks}, pods).values()
                if all(isinstance(result, Holds) for own in results for result in own):
                    return {"blockedBy": checks}
        return {}

    def _results(self, assertion: Json, pods: Sequence[Pod]) -> dict[str, list[Result]]:
        """Return, by the id of each written pod, the results for its forms that an assertion selects."""
        forms = self._selectors.forms_of(pods)
        by_id: dict[str, list[Result]] = {pod.id: [] for pod in pods}
        try:
            plan = plans.plan(validate(Rule, assertion), self._view.nodes, forms)
            results = self._engine.results(plan, forms, strict=self._strict)
        except InputError as error:  # such as `only` with a set that holds every node
            results = [Undecided([Doubt(Code.NO_RULE, error.problems[0].cause)])] * len(forms)
        for form, result in zip(forms, results, strict=True):
            if result:
                by_id[form.written_id].append(result)
        return by_id


def unused(name: str, taken: Collection[str]) -> str:
    """Return a name for a rule that no other test has."""
    while name in taken:
        name += " too"
    return name
