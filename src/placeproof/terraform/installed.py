"""The remote modules that `terraform init` has put beside a root module.

An entry that does not fit its call is passed over, so that the call is read as it is without `init`.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from placeproof.errors import InputError
from placeproof.files import files, unread
from placeproof.terraform import files_in, versions
from placeproof.terraform.hcl import Block

FOLDER = Path(".terraform", "modules")
EKS = r"terraform-aws-modules/(eks/aws|terraform-aws-eks(\.git)?)"
GKE = r"terraform-google-modules/(kubernetes-engine/google|terraform-google-kubernetes-engine(\.git)?)"
GKE_CLUSTER = GKE + r"(//modules/(beta-)?(private|public|safer)-cluster(-update-variant)?)?"
# Their source leaves user data and zones to providers, so their arguments tell more than it does.
_MODELLED = re.compile(
    rf"({EKS}(//modules/((eks|self)-managed-node-group|fargate-profile|karpenter))?|{GKE_CLUSTER})/*(\?|$)"
)
_FIRST_MODELLED_EKS = 18
_SMALL = 32_000  # characters. Such a module is quick to parse, and its outputs may be needed
_MAY_MATTER = re.compile(
    r'(?<!data )"(\w*(helm|kube|k8s|argocd|kustomiz|eks|container_cluster|node_?(pool|group)|ocean|castai)\w*'
    rf'|azapi_resource)"\s*("|:\s*\{{)|{EKS}|{GKE}|\b(kubectl|helm) '
)


class Entry(NamedTuple):
    """One call of a module, as modules.json records it."""

    source: str
    version: str  # only a registry's module has one
    folder: Path

    def fits(self, call: Block) -> bool:
        """Return whether `terraform init` would keep this copy for a call."""
        has_source = _address(self.source) == _address(call.literal("source"))
        return has_source and versions.allows(call.literal("version"), self.version)

    def is_a_version_of(self, call: Block) -> bool:
        return _address(self.source)[0] == _address(call.literal("source"))[0]


class Manifest:
    def __init__(self, root: Path) -> None:
        self._top = root / FOLDER
        try:
            self.entries = _entries(root)  # by the names of the calls that lead to each, joined by dots
        except (InputError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.entries = {}

    def holds(self, folder: Path) -> bool:
        """Return whether a folder is an installed module, and no link leads elsewhere."""
        if not folder.is_relative_to(self._top) or not files.is_folder(folder):
            return False
        is_inside = Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(self._top))
        return is_inside and bool(files_in(folder))

    def is_worth_reading(self, key: str) -> bool:
        """Return whether a module's own source tells more than its call, at a fair cost."""
        entry = self.entries[key]
        if not self.holds(entry.folder):
            return False
        if _MODELLED.search(entry.source):
            major = versions.newest(entry.source, entry.version, _FIRST_MODELLED_EKS)[0]
            return major < _FIRST_MODELLED_EKS and bool(re.search(EKS, entry.source))
        return sum(map(len, self._texts(key))) <= _SMALL or self.may_matter(key)

    def may_matter(self, key: str) -> bool:
        """Return whether a module, or one that it calls, names anything of Kubernetes in its text."""
        return any(map(_MAY_MATTER.search, self._texts(key)))

    def _texts(self, key: str) -> Iterator[str]:
        for name, entry in self.entries.items():
            if f"{name}.".startswith(f"{key}.") and self.holds(entry.folder):
                yield from map(unread.text_of, files_in(entry.folder))


def _entries(root: Path) -> dict[str, Entry]:
    path = root / FOLDER / "modules.json"
    if not files.is_file(path):
        return {}
    entries = {}
    for record in json.loads(files.read_text(path))["Modules"]:
        key = str(record["Key"])
        if key in entries:  # Terraform refuses such a file
            return {}
        folder = Path(os.path.normpath(root / record["Dir"].replace("\\", "/")))
        entries[key] = Entry(str(record.get("Source", "")), str(record.get("Version", "")), folder)
    return entries


def _address(source: str) -> tuple[str, list[str]]:
    """Return a source and its query, without what Terraform adds when it writes a short form out."""
    address, _, query = source.partition("?")
    address = re.sub(r"^(\w+::)?(\w+://)?([\w.-]+@)?(registry\.(terraform\.io|opentofu\.org)/)?", "", address)
    parts = (part.removesuffix(".git") for part in re.split("[:/]", address.lower()))
    return "/".join(part for part in parts if part not in ("", ".")), sorted(
        query.replace("%2F", "/").split("&")
    )
