"""The API server's last word on a pod, once every mutator has run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.admission.draft import Draft
from placeproof.admission.setup import Setup
from placeproof.controlplane.api import Reply
from placeproof.model import podspec, versions
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Doubt, Remark
from placeproof.scheduler import fields
from placeproof.scheduler.protocols import Admission


def validate(admission: Admission, setup: Setup, drafts: Sequence[Draft]) -> list[Draft]:
    """Return the drafts with their pods as the API server would store them, or with its refusals."""
    going = [draft for draft in drafts if not draft.is_stopped]
    subjects = (replace(draft.subject, pod=draft.pod, owner=draft.owner) for draft in going)
    replies = iter(admission.admit(subjects))
    judged = (
        draft if draft.is_stopped else answered(draft, next(replies), admission, setup) for draft in drafts
    )
    return [draft.noting(*_other_version(setup, admission.version)) for draft in judged]


def answered(draft: Draft, reply: Reply, admission: Admission, setup: Setup) -> Draft:
    """Return a draft with the API server's reply to its pod."""
    if not reply.ok:
        return refused(draft, reply.message, admission.version, setup)
    notes = fields.dropped_from_pod(draft.pod, reply.body, admission.version)
    for (kind, _, _), note in admission.dropped_fields.items():
        if fields.could_affect(kind, reply.body):
            notes.append(note)
    stored = reply.body
    if draft.lost_tolerations:  # this request has given them back, and production would not
        kept = [own for own in podspec.tolerations(stored) if own not in draft.lost_tolerations]
        stored["spec"]["tolerations"] = kept
    return replace(draft, pod=stored).noting(*notes)


def refused(draft: Draft, message: str, version: str, setup: Setup) -> Draft:
    """Return a draft with the API server's refusal, which says so if a field is only too new."""
    newer = fields.newer_field(message, version)
    if not newer:
        return replace(draft, refusal=message)
    words, minor = newer
    cause = f"{words} needs Kubernetes {minor}, and this is {version}"
    draft = replace(draft, refusal=f"{message} ({cause})")
    own = setup.cluster.kubernetes
    is_clamped = any(note.code is Code.OTHER_VERSION for note in setup.cluster.remarks)
    if own and versions.number(own) < versions.number(minor) and not is_clamped:
        return draft  # the user's cluster refuses it too
    fix = "Give the Cluster its version under kubernetes. For a newer one, also set PLACEPROOF_BIN_DIR."
    return draft.noting(Doubt(Code.NEWER_FIELD, cause, draft.subject.template.at, fix))


def _other_version(setup: Setup, version: str) -> list[Remark]:
    own = setup.cluster.kubernetes
    if not own or not versions.is_newer(own) or versions.minor_of(version) == own:
        return []
    cause = f"the cluster runs Kubernetes {own}, and is judged on {version}"
    fix = f"To judge on {own}, put its binaries in a folder, and name that in PLACEPROOF_BIN_DIR."
    return [Caution(Code.OTHER_VERSION, cause, setup.cluster.at, fix)]
