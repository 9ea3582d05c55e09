"""Turns claims about pods into rules that pass under --strict, and whose names are true."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from placeproof.data import Json
from placeproof.engine import Engine
from placeproof.errors import InputError, listed
from placeproof.model.finding import Failure, Finding
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.policy.base import validate
from placeproof.policy.rule import Pods, Rule
from placeproof.rules import judging, proof
from placeproof.rules.nodes import Nodes
from placeproof.rules.pods import matches
from placeproof.rules.view import View
from placeproof.writing.selectors import Selectors, written_id

_GUARDS = (["taint", "affinity"], ["taint"], ["affinity"])


@dataclass(frozen=True, kw_only=True)
class Claim:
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
        self._nodes = Nodes(view.cluster, view.node_sets)
        self._selectors = Selectors(view.pods)
        self._names: set[str] = set()
        self._strict = strict
        self.doubts: dict[Note, list[str]] = {}  # why some pods got no rule, with their ids

    def rules_for(self, claim: Claim) -> list[Json]:
        """Return a rule for the pods that are proven to meet a claim, and an xfail for those that do not."""
        assertion = claim.assertion
        if claim.selector and any(pod.range for pod in claim.pods):
            assertion = assertion | {"pods": claim.selector}
            claim = replace(claim, pods=[pod for pod in claim.pods if self._has_a_place(pod, claim.selector)])
        if not claim.pods:
            return []
        failures = self._check(assertion, claim.pods).failures
        broken = {pod_id for failure in failures for pod_id in failure.pods}
        failing_ids = {written_id(pod) for pod in self._selectors.forms_of(claim.pods) if pod.id in broken}
        holding = self._proven(assertion, [pod for pod in claim.pods if pod.id not in failing_ids])
        xfail = {"xfail": claim.reason or _reason(failures)}
        failing = [pod for pod in claim.pods if claim.is_wanted and pod.id in failing_ids]
        failing = self._proven(assertion | xfail, failing)
        holding = self._selectors.separable(holding)
        failing = self._selectors.separable(failing)
        written = []
        if holding:
            written.append(self._rule(claim, holding, wish=False) | self._guards(assertion, holding))
        if failing:
            written.append(self._rule(claim, failing, wish=True) | xfail)
        return [rule for rule in written if self._passes(rule)]

    def _passes(self, rule: Json) -> bool:
        """Try a rule as it is written, among all of the policy's pods."""
        finding = self._check(rule, self._view.pods)
        if finding.exit_code:
            reasons = finding.unproven or [Note("no-rule", "its selector picks other pods too")]
            self.doubts.setdefault(reasons[0], []).append(rule["name"])
        return not finding.exit_code

    def _has_a_place(self, pod: Pod, selector: Json | None) -> bool:
        """Say whether any of the picked forms of a pod can land. If none can, there is nothing to claim."""
        parsed = validate(Pods, selector)
        forms = [form for form in self._selectors.forms_of([pod]) if matches(parsed, form, form.manifest)]
        return any(verdict.nodes for verdict in self._engine.verdicts(self._view.cluster, forms))

    def _rule(self, claim: Claim, pods: Sequence[Pod], *, wish: bool) -> Json:
        selector = self._selectors.exactly(pods, claim.selector)
        name = self._name(claim, pods, is_general=selector == claim.selector, wish=wish)
        while name in self._names:
            name += " too"
        self._names.add(name)
        return {"name": name, **({"pods": selector} if selector else {}), **claim.assertion}

    def _name(self, claim: Claim, pods: Sequence[Pod], *, is_general: bool, wish: bool) -> str:
        """Return a name that speaks of a kind of pod only if the rule is about all of that kind."""
        # Nothing is known of the pods that an ignored object makes.
        if is_general and claim.subject and not self._view.gaps:
            return f"{claim.subject} {claim.verb}"
        verb = f"should {claim.verb.removeprefix('can ')}" if wish else claim.verb
        if len(pods) == 1:
            return f"{pods[0].id} {verb if wish else claim.verb_of_one}"
        return f"these {len(pods):,} pods {verb}: {listed((pod.id for pod in pods), most=3)}"

    def _guards(self, assertion: Json, pods: Sequence[Pod]) -> Json:
        """Return the strongest `blockedBy` that holds."""
        if assertion.keys() <= {"never", "only", "pods"}:
            for checks in _GUARDS:
                if self._check(assertion | {"blockedBy": checks}, pods).status == "passed":
                    return {"blockedBy": checks}
        return {}

    def _proven(self, assertion: Json, pods: Sequence[Pod]) -> list[Pod]:
        """Return the pods whose result rests on no guess. Few do, so many are tried at once."""
        if not pods:
            return []
        finding = self._check(assertion, pods)
        if not finding.exit_code:
            return list(pods)
        if len(pods) == 1:
            for note in finding.unproven:
                self.doubts.setdefault(note, []).append(pods[0].id)
            return []
        half = len(pods) // 2
        return [*self._proven(assertion, pods[:half]), *self._proven(assertion, pods[half:])]

    def _check(self, assertion: Json, pods: Sequence[Pod]) -> Finding:
        rule = validate(Rule, assertion)
        try:
            plan = judging.plan(rule, self._nodes, self._selectors.forms_of(pods), self._view.gaps)
            finding = self._engine.check(plan, explained=False)
        except InputError as error:  # such as `only` with a set that holds every node
            notes = [Note("no-rule", problem.cause, severity="unproven") for problem in error.problems]
            return Finding(kind="rule", name="", file="", line=0, status="error", exit_code=2, unproven=notes)
        return proof.settled(finding, strict=self._strict, xfail=bool(rule.xfail))


def _reason(failures: Sequence[Failure]) -> str:
    if not failures:
        return ""
    problem = failures[0].problem.partition(", against")[0]
    causes = [reason.partition(", from ")[0] for reason in failures[0].reasons[:1] if reason]
    return f"today it {'; '.join([problem, *causes])}"
