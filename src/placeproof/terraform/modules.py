"""A root module with the local and installed modules below it, and what each expression depends on."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from placeproof import limits, terraform
from placeproof.errors import InputError, Problems, input_error, shown
from placeproof.files import files
from placeproof.files.ignore import Ignore
from placeproof.files.repository_root import git_top
from placeproof.model.unread import code_object
from placeproof.terraform import hcl, json_syntax, reached
from placeproof.terraform.filling import DOCUMENTS, MARK
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.installed import FOLDER, Entry, Manifest

# It also matches inside strings and comments. That only makes us keep a declaration that is not needed.
_REFERENCE = re.compile(r"(?<![\w.])([^\W\d]\w*)\.([^\W\d][\w-]*)(?=(?:\.([^\W\d][\w-]*))?)")
# OpenTofu takes an expression as a source. One that starts with a host or a registry's name is no folder.
_COMPUTED = re.compile(r'^[^"]|^"([./].*)?\$\{')
# An address in git, and the folder after its "//". A repository may call its own modules in this way.
_IN_GIT = re.compile(
    r'"(?:(?:git::)?github\.com/[^/$]+/[^/?"$]+(?:/+|(?=[?"]))'  # GitHub's short form needs no "//"
    r'|(?:git::|[\w.-]+@|github\.com/|bitbucket\.org/)[^?"]*?(?:(?<![:/])//|(?=[?"])))'
    r'([^?"]*)'
)
_LABELS = {"variable": 1, "output": 1, "module": 1, "resource": 2, "data": 2}


class Reference(NamedTuple):
    root: str  # such as var, local, module or a resource's type
    name: str
    attribute: str


@dataclass(eq=False)
class ModuleScope:
    """One call of a module."""

    folder: Path
    parent: ModuleScope | None = None
    call: Block | None = None
    blocks: dict[tuple[str, ...], Block] = field(default_factory=dict)  # by type and labels
    locals: dict[str, Expression] = field(default_factory=dict)
    children: dict[str, ModuleScope] = field(default_factory=dict)
    given: dict[str, Expression] = field(default_factory=dict)  # the values of its variables
    runs_in: Path | None = None  # where its relative paths start, if that is not the root's folder
    installed: dict[str, Entry] = field(default_factory=dict)  # for its remote calls, whether read or not

    @property
    def key(self) -> str:
        """The names of the calls that lead to it, as modules.json joins them."""
        return ".".join(reversed([scope.call.labels[0] for scope in self.above() if scope.call]))

    @property
    def is_installed(self) -> bool:
        """Whether its code is that of a remote module."""
        return any(scope.call and not _is_local(scope.call) for scope in self.above())

    def below(self) -> Iterator[ModuleScope]:
        """Yield this scope, and every one under it."""
        yield self
        for child in self.children.values():
            yield from child.below()

    def above(self) -> Iterator[ModuleScope]:
        """Yield this scope, and every one up to the root."""
        yield self
        if self.parent:
            yield from self.parent.above()

    def names(self, block_type: str) -> list[str]:
        return [key[1] for key in self.blocks if key[0] == block_type]


class Use(NamedTuple):
    """A declaration that an expression depends on."""

    scope: ModuleScope
    kind: str  # variable, local, output, or "outside" for what only a provider or a registry knows
    name: str


@dataclass
class Closure:
    expressions: list[tuple[ModuleScope, Expression]] = field(default_factory=list)  # the nearest come first
    uses: dict[Use, None] = field(default_factory=dict)


class Upgrade(NamedTuple):
    """An installed module whose source or version differs between a revision and the working tree."""

    then: Block
    now: Block
    is_read: bool  # if so, both calls are read from the one copy that is installed


class _Comparison(NamedTuple):
    top: Path  # of the revision's files
    now: Callable[[Path], Path]
    upgrades: list[Upgrade]


_comparisons: list[_Comparison] = []  # readers run on several threads, so this is shared by them all


@contextmanager
def comparing(top: Path, now: Callable[[Path], Path]) -> Iterator[list[Upgrade]]:
    """Have a revision's roots read just those installed modules that the working tree's read.

    Only one version of a module is installed. If only one side read it, all its pods would look new or gone.
    """
    _comparisons.append(_Comparison(top, now, []))
    try:
        yield _comparisons[-1].upgrades
    finally:
        _comparisons.pop()


def load(
    folder: Path,
    skips: Callable[[Path], bool] = lambda _: False,
    copied_from: Path | None = None,
    ignore: Ignore | None = None,
) -> ModuleScope:
    """Return a root module with the local and the installed modules below it.

    `skips` says which files are ignored, and `ignore` which remote modules.
    The files of `copied_from` are laid over the root's own.
    """
    root = ModuleScope(folder)
    # Terragrunt runs such a module in a copy, so what is installed beside the original does not count.
    _Loader(Manifest(copied_from or folder), skips, ignore, _today(folder, ignore)).fill(root, copied_from)
    return root


def _today(folder: Path, ignore: Ignore | None) -> dict[str, ModuleScope]:
    """For a revision's root that shares the working tree's installed modules, return today's scopes."""
    if not _comparisons or not folder.is_relative_to(_comparisons[-1].top):
        return {}
    twin = _comparisons[-1].now(folder)
    with suppress(InputError):
        if os.path.realpath(twin / FOLDER) == os.path.realpath(folder / FOLDER):
            return {scope.key: scope for scope in load(twin, ignore=ignore).below()}
    return {}


