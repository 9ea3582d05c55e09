"""Has some blocks of a root module evaluated, and gives their instances."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from placeproof.data import Map
from placeproof.errors import Location, SetVariable, StatePool, listed
from placeproof.files.unknown import Unknown
from placeproof.terraform import evidence, hcl, modules, tofu
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.scratch import Scratch, WantedBlock, is_sensitive
from placeproof.terraform.tofu import Evaluated
from placeproof.terraform.values import OF_KUBERNETES, SENSITIVE, BlockInstance, Converter, Lines
from placeproof.tools.parallel import side_by_side

WORKSPACE = "terraform.workspace"


def evaluated(root: ModuleScope, wanted: Sequence[WantedBlock]) -> list[BlockInstance]:
    """Return the instances of some blocks. Documents get marks, and no other value must, so they go apart."""
    groups = ([item for item in wanted if item.makes_documents is own] for own in (False, True))
    scratches = [Scratch(root, group, root.given.get(WORKSPACE)) for group in groups if group]
    results = side_by_side(lambda module: list(_instances(module)), scratches, "evaluating Terraform")
    return [instance for result in results for instance in result]


def variables_of(scope: ModuleScope, expressions: Iterable[Expression]) -> list[str]:
    """Return the root module's variables that some expressions depend on."""
    return [use.name for use in modules.closure(scope, expressions).uses if is_root_variable(use)]


def unused(
    called: ModuleScope, arguments: Iterable[str], blocks: Iterable[tuple[ModuleScope, Block]]
) -> set[str]:
    """Return those arguments of a module's call that reach none of some blocks in it."""
    left = set(arguments)
    for scope, block in blocks:
        uses = modules.closure(scope, block.expressions()).uses
        left -= {use.name for use in uses if use.scope is called and use.kind == "variable"}
    return left


def _aliases(root: ModuleScope) -> list[str]:
    """Return the aliases of the providers through which a root module reaches Kubernetes."""
    found = set()
    for scope in root.below():
        for (block_type, resource_type, *_), block in scope.blocks.items():
            if block_type == "resource" and resource_type.startswith(OF_KUBERNETES):
                found.add(_alias(scope, block))
    return sorted(found)


def _alias(scope: ModuleScope, block: Block) -> str:
    """Return the root module's alias of a resource's provider, such as tools for helm.tools."""
    name = block.literal("provider") or block.labels[0].partition("_")[0]
    for outer in scope.above():
        passed = outer.call.attributes.get("providers") if outer.call else None
        given = (passed and hcl.as_object(passed)) or {}
        if name in given:
            name = given[name].text.strip()
    return name.partition(".")[2]


def texts_of(item: WantedBlock) -> list[evidence.Text]:
    expressions = item.expressions() if item.fields else item.block.expressions()
    return evidence.texts(item.scope, [*expressions, *modules.repeats(item.block)])


def _instances(module: Scratch) -> Iterator[BlockInstance]:
    results = list(_results(module, tofu.evaluate(module), module.root, ""))
    uncounted = {item for item, result, _ in results if result.is_hidden}
    if uncounted:
        # One instance with an unknown key stands for however many there are.
        module.uncounted |= uncounted
        results = list(_results(module, tofu.evaluate(module), module.root, ""))
    converters = cache(partial(_converter, module))
    texts = cache(texts_of)
    aliases = _aliases(module.root)
    for item, result, address in results:
        for index in result.indexes():
            key = result.part(index).part("key")
            yield BlockInstance(
                type=item.type,
                kind=item.block.labels[0] if item.block.type == "resource" else "module",
                label=item.block.labels[-1],
                key=None if key.is_hidden else key.value,
                module=address,
                at=item.block.at,
                values=_values(item, result.part(index), partial(converters, item)),
                may_not_exist=_why_uncounted(module, item),
                texts=partial(texts, item),
                block=item.block,
                written=_written(item.block, item.fields),
                declaration=(item.scope, _address(item)),
                folder=module.root.folder,
                converter=partial(converters, item),
                variables=partial(
                    variables_of, item.scope, [*item.expressions(), *modules.repeats(item.block)]
                ),
                alias=_alias(item.scope, item.block),
                aliases=aliases,
                scope=item.scope,
            )


def _written(block: Block, fields: frozenset[str]) -> dict[str, Location]:
    """Return the names in a block, and in those of its blocks that are read."""
    names = {name: value.at for name, value in block.attributes.items() if value.text.strip() != "null"}
    names = {name: at for name, at in names.items() if name not in block.loose or name in fields}
    for inner in block.blocks:
        names[inner.field_name] = inner.at
        if inner.field_name in fields:
            contents = inner.blocks[:1] if inner.type == "dynamic" else [inner]
            for content in contents:
                names |= _written(content, fields)
    return names


