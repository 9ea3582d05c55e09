"""Judges the policies at a git revision and in the working tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path

from placeproof.commands.diff import compare, git, pools, questions, ranges, results, side, unread
from placeproof.commands.diff.git import Export
from placeproof.commands.diff.model import Diff, PodChange, RuleChange
from placeproof.commands.diff.pairs import Pair, Policies, paired
from placeproof.engine import Engine
from placeproof.engine.views import View, coverage_of
from placeproof.errors import InputError, Location, Problems, input_error, listed, shown
from placeproof.files import discover, search
from placeproof.model.codes import Code
from placeproof.model.remarks import Note, Remark, distinct


def run(engine: Engine, base: str, paths: Sequence[Path]) -> Diff:
    """Compare the policies under some paths with those at `base`. The result names the repository's paths."""
    # git names its top folder with links resolved.
    paths = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    revision = git.resolve(base, paths[0])
    for path in paths:
        if not path.is_relative_to(revision.root):
            cause = f"{shown(path)} is outside the repository {revision.root}"
            raise input_error(Location(), cause, "Compare one repository at a time.")
    with git.exported(revision) as export:
        notes = [*export.notes, *search.left_out(paths)]
        old, new, unreadable = _load(engine, paths, export, notes)
        pairs, events = paired(old, new, unreadable, base)
        pairs = [
            ranges.with_moved_pods(engine, then, now) if then and now else (then, now) for then, now in pairs
        ]
        for then, now in pairs:
            for problem in questions.ask(engine, then, now):
                notes.append(Note(Code.UNJUDGED_THEN, export.named(f"at {base}, {problem}")))
        on_both = [(then, now) for then, now in pairs if then and now]
        views: list[View] = [now for _, now in pairs if now]
        coverage = coverage_of(views)
        rules: list[RuleChange] = []
        with chdir(revision.root):
            changes = [change for then, now in pairs for change in _changes(then, now, export)]
            for then, now in on_both:
                rules += results.changes(engine, then, now, export.named, coverage)
                events += pools.events(then, now)
                events += unread.events(then, now, export.named)
            notes += _notes(pairs, export)
    return Diff(
        base=base,
        commit=revision.commit,
        rules=rules,
        changes=sorted(changes, key=lambda change: change.rank),
        events=events,
        views=views,
        notes=distinct(notes),
        coverage=coverage,
    )


def _load(
    engine: Engine, paths: Sequence[Path], export: Export, notes: list[Remark]
) -> tuple[Policies, Policies, set[str]]:
    """Return the policies at the revision, those of today, and the names of those that were unreadable.

    A policy that is wrong now is an error. One that was wrong then may be what the change mends.
    """
    root = export.revision.root
    skipped = search.skipped_folders(paths)
    problems = Problems()
    for path in paths:
        if not path.exists() and not export.then(path).exists():
            problems.found += search.missing(path).problems
    new: Policies = {}
    for path in search.under(paths, skipped):
        with problems.gather():
            search.check_name(path)
            name = str(path.relative_to(root))
            new[name] = side.load(engine, path, name)
    problems.check()
    old: Policies = {}
    unreadable = set()
    for path in filter(discover.is_policy, search.under([*map(export.then, paths)], skipped)):
        name = str(export.now(path).relative_to(root))
        try:
            old[name] = side.load(engine, path, name)
        except InputError as error:
            unreadable.add(name)
            at, cause, _ = error.problems[0]
            notes.append(
                Note(Code.UNREADABLE_THEN, export.named(f"at {export.revision.name}, {at}: {cause}"))
            )
    if not (old or new or unreadable):
        raise search.nothing_in(paths)
    return old, new, unreadable


def _changes(old: View | None, new: View | None, export: Export) -> Iterator[PodChange]:
    if new:
        for pod, _ in new.judged:
            if not old or pod.id not in old.reaches:
                yield compare.arrival(new, pod)
            elif change := compare.compare(old, new, pod.id, export.named):
                yield change
    if old:
        for pod, _ in old.judged:
            if not new or pod.id not in new.by_id:
                yield compare.departure(old, pod, new)


def _notes(pairs: Sequence[Pair], export: Export) -> Iterator[Remark]:
    """Yield what the diff cannot see: changed preferences, and what either side left out."""
    pod_ids = [
        pod_id for then, now in pairs if then and now for pod_id in compare.with_new_preferences(then, now)
    ]
    if pod_ids:
        names = listed(dict.fromkeys(pod_ids))
        yield Note(Code.PREFERENCES, f"the preferences of {names} changed; only a `prefers` rule tests those")
    for then, now in pairs:
        current = _doubts(now)
        yield from current
        known = {note.text for note in current}
        for note in _doubts(then):
            if export.named(note.text) not in known:
                yield Note(Code.UNREAD_THEN, export.named(f"at {export.revision.name}, {note}"))


def _doubts(view: View | None) -> list[Remark]:
    if not view:
        return []
    return [note for note in view.notes if not isinstance(note, Note) or note.code is Code.IGNORED]
