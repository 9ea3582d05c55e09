"""The configuration that a running Flyte would hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from placeproof.data import Json, Map, copy, mapping, place
from placeproof.errors import Location, Problems, suggest
from placeproof.files import objects
from placeproof.gitops.helm_values import overlay
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Ledger, Note, Remark
from placeproof.workloads.platforms.flyte import devices, schema, stray, values
from placeproof.workloads.platforms.flyte import version as versions
from placeproof.workloads.platforms.flyte.charts import BARE, BINARY, CORE, FlyteChart
from placeproof.workloads.platforms.flyte.loader import Loader
from placeproof.workloads.platforms.flyte.version import Version

_BUILT_IN = Location(note="Flyte default")
_K8S_DEFAULTS = {
    "default-cpus": "1000m",
    "default-memory": "1024Mi",
    "default-annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
    "gpu-resource-name": "nvidia.com/gpu",
    "gpu-device-node-label": "k8s.amazonaws.com/accelerator",
    "gpu-partition-size-node-label": "k8s.amazonaws.com/gpu-partition-size",
}
_K8S_DEFAULTS_2 = _K8S_DEFAULTS | {
    "accelerator-devices": devices.BACKEND_NAMES,
    "accelerator-device-classes": devices.CLASSES,
}
_ADMIN_DEFAULTS = {
    "defaults": {"cpu": "2", "memory": "200Mi"},
    "limits": {"cpu": "2", "memory": "1Gi", "gpu": "1"},
}
_SINCE = {
    "add-tolerations-for-extended-resources": Version(1, 14, 0),
    "accelerator-devices": Version(2, 0, 0),
    "accelerator-device-classes": Version(2, 0, 0),
    "submissionMode": Version(2, 0, 41),
}
_MODES = ("K8sJobMode", "HTTPMode", "SidecarMode")
_RESOURCE_NAMES = {"gpu": "nvidia.com/gpu", "ephemeralStorage": "ephemeral-storage"}


@dataclass(frozen=True, kw_only=True)
class Config:
    version: Version
    chart: FlyteChart
    values: Json  # the user's Helm values, merged
    k8s: Json  # plugins.k8s
    ray: Json  # plugins.ray
    spark: Json  # plugins.spark, as it is written
    defaults: Json  # the platform's task resources, by Kubernetes' names
    limits: Json
    ledger: Account

    @property
    def is_open_source_2(self) -> bool:
        """Whether this is known to be Flyte 2, and not Union. Values with no chart could be for either."""
        return not self.version.v1 and self.chart in (BINARY, CORE)

    def setting(self, key: str) -> Any:
        """Return a copy of a plugins.k8s setting, which names that key as its origin."""
        return copy(self.k8s.get(key), note=key)

    def note(self, code: Code, text: str, at: Location) -> None:
        """Record a remark that cannot hide a false pass, such as a setting that Flyte ignores."""
        self.ledger.add(Note(code, text, at))

    def edition_note(self, fact: str, at: Location) -> Remark:
        """Return the note for a fact of open-source Flyte 2, when the values could be Union's too."""
        cause = f"{fact}, and these values do not say whether they are for Union"
        fix = "Put plugins under config.k8s for Union, or under configuration.inline for Flyte."
        return Doubt(Code.ASSUMED_EDITION, cause, at, fix)


def load(source: Json, at: Location, ledger: Account) -> Config:
    """Read a `flyte` source's version and values."""
    version = versions.read(source, at, ledger)
    sections = values.sections(objects.inputs(source, "values"), ledger)
    stray.notes(sections, version, ledger)
    loader = Loader(version, ledger)
    k8s = loader.decode(_known(sections, "k8s", version, ledger), schema.K8S, at, "plugins.k8s")
    ray = loader.decode(_known(sections, "ray", version, ledger), schema.RAY, at, "plugins.ray")
    sizes = loader.decode(sections.task_resources(version), schema.TASK_RESOURCES, at, "task_resources")
    _check(k8s, ray, loader.problems, ledger)
    loader.problems.check()
    # A bare block does not say what the platform's limits are, so none is assumed.
    if version.v1 and (sizes or sections.chart is not BARE):
        sizes = overlay(copy(_ADMIN_DEFAULTS, at=_BUILT_IN), sizes)
    elif sizes and sections.chart is BINARY:
        ledger.add(Note(Code.IGNORED_SETTING, "Flyte 2 ignores task_resources", place(sizes)))
        sizes = {}
    # A configured map replaces the built-in one whole.
    k8s_with_defaults = copy(Map(_K8S_DEFAULTS if version.v1 else _K8S_DEFAULTS_2), at=_BUILT_IN)
    k8s_with_defaults.update(k8s)
    k8s_with_defaults.places.update(k8s.places)
    return Config(
        version=version,
        chart=sections.chart,
        values=sections.values,
        k8s=k8s_with_defaults,
        ray=ray,
        spark=sections.plugin("spark", version),
        defaults=_by_kubernetes_name(sizes, "defaults"),
        limits=_by_kubernetes_name(sizes, "limits"),
        ledger=ledger,
    )


def _known(sections: values.Sections, plugin: str, version: Version, ledger: Ledger) -> Json:
    """Return a plugin's settings, without the keys that came in a later version."""
    section = sections.plugin(plugin, version)
    too_new = Map()
    for key, since in _SINCE.items():
        if section.get(key) and version < since:
            cause = f"Flyte {version} ignores {key}, which came in {since}"
            ledger.add(Note(Code.IGNORED_SETTING, cause, place(section, key)))
            too_new[key] = None
    return overlay(section, too_new)


def _check(k8s: Json, ray: Json, problems: Problems, ledger: Ledger) -> None:
    mode = ray.get("submissionMode")
    if mode and mode not in _MODES:
        cause = f"submissionMode: cannot be {mode!r}"
        problems.add(place(ray, "submissionMode"), cause, suggest(mode, _MODES))
    names = mapping(k8s, "accelerator-devices")
    for name in names:
        if name != name.upper():
            cause = f"{name!r} in accelerator-devices never matches, as Flyte looks devices up in upper case"
            ledger.add(Note(Code.IGNORED_SETTING, cause, place(names, name)))
    classes = mapping(k8s, "accelerator-device-classes")
    for name in classes:
        if name not in devices.CLASSES:
            cause = f"no task has the device class {name!r}. {suggest(name, devices.CLASSES)}"
            ledger.add(Note(Code.IGNORED_SETTING, cause, place(classes, name)))


def _by_kubernetes_name(sizes: Json, side: str) -> Map:
    result = Map()
    for flyte_name, value in mapping(sizes, side).items():
        if flyte_name != "storage":
            name = _RESOURCE_NAMES.get(flyte_name, flyte_name)
            result[name] = value
            result.places[name] = place(sizes[side], flyte_name)
    return result
