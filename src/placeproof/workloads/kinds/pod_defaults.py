"""Kubeflow's PodDefaults. Their webhook changes every pod that they select, not only a Notebook's."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, copy, dig, mapping, place
from placeproof.errors import input_error
from placeproof.gitops.context import Context
from placeproof.model import shapes
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.labels import selects
from placeproof.model.objects import is_dumped, name_of, namespace_of
from placeproof.model.remarks import Caution
from placeproof.model.shapes import items
from placeproof.model.template import Defaulting, Template
from placeproof.workloads.kinds import fields

# Each list of a PodDefault, the pod's list that it joins, and the key by which items are told apart.
_LISTS = (
    ("tolerations", "tolerations", "key"),
    ("volumes", "volumes", "name"),
    ("initContainers", "initContainers", "name"),
    ("sidecars", "containers", "name"),
)
_PROFILE_LABEL = "app.kubernetes.io/part-of"


def apply(template: Template, context: Context) -> Template:
    """Return the template with the PodDefaults that select its pod."""
    defaults = tuple(context.all_of("kubeflow.org", "PodDefault"))
    if not defaults:
        return template
    for item in defaults:
        context.mark_used(item)
    defaulting = Defaulting(template.pod, defaults, tuple(context.all_of("", "Namespace")))
    return apply_again(replace(template, defaulting=defaulting), template.pod)


def apply_again(template: Template, undefaulted: Json) -> Template:
    """Return the template with another pod, and with the PodDefaults that select that one."""
    defaulting = template.defaulting
    assert defaulting is not None
    template = replace(template, pod=undefaulted)
    selecting: dict[str, Json] = {}
    for item in defaulting.defaults:
        if _selects(item, template.pod):
            selecting.setdefault(name_of(item), item)
    if not selecting or _is_exempt(template.pod):
        return template
    namespace = next(
        (item for item in defaulting.namespaces if name_of(item) == namespace_of(undefaulted)), None
    )
    if namespace and mapping(namespace, "metadata", "labels").get(_PROFILE_LABEL) != "kubeflow-profile":
        cause = f"PodDefaults apply only in a namespace with the label {_PROFILE_LABEL}=kubeflow-profile"
        note = Caution(Code.UNUSED_POD_DEFAULT, cause, place(namespace), "Add the label, if it has it.")
        return replace(template, notes=(*template.notes, note))
    pod = copy(template.pod)
    account = Account()
    for item in selecting.values():
        fields.check_keys(item["spec"], [key for key, _, _ in _LISTS], "a PodDefault", "the pod's own spec")
        account.draws_on(item)
        account.gives_way(item["spec"], "tolerations")  # the pod may have the same one
        _add(pod, item)
    account.settle([pod])
    return replace(template, pod=pod, notes=(*template.notes, *account))


def _selects(item: Json, pod: Json) -> bool:
    # One that names no namespace is put in one when it is applied.
    if dig(item, "metadata", "namespace") not in (None, namespace_of(pod)):
        return False
    selector = fields.map_at(fields.required(item, "spec", "Give it a selector."), "selector")
    shapes.check(selector, {"matchLabels": {}, "matchExpressions": [{}]})
    return selects(selector, mapping(pod, "metadata", "labels"))


def _is_exempt(pod: Json) -> bool:
    """Return whether a pod opts out, or is a dump that has been through the webhook already."""
    annotations = mapping(pod, "metadata", "annotations")
    return is_dumped(pod) or annotations.get("poddefault.admission.kubeflow.org/exclude") == "true"


def _add(pod: Json, item: Json) -> None:
    name = name_of(item)
    for key, pod_key, identity in _LISTS:
        for entry in fields.maps_at(item["spec"], key):
            entries = items(pod["spec"], pod_key)
            same = [own for own in entries if own.get(identity) == entry.get(identity)]
            if not same:
                entries.append(copy(entry, note=f"PodDefault {name}"))
            elif same[-1] != entry:
                cause = (
                    f"Kubeflow refuses the pod {name_of(pod)!r}: "
                    f"it and the PodDefault {name!r} differ on {entry.get(identity)!r} in {key}"
                )
                raise input_error(place(entry), cause, "Make the two the same, or remove one.")
    fields.inherit_metadata(pod, item["spec"])
