"""An audit as SARIF 2.1.0, which code scanning reads."""

from __future__ import annotations

import hashlib
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from placeproof.commands.audit import report
from placeproof.commands.audit.model import CHECKS, Audit, AuditFinding
from placeproof.data import Json
from placeproof.discovery.left_out import step_for
from placeproof.errors import Location
from placeproof.version import __version__

_LEVELS = {"rejected": "error", "pending": "error", "unused-pool": "note"}
_MOST_RELATED = 99  # GitHub shows a hundred locations of a result


def as_sarif(audit: Audit) -> Json:
    rules = [
        {
            "id": check,
            "shortDescription": {"text": title},
            "fullDescription": {"text": f"{title}, by the verdict of a real Kubernetes control plane."},
            "help": {"text": "Each result names the change, and what the scheduler said when it was tried."},
            "defaultConfiguration": {"level": _LEVELS.get(check, "warning")},
        }
        for check, title in CHECKS.items()
    ]
    notifications = [
        {
            "level": "warning",
            "message": _message(f"Not judged: {record.text}. {step_for(record)}"),
            "locations": [_location(record.at, audit.root)] if record.at.file else [],
        }
        for record in audit.not_judged
    ]
    seen: Counter[str] = Counter()
    run = {
        "tool": {"driver": {"name": "placeproof", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": bool(audit.pod_count), "toolExecutionNotifications": notifications}
        ],
        "results": [_result(finding, audit.root, seen) for finding in audit.findings],
        "properties": {"summary": audit.counts},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: AuditFinding, root: Path, seen: Counter[str]) -> Json:
    """`seen` counts the fingerprints so far, since GitHub merges the results that share one."""
    location = _location(finding.at, root)
    # The line is left out, so that an alert stays the same one when lines above it change.
    cause = [
        finding.check,
        finding.cluster,
        location["physicalLocation"]["artifactLocation"]["uri"],
        finding.change,
    ]
    cause += finding.pools or [pod.id for pod in finding.pods[:1]]
    digest = hashlib.sha256(ascii(cause).encode()).hexdigest()[:16]
    seen[digest] += 1
    related = finding.also_at[:_MOST_RELATED]
    return {
        "ruleId": finding.check,
        "ruleIndex": list(CHECKS).index(finding.check),
        "level": _LEVELS.get(finding.check, "warning"),
        "message": _message(
            "\n".join([f"On {finding.cluster}, {finding.message}.", *report.details(finding)])
        ),
        "locations": [location],
        "relatedLocations": [
            {"id": number, **_location(at, root)} for number, at in enumerate(related, start=1)
        ],
        # Code scanning reads no fingerprint of another name.
        "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{seen[digest]}"},
    }


def _message(text: str) -> Json:
    """Keep users' text as text. In SARIF, brackets make a link, and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(escapes))}


def _location(at: Location, root: Path) -> Json:
    path = Path(at.file).absolute()
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        uri = quote(path.relative_to(root).as_posix(), errors="surrogateescape")
        artifact = {"uri": uri, "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": at.line or 1}}}
