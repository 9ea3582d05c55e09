"""Says why something was not judged, and the one step that would include it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from placeproof.data import Json, place
from placeproof.discovery import places
from placeproof.discovery.request import Request
from placeproof.errors import (
    CorrectSyntax,
    Fetch,
    JudgeAs,
    Location,
    Problem,
    SetVariable,
    StatePool,
    SupplyFile,
    WriteEffect,
    as_remedy,
)
from placeproof.files import folders, unread
from placeproof.files.intake import Intake
from placeproof.files.variables import PLACEHOLDER
from placeproof.gitops.terraform import unread_blocks
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt, Remark
from placeproof.terraform import SUFFIXES, modules

_TEMPLATE = re.compile(r"\{\{|\{%|%\{")


def of_problem(problem: Problem, path: Path, text: str = "") -> Doubt:
    """Describe a file or a folder that cannot be read. A file's `text` may show that it is a template."""
    fix = problem.fix
    if isinstance(fix, CorrectSyntax) and _TEMPLATE.search(text):
        fix = "It is a template. Render it, and commit or name the result."
    elif isinstance(fix, CorrectSyntax) and (placeholder := PLACEHOLDER.search(text)):
        fix = SetVariable("", name=placeholder["name"])
    return Doubt(
        Code.BROKEN,
        problem.cause,
        problem.at if problem.at.file else Location(str(path)),
        fix,
        left_out=A_FILE,
    )


def culprits(items: Sequence[Json], problems: Iterable[Problem]) -> dict[int, Problem]:
    """Return, by the id() of each object that a problem lies in, that problem."""
    found = {}
    for problem in problems:
        in_file = [item for item in items if place(item).file == problem.at.file]
        above = [item for item in in_file if place(item).line <= problem.at.line]
        if above:
            found[id(max(above, key=lambda item: place(item).line))] = problem
    return found


def step_for(remark: Remark) -> str:
    """Return a step that needs no policy, where there is one. Readers word their advice for a policy."""
    remedy = as_remedy(remark.fix)
    if remark.code is Code.UNKNOWN_CLUSTER:
        return "Name its cluster with --cluster, such as the output of `kubectl get nodes -o yaml`."
    match remedy:
        case SetVariable(name=name):
            return f"Give it a value: --var {name}=VALUE"
        case WriteEffect():
            return "Only a policy can say what it does: use --write, and add its effect to the workloads."
        case StatePool():
            return "Give a dump of the nodes with --cluster."
        case Fetch():
            return "Run again with --fetch, which downloads it."
        case JudgeAs():
            return "Ask kube-scheduler anyway: --judge-as default-scheduler"
    # Whatever went wrong, a value that nothing has filled is the likeliest cause.
    if placeholder := PLACEHOLDER.search(remark.text):
        return f"Give it a value: --var {placeholder['name']}=VALUE"
    if isinstance(remedy, SupplyFile):
        return "Generate the missing file, as your deployment does, or correct its path."
    return remedy.advice or "If it makes pods, put a dump of one in the folder that you audit."


def unread_files(paths: Iterable[Path], taken: Collection[str], request: Request) -> list[Remark]:
    """Return a doubt for each file or Terraform resource that speaks of placement, and that nothing took."""
    top = request.folder
    intake = Intake(request.setting.ignore, builds=True, lenient=True, policy_at=request.at)
    # A cluster's reader takes only the pools from Terraform, and not the pods that stand beside them.
    intake.included = {Path(name) for name in taken if not name.endswith(SUFFIXES)}
    in_scope = [path for path in paths if unread.is_in_scope(path, top)]
    charts = {path.parent for path in in_scope if path.name == folders.CHART}
    in_scope = [path for path in in_scope if not places.is_part_of_chart(path, charts)]
    for path in in_scope:
        if str(path) not in taken:
            intake.report(path)
    for folder in dict.fromkeys(path.parent for path in in_scope if path.name.endswith(SUFFIXES)):
        with intake.reading(folder):
            root = modules.load(folder, intake.skips, ignore=intake.ignore)
            installed = (scope for scope in root.below() if scope.is_installed)  # no walk finds these
            unread_blocks.report([root, *installed], intake, intake.taken)
    return list(intake.ledger)
