"""Reads a root module's source: picks the blocks that make nodes, and has them evaluated."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from placeproof.data import Map
from placeproof.errors import InputError, Location, SetVariable, StatePool, listed
from placeproof.files.intake import Intake
from placeproof.files.unknown import Unknown
from placeproof.model import versions
from placeproof.model.remarks import Effect, doubts_in
from placeproof.pools import bootstrap, drivers
from placeproof.pools.reading import Pools, Reading
from placeproof.pools.terraform import clusters, inputs, manifests, resources
from placeproof.pools.terraform.inputs import WORKSPACE
from placeproof.terraform import evidence, files_in, modules, templates, tofu
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.scratch import Scratch, WantedBlock
from placeproof.terraform.tofu import Evaluated
from placeproof.terraform.values import SENSITIVE, BlockInstance, Converter, Lines

_MOST_VERSIONS_TRIED = 8  # each try costs a run of OpenTofu
_NOT_SURE = ("aws_launch_template", "aws_eks_cluster", "karpenter", "policies", "applied", "handed")


def read(folder: Path, reading: Reading) -> Pools:
    root = modules.load(folder, reading.intake.skips)
    root.given = inputs.given(root, reading.variables)
    workspace = root.given.pop(WORKSPACE, None)
    wanted = wanted_blocks(root)
    module = Scratch(root, wanted, workspace)
    instances = list(_instances(module)) if wanted else []
    pools = resources.read(instances, reading)
    pools.notes += inputs.misspelt(root, reading.variables, module.variables)

    def summary(of: list[BlockInstance]) -> tuple[object, list[int]]:
        """Return what decides a rule's result, and then the counts, which only a scenario depends on."""
        own = replace(reading, intake=Intake(reading.intake.ignore))
        made = resources.read(of, own)
        return (made.summary, len(doubts_in(own.intake.ledger))), [spec.count for spec in made.specs]

    as_given = cache(lambda: summary(instances))

    def effect_of(values: inputs.Values) -> Effect:
        try:
            other = summary(_instances_with(values, root, wanted, workspace))
        except InputError:  # one value is not valid, so nothing shows what the others do
            return Effect.ANY
        usual = as_given()
        if other[0] != usual[0]:
            return Effect.ANY
        return Effect(0) if other == usual else Effect.CROWD

    # Files that differ only in the cluster's version give the same pools.
    of_pools = Scratch(
        root, [item._replace(fields=item.fields - clusters.VERSIONS) for item in wanted]
    ).variables
    inputs.report_unloaded(root, of_pools, reading, effect_of)
    inputs.report_unloaded_policies(root, _variables_of_installers(root), reading)
    if others := _other_minors(root, wanted, workspace, reading):
        pools.versions = [*(pools.versions or [versions.DEFAULT]), *others]
    sources = {path for scope in root.below() for path in files_in(scope.folder)}
    reading.intake.included |= sources | {Path(text.at.file) for item in wanted for text in _texts(item)}
    pools.extend(manifests.not_applied(folder, reading))
    pools.driver_checks.append(cache(partial(_installs_driver, root)))
    return pools


def _instances_with(
    values: inputs.Values, root: ModuleScope, wanted: list[WantedBlock], workspace: Expression | None
) -> list[BlockInstance]:
    """Return the instances as they would be with other values of some variables."""
    given = root.given
    root.given = given | values
    try:
        return list(_instances(Scratch(root, wanted, workspace)))
    finally:
        root.given = given


def _other_minors(
    root: ModuleScope, wanted: list[WantedBlock], workspace: Expression | None, reading: Reading
) -> list[str]:
    """Return the minors that the cluster would run with each file of variables that is not loaded."""

    def clusters_with(fields: frozenset[str]) -> list[WantedBlock]:
        return [item._replace(fields=item.fields & fields) for item in wanted if item.type in clusters.KINDS]

    ways = inputs.unloaded(root, Scratch(root, clusters_with(clusters.VERSIONS)).variables, reading)
    if None in ways or len(ways) > _MOST_VERSIONS_TRIED:
        return list(versions.MINORS)
    named = clusters_with(clusters.VERSIONS | {"name", "cluster_name", "create"})  # `ignore` goes by name
    aside = replace(reading, intake=Intake(reading.intake.ignore))
    found = []
    for values in filter(None, ways):
        try:
            pools = resources.read(_instances_with(values, root, named, workspace), aside)
        except InputError:
            return list(versions.MINORS)
        found += pools.versions or ([versions.DEFAULT] if pools.clusters else [])
    return found


