"""Writes a module that holds only the expressions that we need, and no provider.

An expression is copied as it is. Around it goes a `for` that binds each name which only a provider could
resolve, such as `aws_subnet`, to an unknown value. So OpenTofu itself works out what stays unknown.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from placeproof.terraform import evidence, filling, functions, hcl, modules
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope

RESULT = "terraform_data.result"
MARK = re.compile(r"/\*slot (\d+)\*/")
START = "/*start*/"
# A plan does not know a random id, nor the type of what is decoded from it.
_PREAMBLE = "locals {\n  placeproof_unknown = jsondecode(uuid())\n}\n"


class WantedBlock(NamedTuple):
    """A resource or a module call, and those of its arguments that we need."""

    scope: ModuleScope
    block: Block
    type: str  # its row in the table of resources
    fields: frozenset[str]  # at any depth
    makes_documents: bool = False  # its values are Kubernetes objects, or a chart's values

    def expressions(self, name: str | None = None) -> list[Expression]:
        """Return the expressions of one field, or of all."""
        return list(_expressions(self.block, self.fields, name))


@dataclass
class Slot:
    """One expression, as the scratch module has it."""

    number: int
    expression: Expression
    text: str
    failure: str = ""  # why all or a part of it was replaced by an unknown value


@dataclass
class Scratch:
    root: ModuleScope
    wanted: Sequence[WantedBlock]
    workspace: Expression | None = None
    slots: dict[tuple[ModuleScope, Expression], Slot] = field(default_factory=dict)
    uncounted: set[WantedBlock | ModuleScope] = field(
        default_factory=set
    )  # their count or for_each is unknown
    types_unknowns: bool = False

    def __post_init__(self) -> None:
        self._fills = any(item.makes_documents for item in self.wanted)
        self._uses: dict[modules.Use, None] = {}
        for item in self.wanted:
            self._uses |= modules.closure(
                item.scope, [*item.expressions(), *modules.repeats(item.block)]
            ).uses
        holders = {scope for item in self.wanted for scope in item.scope.above()}
        for scope in holders:
            if scope.parent and scope.call:
                self._uses |= modules.closure(scope.parent, modules.repeats(scope.call)).uses
        self._scopes = holders | {scope for use in self._uses for scope in use.scope.above()}

    @property
    def variables(self) -> list[str]:
        """The root module's variables that the wanted blocks depend on."""
        return self._used(self.root, "variable")

    def files(self) -> dict[str, str]:
        """Return the text of each file, by its path."""
        call = "\n".join(self._call("root", self.root))
        result = 'resource "terraform_data" "result" {\n  input = module.root.placeproof\n}\n'
        texts = {"main.tf": f"{_PREAMBLE}{call}\n{result}"}
        records = [{"Key": "", "Source": "", "Dir": "."}]
        for path, scope in self._paths(("root",), self.root):
            texts["/".join((*path, "main.tf"))] = "\n".join(self._module(scope))
            records.append({"Key": ".".join(path), "Source": f"./{path[-1]}", "Dir": "/".join(path)})
        # This is all that `init` would do for local modules.
        return texts | {".terraform/modules/modules.json": json.dumps({"Modules": records})}

    def _paths(
        self, path: tuple[str, ...], scope: ModuleScope
    ) -> Iterator[tuple[tuple[str, ...], ModuleScope]]:
        yield path, scope
        for name, child in self._children(scope).items():
            yield from self._paths((*path, name), child)

    def _children(self, scope: ModuleScope) -> dict[str, ModuleScope]:
        return {name: child for name, child in scope.children.items() if child in self._scopes}

    def _used(self, scope: ModuleScope, kind: str) -> list[str]:
        return [use.name for use in self._uses if use.scope is scope and use.kind == kind]

    def _module(self, scope: ModuleScope) -> Iterator[str]:
        yield _PREAMBLE
        for name in self._used(scope, "variable"):
            yield from _variable(scope.blocks["variable", name], is_hidden=not self._fills)
        for name in self._used(scope, "local"):
            yield f"locals {{\n{name} = {self._value(scope, scope.locals[name])}\n}}"
        for name in self._used(scope, "output"):
            value = scope.blocks["output", name].attributes.get("value")
            yield f'output "{name}" {{\nvalue = {self._value(scope, value) if value else "null"}\n}}'
        for name, child in self._children(scope).items():
            yield from self._call(name, child)
        yield 'output "placeproof" {\nvalue = {\nblocks = {'
        for index, item in enumerate(self.wanted):
            if item.scope is scope:
                yield f'"{index}" = {self._instances(item)}'
        yield "}\nmodules = {"
        for name, child in self._children(scope).items():
            is_repeated = child.call and modules.repeats(child.call) and child not in self.uncounted
            calls = f"module.{name}" if is_repeated else f"[module.{name}]"
            yield f'"{name}" = [for key, call in {calls} : {{ key = key, value = call.placeproof }}]'
        yield "}\n}\n}\n"

    def _call(self, name: str, child: ModuleScope) -> Iterator[str]:
        yield f'module "{name}" {{\nsource = "./{name}"'
        caller = child.parent or child
        hidden = ("each", "count") if child in self.uncounted else ()
        for key in ("for_each", "count") if child.call and not hidden else ():
            if child.call and key in child.call.attributes:
                yield f"{key} = {self._value(caller, child.call.attributes[key])}"
        for variable in self._used(child, "variable"):
            if self._fills and is_sensitive(child.blocks["variable", variable]):
                yield f"{variable} = {UNKNOWN}"  # or else it would hide each document that it is in
            elif variable in child.given:
                yield f"{variable} = {self._value(caller, child.given[variable], unknown=hidden)}"
            elif "default" not in child.blocks["variable", variable].attributes:
                yield f"{variable} = {UNKNOWN}"
        yield "}"

    def _instances(self, item: WantedBlock) -> str:
        """Return a list with the key and the values of each instance of a block."""
        attributes = item.block.attributes
        values = self._object(item, item.block, ())
        if item in self.uncounted:
            return (
                f"[for each in [{UNKNOWN}] : [for count in [each] : {{ key = null, value = {values} }}][0]]"
            )
        if "for_each" in attributes:
            pairs = _pairs(self._value(item.scope, attributes["for_each"]))
            return f"[for each in {pairs} : {{ key = each.key, value = {values} }}]"
        if "count" in attributes:
            indexes = (
                f"[for index in range({self._value(item.scope, attributes['count'])}) : {{ index = index }}]"
            )
            return f"[for count in {indexes} : {{ key = count.index, value = {values} }}]"
        return f"[{{ key = null, value = {values} }}]"

    def _object(self, item: WantedBlock, block: Block, iterators: tuple[str, ...]) -> str:
        """Return a block's values. Nested blocks give a list of lists, so that one can be unknown alone."""
        entries = [
            f'"{name}" = {self._value(item.scope, expression, iterators)}'
            for name, expression in block.attributes.items()
            if name in item.fields and not (name == "count" and block is item.block)
        ]
        nested: dict[str, list[str]] = {}
        for inner in block.blocks:
            if inner.field_name in item.fields:
                nested.setdefault(inner.field_name, []).append(self._nested(item, inner, iterators))
        entries += (
            f'"{name}" = {{ placeproof_blocks = [{", ".join(lists)}] }}' for name, lists in nested.items()
        )
        return "{\n" + "\n".join(entries) + "\n}"

    def _nested(self, item: WantedBlock, block: Block, iterators: tuple[str, ...]) -> str:
        if block.type != "dynamic":
            return f"[{self._object(item, block, iterators)}]"
        if "for_each" not in block.attributes or not block.blocks:
            return UNKNOWN
        iterator = block.literal("iterator") or block.field_name
        pairs = _pairs(self._value(item.scope, block.attributes["for_each"], iterators))
        return f"[for {iterator} in {pairs} : {self._object(item, block.blocks[0], (*iterators, iterator))}]"

    def _value(
        self,
        scope: ModuleScope,
        expression: Expression,
        iterators: Collection[str] = (),
        unknown: Collection[str] = (),
    ) -> str:
        """Return an expression with the names bound that the scratch module lacks."""
        if (scope, expression) not in self.slots:
            text = expression.text
            if self.types_unknowns:
                text = functions.with_typed_unknowns(text, scope)
            text = functions.rewritten(text, scope.runs_in or self.root.folder, evidence.laid_over(self.root))
            text = filling.filled(text) if self._fills else text
            self.slots[scope, expression] = Slot(len(self.slots), expression, text)
        slot = self.slots[scope, expression]
        bound = dict.fromkeys(unknown, UNKNOWN) | self._bindings(scope, slot.text)
        text = f"({START}{slot.text}\n)"
        for name, value in bound.items():
            if name not in iterators:
                text = f"[for {name} in [{value}] : {text}][0]"
        return f"/*slot {slot.number}*/{text}"

    def _bindings(self, scope: ModuleScope, text: str) -> dict[str, str]:
        references = modules.references(text)
        bound = {reference.root: UNKNOWN for reference in references if modules.is_outside(scope, reference)}
        calls = {reference.name for reference in references if reference.root == "module"}
        # The outputs of a call that is evaluated once, in place of an unknown number of times, are unknown.
        known = {name for name in calls if scope.children.get(name) in self._scopes - self.uncounted}
        if calls - known:
            pairs = (f'"{name}" = {f"module.{name}" if name in known else UNKNOWN}' for name in sorted(calls))
            bound["module"] = f"{{ {', '.join(pairs)} }}"
        if "data" in bound:
            bound["data"] = _data_sources(scope, references)
        if "terraform" in bound and self.workspace:
            bound["terraform"] = f"{{ workspace = {self.workspace.text} }}"
        if any(reference.root == "path" for reference in references):
            own = hcl.quoted(scope.folder.as_posix())
            top = hcl.quoted(self.root.folder.as_posix())
            bound["path"] = f"{{ module = {own}, root = {top}, cwd = {top} }}"
        return bound


