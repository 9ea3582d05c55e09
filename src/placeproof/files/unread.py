"""Files that no reader took. One that speaks of placement or of node pools is a doubt."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

from placeproof.errors import Fix, InputError, Location, StatePool
from placeproof.files import files, footprint
from placeproof.model.codes import Code
from placeproof.model.placement import first_outside_comments, places_pods
from placeproof.model.remarks import A_FILE, Doubt, Effect
from placeproof.model.unread import governs_in_text

_MOST_BYTES = 4 << 20
_PROSE = re.compile(
    r".*\.(md|mdx|markdown|rst|adoc|txt|html?|svg|drawio|excalidraw|ipynb|log|lock|sum|example|sample)"
    r"|readme|changelog|license(-\w+)?|notice|.*\.schema\.json|.*-lock\.(json|yaml)|.*\.tfstate(\.backup)?",
    re.IGNORECASE,
)
_TEST = re.compile(
    r"test[-_].*\.(py|sh)|.*[-_.](test|spec)\.(go|py|rb|[jt]sx?|sh|rego)|.*[-_]test\.ya?ml|.*\.tftest\.hcl"
)
_OTHER_FOLDER = re.compile(
    r"\..*|docs?|tests?|__tests__|testdata|e2e|fixtures"
    r"|vendor(ed)?|third[-_]party|node_modules|site-packages|venv|__pycache__|cdk\.out"
)
_CREATES_CLUSTER = re.compile("eksctl create cluster|clusters create|aks create")
# How YAML, a template, a cloud's command, Pulumi, CDK, Bicep and CloudFormation make a pool.
_MAKES_POOLS = re.compile(
    r"""\bkind\\?["']?\s*[:=]\s*\\?["']?(NodePool|Provisioner|ComputeClass|MachineDeployment|MachinePool)\b"""
    r"|(?<![/-])(?i:(node|agent)_?(pool|group)s?(_?capacity|_?profiles|V2)?)"
    r"""(\((?!\))|"\s+"|["']?\s*[:=]+\s*[\[{](?!\s*[\]}]|\{)|:\s*\n\s*- )"""
    r"|(?<![a-z])create[- ]nodegroup|node-pools create|nodepool add|kubectl taint"
    rf"|{_CREATES_CLUSTER.pattern}|(?i:auto_?scaling_?group_?capacity)\("
    r"|/agentPools@|AWS::EKS::Nodegroup"
)
_CHANGES_PODS = re.compile(
    r"kyverno\.io/v|MutatingAdmissionPolicy|mutations\.gatekeeper\.sh/|kueue\.x-k8s\.io/v"
    r"|kind\W+MutatingWebhookConfiguration|MutatingWebhookConfiguration\(|_mutating_webhook_configuration"
    r"|scheduler\.alpha\.kubernetes\.io/"
)
_HOLDS_POD = re.compile(r"""(?<![\w.-])containers["']?\s*\+?[:=]+\s*(\[\s*[{\w]|\[\s*$|\n)""", re.MULTILINE)
_OF_KUBERNETES = re.compile(
    r"apiVersion|api_version|[kK]ubernetes|k8s|spec:\s*\n(?:.*\n){0,20}? *containers:"
)
_HELMFILE = re.compile(r"(?m)^(releases|helmfiles):")
_PATCH = re.compile(r"(?i)/spec/\S*(nodeSelector|tolerations|affinity)")


class Sign(NamedTuple):
    """What a text shows."""

    match: re.Match[str]
    clause: str
    could: Effect


def is_in_scope(path: Path, top: Path) -> bool:
    """Return False for prose, for tests and for vendored code, below a folder."""
    *folders, name = path.relative_to(top).parts
    is_elsewhere = any(map(_OTHER_FOLDER.fullmatch, folders))
    return not (is_elsewhere or name.startswith(".") or _PROSE.fullmatch(name) or _TEST.fullmatch(name))


def is_own_folder(name: str) -> bool:
    return not _OTHER_FOLDER.fullmatch(name)


def below(top: Path) -> Iterator[Path]:
    """Yield the files in scope below a folder. Those of a Helm chart are for Helm."""
    for folder, inner, names in os.walk(top):
        footprint.note(Path(folder), footprint.entries)
        is_chart = "Chart.yaml" in names
        inner[:] = [] if is_chart else sorted(filter(is_own_folder, inner))
        paths = () if is_chart else (Path(folder, name) for name in sorted(names))
        yield from (path for path in paths if is_in_scope(path, path.parent))


def text_of(path: Path) -> str:
    """Return a file's text, or nothing if it is too large for a manifest or is not text."""
    with suppress(InputError):
        if files.is_file(path) and path.stat().st_size <= _MOST_BYTES:
            return files.read_text(path)
    return ""


def makes_pools(text: str) -> re.Match[str] | None:
    return first_outside_comments(_MAKES_POOLS, text)


def creates_cluster(text: str) -> bool:
    return first_outside_comments(_CREATES_CLUSTER, text) is not None


def changes_pods(text: str) -> re.Match[str] | None:
    return first_outside_comments(_CHANGES_PODS, text)


def makes_pods(text: str) -> re.Match[str] | None:
    return first_outside_comments(_HOLDS_POD, text) if _OF_KUBERNETES.search(text) else None


def signs(text: str, *, of_pods: bool) -> list[Sign]:
    """Return what a text shows of pools and of policies. With `of_pods`, what it shows of pods counts too."""
    searches = [
        (makes_pools, "describes a node pool", Effect.ADD_NODES),
        (changes_pods, "holds something that changes pods", Effect.MOVE),
    ]
    if of_pods:
        searches += [
            (partial(first_outside_comments, _HELMFILE), "deploys releases with Helmfile", Effect.ADD_PODS),
            (places_pods, "says where pods go", Effect.ADD_PODS),
            (partial(first_outside_comments, _PATCH), "patches where pods go", Effect.ADD_PODS),
            (makes_pods, "describes a pod", Effect.ADD_PODS),
        ]
    return [Sign(match, clause, could) for search, clause, could in searches if (match := search(text))]


def doubt_about(path: Path, ignoring: Callable[[Path, Fix], Fix], *, of_pods: bool) -> Doubt | None:
    """Return a doubt if a file that no reader took could bear on a test. `ignoring` adds to its remedy."""
    text = text_of(path)
    found = signs(text, of_pods=of_pods)
    if not found:
        return None
    could = reduce(or_, (sign.could for sign in found))
    if _HELMFILE.search(text) and governs_in_text(text):
        could = Effect.ANY
    fix: Fix = "Give what it produces as a manifest, and then leave it out."
    if Effect.ADD_NODES in could:
        fix = StatePool(
            "Name what it produces under the Cluster's nodes, or state its pools, and then leave it out."
        )
    clause = "and placeproof does not read it"
    if of_pods and _HELMFILE.search(text):
        clause = "and no workload names it as its helmfile"
        fix = "Give it as a workload, with the key helmfile."
    at = Location(str(path), text.count("\n", 0, found[0].match.start()) + 1)
    cause = f"this file {found[0].clause}, {clause}"
    return Doubt(Code.UNREAD_FILE, cause, at, ignoring(path, fix), left_out=A_FILE, could=could)
