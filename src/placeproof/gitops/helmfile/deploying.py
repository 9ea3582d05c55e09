"""Renders the releases of a Helmfile side by side.

A release may have several forms, since a template branches on an unknown. Each is rendered. What they place
alike is judged, and the rest is a doubt.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from placeproof.data import Json, fingerprint, leaves, mapping, place, text_at
from placeproof.errors import InputError
from placeproof.files import placeholders
from placeproof.gitops import helm
from placeproof.gitops.helm.unknown_values import RESTARTS
from placeproof.gitops.helmfile import charts, keys, templates, unknowns
from placeproof.gitops.helmfile.reader import Reader
from placeproof.gitops.helmfile.releases import Possible, Release
from placeproof.gitops.helmfile.unknowns import Undecided
from placeproof.gitops.helmfile.values import Given, Inputs
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.model.classify import Role, classify, may_hold_pod
from placeproof.model.objects import is_builtin_workload
from placeproof.model.placement import speaks_of_placement
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.unread import code_object
from placeproof.tools.parallel import side_by_side

_READ_DEFAULTS = dict.fromkeys(("kubeContext", "skipSchemaValidation", "plainHttp"))


def objects(releases: Sequence[Possible], top: Reader) -> list[Json]:
    """Return what some releases deploy. What goes wrong with one does not hide the others."""
    context = top.layer.context
    jobs = [_Job(possible, top.layer) for possible in releases]
    jobs = [job for job in jobs if job.inputs]
    templates.evaluate_sharing(
        [own for job in jobs for inputs in job.inputs for own in inputs.templates], top
    )
    side_by_side(_Job.render, jobs, "rendering releases")
    are_apart = len({job.first.context for job in jobs}) > 1
    items = []
    for job in jobs:
        layer = job.layer
        with context.problems.gather():
            layer.report()
        for item in layer.objects:
            labels = (layer.item["metadata"]["name"], layer.remarks.get(id(item)))
            context.deployed_by[id(item)] = "/".join(filter(None, labels))
            if are_apart:
                context.destinations[id(item)] = frozenset(
                    {job.first.context and f"name {job.first.context}"}
                )
        items += layer.objects
    return items


def lacks_key(releases: Sequence[Possible], top: Reader) -> bool:
    """Return whether a template asks for a key that the environment lacks. Helmfile then stops."""
    forms = [form for possible in releases for form in possible.forms if form]
    waiting = [own for form in forms for own in Inputs(form, top).templates]
    templates.evaluate(waiting, top)
    errors = [*(form.error for form in forms), *(own.error for own in waiting)]
    problems = [own for error in errors if isinstance(error, InputError) for own in error.problems]
    return any(isinstance(own.fix, templates.GiveKey) for own in (*problems, *top.layer.problems))


class _ReleaseLayer(Layer):
    may_do_anything = False

    def _could(self, doubt: Doubt) -> Effect:
        """Only a chart is taken to do no more than make pods."""
        has_chart = self.charts or self.chart_names
        return super()._could(doubt) if has_chart and not self.may_do_anything else Effect.ANY


class _Job:
    def __init__(self, possible: Possible, top: Layer) -> None:
        forms = {_key_of_form(form): form for form in possible.forms if form}
        self.first = next(iter(forms.values()))
        self._may_be_absent = None in possible.forms
        self._deciding = list(possible.deciding)
        written = self.first.written
        item = code_object("HelmRelease", unknowns.as_placeholders(self.first.name), place(written))
        if namespace := text_at(written, "namespace"):
            item["metadata"]["namespace"] = unknowns.as_placeholders(namespace)
        # From these, a layer tells what a chart that is not at hand could deploy.
        item |= {key: written[key] for key in ("chart", "version", "set") if key in written}
        self.layer = _ReleaseLayer(item, top.context)
        self.layer.repository = top.repository
        self.layer.round = top.round
        self._reader = Reader(self.layer)
        is_kept = top.intake.kept([item])
        self.inputs = [Inputs(form, self._reader) for form in forms.values()] if is_kept else []

    def render(self) -> None:
        layer = self.layer
        with layer.recording():
            cases = [case for inputs in self.inputs for case in self._cases(inputs)]
            if len(cases) > templates.MOST_CASES:
                raise Undecided(layer.title, self._deciding)
            if layer.may_do_anything:
                return
            results = [charts.objects(inputs, chart, values) for inputs, chart, values in cases]
            layer.objects = self._common([*results, []] if self._may_be_absent else results)

    def _cases(self, inputs: Inputs) -> Iterator[tuple[Inputs, helm.Chart | Path, Sequence[Given]]]:
        layer = self.layer
        release = inputs.release
        if release.error:
            raise release.error
        keys.doubt_hooks(release.written, layer)
        try:
            choices = inputs.choices()
        except (InputError, NotInRepository):
            with layer.recording():
                charts.find(release, layer)  # it shows what the release could have deployed
            layer.may_do_anything |= not layer.charts
            raise
        layer.item["values"] = [values.for_helm.documents for choice in choices for values in choice]
        defaults = mapping(release.state.written, "helmDefaults")
        for doubt in (*keys.unread(release.written, keys.RELEASE), *keys.unread(defaults, _READ_DEFAULTS)):
            layer.record(doubt)
            layer.may_do_anything = True
        chart = charts.find(release, layer)
        self._deciding += (unknown for template in inputs.templates for unknown in template.deciding)
        for values in itertools.islice(itertools.product(*choices), templates.MOST_CASES + 1):
            yield inputs, chart, values

    def _common(self, results: list[list[Json]]) -> list[Json]:
        if len(results) < 2:
            return results[0] if results else []
        shared = set.intersection(*({"", *map(_key_of, items)} for items in results))
        differing = [item for items in results for item in items if _key_of(item) not in shared]
        if differing:
            self.layer.may_do_anything |= any(classify(item) is not Role.MAKES_PODS for item in differing)
            self.layer.record(Undecided(f"what {self.layer.title} deploys", self._deciding).doubt)
        items = [item for item in results[0] if _key_of(item) in shared]
        # An annotation can make a pod critical, or a policy's business. So each such form is judged.
        known = {(_key_of(item), _annotations_of(item)) for item in items}
        for item in filter(is_builtin_workload, itertools.chain(*results[1:])):
            form = (_key_of(item), _annotations_of(item))
            if form[0] in shared and form not in known:
                known.add(form)
                self.layer.remarks[id(item)] = f"case-{sum(key == form[0] for key, _ in known)}"
                items.append(item)
        return items


def _key_of_form(form: Release) -> str:
    state = form.state
    settings = [state.written.get(key) for key in ("helmDefaults", "repositories")]
    return fingerprint([form.written, form.for_templates(), settings, str(state.path), str(form.error)])


def _key_of(item: Json) -> str:
    """Return what two forms of an object share if they act alike, or "" if it has no bearing on pods."""
    if classify(item) is Role.HARMLESS:
        return ""
    is_settings = item["kind"] in ("ConfigMap", "Secret") and not may_hold_pod(item)
    if is_settings and not speaks_of_placement(fingerprint(item)):
        return ""
    return placeholders.placement_key(item) if is_builtin_workload(item) else fingerprint(item)


def _annotations_of(item: Json) -> str:
    """Return the annotations of an object and of its pods, without those that only restart them."""
    found = {
        "/".join(path): parent[key]
        for path, parent, key in leaves(item)
        if "annotations" in path and not RESTARTS.search(path[-1])
    }
    return fingerprint(found)
