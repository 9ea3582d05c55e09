"""The Kubernetes objects that a resource deploys. Each value that is not known becomes a placeholder."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from placeproof.data import Json, Map, Seq, copy, dig, mapping, place, text_at
from placeproof.errors import InputError, Location, SetVariable
from placeproof.files import documents
from placeproof.files.intake import Intake
from placeproof.files.unknown import Unknown
from placeproof.files.variables import PLACEHOLDER, as_text
from placeproof.model import api_types
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import is_applied
from placeproof.model.placement import is_placement_key
from placeproof.model.remarks import Caution, Effect, Note, Remark, assumed
from placeproof.model.shapes import child
from placeproof.model.unread import code_object, ignoring, not_judged, sets_defaults, title
from placeproof.terraform import lifecycle, origins, typed
from placeproof.terraform.filling import MARK
from placeproof.terraform.hcl import Block
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.plans import Stored
from placeproof.terraform.scratch import WantedBlock
from placeproof.terraform.values import SENSITIVE, BlockInstance

RELEASE = "helm_release"
MANIFESTS = ("kubectl_manifest", "kubernetes_manifest")
SETTERS = ("set", "set_list", "set_sensitive", "set_wo")  # in the order in which the provider applies them
OF_THE_CLUSTER = (Role.APPLIED, Role.CHANGES_PODS, Role.MAKES_NODES)
_ALIAS = "ProviderAlias"  # the kind under which `ignore` leaves out all that goes to another cluster
_OF_A_RELEASE = {"name", "namespace", "chart", "repository", "version", "disable_webhooks", "postrender"}
_OF_A_RELEASE |= {"reuse_values", "reset_values", "set_wo_revision"}
_FIELDS = {
    RELEASE: frozenset({*_OF_A_RELEASE, *SETTERS, "values", "value", "type", "binary_path"}),
    "kubectl_manifest": frozenset({"yaml_body", "override_namespace", "kind"}),
    "kubernetes_manifest": frozenset({"manifest"}),
}
_OF_TERRAFORM = ("depends_on", "provider", "lifecycle", "provisioner", "connection", "timeouts")


def deploys(resource_type: str) -> bool:
    """Return whether the objects of a resource are read."""
    return resource_type in _FIELDS or bool(typed.kind_of(resource_type))


def fields_of(resource_type: str) -> frozenset[str] | None:
    """Return the arguments and blocks that are read. None stands for all."""
    return _FIELDS.get(resource_type)


def wanted(scope: ModuleScope, block: Block, row: str) -> WantedBlock:
    fields = fields_of(block.labels[0]) or _names_in(block) - {*_OF_TERRAFORM, "for_each"}
    return WantedBlock(scope, block, row, frozenset(fields), makes_documents=True)


def stored(resource: Stored, row: str) -> BlockInstance:
    return resource.instance(row, fields_of(resource.type), typed.COMPUTED)


def for_this_cluster(instances: Iterable[BlockInstance], intake: Intake) -> list[BlockInstance]:
    """Return some instances without those that go through a provider's alias which is ignored."""

    def provider(alias: str, at: Location) -> Json:
        return code_object(_ALIAS, alias or "default", at)

    kept = []
    for instance in instances:
        own = provider(instance.alias, instance.at)
        if deploys(instance.kind) and not intake.kept([own]):
            continue
        kept.append(instance)
        others = instance.aliases
        instance.aliases = [one for one in others if not intake.ignore.of_object(provider(one, instance.at))]
        if instance.alias and len(instance.aliases) > 1:
            text = f"{title(own)} is taken to deploy to this cluster"
            intake.ledger.add(Note(Code.ASIDE, text, instance.at, ignoring(own)))
    return kept


def take(item: Json, instance: BlockInstance, intake: Intake) -> bool:
    """Record how an object could be otherwise on the cluster, and return whether to go on with it."""
    ignored = None if instance.kind == RELEASE else lifecycle.ignored(instance, intake)
    if _is_plain_namespace(item):
        # A policy that reads the labels of a Namespace which is left out is a doubt.
        has_old_labels = dig(item, "metadata", "labels") and lifecycle.covers(ignored, "labels")
        is_nameless = "${" in str(dig(item, "metadata", "name"))
        return not (has_old_labels or is_nameless or instance.may_not_exist)
    intake.ledger.add(*lifecycle.doubts(item, instance, ignored))
    intake.ledger.add(*maybe_elsewhere([item], instance.aliases))
    return True


