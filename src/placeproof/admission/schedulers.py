"""Hands kube-scheduler the pods that are meant for another scheduler, and says when that is in doubt."""

from __future__ import annotations

import re
from dataclasses import replace

from placeproof.admission.draft import Draft
from placeproof.admission.setup import Setup
from placeproof.data import dig
from placeproof.errors import JudgeAs
from placeproof.model import queues
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.template import Claim

_VOLCANO_FILTER_OFF = re.compile(
    r"(predicate\.(NodeAffinity|TaintToleration)Enable|enabled?Predicate):\s*[\"']?false", re.IGNORECASE
)


def as_default(draft: Draft, setup: Setup) -> Draft:
    """Return a draft whose pod is kube-scheduler's own. A policy may have named the other scheduler."""
    template = draft.subject.template
    claims = queues.claims_on(draft.pod, draft.source, template.queue)
    if not claims or draft.refusal:
        return draft
    draft = replace(draft, pod=queues.as_default_scheduler(draft.pod))
    claims = [claim for claim in claims if not (draft.is_queued and claim.system == "Kueue")]
    if not claims or draft.subject.judged_as_default:
        return draft
    doubtful = [*queues.unknown_to_us(claims), *(claim for claim in claims if _lacks_filters(claim, setup))]
    claim = (doubtful or claims)[0]
    cause = (
        f"the {template.kind} {template.name!r} is meant for {claim.phrase}, which placeproof does not run"
    )
    # One that applies taints and node affinity can take a pod no further than those let it.
    could = Effect.MOVE if doubtful else Effect.KEEP_OFF
    # Kueue's objects do not help with a running pod, which no longer shows what its flavor has added.
    fix = JudgeAs(queues.JUDGE_AS_ADVICE) if template.running else queues.advice_for(claim)
    draft = draft.noting(Doubt(Code.OTHER_SCHEDULER, cause, template.at, fix, could=could))
    if doubtful:
        return draft
    return replace(
        draft, other_scheduler=next(own.system for own in claims if own.system in queues.SHARE_FILTERS)
    )


def _lacks_filters(claim: Claim, setup: Setup) -> bool:
    """Return whether a system could take a pod past its taints or its node affinity."""
    if claim.system == "Kueue":
        return True  # its flavors, which are not given, add tolerations
    texts = (dig(item, "data", "volcano-scheduler.conf") for item in setup.config_maps)
    is_off = any(
        "predicates" not in str(text) or _VOLCANO_FILTER_OFF.search(str(text)) for text in texts if text
    )
    return claim.system == "Volcano" and is_off
