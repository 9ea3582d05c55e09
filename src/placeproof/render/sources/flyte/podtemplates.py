"""Finding the PodTemplate that a task starts from."""

from __future__ import annotations

from placeproof.data import Json, Map, copy, mapping, place
from placeproof.errors import input_error, listed, suggest
from placeproof.model.notes import Note, warning
from placeproof.model.objects import name_of, namespace_of
from placeproof.render.sources.flyte import specs
from placeproof.render.sources.flyte.config import Config

_CONTROLLER_NAMESPACES = ("flyte", "union")


def choose(source: Json, given: list[Json], config: Config) -> Json:
    """The `template` of the task's PodTemplate, else of the default one, else an empty map."""
    task, default = mapping(source, "task"), "default-pod-template-name"
    name = task.get("podTemplateName") or config.k8s.get(default)
    found = {namespace_of(item): item for item in given if name_of(item) == name}
    if found:
        return _template(_in_scope(found, source, config), f"PodTemplate {name}")
    if task.get("podTemplateName"):
        fix = suggest(str(name), map(name_of, given)) if given else "Give its file under podTemplates."
        raise input_error(place(task, "podTemplateName"), f"there is no PodTemplate {name!r}", fix)
    # The chart's own template has no placement fields, and needs no note.
    if name and (at := place(config.k8s, default)).file and name != "task-template":
        config.notes.append(
            warning(
                "missing-template",
                f"the default PodTemplate {name!r} is not under podTemplates, so pods are built without it",
                at,
            )
        )
    elif given:
        default_is = f"the default is {name!r}" if name else "there is no default"
        unused = listed(map(name_of, given))
        config.notes.append(
            Note(
                "unused-template",
                f"a task that names no PodTemplate does not use {unused}, as {default_is}",
                place(given[0]),
            )
        )
    return {}


def _in_scope(found: dict[str, Json], source: Json, config: Config) -> Json:
    """Flyte looks in the task's namespace, then in its own, which the values do not name."""
    for namespace in (source.get("namespace") or "default", *_CONTROLLER_NAMESPACES):
        if namespace in found:
            return found[namespace]
    (namespace, item), *others = found.items()
    if others:
        cause = f"the PodTemplate {name_of(item)!r} is in several namespaces: {listed(found)}"
        raise input_error(place(source, "podTemplates"), cause, "Name the task's own as flyte.namespace.")
    if source.get("namespace"):
        config.notes.append(
            Note(
                "assumed-namespace",
                f"{namespace} is taken to be the namespace that Flyte runs in",
                place(item),
            )
        )
    return item


def _template(item: Json, note: str) -> Json:
    template = item.get("template")
    if not isinstance(template, dict) or not isinstance(template.get("spec"), dict):
        cause = f"the {note} has no template.spec"
        raise input_error(
            place(item, "template"), cause, "Put template beside metadata, and the pod's spec in it."
        )
    metadata = copy(mapping(template, "metadata"), note=note)
    return Map({"metadata": metadata, "spec": specs.own(template["spec"], note)}, place(template))