def _address(item: WantedBlock) -> str:
    labels = item.block.labels
    return ".".join(labels) if item.block.type == "resource" else f"module.{labels[0]}"


def _results(
    module: Scratch, result: Evaluated, scope: ModuleScope, address: str
) -> Iterator[tuple[WantedBlock, Evaluated, str]]:
    """Yield each block's instances in each call of its module, with the address of that call."""
    blocks = result.part("blocks")
    for index in sorted(blocks.indexes(), key=int):
        yield module.wanted[int(index)], blocks.part(index), address
    for name in result.part("modules").indexes():
        calls = result.part("modules").part(name)
        for index in calls.indexes():
            inner = f"{address}module.{name}[{index}]."
            yield from _results(module, calls.part(index).part("value"), scope.children[name], inner)


def _values(item: WantedBlock, instance: Evaluated, converter_of: Callable[[str], Converter]) -> Map:
    values = Map(at=item.block.at)
    given = instance.part("value")
    for name in given.indexes():
        converter = converter_of(name)
        first = item.block.attributes.get(name) or next(
            block for block in item.block.blocks if block.field_name == name
        )
        anchor = converter.lines.find(instance.part("key").value, ())
        values.places[name] = first.at
        values[name] = converter.convert(given.part(name), first.at, (anchor,) if anchor else ())
    return values


def _converter(module: Scratch, item: WantedBlock, name: str) -> Converter:
    expressions = item.expressions(name or None)
    if any(re.search(r"\b(each|count)\.", expression.text) for expression in expressions):
        expressions += modules.repeats(item.block)
    closure = modules.closure(item.scope, expressions)
    lines = Lines(expression for _, expression in closure.expressions)
    return Converter(cache(partial(_why_unknown, module, closure)), lines)


def _why_uncounted(module: Scratch, item: WantedBlock) -> Unknown | None:
    if item in module.uncounted:
        return _why_unknown(module, modules.closure(item.scope, modules.repeats(item.block)))
    for scope in item.scope.above():
        if scope in module.uncounted and scope.parent and scope.call:
            return _why_unknown(module, modules.closure(scope.parent, modules.repeats(scope.call)))
    return None


def _why_unknown(module: Scratch, closure: modules.Closure) -> Unknown:
    """Say what could make a value unknown, of all that it depends on."""
    variables = {
        use.name: use.scope.blocks["variable", use.name] for use in closure.uses if is_root_variable(use)
    }
    unset = [name for name, block in variables.items() if _has_no_value(block, module.root.given.get(name))]
    outside = [use.name for use in sorted(closure.uses, key=_is_undeclared) if use.kind == "outside"]
    if WORKSPACE in outside and not module.workspace:
        unset.append(WORKSPACE)
    if unset:
        line = ", ".join(f"{name}: VALUE" for name in unset)
        source = f"the variable {unset[0]}, which has no value"
        if len(unset) > 1:
            source = f"the variables {listed(unset)}, which have no value"
        if given := next(filter(None, map(module.root.given.get, unset)), None):
            source += f" that is sure (see {given.at})"
        remedy = SetVariable(f"Set it in the Cluster: variables: {{{line}}}", name=unset[0])
        is_all = len(unset) == 1 and not outside and not any(map(is_sensitive, variables.values()))
        return Unknown(source, remedy, is_a_variable=True, lacks_one_variable=is_all)
    fix = StatePool("Give the output of terraform show -json, or state it under the Cluster's pools.")
    slots = (module.slots.get(pair) for pair in closure.expressions)
    for slot in slots:
        if slot and slot.failure:
            return Unknown(f"{slot.expression.at}, which cannot be evaluated ({slot.failure.lower()})", fix)
    if any(map(is_sensitive, variables.values())) and not outside:
        return SENSITIVE
    return Unknown(f"{listed(outside, most=3) or 'a value'}, which the source does not show", fix)


def _has_no_value(variable: Block, given: Expression | None) -> bool:
    return given.text == UNKNOWN if given else "default" not in variable.attributes


def is_root_variable(use: modules.Use) -> bool:
    return use.kind == "variable" and use.scope.parent is None


def _is_undeclared(use: modules.Use) -> bool:
    """Return whether a name may be a file's or a loop's, which only looks like a resource's."""
    parts = tuple(use.name.split("."))
    return parts not in use.scope.blocks and ("resource", *parts) not in use.scope.blocks
