"""Takes pods through all that changes them on their way to the scheduler."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.admission import (
    controllers,
    gke,
    kueue,
    policies,
    schedulers,
    unknowns,
    validating,
    volumes,
)
from placeproof.admission.chain import Chain
from placeproof.admission.draft import Draft, first_draft
from placeproof.admission.request import Denial
from placeproof.admission.setup import Setup, with_mutators
from placeproof.controlplane.api import Reply
from placeproof.data import place
from placeproof.files import secrets
from placeproof.model import podspec, versions
from placeproof.model.codes import Code
from placeproof.model.queues import QUEUE_LABEL
from placeproof.model.remarks import Doubt, Effect, Note, Remark, assumed, settled
from placeproof.model.unread import title
from placeproof.scheduler import fields, probes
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
    running, drafts = _running_and_written([first_draft(*pair) for pair in enumerate(subjects)])
    drafts = [draft.noting(*setup.notes) for draft in drafts]
    chain = Chain(admission, setup)
    drafts = policies.on_controllers(chain, drafts)
    drafts = _queued(drafts, setup, jobs=True)
    drafts = [form for draft in drafts for form in _by_provider(controllers.pinned(draft), setup)]
    drafts = policies.on_pods(chain, drafts)
    drafts = [draft.noting(*unknowns.of_mutators(draft, setup)) for draft in drafts]
    drafts = policies.validated(setup, drafts)
    drafts = _queued(drafts, setup, jobs=False)
    return [schedulers.as_default(draft, setup) for draft in (*drafts, *running)]


def validate(admission: Admission, setup: Setup, drafts: Sequence[Draft]) -> list[Draft]:
    """Return the drafts with their pods as they would be stored, or with their refusals."""
    drafts = _validate_on_server(admission, setup, drafts)
    running, written = _running_and_written(drafts)
    if setup.cluster.provider == "gke":
        written = _again_on_gke(admission, setup, written)
    written = [draft.noting(*unknowns.of_validators(draft, setup)) for draft in written]
    done = []
    for draft in (*running, *written):
        secrets.mask_copies(draft.submitted, draft.pod, draft.refusal, setup.cluster.mutators_text)
        draft = volumes.without_unknown(draft, setup)
        done.append(replace(draft, notes=settled(draft.notes, setup.cluster.confirmations)))
    return done


def _running_and_written(drafts: Sequence[Draft]) -> tuple[list[Draft], list[Draft]]:
    """A pod that runs has been through the policies and the cloud's admission on its own cluster."""
    running = [draft for draft in drafts if draft.subject.template.running]
    return running, [draft for draft in drafts if not draft.subject.template.running]


def _again_on_gke(admission: Admission, setup: Setup, drafts: Sequence[Draft]) -> list[Draft]:
    """A policy, a RuntimeClass or a namespace may have added the selector that GKE acts on."""
    unchanged = []
    changed: list[Draft] = []
    for draft in drafts:
        forms = _by_provider(draft, setup)
        if forms == [draft]:
            unchanged.append(draft)
        else:
            changed += (replace(form, pod=probes.resubmittable(form.pod)) for form in forms)
    done = [*unchanged, *_validate_on_server(admission, setup, changed)]
    return [replace(draft, refusal=draft.refusal or gke.refusal(draft.pod, setup)) for draft in done]


def _queued(drafts: Sequence[Draft], setup: Setup, *, jobs: bool) -> list[Draft]:
    drafts = [_with_late_label_doubted(draft, setup) for draft in drafts]
    return [form for draft in drafts for form in kueue.assign(draft, setup.queues, setup.objects, jobs=jobs)]


def _with_late_label_doubted(draft: Draft, setup: Setup) -> Draft:
    """Kueue holds a workload in its webhook, which is called before Kyverno's, and by default once."""
    if draft.is_queued or not setup.queues.are_given:
        return draft
    template = draft.subject.template
    before = [podspec.labels(item).get(QUEUE_LABEL) for item in (template.pod, template.source or {})]
    after = [podspec.labels(item).get(QUEUE_LABEL) for item in (draft.pod, draft.source or {})]
    writers = [policy for policy in setup.kyverno.mutating if QUEUE_LABEL in policy.text]
    if any(before) or not any(after) or not writers:
        return draft
    cause = f"{title(writers[0].item)} names a queue, which Kueue sees only if its webhook is called again"
    fix = "Set mutatingWebhook.reinvocationPolicy: IfNeeded in Kueue's chart, and ignore this."
    return draft.noting(assumed(Code.LATE_QUEUE_LABEL, cause, place(writers[0].item), fix, could=Effect.MOVE))


def _by_provider(draft: Draft, setup: Setup) -> list[Draft]:
    if draft.is_stopped or setup.cluster.provider != "gke":
        return [draft]
    return gke.mutate(draft, setup)


def _validate_on_server(admission: Admission, setup: Setup, drafts: Sequence[Draft]) -> list[Draft]:
    """Return the drafts with their pods as the API server would store them, or with its refusals."""
    replies = iter(admission.admit(draft.as_submitted for draft in drafts if not draft.is_stopped))
    judged = []
    for draft in drafts:
        if not draft.is_stopped:
            draft, reply = _past_unsure_refusals(draft, next(replies), admission, setup)
            draft = _answered(draft, reply, admission, setup)
        judged.append(draft.noting(*_other_version(setup, admission.version)))
    return judged


def _past_unsure_refusals(
    draft: Draft, reply: Reply, admission: Admission, setup: Setup
) -> tuple[Draft, Reply]:
    """Ask again without each validating policy that refuses a pod, and that could have read a placeholder."""
    subject = draft.as_submitted
    policies = {policy.name: policy for policy in setup.validating_in_server}
    while not reply.ok and (policy := policies.pop(validating.denier(reply.message), None)):
        doubt = unknowns.about_refusal(Denial(policy, reply.message), draft, setup)
        if not doubt:
            break
        draft = draft.noting(doubt)
        subject = replace(subject, exempt_from=(*subject.exempt_from, policy.name))
        [reply] = admission.admit([subject])
    return draft, reply


def _answered(draft: Draft, reply: Reply, admission: Admission, setup: Setup) -> Draft:
    """Return a draft with the API server's reply to its pod."""
    if not reply.ok:
        return _refused(draft, reply.message, admission.version, setup)
    notes = fields.dropped_from_pod(draft.pod, reply.body, admission.version)
    for (kind, _, _), note in admission.dropped_fields.items():
        if fields.could_affect(kind, reply.body):
            notes.append(note)
    stored = reply.body
    if draft.lost_tolerations:  # this request has given them back, and production would not
        kept = [own for own in podspec.tolerations(stored) if own not in draft.lost_tolerations]
        stored["spec"]["tolerations"] = kept
    return replace(draft, pod=stored).noting(*notes)


def _refused(draft: Draft, message: str, version: str, setup: Setup) -> Draft:
    """Return a draft with the API server's refusal, which says so if a field is only too new."""
    newer = fields.newer_field(message, version)
    if not newer:
        return replace(draft, refusal=message).noting(*unknowns.quoted_in(message, draft))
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
    return [Note(Code.OTHER_VERSION, cause, setup.cluster.at, fix)]
