"""One object that deploys others, and what following it gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from placeproof import tools
from placeproof.data import Json, copy, fingerprint, maps, place, text_at
from placeproof.errors import Fix, InputError, Location, Problem, Remedy, as_remedy, input_error, shown
from placeproof.files import documents, files, placeholders, presence, repository_root
from placeproof.files.secrets import entries_of
from placeproof.gitops.context import Context
from placeproof.gitops.tree import Tree
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code, Sort
from placeproof.model.objects import group_of
from placeproof.model.remarks import Doubt, Effect, Remark, assumed, doubts_in
from placeproof.model.unread import governs, holds_governing_object, holds_limits, ignoring, not_judged, title
from placeproof.tools.parallel import Memo

if TYPE_CHECKING:
    from placeproof.gitops.helm.chart import Chart

# It gives the objects of a group, a kind and a name, the nearest first. The name "" stands for any.
Lookup = Callable[[str, str, str], list[Json]]


def named(items: Iterable[Json], name: str) -> list[Json]:
    return [item for item in items if name in ("", text_at(item, "metadata", "name"))]


class NotInRepository(Exception):
    """Something that a layer needs is not in the repository, so what it deploys is not known."""

    def __init__(self, cause: str, at: Location, fix: Fix, *, chart: str = "") -> None:
        """`chart` is the name of a published chart, if that is all that is missing."""
        super().__init__(cause)
        could = Effect.ADD_PODS if chart and not governs(chart, None) else Effect.ANY
        self.doubt = Doubt(Code.NOT_IN_REPOSITORY, cause, at, fix, could=could)


class Layer:
    """Layers are followed side by side, so each keeps its own records until `report` hands them over."""

    def __init__(self, item: Json, context: Context, lookup: Lookup | None = None, entry: str = "") -> None:
        """`entry` is the file that the workload named, and that led here."""
        self.item = item
        self.context = context
        self.intake = context.new_intake()
        self.objects: list[Json] = []
        self.ledger = self.intake.ledger
        self.problems: list[Problem] = []
        self.chart_names: list[str] = []  # of the published charts that it has looked for
        self.charts: list[Chart] = []  # those that are at hand
        self.remarks: dict[int, str] = {}  # by an object's id(): what tells it from a namesake of this layer
        self.lacks_values: Doubt | None = None  # if its chart is rendered without some of its values
        self.matched_patches: set[Location] = set()
        self._lookup = lookup or (lambda group, kind, name: named(context.all_of(group, kind), name))
        self.round = Memo()  # what the layers of one round work out for one another
        self._entry = entry
        self._unsure: dict[str, str] = {}  # by a layer's title: why it may not be on the cluster
        self._records: list[Remark] = []
        self._answers: dict[tuple[str, str, str, str], Json | None] = {}

    @property
    def title(self) -> str:
        return title(self.item)

    @cached_property
    def working_tree(self) -> Tree:
        return Tree(self._root())

    @cached_property
    def repository(self) -> Tree:
        """The files that paths in Flux's and Argo CD's objects may name. A pinned source changes it."""
        return self.working_tree

    def _root(self) -> Path:
        setting = self.context.setting
        if setting.root:
            return setting.root
        if setting.policy and setting.policy.root is not None:
            root = files.beside(setting.policy.root, setting.policy.at("root"))
            if not files.is_folder(root):
                fix = "Name the top of the repository, relative to this file."
                raise input_error(setting.policy.at("root"), f"root: {shown(root)} is not a folder", fix)
            return root
        own_folder = files.beside(".", self.context.variant.at)
        own_top = repository_root.git_top(own_folder)
        entry_folder = files.beside(".", Location(self._entry)) if self._entry else own_folder
        if entry_folder.is_relative_to(tools.cache_dir()) or (
            own_top and entry_folder.is_relative_to(own_top)
        ):
            return own_top or own_folder
        return repository_root.git_top(entry_folder) or own_top or own_folder

    def find(self, group: str, kind: str, name: str, namespace: str) -> Json | None:
        """Return an object that this one refers to. An object that names no namespace may be in any."""
        question = (group, kind, name, namespace)
        self._answers[question] = self._search(*question)
        return self._answers[question]

    def known(self, group: str, kind: str) -> list[Json]:
        """Return the objects of a kind that are known so far, in any order."""
        return self.round.get((group, kind), lambda: self._lookup(group, kind, ""))

    def all_of(self, group: str, kind: str) -> list[Json]:
        """Return the same, the nearest first. If more are deployed later, this layer is followed again."""
        self.find(group, kind, "", "")
        return self._lookup(group, kind, "")

    def is_outdated(self) -> bool:
        """Return whether another layer has since deployed or changed an object that this one asked for."""
        return any(
            fingerprint(self._search(*question)) != fingerprint(answer)
            for question, answer in self._answers.items()
        )

    def _search(self, group: str, kind: str, name: str, namespace: str) -> Json | None:
        candidates = self._lookup(group, kind, name)
        if not name:
            return {"kind": kind, "all": sorted(set(map(fingerprint, candidates)))}
        exact = [item for item in candidates if text_at(item, "metadata", "namespace") == namespace]
        possible = [
            item for item in candidates if not namespace or not text_at(item, "metadata", "namespace")
        ]
        return next(iter(exact or possible), None)

    def used(self) -> Iterator[Json]:
        """Yield the objects that were read for this one's sake."""
        for group, kind, name, namespace in self._answers:
            if name and (item := self._search(group, kind, name, namespace)):
                yield item

    def ignores(self, api_version: str, kind: str, name: str, namespace: str, at: Location) -> bool:
        """Return whether `ignore` leaves out an object that is referred to, but is not in the repository."""
        item = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
        return not self.intake.kept([copy(item, at=at)])

    def require_filled(self, text: str, at: Location) -> str:
        """Return a path, a version or the like. If a placeholder is left in it, the layer is unknown."""
        names = [left.name for left in placeholders.left_in([text])]
        if names:
            cause = f"{self.title} names {text}, and nothing fills that placeholder"
            raise NotInRepository(cause, at, placeholders.variables_line(names))
        return text

    def record(self, remark: Remark) -> None:
        """Record that all or a part of what this layer deploys is not judged."""
        if self.item["kind"] != "Chart" and group_of(self.item) != "kustomize.config.k8s.io":
            remark = replace(remark, fix=ignoring(self.item, remark.fix))
        if not any(remark.at):
            remark = replace(remark, at=place(self.item))
        self._records.append(remark)

    def assume(self, code: Code, text: str, at: Location, fix: Fix) -> None:
        """Record that what this layer deploys is judged on an assumption, and could be otherwise."""
        self._records.append(assumed(code, text, at if any(at) else place(self.item), fix))

    def counts_if_unsure(self, item: Json, why: str) -> bool:
        """Return whether to judge an object that may not be on the cluster. `why` follows its title."""
        if classify(item) is Role.EXPANDS:
            self._unsure[title(item)] = why
        return presence.counts(item, why, self.intake)

    def why_unsure(self, item: Json) -> str:
        """Return why a layer that this one deploys may not be on the cluster, or "" if it is there."""
        return self._unsure.get(title(item), "")

    @property
    def has_doubts(self) -> bool:
        return bool(doubts_in([*self._records, *self.ledger]))

    def _could(self, doubt: Doubt) -> Effect:
        if not self._only_makes_pods(doubt):
            return Effect.ANY
        limits_pods = any(map(holds_limits, self._chart_sources()))
        return Effect.ADD_PODS | Effect.KEEP_OFF if limits_pods else Effect.ADD_PODS

    def _chart_sources(self) -> list[str]:
        return [text for chart in self.charts for text in chart.sources]

    def _only_makes_pods(self, doubt: Doubt) -> bool:
        """A chart is taken only to make pods, unless its name, its values or its templates speak of more."""
        if any(map(holds_governing_object, self._chart_sources())) or governs(
            " ".join(self.chart_names), None
        ):
            return False
        is_release = self.item["kind"] in ("Chart", "HelmRelease", "helm_release")
        is_of_chart = bool(self.charts) and doubt.code.sort is Sort.ASSUMPTION
        if not (is_release or is_of_chart) and doubt.could is not Effect.ADD_PODS:
            return False
        settings: list[object] = [self.item, self.context.variant.spec.raw.get("helm")]
        texts = [text for item in self.used() for text in entries_of(item).values() if text]
        for path in self.intake.included:
            is_values = path.suffix in files.SUFFIXES and path.name.startswith("values")
            if is_values or self.item["kind"] == "Chart":
                with suppress(InputError):
                    texts.append(files.read_text(path))
        for text in texts:
            with suppress(InputError):
                settings += documents.parse(text, "")
        for setter in ("set", "set_list"):  # a release of Terraform's names its values in paths
            paths = (re.split(r"[.\[]", text_at(own, "name")) for own in maps(self.item, "spec", setter))
            settings += ({step: ""} for path in paths for step in path[:1])
        names = [text_at(self.item, "spec", "chart", "spec", "chart"), text_at(self.item, "metadata", "name")]
        return not governs(" ".join(names), settings)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Keep what goes wrong, so that the other layers, and this one's other parts, are still followed."""
        try:
            yield
        except NotInRepository as error:
            self.record(error.doubt)
        except InputError as error:
            self.problems += error.problems

    def report(self) -> None:
        """Hand the records over to the workload. Raise an InputError if something is broken."""
        context = self.context
        hidden_in = context.secrets.hidden_in

        def public(fix: Fix) -> Remedy:
            remedy = as_remedy(fix)
            return replace(remedy, advice=hidden_in(remedy.advice), ignore_line=hidden_in(remedy.ignore_line))

        # Only now is it known which charts it has, and so what it could deploy.
        for remark in self._records:
            if isinstance(remark, Doubt):
                remark = replace(remark, could=self._could(remark))
            self.ledger.add(not_judged(self.item, remark))
        for remark in self.ledger:
            context.ledger.add(replace(remark, text=hidden_in(remark.text), fix=public(remark.fix)))
        context.intake.included |= self.intake.included
        context.intake.parsed |= self.intake.parsed
        for item in self.used():
            context.mark_used(item)
        context.missed |= {question[:3] for question, answer in self._answers.items() if answer is None}
        if self.problems:
            problems = [Problem(at, hidden_in(cause), public(fix)) for at, cause, fix in self.problems]
            context.intake.broken(problems, self.item)
