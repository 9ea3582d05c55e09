"""Decides on which cluster each entry point runs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from placeproof.discovery import places
from placeproof.discovery.reading import ReadEntry
from placeproof.discovery.site import Site, names_of, nearest, within, words_of
from placeproof.gitops.context import dump_files_of

RUNS_THERE = "its pods run there"


class Pairing(NamedTuple):
    sites: list[Site]
    reason: str
    is_sure: bool  # if not, each site is only a candidate
    guessed: Sequence[Site] = ()  # it is judged on these too, though they may not exist

    def on(self, site: Site) -> Pairing | None:
        """Return what it means for one site."""
        if site in self.guessed:
            return Pairing([site], "this cluster may not exist, and it would run there", is_sure=False)
        return self if site in self.sites else None


class Signs(NamedTuple):
    """What shows that there are more clusters than were read."""

    scripts: Sequence[Path]  # each creates one
    names: Collection[str]  # of the files of variables


def of_entry(result: ReadEntry, all_sites: Sequence[Site], signs: Signs, folder: Path) -> Pairing:
    """Pair an entry. A cluster that may not exist takes nothing away from those that do."""
    entry = result.entry
    if entry.source == "running":
        read = {file for variant in entry.listed for file in dump_files_of(variant)}
        own = [site for site in all_sites if site.cluster and not read.isdisjoint(site.cluster.files_read)]
        if own:
            return Pairing(own, RUNS_THERE, is_sure=True)
    found = _among(result, all_sites, signs, folder)
    is_guess = entry.stack is not None and entry.stack.is_guess
    guessed = [site for site in found.sites if site.is_guess or is_guess]
    if stated(entry.path, all_sites) == found.sites and len(found.sites) == 1 and not is_guess:
        return found
    if found.sites and is_guess:
        return Pairing([], found.reason, is_sure=False, guessed=guessed)
    real = [site for site in all_sites if not site.is_guess]
    return _among(result, real, signs, folder)._replace(guessed=guessed) if real != all_sites else found


def _among(result: ReadEntry, all_sites: Sequence[Site], signs: Signs, folder: Path) -> Pairing:
    entry = result.entry
    found = of_path(entry.path, all_sites, folder, entry.hints)
    if stated(entry.path, all_sites):
        return found
    if own := [site for site in all_sites if entry.stack in site.stacks]:
        # If the code creates several clusters, its providers may be for any of them.
        return Pairing(own, "the same code makes this cluster's pools", is_sure=not own[0].own_name)
    if own := [site for site in all_sites if any(pools.result is result for pools in site.added)]:
        return Pairing(own, "it deploys pools of this cluster", is_sure=True)
    depth = max((places.shared_depth(entry.path, site.path) for site in found.sites), default=0)
    if found.is_sure and any(places.shared_depth(entry.path, script) > depth for script in signs.scripts):
        return Pairing(
            found.sites, f"{found.reason}, but a script nearer to it creates another", is_sure=False
        )
    if found.is_sure and len(all_sites) > 1:
        # The folder shop-eu is not for the cluster shop, if a file of variables has its whole name.
        names = names_of(found.sites[0], folder)
        for name in within(entry.path, folder).parts:
            if name in signs.names and name not in names and places.words(Path(name)) & names:
                return Pairing(found.sites, f"{found.reason}, but {name} may be another", is_sure=False)
    return found


def stated(path: Path, all_sites: Sequence[Site]) -> list[Site]:
    """Return the sites that the policy gives to the innermost folder around a path."""
    scopes = [scope for site in all_sites for scope in site.scopes if path.is_relative_to(scope)]
    return [site for site in all_sites if max(scopes) in site.scopes] if scopes else []


def of_path(whole: Path, all_sites: Sequence[Site], folder: Path, hints: Sequence[str] = ()) -> Pairing:
    candidates = stated(whole, all_sites)
    # To name code that creates several clusters does not say which of them is meant.
    if (candidates and not all(site.own_name or site.label for site in candidates[:2])) or len(
        candidates
    ) == 1:
        return Pairing(candidates, "it is stated", is_sure=True)
    path = within(whole, folder)
    candidates = candidates or _not_aside(path, [site for site in all_sites if site.is_discovered], folder)
    if not candidates:
        return Pairing([], "no cluster was found for it", is_sure=False)
    names = {
        name for site in candidates for name in (*site.path.parts, site.path.stem, site.own_name, site.label)
    }
    path = places.plain(path, folder, names)
    words = places.words(path).union(*(places.words(Path(hint)) for hint in hints))
    fitting = [site for site in candidates if not _contradicts(path, words, site, folder)]
    if len(candidates) == 1:
        return Pairing(candidates, "it is the only cluster", is_sure=bool(fitting))
    if not fitting:
        return Pairing([], "its path names an environment for which no cluster was found", is_sure=False)
    chosen = nearest(path, fitting, folder, hints, places.telling_depth)
    if len(chosen) > 1:
        return Pairing(chosen, "nothing says which of several clusters it is for", is_sure=False)
    [site] = chosen
    home = site.path if site.path.is_dir() else site.path.parent
    others = (words_of(other, folder) for other in candidates if other is not site)
    telling = (words & words_of(site, folder) - places.GENERIC).difference(*others)
    reason = "no other cluster's folder is as near"
    if home != folder and whole.is_relative_to(home):
        reason = "it is in this cluster's folder"
    elif site.home and whole.is_relative_to(site.home):
        reason = "it is in the folder of this cluster's variables"
    elif telling:
        reason = f"both are named {max(sorted(telling), key=len)!r}"
    elif len(fitting) == 1:
        reason = "the other clusters are for other environments"
    return Pairing(chosen, reason, is_sure=True)


def _not_aside(path: Path, sites: list[Site], folder: Path) -> list[Site]:
    """A cluster among tests or in a manual is only for what lies there too, unless there is no other."""
    own = (None, places.aside_folder(path))
    return [site for site in sites if places.aside_folder(within(site.path, folder)) in own] or sites


def _contradicts(path: Path, words: set[str], site: Site, folder: Path) -> bool:
    """Say whether a path is for another stage or cloud than a site is."""
    theirs = words_of(site, folder)
    if places.differ(places.stages(words), places.stages(theirs)):
        return True
    if places.differ(places.clouds(words), places.clouds(theirs)):
        return True
    return site.path.is_relative_to(folder) and places.are_alternatives(path, site.path.relative_to(folder))