@dataclass
class _Loader:
    manifest: Manifest
    skips: Callable[[Path], bool]
    ignore: Ignore | None
    today: dict[str, ModuleScope]
    count: int = 0

    def fill(self, scope: ModuleScope, copied_from: Path | None = None) -> None:
        self.count += 1
        _read_files(scope, self.skips, copied_from)
        for name in scope.names("module"):
            call = scope.blocks["module", name]
            if not _is_local(call):
                self._add_installed(scope, call)
                continue
            folder = Path(os.path.normpath(scope.folder / call.literal("source")))
            if scope.is_installed and not self.manifest.holds(folder):
                raise input_error(call.at, "this module is not installed", "Run terraform init.")
            self._add(scope, call, folder)

    def _add(self, scope: ModuleScope, call: Block, folder: Path) -> None:
        child = _child(scope, call, folder, self.count)
        self.fill(child)
        scope.children[call.labels[0]] = child

    def _add_installed(self, scope: ModuleScope, call: Block) -> None:
        name = call.labels[0]
        key = f"{scope.key}.{name}".lstrip(".")
        entry = self.manifest.entries.get(key)
        if not entry or "source" not in call.attributes:
            return
        is_current = entry.fits(call)
        if is_current and entry.version:
            scope.installed[name] = entry
        # What the user has left out may be described elsewhere.
        is_ignored = self.ignore and self.ignore.of_object(code_object("module", name, call.at))
        if is_ignored or not self.manifest.is_worth_reading(key):
            return
        twin = self.today.get(scope.key)
        now = twin.blocks.get(("module", name)) if twin else None
        if now and not _is_local(now) and wanted_by(now) != wanted_by(call):
            is_current = key in self.today and entry.is_a_version_of(call)
            if self.manifest.may_matter(key):
                _comparisons[-1].upgrades.append(Upgrade(call, now, is_current))
        if is_current:
            count = self.count
            try:
                self._add(scope, call, entry.folder)
            except InputError:  # the user cannot mend it, so it stays a remote module
                self.count = count


def wanted_by(call: Block) -> str:
    """Return a call's source with its version, as they are written."""
    return f"{call.literal('source')} {call.literal('version')}".strip()


def installed_text(folder: Path) -> str:
    """Return the source of the installed modules that a root module reads."""
    if not Manifest(folder).entries:
        return ""
    with suppress(InputError):
        scopes = (scope for scope in load(folder).below() if scope.is_installed)
        return "\n".join(files.read_text(path) for own in scopes for path in terraform.files_in(own.folder))
    return ""


