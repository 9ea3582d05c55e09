"""Finds the placeholders that place no pod themselves, and that a policy could read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from placeproof.admission.draft import Draft
from placeproof.admission.request import AdmissionPolicy
from placeproof.admission.setup import Setup
from placeproof.data import Json, place
from placeproof.files import placeholders
from placeproof.model import podspec
from placeproof.model.mutator_kinds import could_write
from placeproof.model.objects import namespace_of
from placeproof.model.placement import PLACEMENT_WORD
from placeproof.model.remarks import Code, Doubt, Effect
from placeproof.model.unread import title

# With the placement fields and the labels, these are all that can let a pod onto a node.
# A test holds these two lists against every field that the API server knows.
LETS_ON = r"requests|limits|[./]resources|volumes|schedulingGates"
# The rest of what the scheduler or Pod Security admission reads in a pod.
KEEPS_OFF = r"\b(host[A-Z]\w*|ports|securityContext|resourceClaims|os|overhead|priority|restartPolicy)\b"
# A policy that turns a whole part of a pod into text, or takes it with a star, reads every field in it.
_WHOLE_PART = re.compile(
    r"(string\(|json\(|\{\{) *[\w.]*(@|object|spec|template|metadata|[cC]ontainers|element)(\[[^]]*\])? *[)}]"
    r"|(\]|[cC]ontainers|spec|element)\.\*"
)
_QUOTED = re.compile(r'"([^"]*[*?][^"]*)"')
# What follows the word when a policy picks one annotation by its name, and does not take them all.
_ONE_ANNOTATION = re.compile(r"""annotations(":\{|/|\.\\"|\??\[\??\\?["']|\.\w+(?![\w(]))""")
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


def of_mutators(draft: Draft, policies: Sequence[AdmissionPolicy], setup: Setup) -> Iterator[Doubt]:
    """Yield a doubt for each mutating policy that could read what is not known, if that could matter."""
    readers = readers_among(policies, draft, setup)
    if not readers:
        return
    # What one policy writes can make any other act.
    could = _effect_of([policy.item for policy in _matching(policies, draft, setup)], draft, setup)
    if could:
        yield from (replace(doubt, could=could) for doubt in readers.values())


def readers_among(
    policies: Sequence[AdmissionPolicy], draft: Draft, setup: Setup
) -> dict[AdmissionPolicy, Doubt]:
    """Return the policies that could read what is not known, each with the doubt that it refuses the pod."""
    namespace = setup.objects.get(("Namespace", "", namespace_of(draft.pod)))
    own = draft.subject.template.unfilled
    of_namespace = list(placeholders.left_in(namespace)) if policies and namespace else []
    if not (own or of_namespace or setup.unfilled_parameters):
        return {}
    readers = {}
    for policy in _matching(policies, draft, setup):
        read = [entry for entry in own if _could_read(policy.text, entry.path)]
        if re.search("namespaceObject|/namespaces/|[Nn]amespace\\W+annotations", policy.text):
            read += (entry for entry in of_namespace if _could_read(policy.text, entry.path))
        if re.search("configMap|configmaps|params", policy.text):
            read += setup.unfilled_parameters
        if read:
            doubt = placeholders.missing_values(title(policy.item), read, place(policy.item))
            readers[policy] = replace(doubt, could=Effect.KEEP_OFF)
    return readers


def waived(doubt: Doubt) -> Doubt:
    """Return a reader's doubt for a pod that it has refused. The pod goes on, since it may be admitted."""
    return replace(doubt, code=Code.UNSURE_REFUSAL)


def _matching(policies: Sequence[AdmissionPolicy], draft: Draft, setup: Setup) -> list[AdmissionPolicy]:
    labels = setup.namespace_labels(draft.pod)
    items = [item for item in (draft.pod, draft.source, *draft.controllers) if item]
    return [policy for policy in policies if any(policy.could_match(item, labels) for item in items)]


def _effect_of(mutators: Sequence[Json], draft: Draft, setup: Setup) -> Effect:
    """Return what some policies could do to a pod, if they acted otherwise."""

    def any_writes(fields: str) -> bool:
        return any(could_write(item, fields) for item in mutators)

    if any_writes(f"(?i:{PLACEMENT_WORD})|{LETS_ON}"):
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