def _expressions(block: Block, fields: Collection[str], only: str | None = None) -> Iterator[Expression]:
    for name, expression in block.attributes.items():
        if name in fields and only in (None, name):
            yield expression
    for inner in block.blocks:
        if inner.field_name in fields and only in (None, inner.field_name):
            yield from modules.repeats(inner) if inner.type == "dynamic" else ()
            for content in inner.blocks[:1] if inner.type == "dynamic" else [inner]:
                yield from _expressions(content, fields)


def _data_sources(scope: ModuleScope, references: list[modules.Reference]) -> str:
    """Return an object with the data sources that some references name. Most are unknown."""
    by_type: dict[str, list[str]] = {}
    for root, data_type, name in references:
        if root == "data":
            local = modules.data_local(data_type, name)
            value = f"local.{local}" if local in scope.locals else UNKNOWN
            by_type.setdefault(data_type, []).append(f'"{name}" = {value}')
    types = (f'"{data_type}" = {{ {", ".join(entries)} }}' for data_type, entries in by_type.items())
    return f"{{ {', '.join(types)} }}"


def _pairs(collection: str) -> str:
    return f"[for key, value in {collection} : {{ key = key, value = value }}]"


def is_sensitive(variable: Block) -> bool:
    return "true" in (variable.literal("sensitive"), variable.literal("ephemeral"))


def _variable(block: Block, *, is_hidden: bool) -> Iterator[str]:
    """Yield a variable without its validations, which may refer to anything."""
    yield f'variable "{block.labels[0]}" {{'
    for name in ("type", "default", "nullable"):
        if name in block.attributes:
            yield f"{name} = {block.attributes[name].text}"
    if is_hidden and is_sensitive(block):
        yield "sensitive = true"
    yield "}"