def called_folders(folder: Path) -> list[Path]:
    """Return the local modules that a module calls, itself or through others."""
    try:
        return [scope.folder for scope in load(folder).below()][1:]
    except InputError:
        return []


def _child(parent: ModuleScope, call: Block, folder: Path, count: int) -> ModuleScope:
    at = call.attributes["source"].at
    if not files.is_folder(folder):
        raise input_error(at, f"the module's folder {shown(folder)} does not exist", "Correct its source.")
    callers = [os.path.realpath(scope.folder) for scope in parent.above()]
    if os.path.realpath(folder) in callers:
        raise input_error(at, "this module calls itself", "Correct its source.")
    if count > limits.TERRAFORM_MODULES or len(callers) > limits.NESTING:
        cause = (
            f"there are over {limits.TERRAFORM_MODULES:,} calls of local modules, or {limits.NESTING} levels"
        )
        raise input_error(at, cause, "Give the output of terraform show -json in place of the source.")
    return ModuleScope(folder, parent, call, given=call.attributes)


def _read_files(scope: ModuleScope, skips: Callable[[Path], bool], copied_from: Path | None = None) -> None:
    problems = Problems()
    folders = filter(None, (scope.folder, copied_from))
    by_name = {path.name: path for folder in folders for path in terraform.files_in(folder)}
    for path in sorted(by_name.values(), key=_is_override):
        if skips(path):
            continue
        with problems.gather():
            syntax = json_syntax if path.suffix == ".json" else hcl
            for block in syntax.load(path).blocks:
                _declare(scope, block, overrides=_is_override(path))
    problems.check()


def _is_override(path: Path) -> bool:
    stem = Path(path.name.removesuffix(".json")).stem
    return stem == "override" or stem.endswith("_override")


def _declare(scope: ModuleScope, block: Block, *, overrides: bool) -> None:
    if block.type == "locals":
        scope.locals |= block.attributes
    if block.type not in _LABELS:
        return
    if len(block.labels) != _LABELS[block.type]:
        raise input_error(block.at, f"this {block.type} block has the wrong number of labels", "Correct it.")
    key = (block.type, *block.labels)
    old = scope.blocks.get(key)
    if old and not overrides:
        raise input_error(block.at, f"{' '.join(key)} is also declared at {old.at}", "Keep one.")
    if old:
        replaced = {inner.field_name for inner in block.blocks}
        kept = [inner for inner in old.blocks if inner.field_name not in replaced]
        block = replace(old, attributes=old.attributes | block.attributes, blocks=[*kept, *block.blocks])
    scope.blocks[key] = block = _with_enabled_as_count(block)
    if block.type == "data" and not repeats(block):
        text = _data_source_as_expression(block)
        if text:
            scope.locals[data_local(*block.labels)] = Expression(text, block.at)


def _with_enabled_as_count(block: Block) -> Block:
    """OpenTofu leaves out a block with `lifecycle { enabled = false }`, as it does one with a count of 0."""
    for inner in block.blocks:
        if inner.type == "lifecycle" and (enabled := inner.attributes.get("enabled")):
            count = Expression(f"({enabled.text}\n) ? 1 : 0", enabled.at)
            return replace(block, attributes=block.attributes | {"count": count})
    return block


def data_local(data_type: str, name: str) -> str:
    """Return the name of the local that stands for a data source which needs no provider."""
    return f"placeproof_{data_type}_{name}"


def references(text: str) -> list[Reference]:
    return list(dict.fromkeys(Reference(*match) for match in _REFERENCE.findall(text)))


def is_outside(scope: ModuleScope, reference: Reference) -> bool:
    """Return whether only a provider or a registry could give a reference its value."""
    if reference.root == "module":
        return reference.name not in scope.children
    return reference.root in ("data", "ephemeral", "terraform") or "_" in reference.root


