"""The checks. Each looks at the verdicts on one cluster, and gives one finding for each cause."""

from __future__ import annotations

from placeproof.commands.audit.checks import coverage, reach, stuck
from placeproof.commands.audit.checks.inquiry import Inquiry
from placeproof.commands.audit.model import AuditFinding

_CHECKS = (
    stuck.rejected,
    stuck.pending,
    reach.critical_on_spot,
    reach.cpu_on_accelerator,
    coverage.daemon_set_gaps,
    coverage.unused_pools,
)


def run(inquiry: Inquiry) -> list[AuditFinding]:
    if not inquiry.view.reaches:
        return []
    return [finding for check in _CHECKS for finding in check(inquiry)]


def possible(inquiry: Inquiry) -> list[AuditFinding]:
    return list(reach.possible(inquiry))