def wanted_blocks(root: ModuleScope, *, only_sure: bool = False) -> list[WantedBlock]:
    """Return the blocks that could make nodes. With `only_sure`, those that only might are left out."""
    wanted = []
    for scope in root.below():
        for block in scope.blocks.values():
            is_remote_call = block.type == "module" and block.labels[0] not in scope.children
            if block.type != "resource" and not is_remote_call:
                continue
            text = cache(partial(_joined_texts, scope, tuple(block.expressions())))
            row = resources.row_of(scope, block, text)
            if (
                row
                and only_sure
                and (row in _NOT_SURE or (row == "manifest" and not manifests.makes_nodes(text())))
            ):
                continue
            if row:
                evaluated = templates.with_parts(block) if row == "manifest" else block
                wanted.append(WantedBlock(scope, evaluated, row, resources.ROWS[row].fields))
    return wanted


def _installs_driver(root: ModuleScope) -> bool:
    texts = []
    for scope, block in _installers(root):
        turned_on = (name for name in block.attributes if block.literal(name) != "false")
        texts.append(" ".join(turned_on) + _joined_texts(scope, tuple(block.expressions())))
    return drivers.is_installed_by(map(bootstrap.without_comments, texts))


def _variables_of_installers(root: ModuleScope) -> list[str]:
    uses: dict[modules.Use, None] = {}
    for scope, block in _installers(root):
        uses |= modules.closure(scope, block.expressions()).uses
    return [use.name for use in uses if _is_root_variable(use)]


def _installers(root: ModuleScope) -> Iterator[tuple[ModuleScope, Block]]:
    """Yield each block that could install something in the cluster."""
    for scope in root.below():
        for (kind, *labels), block in scope.blocks.items():
            is_remote_call = kind == "module" and labels[0] not in scope.children
            if is_remote_call or (kind == "resource" and labels[0].startswith(resources.INSTALLERS)):
                yield scope, block


def _joined_texts(scope: ModuleScope, expressions: tuple[Expression, ...]) -> str:
    return evidence.joined(evidence.texts(scope, expressions))


def _texts(item: WantedBlock) -> list[evidence.Text]:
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
    texts = cache(_texts)
    cluster_sources = cache(_cluster_sources)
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
                cluster_sources=cluster_sources(item),
            )


def _written(block: Block, fields: frozenset[str]) -> dict[str, Location]:
    """Return the names in a block, and in those of its blocks that are read."""
    names = {name: value.at for name, value in block.attributes.items() if value.text.strip() != "null"}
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


def _cluster_sources(item: WantedBlock) -> set[tuple[ModuleScope, str]]:
    """Return the resources and the remote modules that the name of a pool's cluster comes from."""
    expressions = [part for name, part in item.block.attributes.items() if name in clusters.KEYS]
    if any("each." in expression.text for expression in expressions):
        expressions += modules.repeats(item.block)
    uses = modules.closure(item.scope, expressions).uses
    return {(use.scope, use.name) for use in uses if use.kind == "outside"}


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
    expressions = item.expressions(name)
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
        use.name: use.scope.blocks["variable", use.name] for use in closure.uses if _is_root_variable(use)
    }
    unset = [
        name
        for name, block in variables.items()
        if name not in module.root.given and "default" not in block.attributes
    ]
    outside = [use.name for use in sorted(closure.uses, key=_is_undeclared) if use.kind == "outside"]
    if WORKSPACE in outside and not module.workspace:
        unset.append(WORKSPACE)
    if unset:
        line = ", ".join(f"{name}: VALUE" for name in unset)
        source = f"the variable {unset[0]}, which has no value"
        if len(unset) > 1:
            source = f"the variables {listed(unset)}, which have no value"
        remedy = SetVariable(f"Set it in the Cluster: variables: {{{line}}}", name=unset[0])
        return Unknown(source, remedy, is_a_variable=True)
    fix = StatePool("Give the output of terraform show -json, or state it under the Cluster's pools.")
    slots = (module.slots.get(pair) for pair in closure.expressions)
    for slot in slots:
        if slot and slot.failure:
            return Unknown(f"{slot.expression.at}, which cannot be evaluated ({slot.failure.lower()})", fix)
    if any(block.literal("sensitive") == "true" for block in variables.values()) and not outside:
        return SENSITIVE
    return Unknown(f"{listed(outside, most=3) or 'a value'}, which the source does not show", fix)


def _is_root_variable(use: modules.Use) -> bool:
    return use.kind == "variable" and use.scope.parent is None


def _is_undeclared(use: modules.Use) -> bool:
    """Return whether a name may be a file's or a loop's, which only looks like a resource's."""
    parts = tuple(use.name.split("."))
    return parts not in use.scope.blocks and ("resource", *parts) not in use.scope.blocks
