"""The errors that users see, and where in their files they point."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

T = TypeVar("T")


PINNED_FOLDER = "placeproof-pinned-"  # the commit follows, and below it each file has its usual absolute path


class Location(NamedTuple):
    """Where a value came from: a line of a file, a platform's behaviour (`note`), or both."""

    file: str = ""
    line: int = 0
    note: str = ""

    def __str__(self) -> str:
        place = shown(self.file)
        if self.line:
            place += f":{self.line}"
        if place and self.note:
            return f"{place} ({self.note})"
        return place or self.note


@dataclass(frozen=True)
class Remedy:
    """What to do, in words for someone who has a policy. A command with no policy words it by its type."""

    advice: str
    ignore_line: str = ""  # the advice that shows how to leave the thing out instead

    def __bool__(self) -> bool:
        return bool(self.advice or self.ignore_line)

    def __str__(self) -> str:
        return f"{self.advice} {self.ignore_line}".strip()


@dataclass(frozen=True, kw_only=True)
class SetVariable(Remedy):
    name: str


class Fetch(Remedy):
    """Download a chart or a remote base."""


class JudgeAs(Remedy):
    """Let kube-scheduler stand in for another scheduler."""


class WriteEffect(Remedy):
    """Write into the workloads what a policy that does not run would do to them."""


class StatePool(Remedy):
    """Describe some nodes by hand."""


class SupplyFile(Remedy):
    """Provide a file that is missing."""


class CorrectSyntax(Remedy):
    """Mend a file that cannot be parsed."""


# Plain text is advice that holds for every command.
Fix = str | Remedy


def as_remedy(fix: Fix) -> Remedy:
    return fix if isinstance(fix, Remedy) else Remedy(fix)


def or_ignore(fix: Fix, line: str) -> Remedy:
    """Return a remedy that also shows the `ignore` line which would leave the thing out."""
    return replace(as_remedy(fix), ignore_line=line)


class Problem(NamedTuple):
    """One thing that is wrong with the input: where it is, why, and what to do."""

    at: Location
    cause: str
    fix: Fix = ""

    def __str__(self) -> str:
        text = f"{self.at}: {self.cause}" if any(self.at) else self.cause
        if self.fix:
            text += f"\n  {self.fix}"
        return text


class PlaceproofError(Exception):
    """An error that is reported as its message, with no traceback."""

    exit_code = 2


class InputError(PlaceproofError):
    """The user's files or flags are wrong. It holds every problem that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*dict.fromkeys(problems))

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.args

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Unproven(InputError):
    """The answer depends on something that was guessed, or that could not be read."""


class ClusterError(PlaceproofError):
    """The throwaway cluster failed or stayed silent, so there is no verdict."""

    exit_code = 3


def input_error(at: Location, cause: str, fix: Fix = "") -> InputError:
    return InputError(Problem(at, cause, fix))


class Problems:
    """Gathers problems, so that one run reports them all."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, at: Location, cause: str, fix: Fix = "") -> None:
        self.found.append(Problem(at, cause, fix))

    @contextmanager
    def gather(self) -> Iterator[None]:
        """Keep the problems of an InputError that ends the block, and go on after it."""
        try:
            yield
        except InputError as error:
            self.found += error.problems

    def check(self) -> None:
        """Raise an InputError with every problem so far, in the order of their files and lines."""
        if self.found:
            raise InputError(*sorted(self.found, key=lambda problem: problem.at[:2]))


def unless_errors(results: Iterable[T | InputError]) -> list[T]:
    """Return some results, or raise an InputError with the problems of all the errors among them."""
    problems = Problems()
    values = []
    for result in results:
        if isinstance(result, InputError):
            problems.found += result.problems
        else:
            values.append(result)
    problems.check()
    return values


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that a misspelt one most likely means, if any is near."""
    from difflib import get_close_matches

    folded = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """Return the advice for an unknown word: the nearest known one, or else the choices."""
    names = list(dict.fromkeys(known))
    if not names:
        return "There is none to choose from."
    nearest = closest(word, names)
    if nearest:
        return f"Did you mean {nearest!r}?"
    return f"Choose from: {listed(names, most=16)}."


def listed(names: Iterable[str], most: int = 6) -> str:
    """Return a phrase such as "a, b and 3 more"."""
    items = list(names)
    text = ", ".join(items[:most])
    if len(items) > most:
        text += f" and {len(items) - most} more"
    return text


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 pod" or "2,000 pods"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(path: str | os.PathLike[str]) -> str:
    """Return a path as the user would type it: relative, when it is below the working directory."""
    commit, path = in_working_tree(os.fspath(path))
    return commit + path.removeprefix(os.path.join(os.getcwd(), ""))  # noqa: PTH109, PTH118


def in_working_tree(path: str) -> tuple[str, str]:
    """For a file of a pinned commit, return git's prefix for that commit, and the file's usual path."""
    _, mark, rest = path.partition(PINNED_FOLDER)
    return (f"{rest[:7]}:", rest[rest.index(os.sep) :]) if mark and os.sep in rest else ("", path)


class Invalid(ValueError):
    """A bad value, from a parser that does not know which line it is reading."""

    def __init__(self, cause: str, fix: Fix = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix


@contextmanager
def located(at: Location) -> Iterator[None]:
    """Turn an Invalid that the block raises into an InputError at a line."""
    try:
        yield
    except Invalid as error:
        raise input_error(at, error.cause, error.fix) from None
