"""Finding the PodTemplate that a task starts from."""

from __future__ import annotations

import re

from placeproof.data import Json, Map, copy, dig, mapping, place
from placeproof.errors import input_error, listed, suggest
from placeproof.model.codes import Code
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.remarks import Effect, Note, assumed
from placeproof.workloads.platforms.flyte import specs, stray
from placeproof.workloads.platforms.flyte.charts import BARE
from placeproof.workloads.platforms.flyte.config import Config

_DEFAULT_KEY = "default-pod-template-name"
_USUAL_NAMESPACES = ("flyte", "union")  # those that the charts' guides install into
_PROJECT_NAMESPACE = re.compile(r".+-(development|staging|production)")
_FLYTE_LIKE_NAMESPACE = re.compile(r".*\b(flyte|union|unionai)\b.*")


def choose(source: Json, given: list[Json], config: Config) -> Json:
    """Return the `template` of the task's PodTemplate, else of the default one, else an empty map."""
    task = mapping(source, "task")
    name = task.get("podTemplateName") or config.k8s.get(_DEFAULT_KEY)
    by_namespace = {namespace_of(item): item for item in given if name_of(item) == name}
    stray.pod_templates(config.values, one_is_missing=bool(name and not by_namespace), ledger=config.ledger)
    if not by_namespace:
        _report_missing(name, task, given, config)
        return {}
    item = _in_scope(by_namespace, source, config)
    if item is not None and _is_loaded(item, config):
        config.ledger.draws_on(item)
        specs.give_way(mapping(item, "template", "spec"), config.ledger)
        return _template(item, f"PodTemplate {name}")
    if task.get("podTemplateName"):
        *_, reason = config.ledger
        cause = f"Flyte cannot find the PodTemplate {name!r}: {reason.text}"
        raise input_error(place(task, "podTemplateName"), cause, reason.fix)
    return {}


def _report_missing(name: str | None, task: Json, given: list[Json], config: Config) -> None:
    if task.get("podTemplateName"):
        fix = suggest(str(name), map(name_of, given)) if given else "Give its file under podTemplates."
        raise input_error(place(task, "podTemplateName"), f"there is no PodTemplate {name!r}", fix)
    at = place(config.k8s, _DEFAULT_KEY)
    # The chart's own template has no placement fields, and needs no note.
    if name and at.file and name != "task-template":
        cause = f"the default PodTemplate {name!r} is not under podTemplates, so pods are built without it"
        config.ledger.add(
            assumed(Code.MISSING_TEMPLATE, cause, at, "Add podTemplates: [FILE].", could=Effect.MOVE)
        )
    elif given:
        reason = f"the default is {name!r}" if name else "there is no default"
        cause = f"a task that names no PodTemplate does not use {listed(map(name_of, given))}, as {reason}"
        config.ledger.add(Note(Code.UNUSED_TEMPLATE, cause, place(given[0])))


def _in_scope(by_namespace: dict[str, Json], source: Json, config: Config) -> Json | None:
    """Return the template in the task's namespace, else the one in Flyte's own."""
    task_namespace = source.get("namespace")
    flyte_namespace = source.get("flyteNamespace")
    searched = [task_namespace or "default", *([flyte_namespace] if flyte_namespace else _USUAL_NAMESPACES)]
    for namespace in searched:
        if namespace in by_namespace:
            return by_namespace[namespace]
    # One that names no namespace is put in one when it is applied.
    item = by_namespace.get("default") or next(iter(by_namespace.values()))
    subject = f"the PodTemplate {name_of(item)!r}"
    if not dig(item, "metadata", "namespace"):
        cause = f"{subject} names no namespace, and is taken to be in Flyte's or the task's"
        config.ledger.add(Note(Code.DEFAULT_NAMESPACE, cause, place(item), "Set its metadata.namespace."))
        return item
    if task_namespace and flyte_namespace:
        cause = f"{subject} is in {listed(by_namespace)}, and Flyte looks only in {' and '.join(searched)}"
        config.ledger.add(Note(Code.UNUSED_TEMPLATE, cause, place(item), fix="Put it in one of those."))
        return None
    if not task_namespace and len(by_namespace) > 1:
        cause = f"{subject} is in several namespaces: {listed(by_namespace)}"
        raise input_error(place(source, "podTemplates"), cause, "Name the task's own as flyte.namespace.")
    return _guess_scope(by_namespace, task_namespace, config)


def _guess_scope(by_namespace: dict[str, Json], task_namespace: str | None, config: Config) -> Json | None:
    """Choose a template although the task's namespace or Flyte's is not given."""
    namespace = min(by_namespace, key=lambda name: not _looks_like_flytes(name))
    item = by_namespace[namespace]
    if not task_namespace:
        cause = f"{namespace} is taken to be the namespace of the task, or the one that Flyte runs in"
        fix = "Give both, as flyte.namespace and flyte.flyteNamespace."
        if _looks_like_flytes(namespace):
            config.ledger.add(Note(Code.DEFAULT_NAMESPACE, cause, place(item), fix))
        else:
            config.ledger.add(assumed(Code.ASSUMED_NAMESPACE, cause, place(item), fix))
        return item
    fix = "Say where Flyte runs, as in flyteNamespace: flyte"
    if _looks_like_flytes(namespace):
        cause = f"{namespace} is taken to be the namespace that Flyte runs in"
        config.ledger.add(Note(Code.DEFAULT_NAMESPACE, cause, place(item), fix))
        return item
    cause = f"the PodTemplate {name_of(item)!r} reaches {task_namespace} only if Flyte runs in {namespace}"
    config.ledger.add(assumed(Code.ASSUMED_NAMESPACE, cause, place(item), fix))
    return None if _PROJECT_NAMESPACE.fullmatch(namespace) else item


def _looks_like_flytes(namespace: str) -> bool:
    return bool(_FLYTE_LIKE_NAMESPACE.fullmatch(namespace)) and not _PROJECT_NAMESPACE.fullmatch(namespace)


def _is_loaded(item: Json, config: Config) -> bool:
    """Return whether this release of Flyte loads PodTemplates at all."""
    if config.version.v1 or config.version >= (2, 0, 29):
        return True
    cause = "open-source Flyte 2 loads no PodTemplate before 2.0.29"
    if config.is_open_source_2:
        config.ledger.add(Note(Code.IGNORED_SETTING, cause, place(item), fix="Upgrade Flyte."))
        return False
    if config.chart is BARE:
        config.ledger.add(config.edition_note(cause, place(item)))
    return True


def _template(item: Json, note: str) -> Json:
    template = item.get("template")
    if not isinstance(template, dict) or not isinstance(template.get("spec"), dict):
        fix = "Put template beside metadata, and the pod's spec in it."
        raise input_error(place(item, "template"), f"the {note} has no template.spec", fix)
    metadata = copy(mapping(template, "metadata"), note=note)
    return Map({"metadata": metadata, "spec": specs.own(template["spec"], note)}, place(template))
