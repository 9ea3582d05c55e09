"""Takes pods through all that changes them on their way to the scheduler."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.admission import controllers, gke, kueue, policies, schedulers, server, unfilled
from placeproof.admission.chain import Chain
from placeproof.admission.draft import Draft, first_draft
from placeproof.admission.setup import Setup, with_mutators
from placeproof.scheduler import probes
from placeproof.scheduler.instance import Instance
from placeproof.scheduler.protocols import Admission

__all__ = ["Draft", "Setup", "admit", "mutate", "validate", "with_mutators"]


def admit(admission: Admission, setup: Setup, subjects: Sequence[Instance]) -> list[list[Draft]]:
    """Return, for each pod, every form in which it can leave admission."""
    forms: list[list[Draft]] = [[] for _ in subjects]
    for draft in validate(admission, setup, mutate(admission, setup, subjects)):
        forms[draft.index].append(draft)
    return forms


def mutate(admission: Admission, setup: Setup, subjects: Sequence[Instance]) -> list[Draft]:
    """Return the forms that pods have when they reach the API server's validation."""
    drafts = [first_draft(index, subject).noting(*setup.notes) for index, subject in enumerate(subjects)]
    chain = Chain(admission, setup)
    drafts = policies.on_controllers(chain, drafts)
    drafts = _queued(drafts, setup, jobs=True)
    drafts = [form for draft in drafts for form in _by_provider(controllers.pinned(draft), setup)]
    drafts = policies.on_pods(chain, drafts)
    if chain.has_policies:
        drafts = [draft.noting(*unfilled.doubts(draft, chain.mutating, setup)) for draft in drafts]
    drafts = policies.validated(setup, drafts)
    drafts = _queued(drafts, setup, jobs=False)
    drafts = [_with_saved_validation(draft, setup) for draft in drafts]
    return [schedulers.as_default(draft, setup) for draft in drafts]


def validate(admission: Admission, setup: Setup, drafts: Sequence[Draft]) -> list[Draft]:
    """Return the drafts with their pods as they would be stored, or with their refusals."""
    drafts = server.validate(admission, setup, drafts)
    if setup.cluster.provider != "gke":
        return drafts
    # A policy, a RuntimeClass or a namespace may have added the selector that GKE acts on.
    unchanged = []
    changed: list[Draft] = []
    for draft in drafts:
        forms = _by_provider(draft, setup)
        if forms == [draft]:
            unchanged.append(draft)
        else:
            changed += (replace(form, pod=probes.resubmittable(form.pod)) for form in forms)
    done = [*unchanged, *server.validate(admission, setup, changed)]
    return [replace(draft, refusal=draft.refusal or gke.refusal(draft.pod, setup)) for draft in done]


def _with_saved_validation(draft: Draft, setup: Setup) -> Draft:
    return draft.noting(*setup.saved_validation.doubts(draft, setup.namespace_labels(draft.pod)))


def _queued(drafts: Sequence[Draft], setup: Setup, *, jobs: bool) -> list[Draft]:
    """Kueue changes a job before its pods are made, and any other pod after it has been admitted."""
    forms = []
    for draft in drafts:
        if kueue.is_job(draft) == jobs:
            forms += kueue.assign(draft, setup.queues, setup.objects, setup.namespace_labels(draft.pod))
        else:
            forms.append(draft)
    return forms


def _by_provider(draft: Draft, setup: Setup) -> list[Draft]:
    if draft.is_stopped or setup.cluster.provider != "gke":
        return [draft]
    return gke.mutate(draft, setup)
