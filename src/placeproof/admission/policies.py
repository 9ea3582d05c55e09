"""Takes pods, and the objects that make them, through the mutating policies."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from placeproof.admission import controllers, kyverno, unknowns
from placeproof.admission.chain import Chain
from placeproof.admission.draft import Draft
from placeproof.admission.request import AdmissionRequest, Edit
from placeproof.admission.setup import Setup
from placeproof.data import Json, fingerprint
from placeproof.model import changes, podspec
from placeproof.model.objects import is_builtin_workload


def on_controllers(chain: Chain, drafts: list[Draft]) -> list[Draft]:
    """Return the drafts with the pods that their controllers make, once policies have changed those."""
    if not chain.has_policies:
        return drafts
    for level in range(controllers.MOST_LEVELS):
        items = [None if draft.is_stopped else controllers.at_level(draft, level) for draft in drafts]
        results = _results(chain, items)
        forms: list[Draft] = []
        for draft, item, requests in zip(drafts, items, results, strict=True):
            if item and requests:
                forms += (_from_controller(draft, request, item, level) for request in requests)
            else:
                forms.append(draft)
        drafts = forms
    return [replace(draft, submitted=draft.pod) for draft in drafts]


def on_pods(chain: Chain, drafts: list[Draft]) -> list[Draft]:
    if not chain.has_policies:
        return drafts
    items = [None if draft.is_stopped else controllers.as_created(draft) for draft in drafts]
    forms: list[Draft] = []
    for draft, requests in zip(drafts, _results(chain, items), strict=True):
        forms += [_from_pod(draft, request) for request in requests] or [draft]
    return forms


def validated(setup: Setup, drafts: list[Draft]) -> list[Draft]:
    """Return the drafts with the refusals of Kyverno's enforced rules. One batch holds every level."""
    if not setup.kyverno.validating:
        return drafts
    items = []
    for draft in drafts:
        levels = (
            []
            if draft.refusal or draft.subject.is_exempt
            else [*draft.controllers, controllers.as_created(draft)]
        )
        items.append(list(map(controllers.named, levels)))
    distinct = {fingerprint(item): item for own in items for item in own}
    requests = [AdmissionRequest(index=index, body=item) for index, item in enumerate(distinct.values())]
    answers = dict(zip(distinct, kyverno.validate(setup.kyverno, requests), strict=True))
    done = []
    for draft, own in zip(drafts, items, strict=True):
        for request in (answers[fingerprint(item)] for item in own):
            sure = []
            for denial in request.denials:
                if doubt := unknowns.about_refusal(denial, draft, setup):
                    draft = draft.noting(doubt)
                else:
                    sure.append(denial.words)
            draft = _with_outcome(draft, replace(request, refusal="; ".join(sure)))
        done.append(draft)
    return done


def _results(chain: Chain, items: Sequence[Json | None]) -> list[list[AdmissionRequest]]:
    """Return what the chain makes of each object. The list is empty for one that no policy could match."""
    keys = [fingerprint(item) if item and chain.could_act_on(item) else "" for item in items]
    distinct = {key: item for key, item in zip(keys, items, strict=True) if key and item}
    by_key: dict[str, list[AdmissionRequest]] = {key: [] for key in distinct}
    order = list(distinct)
    for request in chain.run(list(distinct.values())):
        by_key[order[request.index]].append(request)
    return [by_key.get(key, []) for key in keys]


def _with_outcome(draft: Draft, request: AdmissionRequest) -> Draft:
    draft = draft.noting(*request.notes).in_case(request.case)
    return replace(draft, refusal=draft.refusal or request.refusal)


def _change(edit: Edit, before: Json, after: Json) -> changes.Change:
    change = changes.between(before, after, edit.policy.at)
    added = (part for part in change.added if edit.could_be_own(re.split("[=: ]", part[1])[0]))
    return change._replace(added=tuple(added))


def _from_pod(draft: Draft, request: AdmissionRequest) -> Draft:
    made = (_change(edit, edit.before, edit.after) for edit in request.edits)
    return replace(
        _with_outcome(draft, request),
        pod=controllers.as_judged(request.body, draft),
        changes=(*draft.changes, *made),
        lost_tolerations=request.lost_tolerations,
    )


def _from_controller(draft: Draft, request: AdmissionRequest, item: Json, level: int) -> Draft:
    draft = _with_outcome(draft, request)
    if is_builtin_workload(item):
        for edit in request.edits:
            old = podspec.template_of(edit.before)
            new = podspec.template_of(edit.after)
            pod = controllers.carried(old, new, draft.pod)
            draft = replace(draft, pod=pod, changes=(*draft.changes, _change(edit, old, new)))
    else:
        # Its operator would have to make the pods again. Marks on the object itself can be read as they are.
        editors = (edit.policy for edit in request.edits if edit.before.get("spec") != edit.after.get("spec"))
        draft = draft.noting(
            *(policy.doubt(f"changes the {item['kind']} that makes a pod") for policy in editors)
        )
    if is_builtin_workload(item) or level == 0:
        draft = replace(draft, controllers=(*draft.controllers, request.body))
    if level == 0 and request.edits:
        draft = replace(draft, source=request.body, owner=draft.owner and controllers.named(request.body))
    return draft
