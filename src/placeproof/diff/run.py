"""Judges the policies at a git revision and in the working tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path

from placeproof.diff import compare
from placeproof.diff import git as revision
from placeproof.diff.git import Export
from placeproof.diff.model import Change, Diff, Event
from placeproof.engine import Engine, views
from placeproof.errors import InputError, Location, Problems, input_error, listed, shown
from placeproof.judge.view import View
from placeproof.model.notes import Note
from placeproof.read import discover, search

Pair = tuple[View | None, View | None]
Policies = dict[str, list[View]]  # by path in the repository


def run(engine: Engine, base: str, paths: Sequence[Path]) -> Diff:
    """Paths in the result are the repository's."""
    # git names its top folder with links resolved.
    paths = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    since = revision.resolve(base, paths[0])
    for path in paths:
        if not path.is_relative_to(since.root):
            cause = f"{shown(path)} is outside the repository {since.root}"
            raise input_error(Location(), cause, "Compare one repository at a time.")
    with revision.exported(since) as export:
        notes = [*export.notes]
        old, new, unreadable = _load(engine, paths, export, notes)
        pairs, events = _pair(old, new, unreadable, base)
        notes += (
            Note("unjudged-then", export.named(f"at {base}, {problem}")) for problem in _ask(engine, pairs)
        )
        if wishful := [each for then, now in pairs if then and now for each in compare.rethought(then, now)]:
            names = listed(dict.fromkeys(wishful))
            notes.append(
                Note("preferences", f"the preferences of {names} changed; only a `prefers` rule tests those")
            )
        with chdir(since.root):
            changes = [change for pair in pairs for change in _changes(*pair, export)]
        events += (event for then, now in pairs if then and now for event in compare.pool_events(then, now))
    changes.sort(key=lambda change: change.rank)
    return Diff(base, since.commit, changes, events, [now for _, now in pairs if now], notes)


def _load(
    engine: Engine, paths: Sequence[Path], export: Export, notes: list[Note]
) -> tuple[Policies, Policies, set[str]]:
    """A policy that is wrong now is an error. One that was wrong then may be what the change mends."""
    root, skipped, problems = export.revision.root, search.skipped_folders(paths), Problems()
    old, new, unreadable = Policies(), Policies(), set[str]()
    for path in paths:
        if not path.exists() and not export.then(path).exists():
            problems.found += search.missing(path).problems
    for path in search.under(paths, skipped):
        with problems.gather():
            search.check_name(path)
            name = str(path.relative_to(root))
            new[name] = views.of_policy(engine, path, name)
    problems.check()
    for path in filter(discover.is_policy, search.under([*map(export.then, paths)], skipped)):
        name = str(export.now(path).relative_to(root))
        try:
            old[name] = views.of_policy(engine, path, name)
        except InputError as error:
            unreadable.add(name)
            at, cause, _ = error.problems[0]
            notes.append(Note("unreadable-then", export.named(f"at {export.revision.name}, {at}: {cause}")))
    if not (old or new or unreadable):
        raise search.nothing_in(paths)
    return old, new, unreadable


def _pair(old: Policies, new: Policies, unreadable: set[str], base: str) -> tuple[list[Pair], list[Event]]:
    """A file that moved is still the same policy, or the same cluster."""
    gone = {name: old[name] for name in old if name not in new}
    pairs: list[Pair] = []
    events = [Event(name, "", "the policy is removed") for name in sorted(unreadable - new.keys())]
    for name, now in new.items():
        then = old.get(name) or ([] if name in unreadable else gone.pop(_moved_from(gone, now[0]), []))
        if name in unreadable:
            events.append(
                Event(name, "", f"the policy could not be read at {base}, so its pods count as new")
            )
        elif not then:
            events.append(Event(name, "", "the policy is new"))
        for before, after in _clusters(then, now):
            pairs.append((before, after))
            if then and not (before and after) and (view := before or after):
                events.append(
                    Event(name, view.cluster.name, f"the cluster is {'new' if after else 'removed'}")
                )
    for name, then in gone.items():
        events.append(Event(name, "", "the policy is removed"))
        pairs += ((view, None) for view in then)
    return pairs, events


def _moved_from(gone: Policies, view: View) -> str:
    """The removed policy that shares most of its pods with this one, if any does."""

    def likeness(name: str) -> tuple[float, bool, bool]:
        other = gone[name][0]
        shared = len(other.by_id.keys() & view.by_id.keys()) / max(len(other.pods), len(view.pods), 1)
        return shared, other.cluster.key == view.cluster.key, not compare.suspects(other, view)

    best = max(gone, key=likeness, default="")
    return best if best and likeness(best)[0] >= 0.5 else ""


def _clusters(then: list[View], now: list[View]) -> Iterator[Pair]:
    """By content, then by name, then in order."""
    old, new = list(then), list(now)
    for key in (lambda view: view.cluster.key, lambda view: view.cluster.name, lambda _: None):
        for view in list(new):
            if twin := next((other for other in old if key(other) == key(view)), None):
                old.remove(twin)
                new.remove(view)
                yield twin, view
    yield from ((view, None) for view in old)
    yield from ((None, view) for view in new)


def _ask(engine: Engine, pairs: Sequence[Pair]) -> list[str]:
    """Only about pods that could have moved. Returns why some could not be judged at the revision."""
    problems = []
    for old, new in pairs:
        suspects = compare.suspects(old, new) if old and new else []
        closer = [each for each in suspects if old and new and compare.needs_checks(old, new, each)]
        seen = []
        if old:
            gone = [pod.id for pod in old.pods if not new or pod.id not in new.by_id]
            problems += views.ask_leniently(engine, old, [*suspects, *gone])
            closer = [each for each in closer if each in old.verdicts]
            seen += [old.verdicts[each] for each in closer]
            views.ask(engine, old, closer, checks=compare.worth_asking(seen))
        if new:
            fresh = [pod.id for pod in new.pods if not old or pod.id not in old.by_id]
            views.ask(engine, new, [*suspects, *fresh])
            seen += [new.verdicts[each] for each in closer]
            views.ask(engine, new, closer, checks=compare.worth_asking(seen))
    return problems


def _changes(old: View | None, new: View | None, export: Export) -> Iterator[Change]:
    if new:
        for pod in (pod for pod in new.pods if pod.id in new.verdicts):
            if not old or pod.id not in old.verdicts:
                yield compare.arrival(new, pod)
            elif change := compare.compare(old, new, pod.id, export.named):
                yield change
    if old:
        gone = (each for each in old.verdicts if not new or each not in new.by_id)
        yield from (compare.departure(old, old.by_id[each], new) for each in gone)
