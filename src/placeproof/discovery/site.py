"""A cluster with the code that adds pools to it, and how near a path is to one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from placeproof.data import Json
from placeproof.discovery import places
from placeproof.discovery.reading import ReadEntry
from placeproof.discovery.terraform import Stack
from placeproof.files import files
from placeproof.model.cluster import Cluster
from placeproof.model.remarks import Doubt


@dataclass(frozen=True, eq=False)
class AddedPools:
    """Pools that are added to a cluster: an entry's NodePools, a Terraform root, or node groups."""

    path: Path
    names: frozenset[str]
    clouds: frozenset[str]
    result: ReadEntry | None = None  # for an entry
    root: Site | None = None  # for Terraform or eksctl
    owner: Site | None = None  # the cluster that they name, if they name one

    @property
    def stack(self) -> Stack | None:
        return self.result.entry.stack if self.result else self.root.stack if self.root else None


@dataclass(eq=False)
class Site:
    path: Path
    base: Cluster | None = None  # what `path` gives on its own, if it gives a cluster and can be read
    added: list[AddedPools] = field(default_factory=list)
    more: Sequence[Path] = ()  # the other files of a dump
    name: str = ""
    own_name: str = ""  # the name in its code, if that creates several clusters
    stack: Stack | None = None  # if it is Terraform's
    cluster: Cluster | None = None  # what pods are judged on. None if nothing of it can be read
    doubts: list[Doubt] = field(default_factory=list)  # about its parts that cannot be read
    scopes: list[Path] = field(default_factory=list)  # the folders that the policy puts here
    is_discovered: bool = True  # if not, only the policy puts anything here

    @property
    def part(self) -> Path | Json:
        """What stands for it under a Cluster's `nodes`."""
        return self.stack.document if self.stack else self.path

    @property
    def label(self) -> str:
        return self.stack.label if self.stack else ""

    @property
    def is_guess(self) -> bool:
        """Whether it may not exist."""
        return any(stack and stack.is_guess for stack in (self.stack, *(pools.stack for pools in self.added)))

    @property
    def home(self) -> Path | None:
        """The folder that is named for its set of variables."""
        return self.stack.variables.home if self.stack else None

    @property
    def stacks(self) -> list[Stack]:
        """Its own, and those that add pools to it."""
        roots = (self, *(pools.root for pools in self.added if pools.root))
        return [root.stack for root in roots if root.stack]


def within(path: Path, folder: Path) -> Path:
    return path.relative_to(folder) if path.is_relative_to(folder) else Path(path.name)


def nearest(
    path: Path,
    sites: Sequence[Site],
    folder: Path,
    hints: Sequence[str] = (),
    depth: Callable[[Path, Path], int] = places.shared_depth,
) -> list[Site]:
    """Return the sites that a path says most about: by holding it, by its words, and then by its folders."""
    own_words = places.words(path).union(*(places.words(Path(hint)) for hint in hints))
    words = {site: words_of(site, folder) for site in sites}
    shared_by_all = set.intersection(*words.values()) if sites else set()

    def score(site: Site) -> tuple[int, int, int, int]:
        home = within(site.path, folder)
        holder = home if files.is_folder(site.path) else home.parent
        holds = len(holder.parts) if path.is_relative_to(holder) else 0
        if site.home and (folder / path).is_relative_to(site.home):
            holds = max(holds, len(within(site.home, folder).parts))
        environments = places.stages(own_words) & places.stages(words[site])
        environments |= places.clouds(own_words) & places.clouds(words[site])
        names = own_words & words[site] & names_of(site, folder) - shared_by_all - places.GENERIC
        return holds, len(environments), len(names), depth(path, home)

    scores = list(map(score, sites))
    best = max(scores, default=None)
    return [site for site, own in zip(sites, scores, strict=True) if own == best]


def words_of(site: Site, folder: Path) -> set[str]:
    """Return the words that say what a site is: those of its paths, its cloud, and its cluster's name."""
    words = places.words(within(site.path, folder)) | names_of(site, folder)
    if site.base:
        words.add(site.base.provider)
    return words | {word for name in names_of(site, folder) for word in places.words(Path(name))}


@lru_cache(maxsize=1024)  # each path is held against each site
def names_of(site: Site, folder: Path) -> set[str]:
    """Return the names by which another path may refer to a site."""
    name = site.name.replace(site.stack.variables.name, "") if site.stack else site.name
    paths = [within(site.path, folder), *map(Path, name.split(" with ")[1:])]
    names = {site.own_name.lower(), site.label.lower()} - {""}
    for path in paths:
        telling = [name.lower() for name in (*path.parent.parts, path.stem) if name not in places.GENERIC]
        names.update(telling[-1:])
    nodes = (*site.base.nodes, *site.base.spare) if site.base else ()
    return names | {
        value for node in nodes for key, value in node.labels.items() if key.endswith("cluster-name")
    }
