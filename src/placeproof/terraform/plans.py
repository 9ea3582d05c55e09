"""What `terraform show -json` prints for a plan or a state, and the state file itself."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from placeproof.data import Json, Map, Seq, dig, mapping, maps, place
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt
from placeproof.terraform.filling import MARK
from placeproof.terraform.tofu import Evaluated
from placeproof.terraform.values import AFTER_APPLY, OF_KUBERNETES, SENSITIVE, BlockInstance


class Stored(NamedTuple):
    """One instance of a resource, as it will be."""

    item: Json
    given: Evaluated
    configured: Json | None = None  # the arguments that its source sets, if the plan says
    alias: str = ""  # of its provider
    aliases: Sequence[str] = ()  # of all the providers through which its root deploys

    @property
    def type(self) -> str:
        return str(self.item.get("type"))

    @property
    def module(self) -> str:
        return str(self.item.get("module_address") or "")

    def instance(self, row: str, fields: Collection[str] | None, computed: Collection[str]) -> BlockInstance:
        """Return it with some fields, or with all. The provider fills in the `computed` if unset."""
        given = self.given
        values = Map(at=place(self.item))
        for name in given.indexes():
            if fields is None or name in fields:
                part = given.part(name)
                # The provider marks every yaml_body as sensitive, and gives a copy without secrets.
                if name == "yaml_body" and isinstance(given.value.get("yaml_body_parsed"), str):
                    text = given.value["yaml_body_parsed"].replace("(sensitive value)", MARK)
                    part = given.part("yaml_body_parsed")._replace(value=text)
                if name == "set_sensitive":  # its reader hides what has no bearing on placement
                    part = part._replace(sensitive=None)
                values[name] = _converted(part, name, self.configured, computed)
                values.places[name] = place(given.value, name)
        keys = re.findall(r'\["([^"]*)"\]', self.module)
        key = self.item.get("index")
        return BlockInstance(
            type=row,
            kind=self.type,
            label=str(self.item.get("name")),
            key=keys[-1] if keys and not isinstance(key, str) else key,
            module=self.module,
            at=place(self.item),
            values=values,
            folder=Path(place(self.item).file).parent,
            alias=self.alias,
            aliases=self.aliases,
        )


def resources(document: Json) -> list[Stored]:
    found = [*_planned(document)]
    changed = {change.get("address") for change in maps(document, "resource_changes")}
    stored = [*_of_state_file(document)]
    # A plan with -target leaves the other resources as they are.
    for values in (mapping(document, "values"), mapping(document, "prior_state", "values")):
        stored += (
            own for own in _resources(mapping(values, "root_module")) if own.get("address") not in changed
        )
    for own in stored:
        given = Evaluated(mapping(own, "values"), None, own.get("sensitive_values"))
        found.append(Stored(own, given, alias=_alias(_source(document, own) or own)))
    # A state file names each resource's provider, and a plan's configuration does.
    aliases = sorted({*_aliases(document), *_aliases(mapping(document, "configuration", "root_module"))})
    return [own._replace(aliases=aliases) for own in found if own.item.get("mode") != "data"]


def _alias(resource: Json) -> str:
    provider = str(resource.get("provider_config_key") or resource.get("provider"))
    return re.split(r"[]:]", provider)[-1].partition(".")[2]


def _aliases(module: Json) -> Iterator[str]:
    """Yield the alias of each provider through which a module reaches Kubernetes."""
    for item in maps(module, "resources"):
        if item.get("mode") != "data" and str(item.get("type")).startswith(OF_KUBERNETES):
            yield _alias(item)
    for call in mapping(module, "module_calls").values():
        yield from _aliases(mapping(call, "module"))


def gaps(document: Json) -> Iterator[Doubt]:
    """Yield a doubt if a plan does not show all that there will be."""
    if document.get("errored") or document.get("deferred_changes"):
        cause = "this plan is not complete, so it may lack resources"
        yield Doubt(Code.PARTIAL_PLAN, cause, place(document), "Make a plan that succeeds.")
    if "planned_values" in document and "resource_changes" not in document and not resources(document):
        cause = "this plan has no resource_changes, so it does not show what is unknown"
        yield Doubt(Code.PARTIAL_PLAN, cause, place(document), "Give all of terraform show -json.")


def _planned(document: Json) -> Iterator[Stored]:
    for item in maps(document, "resource_changes"):
        change = mapping(item, "change")
        # A resource that is only forgotten stays in the cloud.
        side = "before" if change.get("actions") == ["forget"] else "after"
        if isinstance(change.get(side), dict) and not item.get("deposed"):
            given = Evaluated(change[side], change.get("after_unknown"), change.get(f"{side}_sensitive"))
            source = _source(document, item)
            yield Stored(item, given, mapping(source, "expressions") if source else None, _alias(source))


def _resources(module: Json) -> Iterator[Json]:
    for item in maps(module, "resources"):
        yield Map({"module_address": module.get("address"), **item}, place(item))
    for child in maps(module, "child_modules"):
        yield from _resources(child)


def _of_state_file(document: Json) -> Iterator[Json]:
    """Yield the resources of a state file, in the form in which `show` gives them."""
    for item in maps(document, "resources"):
        for instance in maps(item, "instances"):
            values = instance.get("attributes")
            if item.get("type") == "kubernetes_manifest":  # a value of any type is stored beside its type
                values = Map({"manifest": dig(values, "manifest", "value")}, place(instance))
            secret: Any = {}
            for path in instance.get("sensitive_attributes") or ():
                secret = _marked(secret, path) if isinstance(path, list) and path else secret
            shown = {"values": values, "sensitive_values": secret}
            yield Map(
                {**item, **shown, "index": instance.get("index_key"), "module_address": item.get("module")},
                place(instance),
            )


def _marked(mask: Any, path: list[Any]) -> Any:
    """Return a mask that also hides one path of a state file. A set's item has no key, so all is hidden."""
    key = dig(path[0], "value") if path else None
    key = key.get("value") if isinstance(key, dict) else key
    if mask is True or not isinstance(key, str | int):
        return True
    return mask | {key: _marked(mask.get(key, {}), path[1:])}


def _source(document: Json, item: Json) -> Json:
    """Return what a plan says of a resource's source, which may be nothing."""
    module = mapping(document, "configuration", "root_module")
    address = re.sub(r'\[("[^"]*"|\d+)\]', "", str(item.get("module_address") or ""))
    for name in address.split(".")[1::2]:
        module = mapping(module, "module_calls", name, "module")
    for resource in maps(module, "resources"):
        if all(resource.get(key) == item.get(key) for key in ("mode", "type", "name")):
            return resource
    return {}


def _converted(given: Evaluated, name: str | int, configured: Any, computed: Collection[str]) -> Any:
    """Return one part of a resource. `configured` is what the source sets in the block around it."""
    if given.unknown is True:
        is_unset = name in computed and isinstance(configured, dict) and name not in configured
        return None if is_unset else AFTER_APPLY
    if given.sensitive is True:
        return SENSITIVE
    if not isinstance(given.value, dict | list):
        return given.value
    own = Evaluated(configured, None, None).part(name).value
    if isinstance(own, dict) and own.keys() & {"references", "constant_value"}:
        own = None  # an expression, and not a block
    parts = {key: _converted(given.part(key), key, own, computed) for key in given.indexes()}
    result: Any = Map(parts) if isinstance(given.value, dict) else Seq(parts.values())
    result.at = place(given.value)
    result.places = {key: place(given.value, key) for key in parts}
    return result
