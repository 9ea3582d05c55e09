"""What `audit --json` prints."""

from __future__ import annotations

from placeproof.commands.audit.model import Audit, AuditedCluster, AuditFinding, FixTrial
from placeproof.data import Json
from placeproof.discovery.left_out import step_for
from placeproof.errors import shown
from placeproof.model import remarks
from placeproof.model.pod import identity
from placeproof.model.remarks import A_FILE, Remark


def as_json(audit: Audit, ran_on: dict[str, str]) -> Json:
    return {
        **ran_on,
        "judged": {"pods": audit.pod_count, "pools": audit.pool_count, "notJudged": len(audit.not_judged)},
        "clusters": [_cluster(cluster, audit) for cluster in audit.clusters],
        "pods": [
            {
                **identity(pod),
                "cluster": view.cluster.name,
                **reach.as_json(),
            }
            for view in audit.views
            for pod, reach in view.judged
        ],
        "findings": [_finding(finding) for finding in audit.findings],
        "possible": [_finding(finding) for finding in audit.possible],
        "notJudged": [_not_judged(record) for record in audit.not_judged],
        "ignored": list(audit.ignored),
        **remarks.as_json(audit.notes),
    }


def _cluster(cluster: AuditedCluster, audit: Audit) -> Json:
    return {
        "name": cluster.name,
        "file": "." if cluster.file == audit.folder else shown(cluster.file),
        "provider": cluster.view.cluster.provider,
        "pools": list(cluster.view.pools),
        "workloads": [{"file": path, "reason": reason} for path, reason in cluster.paired.items()],
    }


def _finding(finding: AuditFinding) -> Json:
    return {
        "check": finding.check,
        "cluster": finding.cluster,
        "alsoOn": list(finding.also_on),
        "pods": [pod.id for pod in finding.pods],
        "pools": list(finding.pools),
        "file": shown(finding.at.file),
        "line": finding.at.line or 1,
        "alsoAt": [{"file": shown(at.file), "line": at.line or 1} for at in finding.also_at],
        "message": finding.message + (" (this rests on a guess)" if finding.guesses else ""),
        "change": finding.change,
        "tried": _trial(finding.trial),
        "guesses": list(finding.guesses),
    }


def _trial(trial: FixTrial | None) -> Json | None:
    if not trial:
        return None
    return {"remaining": trial.remaining, "stranded": trial.stranded, "displaced": trial.displaced}


def _not_judged(record: Remark) -> Json:
    thing = record.left_out or A_FILE
    return {
        "kind": thing.kind,
        "name": thing.name,
        "file": shown(record.at.file),
        "line": record.at.line,
        "reason": record.text,
        "step": step_for(record),
    }
