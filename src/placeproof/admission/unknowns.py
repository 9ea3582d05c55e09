"""What policies could read, and is not known: placeholders, parameters, and the labels of a namespace."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

from placeproof.admission.draft import Draft
from placeproof.admission.matching import lacking_namespace
from placeproof.admission.request import KEEPS_OFF, MOVES, AdmissionPolicy, Denial
from placeproof.admission.setup import Setup
from placeproof.data import Json, place
from placeproof.files import placeholders, stand_ins
from placeproof.model import podspec
from placeproof.model.codes import Code
from placeproof.model.mutator_kinds import could_write
from placeproof.model.objects import namespace_of
from placeproof.model.remarks import Doubt, Effect, assumed, doubts_in, settled
from placeproof.model.unread import title

# A policy that turns a whole part of a pod into text, or takes it with a star, reads every field in it.
_WHOLE_PART = re.compile(
    r"(string\(|json\(|\{\{) *[\w.]*(@|object|spec|template|metadata|[cC]ontainers|element)(\[[^]]*\])? *[)}]"
    r"|(\]|(?<!images\.)\b(init|ephemeral)?[cC]ontainers|spec|element)\.\*"
)
_QUOTED = re.compile(r'"([^"]*[*?][^"]*)"')
# What follows the word when a policy picks one annotation by its name, and does not take them all.
_ONE_ANNOTATION = re.compile(r"""annotations(":\{|/|\.\\"|\??\[\??\\?["']|\.\w+(?![\w(]))""")
AnyPolicy = TypeVar("AnyPolicy", bound=AdmissionPolicy)
_OF_EVERY_POD = (
    "metadata",
    "spec",
    "template",
    "jobTemplate",
    "containers",
    "initContainers",
    "name",
    "value",
)


def of_mutators(draft: Draft, setup: Setup) -> list[Doubt]:
    """Return a doubt for each mutating policy that could read what is not known, if that could matter."""
    readers = {policy: doubts for policy in setup.mutators if (doubts := _doubts(policy, draft, setup))}
    if not readers:
        return []
    # What one policy writes can make any other act.
    acting = [*readers, *_matching(setup.mutators, draft, setup)]
    could = _effect_of([policy.item for policy in acting], draft, setup)
    return [replace(doubt, could=could) for doubts in readers.values() for doubt in doubts if could]


def of_validators(draft: Draft, setup: Setup) -> list[Doubt]:
    """Return a doubt for each validating policy that has let a pod pass, and may have lacked a fact."""
    if draft.refusal:
        return []
    doubts = [doubt for policy in setup.validators for doubt in _doubts(policy, draft, setup)]
    for policy in _matching(setup.validating_in_server, draft, setup):
        doubts += policy.parameter_doubts(setup.parameters, namespace_of(draft.pod))
    return [replace(doubt, could=Effect.KEEP_OFF) for doubt in doubts]


def about_refusal(denial: Denial, draft: Draft, setup: Setup) -> Doubt | None:
    """Return a doubt if a refusal may be due to what is not known. The pod then goes on, as if admitted."""
    text = denial.policy.text_behind(f"{denial.rule} {denial.words}")
    doubts = doubts_in(settled(_doubts(denial.policy, draft, setup, text), setup.cluster.confirmations))
    return replace(doubts[0], code=Code.UNSURE_REFUSAL, could=Effect.KEEP_OFF) if doubts else None


def quoted_in(refusal: str, draft: Draft) -> list[Doubt]:
    """Return a doubt if the API server refuses a placeholder that a policy has copied into another field."""
    template = draft.subject.template
    quoted = [entry for entry in template.unfilled if entry.name and f"${{{entry.name}" in refusal]
    if draft.subject.is_exempt:  # a discovered pod may be invalid only until it is filled in
        quoted = quoted or stand_ins.behind(refusal, template)
    if not quoted:
        return []
    doubt = placeholders.missing_values(f"the {template.kind} {template.name!r}", quoted, template.at)
    return [replace(doubt, code=Code.UNSURE_REFUSAL, could=Effect.MOVE)]


def _doubts(policy: AdmissionPolicy, draft: Draft, setup: Setup, part: str = "") -> list[Doubt]:
    """Return what a policy could read and is not known. `part` is the text that counts, if not all does."""
    doubts = []
    lacks_labels = policy.reads_namespace_labels and not setup.namespaces.is_known(draft.pod)
    if lacks_labels and _matching([policy.in_any_namespace], draft, setup):
        doubts.append(lacking_namespace(draft.pod, policy.item))
    doubt = _about_placeholders(policy, part or policy.text, draft, setup) or _about_annotations(
        policy, draft, setup
    )
    return [*doubts, doubt] if doubt and _matching([policy], draft, setup) else doubts


def _about_annotations(policy: AdmissionPolicy, draft: Draft, setup: Setup) -> Doubt | None:
    name = namespace_of(draft.pod)
    if name not in setup.cluster.trimmed_namespaces or not re.search(
        r"namespaceObject\W+metadata\W+annotations", policy.text
    ):
        return None
    cause = f"{title(policy.item)} reads namespaces' annotations, and a snapshot drops those of {name}"
    return assumed(
        Code.NAMESPACE_LABELS, cause, place(policy.item), f"Add the Namespace {name} to a Cluster's objects."
    )


def _about_placeholders(policy: AdmissionPolicy, text: str, draft: Draft, setup: Setup) -> Doubt | None:
    """Return a doubt if some `text` of a policy could read a placeholder."""
    read = [entry for entry in draft.subject.template.unfilled if _could_read(text, entry.path)]
    of_namespace = setup.unfilled_in_namespace(namespace_of(draft.pod))
    if of_namespace and re.search(r"namespaceObject|/namespaces/|[Nn]amespace\W+annotations", text):
        read += (entry for entry in of_namespace if _could_read(text, entry.path))
    if setup.unfilled_parameters and re.search("configMap|configmaps|params", text):
        read += setup.unfilled_parameters
    return placeholders.missing_values(title(policy.item), read, place(policy.item)) if read else None


def _matching(policies: Sequence[AnyPolicy], draft: Draft, setup: Setup) -> list[AnyPolicy]:
    labels = setup.namespaces.labels(draft.pod)
    items = [item for item in (draft.pod, draft.source, *draft.controllers) if item]
    return [policy for policy in policies if any(policy.could_match(item, labels) for item in items)]


def _effect_of(mutators: Sequence[Json], draft: Draft, setup: Setup) -> Effect:
    """Return what some policies could do to a pod, if they acted otherwise."""

    def any_writes(fields: str) -> bool:
        return any(could_write(item, fields) for item in mutators)

    if any_writes(MOVES):
        return Effect.MOVE
    could = Effect.KEEP_OFF if any_writes(KEEPS_OFF) else Effect(0)
    if any_writes("labels"):
        # A label can name a queue, or tie the pod to others. It can always bring it under a rule's selector.
        is_tied = podspec.pod_terms(draft.pod) or podspec.spread_constraints(draft.pod)
        if is_tied or setup.queues.are_given or setup.cluster.running:
            return Effect.MOVE
        could |= Effect.ADD_PODS
    if _matching(setup.validators, draft, setup):  # it could refuse whatever they write
        could |= Effect.KEEP_OFF
    return could


def _could_read(text: str, path: tuple[str, ...]) -> bool:
    """Return whether a policy's text names the field at a path, or takes all the fields around it."""
    text = re.sub(r"\\[nrt]", " ", text)  # it is JSON, in which a line break ends in a letter
    if _WHOLE_PART.search(text):
        return True
    if "annotations" not in path:
        fields = [step for step in path if step not in _OF_EVERY_POD] or ["name"]
        # Kyverno also has the variable `images`.
        return re.search(rf"(?<!\w){re.escape(fields[-1])}s?(?!\w)", text) is not None
    key = path[-1]
    if key in text or "annotations" in _ONE_ANNOTATION.sub("", text):
        return True
    return "annotations" in text and any(fnmatchcase(key, pattern) for pattern in _QUOTED.findall(text))
