"""Reads a root module's source: picks the blocks that make nodes, and has them evaluated."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from placeproof.data import Map, place, spelling
from placeproof.errors import Location, SetVariable, StatePool, closest, listed
from placeproof.files import files, variables
from placeproof.files.unknown import Unknown
from placeproof.model.remarks import Caution, Code, Remark
from placeproof.pools.reading import Pools, Reading
from placeproof.pools.terraform import clusters, manifests, resources
from placeproof.terraform import evidence, hcl, modules, templates, tofu
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.scratch import Scratch, WantedBlock
from placeproof.terraform.tofu import Evaluated
from placeproof.terraform.values import SENSITIVE, BlockInstance, Converter, Lines

_NOT_SURE = ("aws_launch_template", "aws_eks_cluster", "karpenter")
WORKSPACE = "terraform.workspace"


def read(folder: Path, reading: Reading) -> Pools:
    root = modules.load(folder, reading.intake.skips)
    root.given = _given_variables(root, reading.variables)
    workspace = root.given.pop(WORKSPACE, None)
    module = Scratch(root, wanted_blocks(root), workspace)
    instances = list(_instances(module)) if module.wanted else []
    pools = resources.read(instances, reading)
    pools.notes += _misspelt_variables(root, reading.variables, module.variables)
    _note_unloaded_files(root, module.variables, reading)
    applied = {text.at.file for item in module.wanted for text in _texts(item)}
    pools.extend(manifests.not_applied(folder, applied, reading))
    return pools


def wanted_blocks(root: ModuleScope, *, only_sure: bool = False) -> list[WantedBlock]:
    """Return the blocks that could make nodes. With `only_sure`, those that only might are left out."""
    wanted = []
    for scope in root.below():
        for block in scope.blocks.values():
            is_remote_call = block.type == "module" and block.labels[0] not in scope.children
            if block.type != "resource" and not is_remote_call:
                continue
            text = cache(partial(_joined_texts, scope, tuple(block.expressions())))
            row = resources.row_of(block, text)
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


def _joined_texts(scope: ModuleScope, expressions: tuple[Expression, ...]) -> str:
    return evidence.joined(evidence.texts(scope, expressions))


def _texts(item: WantedBlock) -> list[evidence.Text]:
    return evidence.texts(item.scope, [*item.expressions(), *modules.repeats(item.block)])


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
                declaration=(item.scope, _address(item)),
                cluster_sources=cluster_sources(item),
            )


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


def _given_variables(root: ModuleScope, stated: Mapping[str, Any]) -> dict[str, Expression]:
    """Return an expression for each variable that has a value. The Cluster's `variables` win."""
    values: dict[str, Expression] = {}
    for path in _automatic_files(root.folder):
        if path.suffix == ".json":
            values |= _literals(root, variables.read_file(path, Location(str(path))))
        else:
            values |= hcl.load(path).attributes
    values |= _literals(root, stated)
    return {
        name: value for name, value in values.items() if name == WORKSPACE or name in root.names("variable")
    }


def _automatic_files(folder: Path) -> list[Path]:
    """Return the files of variables that Terraform loads without being asked, in its order."""
    named = [folder / "terraform.tfvars", folder / "terraform.tfvars.json"]
    automatic = sorted([*folder.glob("*.auto.tfvars"), *folder.glob("*.auto.tfvars.json")])
    return list(filter(files.is_file, [*named, *automatic]))


def _literals(root: ModuleScope, stated: Mapping[str, Any]) -> dict[str, Expression]:
    literals = {}
    for key in stated:
        name = key.removeprefix("TF_VAR_")
        at = place(stated, key)
        if at.file.endswith(".tfvars"):  # its own text has the lines, and the exact meaning
            literals[name] = hcl.load(Path(at.file)).attributes[key]
        else:
            literals[name] = Expression(_literal(stated, key, root.blocks.get(("variable", name))), at)
    return literals


def _literal(stated: Mapping[str, Any], key: str, declared: Block | None) -> str:
    value = stated[key]
    wanted_type = declared.literal("type") if declared else ""
    if isinstance(value, str) and wanted_type.startswith(("list", "set", "map", "object", "tuple")):
        return f"jsondecode({hcl.quoted(value)})"  # as in a .env file, where everything is text
    if wanted_type == "string" and isinstance(value, int | float):
        return hcl.quoted(spelling(stated, key))  # 1.30 is not 1.3
    return f"jsondecode({hcl.quoted(json.dumps(value))})"


def _misspelt_variables(
    root: ModuleScope, stated: Mapping[str, Any], used: Collection[str]
) -> Iterator[Remark]:
    """Yield a warning for each stated name that looks like a variable which is left to its default."""
    defaulted = [name for name in used if name not in root.given]
    for key in stated:
        name = key.removeprefix("TF_VAR_")
        meant = closest(name, defaulted) if ("variable", name) not in root.blocks else None
        if meant:
            cause = f"the Terraform module has no variable {name}"
            yield Caution(Code.UNUSED_VARIABLE, cause, place(stated, key), f"Did you mean {meant!r}?")


def _note_unloaded_files(root: ModuleScope, used: Collection[str], reading: Reading) -> None:
    """Warn of each .tfvars file that would change the pools, if the user gives no variables."""
    if reading.variables:
        return
    paths = {*root.folder.glob("*.tfvars"), *root.folder.glob("[!.]*/*.tfvars")}
    for path in sorted(paths - set(_automatic_files(root.folder))):
        text = evidence.of_file(path)
        assigned = re.findall(r"(?m)^([\w-]+)\s*=", text.content) if text else []
        names = [name for name in used if name in assigned]
        if names and not reading.intake.skips(path):
            cause = f"this file sets {listed(names)}, and it is not loaded"
            fix = "If you deploy with it, name it under the Cluster's variables."
            reading.skipped("File", path.name, Location(str(path), 1), cause, fix)