def repeats(block: Block) -> list[Expression]:
    """Return a block's `count` or `for_each`, if it has one."""
    return [block.attributes[name] for name in ("for_each", "count") if name in block.attributes][:1]


def closure(
    scope: ModuleScope,
    expressions: Iterable[Expression],
    *,
    into_resources: bool = False,
    only_whole: bool = False,
) -> Closure:
    """Return some expressions with all that they depend on.

    With `into_resources`, the arguments of the resources and data sources that they name count too.
    With `only_whole`, a variable or a local is not followed where only one key of it is taken.
    """
    result = Closure([(scope, expression) for expression in expressions])
    for own_scope, expression in result.expressions:  # the list grows as we go
        for reference in references(expression.text):
            if only_whole and reference.attribute and reference.root in ("var", "local"):
                continue
            for use, more in _follow(own_scope, reference, into_resources):
                if use not in result.uses:
                    result.uses[use] = None
                    result.expressions += more
    return result


def _follow(
    scope: ModuleScope, reference: Reference, into_resources: bool
) -> Iterator[tuple[Use, list[tuple[ModuleScope, Expression]]]]:
    root, name, attribute = reference
    if root == "local" and name in scope.locals:
        yield Use(scope, "local", name), [(scope, scope.locals[name])]
    elif root == "data" and data_local(name, attribute) in scope.locals:
        yield from _follow(scope, Reference("local", data_local(name, attribute), ""), into_resources)
    elif root == "var" and ("variable", name) in scope.blocks:
        yield Use(scope, "variable", name), _value_of_variable(scope, name)
    elif root == "module" and name in scope.children:
        child = scope.children[name]
        assert child.call
        outputs = child.names("output")
        for output in [attribute] if attribute in outputs else outputs:
            value = child.blocks["output", output].attributes.get("value")
            own = [(child, value)] if value else []
            yield Use(child, "output", output), [*own, *((scope, part) for part in repeats(child.call))]
    elif is_outside(scope, reference):
        key = ("data", name, attribute) if root == "data" else ("resource", root, name)
        block = scope.blocks.get(key) if into_resources else None
        address = f"data.{name}.{attribute}" if root == "data" else f"{root}.{name}"
        yield Use(scope, "outside", address), [(scope, part) for part in block.expressions()] if block else []


def _value_of_variable(scope: ModuleScope, name: str) -> list[tuple[ModuleScope, Expression]]:
    default = scope.blocks["variable", name].attributes.get("default")
    if name not in scope.given:
        return [(scope, default)] if default else []
    if not (scope.parent and scope.call):
        return [(scope, scope.given[name])]
    return [(scope.parent, part) for part in (scope.given[name], *repeats(scope.call))]


def _data_source_as_expression(block: Block) -> str:
    """Return an expression for a data source's attributes, or "" if only its provider can give them."""
    arguments = {name: f"({expression.text}\n)" for name, expression in block.attributes.items()}
    data_type = block.labels[0]
    if data_type == "local_file" and "filename" in arguments:
        return f"{{ content = file({arguments['filename']}) }}"
    if data_type == "template_file" and "template" in arguments:
        return f"{{ rendered = templatestring({arguments['template']}, {arguments.get('vars', '{}')}) }}"
    if data_type == "kubectl_file_documents" and "content" in arguments:
        return _documents(f"[{arguments['content']}]")
    if data_type == "kubectl_path_documents" and "pattern" in arguments and "sensitive_vars" not in arguments:
        path = 'join("/", [dirname(pattern), name])'
        texts = f"{{ for key, value in {arguments.get('vars', '{}')} : key => tostring(value) }}"
        read = f"{arguments.get('disable_template', 'false')} ? file({path}) : templatefile({path}, {texts})"
        # Where the provider's globs differ from those of fileset, regex fails, and all is unknown.
        folder = 'regex("^[^*?[]*$", dirname(pattern))'
        names = f'fileset({folder}, regex("^[^{{]*$", replace(basename(pattern), "**", "*")))'
        return _documents(f"[for pattern in [{arguments['pattern']}] : [for name in {names} : {read}]][0]")
    return ""


