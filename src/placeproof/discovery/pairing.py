"""Decides on which cluster each entry point runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from placeproof.discovery import left_out, places
from placeproof.discovery.rendering import RenderedEntry
from placeproof.discovery.site import Site, nearest, words_of
from placeproof.model.remarks import Remark


def pair(results: Sequence[RenderedEntry], all_sites: Sequence[Site], folder: Path) -> Iterator[Remark]:
    """Add each entry to its sites, and yield the pods of those that have none."""
    for result in results:
        chosen, reason, is_sure = _sites_for(result, all_sites, folder)
        for site in chosen:
            site.entries.append(result)
            site.reasons[result.entry.name] = reason
            if not is_sure:
                site.unsure.add(result.entry.name)
        if not chosen:
            yield from (left_out.of_pod(pod, reason, left_out.GIVE_CLUSTER) for pod in result.pods)


def _sites_for(
    result: RenderedEntry, all_sites: Sequence[Site], folder: Path
) -> tuple[list[Site], str, bool]:
    """Return an entry's sites, the reason, and whether the repository leaves no doubt of it."""
    entry = result.entry
    scopes = [scope for site in all_sites for scope in site.scopes if entry.path.is_relative_to(scope)]
    if scopes:
        return [site for site in all_sites if max(scopes) in site.scopes], "--cluster says so", True
    candidates = [site for site in all_sites if site.is_discovered]
    if not candidates:
        return [], "no cluster was found for it", False
    own = [site for site in candidates if any(pools.result is result for pools in site.added)]
    if own:
        return own, "it deploys pools of this cluster", True
    path = entry.path.relative_to(folder)
    fitting = [site for site in candidates if not _contradicts(result, path, site, folder)]
    if len(candidates) == 1:
        return candidates, "it is the only cluster", bool(fitting)
    if not fitting:
        return [], "its path names an environment for which no cluster was found", False
    chosen = nearest(path, fitting, folder, entry.hints)
    if len(chosen) > 1:
        return chosen, "nothing says which of several clusters it is for", False
    [site] = chosen
    home = site.path if site.path.is_dir() else site.path.parent
    if home != folder and entry.path.is_relative_to(home):
        return chosen, "it is in this cluster's folder", True
    words = _words(result, path) & words_of(site, folder) - places.GENERIC
    others = (words_of(other, folder) for other in candidates if other is not site)
    telling = words.difference(*others)
    if telling:
        return chosen, f"both are named {max(sorted(telling), key=len)!r}", True
    if len(fitting) == 1:
        return chosen, "the other clusters are for other environments", True
    return chosen, "this cluster's folder is the nearest", False


def _words(result: RenderedEntry, path: Path) -> set[str]:
    return places.words(path).union(*(places.words(Path(hint)) for hint in result.entry.hints))


def _contradicts(result: RenderedEntry, path: Path, site: Site, folder: Path) -> bool:
    """Say whether an entry is for another stage or cloud than a site is."""
    own = _words(result, path)
    theirs = words_of(site, folder)
    if places.differ(places.stages(own), places.stages(theirs)):
        return True
    if places.differ(places.clouds(own), places.clouds(theirs)):
        return True
    return site.path.is_relative_to(folder) and places.are_alternatives(path, site.path.relative_to(folder))
