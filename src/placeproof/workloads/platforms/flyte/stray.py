"""Notes on the parts of Helm values that look as if they place pods, and are not used."""

from __future__ import annotations

import re

from placeproof.data import Json, place
from placeproof.model.codes import Code
from placeproof.model.placement import placement_field_in
from placeproof.model.remarks import Caution, Doubt, Ledger, Note, assumed
from placeproof.workloads.platforms.flyte import charts
from placeproof.workloads.platforms.flyte.charts import BINARY, UNION
from placeproof.workloads.platforms.flyte.schema import PLACEMENT_KEYS
from placeproof.workloads.platforms.flyte.values import Sections, entries, origin
from placeproof.workloads.platforms.flyte.version import Version

_PLUGIN_OF = {
    **dict.fromkeys(PLACEMENT_KEYS, "k8s"),
    **dict.fromkeys(("submissionMode", "logsSidecar"), "ray"),
    "spark-config-default": "spark",
}
# Keys of the flyte-binary chart. The first add to the values' configuration, and the second replace it.
_ADD_CONFIG = ("inlineConfigMap", "inlineSecretRef", "extraInlineConfigMapRefs", "extraInlineSecretRefs")
_REPLACE_CONFIG = ("externalConfigMap", "externalSecretRef")
_POD_TEMPLATE = re.compile(r"^ *kind: PodTemplate\b", re.MULTILINE)


def notes(sections: Sections, version: Version, ledger: Ledger) -> None:
    values = sections.values
    _unused_settings(sections, version, ledger)
    if sections.chart is BINARY:
        _outside_configuration(values, ledger)
    if sections.chart is UNION and not version.v1 and charts.get(values, "leaseworker.enabled") is False:
        cause = "the leaseworker is off, but pods are built from the settings that it would get"
        fix = "If flytepropeller runs the tasks, give a 1.x version."
        ledger.add(assumed(Code.ASSUMED_COMPONENT, cause, origin(values, "leaseworker.enabled"), fix))


def pod_templates(values: Json, *, one_is_missing: bool, ledger: Ledger) -> None:
    """Report the PodTemplates inside the values. `one_is_missing` says that the task may use one of them."""
    for _, parent, key in entries(values):
        value = parent[key]
        if key == "kind" and value == "PodTemplate":
            template = parent
        elif isinstance(value, str) and _POD_TEMPLATE.search(value):
            template = {"text": value}
        else:
            continue
        cause = "a PodTemplate inside values is not read; give it under podTemplates"
        if one_is_missing and placement_field_in(template):
            ledger.add(Doubt(Code.UNREAD_TEMPLATE, cause, place(parent, key), "Add podTemplates: [FILE]."))
        else:
            ledger.add(Note(Code.UNUSED_TEMPLATE, cause, place(parent, key)))


def _unused_settings(sections: Sections, version: Version, ledger: Ledger) -> None:
    chart = sections.chart
    for path, parent, key in entries(sections.values):
        if key not in _PLUGIN_OF or not parent[key]:
            continue
        plugin = _PLUGIN_OF[key]
        read_paths = charts.plugin_paths(chart, plugin, sections.values, version)
        if any(f"{path}.".startswith(f"{read_path}.") for read_path in read_paths):
            continue
        home = chart.home if plugin == "k8s" else read_paths[-1]
        cause = f"{key} is ignored under {path or 'the top level'}; move it to {home}"
        at = place(parent, key)
        # Only one release of Union's chart was checked, and earlier ones handed on other blocks.
        ledger.add(
            Caution(Code.IDLE_SETTING, cause, at) if chart is UNION else Note(Code.IGNORED_SETTING, cause, at)
        )


def _outside_configuration(values: Json, ledger: Ledger) -> None:
    fix = "Give that configuration as the last of the values, under configuration.inline"
    for key in (*_ADD_CONFIG, *_REPLACE_CONFIG):
        path = f"configuration.{key}"
        if not charts.get(values, path):
            continue
        at = origin(values, path)
        if key in _ADD_CONFIG:
            cause = f"{path} adds configuration that these values do not show"
            ledger.add(assumed(Code.UNSEEN_CONFIG, cause, at, f"{fix}."))
        else:
            cause = f"{path} replaces all of the configuration in these values"
            ledger.add(assumed(Code.UNSEEN_CONFIG, cause, at, f'{fix}, with {key}: "".'))
