"""Says why something was not judged, and the one step that would include it."""

from __future__ import annotations

import re
from pathlib import Path

from placeproof.discovery.request import NotJudged
from placeproof.errors import Location, Problem
from placeproof.files.variables import PLACEHOLDER
from placeproof.model.pod import Pod
from placeproof.model.unread import Unread

GIVE_CLUSTER = "Name its cluster with --cluster, such as the output of `kubectl get nodes -o yaml`."
_IGNORE_ADVICE = re.compile(r"\s*If it [^:]*, say why: ignore: .*", re.DOTALL)
_CAPITALS = re.compile(r'"[^"]*[A-Z]{3}[^"]*" is invalid')
_TEMPLATE = re.compile(r"\{\{|\{%|%\{")


def of_unread(record: Unread) -> NotJudged:
    note = record.note
    step = step_for(note.text, note.fix)
    return NotJudged(
        kind=record.kind,
        name=record.name,
        at=note.at,
        reason=note.text,
        step=step,
        is_minor=note.severity != "unproven",
    )


def of_problem(problem: Problem, path: Path, text: str = "") -> NotJudged:
    """Describe a file or a folder that cannot be read. A file's `text` may show that it is a template."""
    at = problem.at if problem.at.file else Location(str(path))
    step = step_for(problem.cause, problem.fix)
    if "not valid" not in problem.cause:
        return NotJudged(at=at, reason=problem.cause, step=step)
    if _TEMPLATE.search(text):
        step = "It is a template. Render it into the folder that you audit."
    elif PLACEHOLDER.search(text):
        step = step_for(text, "")
    return NotJudged(at=at, reason=problem.cause, step=step)


def of_pod(pod: Pod, reason: str, fix: str) -> NotJudged:
    template = pod.template
    step = step_for(reason, fix)
    return NotJudged(kind=template.kind, name=template.name, at=template.at, reason=reason, step=step)


def step_for(cause: str, fix: str) -> str:
    """Return a step that needs no policy, where there is one. Readers word their advice for a policy."""
    placeholder = PLACEHOLDER.search(cause)
    variable = re.search(r"variables: \{([\w.-]+):", fix)
    if "unknown kind" in cause:
        return "If it makes pods, put a dump of one in the folder that you audit."
    if variable:
        return f"Give it a value: --var {variable[1]}=VALUE"
    if placeholder:
        return f"Give it a value: --var {placeholder['name']}=VALUE"
    if "is missing for replacement source" in cause:
        return "Write the .env file that sets this value, as your deployment does."
    if cause.endswith("does not exist") and not fix.startswith("Did you mean"):
        return "Generate the missing file, as your deployment does, or correct its path."
    if fix == "Correct it." and _CAPITALS.search(cause):
        return "Fill it in, as your deployment does."
    if "which do not run" in cause or "Write its effect" in fix:
        return "Only a policy can say what it does: use --write, and add its effect to the workloads."
    if "under the Cluster's pools" in fix:
        return "Give a dump of the nodes with --cluster."
    if "--fetch" in fix:
        return "Run again with --fetch, which downloads it."
    if "judgeAs" in fix:
        return "Ask kube-scheduler anyway: --judge-as default-scheduler"
    return _IGNORE_ADVICE.sub("", fix) or "If it makes pods, put a dump of one in the folder that you audit."
