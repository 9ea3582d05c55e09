"""A cluster with the code that adds pools to it, and how near a path is to one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from placeproof.discovery import places
from placeproof.discovery.rendering import RenderedEntry
from placeproof.files import files
from placeproof.model.cluster import Cluster


@dataclass(frozen=True, eq=False)
class AddedPools:
    """Pools that are added to a cluster: an entry's NodePools or ComputeClasses, or a Terraform root."""

    path: Path
    names: frozenset[str]
    clouds: frozenset[str]
    result: RenderedEntry | None = None  # None for Terraform


@dataclass(eq=False)
class Site:
    path: Path
    base: Cluster | None = None  # what `path` gives on its own; None if the site has only added pools
    added: list[AddedPools] = field(default_factory=list)
    name: str = ""
    scopes: list[Path] = field(default_factory=list)  # the folders that --cluster puts here
    is_discovered: bool = True  # if not, only --cluster puts anything here
    entries: list[RenderedEntry] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)  # why each entry runs here, by its name
    unsure: set[str] = field(default_factory=set)  # the entries that may run elsewhere


def within(path: Path, folder: Path) -> Path:
    return path.relative_to(folder) if path.is_relative_to(folder) else Path(path.name)


def nearest(path: Path, sites: Sequence[Site], folder: Path, hints: Sequence[str] = ()) -> list[Site]:
    """Return the sites that a path says most about: by holding it, by its words, and then by its folders."""
    own_words = places.words(path).union(*(places.words(Path(hint)) for hint in hints))
    words = {site: words_of(site, folder) for site in sites}
    shared_by_all = set.intersection(*words.values()) if sites else set()

    def score(site: Site) -> tuple[int, int, int, int]:
        home = within(site.path, folder)
        holder = home if files.is_folder(site.path) else home.parent
        holds = len(holder.parts) if path.is_relative_to(holder) else 0
        environments = places.stages(own_words) & places.stages(words[site])
        environments |= places.clouds(own_words) & places.clouds(words[site])
        names = own_words & words[site] & _names_of(site, folder) - shared_by_all - places.GENERIC
        return holds, len(environments), len(names), places.shared_depth(path, home)

    best = max(map(score, sites), default=None)
    return [site for site in sites if score(site) == best]


def words_of(site: Site, folder: Path) -> set[str]:
    """Return the words that say what a site is: those of its paths, its cloud, and its cluster's name."""
    words = places.words(within(site.path, folder)) | _names_of(site, folder)
    if site.base:
        words.add(site.base.provider)
    return words | {word for name in _names_of(site, folder) for word in places.words(Path(name))}


def _names_of(site: Site, folder: Path) -> set[str]:
    """Return the names by which another path may refer to a site."""
    paths = [within(site.path, folder), *map(Path, site.name.split(" with ")[1:])]
    names = set()
    for path in paths:
        telling = [name.lower() for name in (*path.parent.parts, path.stem) if name not in places.GENERIC]
        names.update(telling[-1:])
    nodes = (*site.base.nodes, *site.base.spare) if site.base else ()
    return names | {
        value for node in nodes for key, value in node.labels.items() if key.endswith("cluster-name")
    }
