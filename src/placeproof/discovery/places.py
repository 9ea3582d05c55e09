"""What a path says of where its files are deployed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Set
from itertools import takewhile
from pathlib import Path

# Each maps the words that people use to one name.
_STAGES = {
    **dict.fromkeys(("prod", "production", "prd"), "production"),
    **dict.fromkeys(("staging", "stage", "stg", "preprod"), "staging"),
    **dict.fromkeys(("dev", "development"), "development"),
    **{word: word for word in ("qa", "uat", "sandbox")},
}
_NOT_PRODUCTION = re.compile(r"(?<![a-z])(non|pre)[-_.]?(production|prod|prd)")
CLOUDS = {"aws": "eks", "eks": "eks", "gcp": "gke", "gke": "gke", "azure": "aks", "aks": "aks"}
# The folders in one of these are alternatives to each other.
HOLDS_ALTERNATIVES = {"clusters", "environments", "envs", "env", "overlays", "regions", "region", "stages"}
SHARED = {"base", "bases", "common", "shared"}  # what is in one of these is for every stage
# These tell nothing apart.
GENERIC = {
    *("base", "manifests", "overlays", "templates", "values", "flux-system", "terraform", "tf", "infra"),
    *("infrastructure", "cluster", "clusters", "nodes", "pools", "nodepools", "karpenter", "eksctl", "k8s"),
    *(
        "kubernetes",
        "examples",
        "src",
        "deploy",
        "main",
        "modules",
        "config",
        "yaml",
        "yml",
        "json",
        "txt",
        ".",
    ),
}
_OF_A_CHART = {
    "Chart.yaml",
    "values.yaml",
    "values.schema.json",
    "templates",
    "charts",
    "crds",
    "ci",
    "tests",
}
_ASIDE = {"doc", "docs", "tests", "__tests__", "testdata", "e2e", "fixtures"}


def aside_folder(path: Path) -> Path | None:
    """Return the folder of tests or of a manual that a path is in, if it is in one."""
    for depth, name in enumerate(path.parts):
        if name in _ASIDE and not (depth and path.parts[depth - 1] in HOLDS_ALTERNATIVES):
            return Path(*path.parts[: depth + 1])
    return None


def words(path: Path) -> set[str]:
    """Return each name in a path, and each word of those names."""
    names = {name.lower() for name in (*path.parent.parts, path.stem)}
    joined = (_NOT_PRODUCTION.sub(r"\1prod", name) for name in names)
    return names | {word for name in joined for word in re.split(r"[^a-z0-9]+", name)}


def environments(path: Path) -> frozenset[str]:
    """Return the stages and clouds that a path names."""
    return stages(words(path)) | clouds(words(path))


def stages(names: Iterable[str]) -> frozenset[str]:
    return frozenset(_STAGES[name] for name in names if name in _STAGES)


def own_stages(path: Path, depth: int, folder: Path) -> frozenset[str]:
    """Return the stages that a folder is for, by its names from some depth on.

    After a shared folder a name is an app's, as in base/sandbox. So is dev-portal in dev-portal/base.
    But to be safe, prod-eu and staging-eu are always stages.
    """
    names = list(takewhile(lambda name: name not in SHARED, path.parts[depth:]))
    named = stages(words(Path(*names)))
    if not named or SHARED.isdisjoint(path.parts[depth:]):
        return named
    as_words = plain(path, folder, ()).parts[depth : depth + len(names)]
    return stages(words(Path(*as_words))) | (named & {"production", "staging"})


def clouds(names: Iterable[str]) -> frozenset[str]:
    return frozenset(CLOUDS[name] for name in names if name in CLOUDS)


def are_alternatives(one: Path, other: Path) -> bool:
    """Say whether two paths are for different clusters, as clusters/a and clusters/b are."""
    shared = shared_depth(one, other)
    both_go_on = shared < min(len(one.parts), len(other.parts))
    is_folder = not all(len(path.parts) == shared + 1 and path.suffix for path in (one, other))
    if shared and both_go_on and is_folder and one.parts[shared - 1] in HOLDS_ALTERNATIVES:
        return not {one.parts[shared], other.parts[shared]} & SHARED
    return differ(stages(words(one)), stages(words(other))) or differ(
        clouds(words(one)), clouds(words(other))
    )


def differ(one: frozenset[str], other: frozenset[str]) -> bool:
    """Say whether both sets name something, and nothing is in both."""
    return bool(one and other and one.isdisjoint(other))


def telling_depth(path: Path, cluster: Path) -> int:
    """Return how many folders a path shares with a cluster, or 0 unless they are that cluster's own."""
    depth = shared_depth(path, cluster)
    below = set((cluster.parent if cluster.suffix else cluster).parts[depth:])
    is_own = below <= GENERIC | CLOUDS.keys() | _STAGES.keys() | HOLDS_ALTERNATIVES
    return depth if is_own and set(path.parts[:depth]) - GENERIC - HOLDS_ALTERNATIVES else 0


def plain(path: Path, folder: Path, of_clusters: Collection[str]) -> Path:
    """Return a path whose names are one word each, since dev-portal need not be for the stage dev.

    A name stays if a cluster's path has it too, or if it has alternatives, as web-dev has in web-prod.
    """
    names = []
    for depth, name in enumerate(path.parts):
        parent = Path(folder, *path.parts[:depth])
        stays = (
            name in of_clusters
            or parent.name in HOLDS_ALTERNATIVES
            or "values" in name
            or _has_twin(parent, name)
        )
        stem, suffix = (Path(name).stem, Path(name).suffix) if (parent / name).is_file() else (name, "")
        names.append(name if stays or stem in of_clusters else re.sub(r"[\W_]", "", stem) + suffix)
    return Path(*names)


def _has_twin(parent: Path, name: str) -> bool:
    """Say whether a folder holds another name that differs from this one only in its stage or its cloud."""

    def rest(own: str) -> list[str]:
        return [
            word for word in re.split(r"[\W_]+", own.lower()) if word not in _STAGES and word not in CLOUDS
        ]

    if rest(name) == re.split(r"[\W_]+", name.lower()) or not parent.is_dir():
        return False
    return any(other.name != name and rest(other.name) == rest(name) for other in parent.iterdir())


def shared_depth(one: Path, other: Path) -> int:
    """Return how many folders two paths share at their start."""
    pairs = list(zip(one.parts, other.parts, strict=False))
    return next((depth for depth, (first, second) in enumerate(pairs) if first != second), len(pairs))


def is_part_of_chart(path: Path, charts: Set[Path]) -> bool:
    """Say whether Helm itself reads a file. A chart's folder may hold much else."""
    return any(own.name in _OF_A_CHART and own.parent in charts for own in (path, *path.parents))
