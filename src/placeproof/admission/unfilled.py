"""Finds the placeholders that place no pod themselves, and that a mutating policy could read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from placeproof.admission.draft import Draft
from placeproof.admission.request import AdmissionPolicy
from placeproof.admission.setup import Setup
from placeproof.data import place
from placeproof.files import placeholders
from placeproof.model.objects import namespace_of
from placeproof.model.placement import speaks_of_placement
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.unread import title

# A policy that names none of these cannot move a pod, or bring it under a selector.
_MOVES = re.compile(r"labels|requests|limits|[./]resources|volumes|schedulingGates")
# The rest of what the scheduler or Pod Security admission reads in a pod. These can only keep it off.
_KEEPS_OFF = re.compile(
    r"\b(host[A-Z]\w*|securityContext|resourceClaims|os|overhead|priority|restartPolicy)\b"
)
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


def doubts(draft: Draft, policies: Sequence[AdmissionPolicy], setup: Setup) -> Iterator[Doubt]:
    """Yield a doubt for each policy that could match a pod or its owner, and could read what is not known."""
    namespace = setup.objects.get(("Namespace", "", namespace_of(draft.pod)))
    of_namespace = list(placeholders.left_in(namespace)) if namespace else []
    own = draft.subject.template.unfilled
    if not (own or of_namespace or setup.unfilled_parameters):
        return
    labels = setup.namespace_labels(draft.pod)
    items = [item for item in (draft.pod, draft.source, *draft.controllers) if item]
    matching = [policy for policy in policies if any(policy.could_match(item, labels) for item in items)]
    texts = " ".join(policy.text for policy in matching)
    could = Effect.MOVE if speaks_of_placement(texts) or _MOVES.search(texts) else Effect.KEEP_OFF
    if could is Effect.KEEP_OFF and not _KEEPS_OFF.search(texts):
        return
    for policy in matching:
        read = [entry for entry in own if _could_read(policy.text, entry.path)]
        if re.search("namespaceObject|/namespaces/|[Nn]amespace\\W+annotations", policy.text):
            read += (entry for entry in of_namespace if _could_read(policy.text, entry.path))
        if re.search("configMap|configmaps|params", policy.text):
            read += setup.unfilled_parameters
        if read:
            doubt = placeholders.missing_values(title(policy.item), read, place(policy.item))
            yield replace(doubt, could=could)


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