def _is_plain_namespace(item: Json) -> bool:
    """Return whether an object is a Namespace that gives its pods nothing, and refuses none."""
    level = text_at(item, "metadata", "labels", "pod-security.kubernetes.io/enforce")
    return item["kind"] == "Namespace" and not sets_defaults(item) and level in ("", "privileged")


def maybe_elsewhere(items: Iterable[Json], aliases: Collection[str]) -> Iterator[Remark]:
    """With several providers, what guards the pods of one cluster may have been deployed to another."""
    if len(aliases) < 2:
        return
    for item in items:
        if sets_defaults(item) if is_applied(item) else classify(item) is Role.CHANGES_PODS:
            cause = f"this code has several providers, and {title(item)} is taken to be beside all pods"
            fix = f"If an alias is for another cluster: ignore: [{{kind: {_ALIAS}, name: …, because: …}}]"
            yield not_judged(
                item, assumed(Code.OTHER_DESTINATION, cause, place(item), fix, could=Effect.MOVE)
            )


def _names_in(block: Block) -> set[str]:
    names = set(block.attributes)
    for inner in block.blocks:
        names |= {inner.field_name, *_names_in(inner)}
    return names


class Deployed:
    """What one instance of a resource deploys. `variables` may give its placeholders their values."""

    def __init__(self, instance: BlockInstance, variables: Mapping[str, Any]) -> None:
        self._instance = instance
        self._variables = variables
        self.unknowns: dict[str, Unknown] = {}  # by the name of each placeholder
        self.files: set[Path] = set()  # those that its documents come from
        self.cautions: list[Caution] = []  # about what is written, and is not applied
        self.item = self._object()  # None if not even its kind is known

    def with_unknowns(self, value: Any) -> Any:
        """Return data with an Unknown for each value that holds one of the placeholders."""
        if isinstance(value, str):
            names = (found["name"] for found in PLACEHOLDER.finditer(value))
            return next((self.unknowns[name] for name in names if name in self.unknowns), value)
        if not isinstance(value, dict | list):
            return value
        keys = list(value if isinstance(value, dict) else range(len(value)))
        for key in keys:
            if isinstance(unknown := self.with_unknowns(key), Unknown):
                return unknown
        result: Any = copy(value)
        for key in keys:
            result[key] = self.with_unknowns(value[key])
        return result

    def _object(self) -> Json | None:
        kind, values = self._instance.kind, copy(self._instance.values)
        if kind == RELEASE:
            return self._release(values)
        if kind == "kubectl_manifest":
            item, *others = self._documents(values.get("yaml_body"), "yaml_body") or [None]
            if others:
                fix = "Give each document a resource, as with kubectl_file_documents."
                self._warn("applies only the first document of its manifest", place(others[0]), fix)
            item = self._named(item, (), "yaml_body")
            if isinstance(item, dict) and (namespace := values.get("override_namespace")):
                child(item, "metadata")["namespace"] = self._named(namespace, ("namespace",), "yaml_body")
        elif kind == "kubernetes_manifest":
            item = self._named(values.get("manifest"), (), "manifest")
        else:
            item = self._named(typed.as_object(kind, values), (), "")
        header = (dig(item, key) for key in ("apiVersion", "kind"))
        if not all(isinstance(part, str) and "${" not in part for part in header):
            return None
        is_shapeless = any(isinstance(item.get(key), str) for key in ("metadata", "spec"))
        if is_shapeless:
            return None
        if kind in MANIFESTS and not self.files:
            self.files.update(origins.from_decoded_file(item, self._instance))
        if kind == "kubernetes_manifest":
            for key, at in api_types.prune(item):
                self._warn(f"drops {key}, which is no field here", at, "Move it to its place, or remove it.")
        return mapping(item)

    def _warn(self, text: str, at: Location, fix: str) -> None:
        subject = f"{self._instance.kind}.{self._instance.label}"
        self.cautions.append(Caution(Code.IDLE_SETTING, f"{subject} {text}", at, fix))

    def _release(self, given: Json) -> Json:
        """Return an object that stands for a release, with its values as maps."""
        instance = self._instance
        item = code_object(RELEASE, instance.label, instance.at)
        spec = item["spec"] = Map(at=instance.at)
        for name in given.keys() & {*_OF_A_RELEASE, *SETTERS}:
            value = given[name]
            spec[name] = self._setters(value, name) if name in SETTERS else self._named(value, (name,), name)
            spec.places[name] = place(given, name)
        texts = given.get("values") or []
        spec.places["values"] = place(given, "values")
        spec["values"] = Seq(at=place(given, "values"))
        for text in filter(None, texts if isinstance(texts, list) else [texts]):
            loaded = self._documents(text, "values")
            whole = MARK if isinstance(text, str) and MARK in text else text
            # The provider reads only the first document.
            values = whole if loaded is None else next(iter(loaded), None) or {}
            spec["values"].append(
                self._named(values, () if isinstance(values, dict) else ("values",), "values")
            )
        # The provider applies set_wo only with a revision. Only the source shows what that sets.
        if instance.block and not spec.pop("set_wo_revision", None):
            spec.pop("set_wo", None)
        if (changes := lifecycle.written(instance)) and lifecycle.covers_values(changes):
            spec["ignore_changes"], spec.places["ignore_changes"] = True, changes.at
        item["aliases"] = instance.aliases
        item["folder"] = str(instance.folder)
        return item

    def _setters(self, entries: Any, setter: str) -> Any:
        """Return the entries of `set` or the like. A secret is kept only if it could say where pods go."""
        if not isinstance(entries, list):
            return self._named(entries, (setter,), setter)
        result = Seq(at=place(entries))
        for index, entry in enumerate(entries):
            name = dig(entry, "name")
            if isinstance(entry, dict) and isinstance(name, str):
                value = entry.get("value")
                is_plain = is_placement_key(name) or str(value).lower() in ("true", "false")
                if setter in ("set_sensitive", "set_wo") and not is_plain and not isinstance(value, Unknown):
                    value = SENSITIVE
                named = self._named(value, (name,), setter)
                entry["value"] = named
            result.append(self._named(entry, (setter, str(index)), setter))
        return result

    def _documents(self, text: object, field: str) -> list[Any] | None:
        """Parse a text, with the lines of the heredoc, the file or the expression that it comes from."""
        if not isinstance(text, str):
            return None
        instance = self._instance
        at = origins.first_line(text, instance)
        try:
            loaded = documents.parse("\n" * (at.line - 1 if at else 0) + text, (at or instance.at).file)
        except InputError:  # its message could quote a value
            return None
        if at:
            self.files.add(Path(at.file))
            return copy(loaded)  # what is parsed is shared, and this is about to change
        return [instance.located(field, document) for document in loaded]

    def _named(self, value: Any, path: tuple[str, ...], field: str) -> Any:
        """Return data with a placeholder for each Unknown and each mark."""
        if isinstance(value, Unknown):
            return self._placeholder(path, value, is_whole=True)
        if isinstance(value, str) and MARK in value:
            why = self._instance.why_unknown(field)
            if value == MARK:
                return self._placeholder(path, why, is_whole=True)
            first, *rest = value.split(MARK)
            for number, text in enumerate(rest, 1):
                first += self._placeholder((*path, str(number)) if rest[1:] else path, why) + text
            return first
        if isinstance(value, list):
            value[:] = (self._named(item, (*path, str(index)), field) for index, item in enumerate(value))
        elif isinstance(value, dict):
            for key in list(value):
                own_key = self._named(key, (*path, "key"), field) if MARK in key else key
                value[str(own_key)] = self._named(value.pop(key), (*path, key), field)
        return value

    def _placeholder(self, path: tuple[str, ...], why: Unknown, *, is_whole: bool = False) -> Any:
        """Name a placeholder for the one variable that it lacks, or else for its place."""
        instance = self._instance
        key = [] if instance.key is None else [str(instance.key)]
        name = re.sub(
            r"[^\w.-]+", "_", ".".join([instance.kind, instance.label, *key, *path]), flags=re.ASCII
        )
        if name in self._variables:
            return copy(self._variables[name]) if is_whole else as_text(self._variables, name)
        if why.lacks_one_variable and isinstance(why.fix, SetVariable):
            name = why.fix.name
        self.unknowns[name] = why
        return f"${{{name}}}"
