"""Finds the Terraform root modules that declare pools. It only searches their text."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from placeproof.errors import InputError
from placeproof.files import files
from placeproof.pools.terraform.resources import rows_in
from placeproof.terraform import reached

_COMMENT = re.compile(r"^\s*(#|//).*|^\s*/\*(?s:.*?)\*/", re.MULTILINE)
_LOCAL_MODULE = re.compile(r'source"?\s*[=:]\s*"(\.\.?/[^"]*)"')
_MAKE_NO_POOL = {"aws_launch_template", "manifest", "karpenter", "policies", "applied", "handed"}
_CLUSTER = re.compile(
    r'(?<!data )"(aws_eks_cluster|google_container_cluster|azurerm_kubernetes_(automatic_)?cluster)"'
    r'|source"?\s*[=:]\s*"[^"]*(terraform-aws-modules/eks/aws"|terraform-aws-eks(\.git)?[?"]|/aks/azurerm'
    r"|kubernetes-engine(/google\"|[^\"]*modules/[^\"]*cluster))",
    re.IGNORECASE,
)


def roots(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Return the roots that create a cluster, and those that only add pools to one."""
    texts: dict[Path, str] = {}
    linked = set()
    for path in paths:
        with suppress(InputError):  # the reader will report it, if its folder is a root
            texts[path.parent] = texts.get(path.parent, "") + _COMMENT.sub("", files.read_text(path))
        if path.is_symlink():
            linked.add(path.resolve().parent)
    calls = {folder: _local_modules(folder, text) for folder, text in texts.items()}
    called = set[Path]().union(*calls.values())
    clusters = []
    pools = []
    for folder, text in texts.items():
        # A folder with no settings of its own, whose files are linked elsewhere, is part of that root.
        is_fragment = folder in linked and not re.search(r"(?m)^\s*(terraform|provider)\b", text)
        if folder in called or is_fragment:
            continue
        whole = "\n".join(texts.get(module, "") for module in reached(folder, lambda own: calls.get(own, ())))
        if _CLUSTER.search(whole):
            clusters.append(folder)
        elif rows_in(whole) - _MAKE_NO_POOL:
            pools.append(folder)
    return clusters, pools


def _local_modules(folder: Path, text: str) -> set[Path]:
    """Return the folders that a module's source calls."""
    return {Path(os.path.normpath(folder / source)) for source in _LOCAL_MODULE.findall(text)} - {folder}