def _documents(texts: str) -> str:
    documents = f"flatten([for text in {texts} : {DOCUMENTS[0]}text{DOCUMENTS[1]}])"
    # The provider's key is the object's path in the API, as it guesses that.
    path = (
        '"/api${item.apiVersion == "v1" ? "" : "s"}/${item.apiVersion}'
        '${try("/namespaces/${item.metadata.namespace}", "")}'
        '/${lower(item.kind)}${endswith(item.kind, "s") ? "es" : "s"}/${item.metadata.name}"'
    )
    item = f'yamldecode(join("unknown${{index}}", split("{MARK}", part)))'
    manifests = f"{{ for index, part in parts : try([for item in [{item}] : {path}][0], index) => part }}"
    return f"[for parts in [{documents}] : {{ documents = parts, manifests = {manifests} }}][0]"


def calls(folder: Path, module: Path) -> bool:
    """Return whether a folder is a module, or may call it. It need not load: a submodule may be missing."""
    wanted = Path(os.path.realpath(module))

    def called_by(own: Path) -> Iterator[Path]:
        scope = ModuleScope(own)
        try:
            if files.is_folder(own):
                _read_files(scope, lambda _: False)
        except InputError:
            yield wanted
        # A folder that links to a module's resources is that module, with other values.
        for (kind, *_), block in scope.blocks.items():
            if kind in ("resource", "module"):
                yield Path(os.path.realpath(block.at.file)).parent
        for name in scope.names("module"):
            call = scope.blocks["module", name]
            written = call.attributes.get("source")
            if is_computed(call):
                yield wanted
            elif _is_local(call):
                yield Path(os.path.realpath(os.path.normpath(own / call.literal("source"))))
            elif written and (source := _IN_GIT.match(written.text.strip())):
                yield from _meant_by(source, own, wanted)

    return wanted in reached(Path(os.path.realpath(folder)), called_by)


def may_lead_to(address: str, caller: Path, module: Path) -> bool:
    """Return whether a remote source may be a module of this repository, or one that calls it."""
    source = _IN_GIT.match(f'"{address}"')
    wanted = Path(os.path.realpath(module))
    return source is not None and any(calls(folder, module) for folder in _meant_by(source, caller, wanted))


def may_name(address: str, caller: Path, module: Path) -> bool:
    """Return whether a remote source may be a module of this repository itself."""
    source = _IN_GIT.match(f'"{address}"')
    wanted = Path(os.path.realpath(module))
    return source is not None and wanted in _meant_by(source, caller, wanted)


def is_computed(call: Block) -> bool:
    """Return whether a call's source is an expression that may give any folder."""
    written = call.attributes.get("source")
    return written is not None and _COMPUTED.search(written.text.strip()) is not None


def _meant_by(source: re.Match[str], caller: Path, wanted: Path) -> Iterator[Path]:
    """Yield what a folder of a git address may be. Any address may be our own: a fork has any name."""
    address, inner = source.group(0, 1)
    # A computed address may hold the folder, or in GitHub's short form the start of it.
    is_short = address.startswith(('"github.com/', '"git::github.com/'))
    if "${" in (address if is_short or not inner else inner) or re.search(r"[*\[]", inner):
        yield wanted
        return
    if top := git_top(caller):
        starts = [top]
    else:  # nothing shows where the repository starts, but it holds both folders
        shared = Path(os.path.commonpath([caller, wanted]))
        starts = [shared, *shared.parents] if inner else [shared]
    yield from (Path(os.path.realpath(start / inner.lstrip("/"))) for start in starts)


def _is_local(call: Block) -> bool:
    return call.literal("source").startswith(("./", "../")) or call.literal("source") in (".", "..")
