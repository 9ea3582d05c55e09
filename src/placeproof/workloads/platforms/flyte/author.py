"""The author of a Flyte task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from placeproof.data import Json, Map, dig, fingerprint, mapping, place
from placeproof.gitops.context import Context
from placeproof.model.account import Account
from placeproof.model.choices import Choice, Combination
from placeproof.model.objects import name_of
from placeproof.model.placement import POD_FIELDS
from placeproof.workloads.choices.author import SourceAuthor, changed, with_limits, with_removal
from placeproof.workloads.choices.offer import COMMON, Offer
from placeproof.workloads.platforms.flyte import accelerators, config, devices
from placeproof.workloads.platforms.flyte.config import Config

_USUAL = (
    "T4"  # it is tried even if no node has it, since a term that matches nothing can be ORed with another
)


class PluginGroup(NamedTuple):
    """Some pods of a task that have a pod spec or sizes of their own."""

    path: tuple[str, ...]  # from the task
    container: str = ""  # the name of their main container; empty if they have only sizes


class Plugin(NamedTuple):
    example: Json  # the least that gives each kind of pod
    place: str = ""  # its groups, in words
    group_keys: tuple[str, ...] = ()  # the choices that a group takes
    groups: Callable[[Json], list[PluginGroup]] = lambda task: []

    def is_in(self, config: Config) -> bool:
        """Return whether this release of Flyte has the plugin."""
        return not config.is_open_source_2 or config.version >= (2, 0, 24)


class FlyteAuthor(SourceAuthor):
    keys = (*COMMON, "interruptible", "accelerator", "plugin", "podTemplateName")

    @property
    def _source(self) -> Json:
        return mapping(self.variant.spec.raw, "flyte")

    @cached_property
    def _config(self) -> config.Config:
        return config.load(self._source, self.variant.at, Account())

    @cached_property
    def _templates(self) -> list[Json]:
        given = Context(self.variant, self.setting).intake.objects(self._source, "podTemplates")
        return [item for item in given if item["kind"] == "PodTemplate"]

    def configuration(self) -> str:
        # Flyte's own defaults name labels of every cloud, and matter only with an accelerator.
        settings = {
            key: value for key, value in self._config.k8s.items() if place(self._config.k8s, key).file
        }
        return fingerprint([settings, self._templates, self._source.get("task")])

    def shapes(self, keys: Sequence[str]) -> list[Combination]:
        if "plugin" not in keys:
            return [()]
        own = self._plugin_of(mapping(self._source, "task"))
        available = [name for name, plugin in PLUGINS.items() if plugin.is_in(self._config)]
        return [(), *((Choice("plugin", name),) for name in (None, *available) if name != own)]

    def values(self, key: str, offer: Offer, shape: Combination) -> Iterable[Choice]:
        task = mapping(self.edited(shape), "flyte", "task")
        if key == "plugin":
            return []
        if key == "interruptible":
            return [Choice(key, not self.variant.spec.interruptible)]
        if key == "podTemplateName":
            return with_removal(key, (Choice(key, name) for name in self._template_names()), [task])
        if key == "namespace":
            return offer.values(key)
        return self._in_each_place(key, offer, task)

    def _in_each_place(self, key: str, offer: Offer, task: Json) -> Iterator[Choice]:
        if key == "gpu":
            yield Choice(key, None) if task.get(key) else Choice(key, 1)
        elif key == "accelerator":
            yield from with_removal(key, self._accelerators(offer), [task])
        else:
            yield from with_removal(key, offer.values(key), [mapping(task, "podSpec")])
        name = self._plugin_of(task)
        plugin = PLUGINS[name] if name else None
        if plugin is None or key not in plugin.group_keys:
            return
        if key == "gpu":
            values: Iterable[Choice] = [Choice(key, 1)]
        elif key == "accelerator":
            values = self._accelerators(offer)
        else:
            specs = (mapping(task, *group.path, "podSpec") for group in plugin.groups(task))
            values = with_removal(key, offer.values(key), specs)
        yield from (replace(choice, place=plugin.place) for choice in values)

    def edited(self, choices: Combination) -> Json:
        workload = self.variant.spec.raw
        task = mapping(self._source, "task")
        # The plugin comes first, as its groups must be there for the other choices.
        for choice in sorted(choices, key=lambda choice: choice.key != "plugin"):
            if choice.key == "interruptible":
                workload = changed(workload, ["interruptible"], choice.value)
            elif choice.key == "namespace":
                workload = changed(workload, ["flyte", "namespace"], choice.value)
            elif choice.place:
                for group in PLUGINS[self._plugin_of(task) or ""].groups(task):
                    task = changed(
                        task, group.path, self._in_group(mapping(task, *group.path), group, choice)
                    )
            else:
                task = self._in_task(task, choice)
        return changed(workload, ["flyte", "task"], task or None)

    def _in_task(self, task: Json, choice: Choice) -> Json:
        if choice.key == "plugin":
            for name in PLUGINS:
                task = changed(
                    task, [name], self.marked(PLUGINS[name].example) if name == choice.value else None
                )
            return task
        if choice.key in POD_FIELDS:
            return changed(task, ["podSpec", choice.key], self.marked(choice.value))
        if choice.key != "accelerator":
            return changed(task, [choice.key], choice.value)
        task = self._with_accelerator(task, choice)
        # The SDK names a device and its count in one argument.
        return changed(task, ["gpu"], task.get("gpu") or 1) if choice.value else task

    def _in_group(self, written: Json, group: PluginGroup, choice: Choice) -> Json:
        if choice.key in POD_FIELDS:
            return changed(written, ["podSpec", choice.key], self.marked(choice.value))
        if not group.container:
            return changed(written, ["gpu"], choice.value)
        resource = self._config.k8s["gpu-resource-name"]
        if choice.key == "accelerator":
            written = self._with_accelerator(written, choice)
            accelerator = accelerators.named(written, self._config)
            resource = accelerator.settings["resource-name"] if accelerator else resource
        spec = with_limits(mapping(written, "podSpec"), group.container, {resource: 1})
        return changed(written, ["podSpec"], self.marked(spec))

    def _with_accelerator(self, owner: Json, choice: Choice) -> Json:
        name, partition = choice.value or (None, None)
        result = changed(changed(owner, ["accelerator"], name), ["partition"], partition)
        assert isinstance(result, Map)
        result.places |= {"accelerator": self.at, "partition": self.at}
        return result

    def _accelerators(self, offer: Offer) -> Iterator[Choice]:
        """Yield each device that the nodes have or that the values name, whole and in each partition."""
        on_nodes = {(key, value) for node in offer.nodes for key, value in node.labels.items()}
        on_nodes |= {(taint.key, taint.value) for node in offer.nodes for taint in node.taints}
        settings = self._config.k8s
        configured = (
            list(mapping(settings, "accelerator-devices")) if self._is_set("accelerator-devices") else []
        )
        known = (
            devices.FLYTEKIT_NAMES if self._config.version.v1 else devices.SDK_NAMES | devices.BACKEND_NAMES
        )
        # A name that the SDK does not know is passed on as it is.
        as_labelled = sorted(
            value for key, value in on_nodes if key == settings["gpu-device-node-label"] and value
        )
        seen = set()
        for name in (_USUAL, *configured, *known, *as_labelled):
            accelerator = accelerators.named({"accelerator": name}, self._config)
            assert accelerator is not None
            label = (accelerator.settings["device-node-label"], accelerator.device)
            if label in seen or not (label in on_nodes or name == _USUAL or name in configured):
                continue
            seen.add(label)
            yield Choice("accelerator", (name, None), short=name)
            size_label = accelerator.settings["partition-size-node-label"]
            sizes = sorted(value for key, value in on_nodes if key == size_label and value)
            if sizes or accelerator.settings["unpartitioned-toleration"]:
                for size in ("unpartitioned", *sizes):
                    yield Choice("accelerator", (name, size), short=f"{name}, partition: {size}", size=2)

    def _is_set(self, key: str) -> bool:
        return bool(place(self._config.k8s, key).file)

    def _template_names(self) -> list[str]:
        """Return the names of the PodTemplates that Flyte would find for this task."""
        if self._config.is_open_source_2 and self._config.version < (2, 0, 29):
            return []
        searched = (self._source.get("namespace"), self._source.get("flyteNamespace"))
        visible = (
            item
            for item in self._templates
            if not all(searched) or dig(item, "metadata", "namespace") in (None, *searched)
        )
        return list(dict.fromkeys(map(name_of, visible)))

    @staticmethod
    def _plugin_of(task: Json) -> str | None:
        return next((name for name in PLUGINS if name in task), None)


def _ray_groups(task: Json) -> list[PluginGroup]:
    """Flyte's plugins, and where in each an author can say where pods go."""
    workers = (
        PluginGroup(("ray", "workers", name), "ray-worker") for name in mapping(task, "ray", "workers")
    )
    return [PluginGroup(("ray", "head"), "ray-head"), *workers]


def _spark_roles(task: Json) -> list[PluginGroup]:
    return [PluginGroup(("spark", role), f"spark-kubernetes-{role}") for role in ("driver", "executor")]


def _dask_roles(task: Json) -> list[PluginGroup]:
    return [PluginGroup(("dask", role)) for role in ("scheduler", "workers")]


def _pytorch_roles(task: Json) -> list[PluginGroup]:
    roles = ["workers"] if mapping(task, "pytorch").get("elastic") else ["master", "workers"]
    return [PluginGroup(("pytorch", role)) for role in roles]


PLUGINS = {
    "ray": Plugin(
        {"workers": {"workers": {}}}, "each Ray group", (*POD_FIELDS, "gpu", "accelerator"), _ray_groups
    ),
    "spark": Plugin({}, "Spark's driver and executors", POD_FIELDS, _spark_roles),
    "dask": Plugin({}, "Dask's scheduler and workers", ("gpu",), _dask_roles),
    "pytorch": Plugin({}, "PyTorch's master and workers", ("gpu",), _pytorch_roles),
}
