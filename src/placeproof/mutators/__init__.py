"""Takes pods through all that changes them on their way to the scheduler."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.mutators import controllers, gke, server
from placeproof.mutators.draft import Draft, first_draft
from placeproof.mutators.setup import Setup
from placeproof.probe import probes
from placeproof.probe.instance import Instance
from placeproof.probe.protocols import Admission

__all__ = ["Draft", "Setup", "admit", "mutate", "validate"]


def admit(admission: Admission, setup: Setup, subjects: Sequence[Instance]) -> list[list[Draft]]:
    """Return, for each pod, every form in which it can leave admission."""
    forms: list[list[Draft]] = [[] for _ in subjects]
    for draft in validate(admission, setup, mutate(admission, setup, subjects)):
        forms[draft.index].append(draft)
    return forms


def mutate(admission: Admission, setup: Setup, subjects: Sequence[Instance]) -> list[Draft]:
    """Return the forms that pods have when they reach the API server's validation."""
    drafts = [first_draft(index, subject) for index, subject in enumerate(subjects)]
    drafts = list(map(controllers.pinned, drafts))
    return [form for draft in drafts for form in _by_provider(draft, setup)]


def validate(admission: Admission, setup: Setup, drafts: Sequence[Draft]) -> list[Draft]:
    """Return the drafts with their pods as they would be stored, or with their refusals."""
    drafts = server.validate(admission, setup, drafts)
    if setup.cluster.provider != "gke":
        return drafts
    done: list[Draft] = []
    for draft in drafts:
        # A RuntimeClass or a namespace may have added the selector that GKE acts on.
        forms = _by_provider(draft, setup)
        if forms != [draft]:
            again = [replace(form, pod=probes.resubmittable(form.pod)) for form in forms]
            forms = server.validate(admission, setup, again)
        done += (replace(form, refusal=form.refusal or gke.refusal(form.pod, setup)) for form in forms)
    return done


def _by_provider(draft: Draft, setup: Setup) -> list[Draft]:
    if draft.is_stopped or setup.cluster.provider != "gke":
        return [draft]
    return gke.mutate(draft, setup)
