"""GitHub Actions: annotations on the lines of rules, and the job's summary."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from placeproof import progress, text
from placeproof.model.finding import Finding
from placeproof.report import findings

_SUMMARY_BYTES = 2**20  # GitHub drops the whole of a step's summary beyond this


def active() -> bool:
    return os.environ.get("GITHUB_ACTIONS", "").lower() not in ("", "false", "0")


def error_lines(results: Iterable[Finding]) -> list[str]:
    return [_annotation(finding) for finding in results if finding.exit_code]


def _annotation(finding: Finding) -> str:
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    file = Path(finding.file).parent.resolve() / Path(finding.file).name
    title = f"{finding.name} ({finding.cluster})" if finding.cluster else finding.name
    properties = {
        "file": (file.relative_to(workspace) if file.is_relative_to(workspace) else file).as_posix(),
        "line": str(finding.line),
        "title": title,
    }
    spelt = ",".join(
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    message = "\n".join(findings.body(finding))
    return f"::error {spelt}::{_escaped(message)}"


def _escaped(value: str) -> str:
    return text.safe(value).replace("%", "%25").replace("\n", "%0A")


def summarise(markdown: str) -> None:
    """Add a report to the job's summary. A summary that cannot be written changes no result."""
    target = os.environ.get("GITHUB_STEP_SUMMARY")
    if not target:
        return
    content = f"\n{markdown}\n".encode()
    try:
        with Path(target).open("ab") as file:
            if os.fstat(file.fileno()).st_size + len(content) > _SUMMARY_BYTES:
                progress.say("the job's summary is full, so this report is left out of it")
            else:
                file.write(content)
    except OSError as error:
        progress.say(f"cannot write the job's summary to {target}: {error.strerror}")
