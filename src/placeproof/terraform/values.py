"""Turns evaluated values into data that knows its lines, and that says why a part is unknown."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from placeproof import limits
from placeproof.data import Map, Seq, place
from placeproof.errors import Location, StatePool, input_error
from placeproof.files.unknown import Unknown
from placeproof.terraform.evidence import Text
from placeproof.terraform.hcl import Block, Expression, Mention
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.tofu import Evaluated

SENSITIVE = Unknown(
    "a sensitive value, which placeproof does not read",
    StatePool("Use nonsensitive() if it is no secret, or state it under the Cluster's pools."),
)
AFTER_APPLY = Unknown(
    "a value that the plan knows only after apply",
    StatePool("Give the state once it is applied, or state it under the Cluster's pools."),
)
OF_KUBERNETES = ("helm_", "kubernetes_", "kubectl_")  # how the types of its providers' resources start
_BLOCKS = "placeproof_blocks"


@dataclass(kw_only=True, eq=False)
class BlockInstance:
    """One instance of a resource, or of a call of a module that we know, from source or from a plan."""

    type: str  # its row in the table of resources
    kind: str  # the resource's type, or "module"
    label: str
    key: Any = None  # of its count or for_each
    module: str = ""  # the address of the module that holds it
    at: Location
    values: Map
    may_not_exist: Unknown | None = None
    texts: Callable[[], list[Text]] = list  # the source that it is made from; a plan has none
    block: Block | None = None  # a plan has none
    folder: Path = Path()  # the one that Terraform runs in
    converter: Callable[[str], Converter] | None = None  # of one argument, or for "" of all
    variables: Callable[[], Collection[str]] = tuple  # those of the root that it depends on
    alias: str = ""  # of its provider. "" is the default one
    aliases: Sequence[str] = ()  # of all the providers through which its root deploys
    written: Mapping[str, Location] = field(
        default_factory=dict
    )  # its arguments, and those in blocks that are read
    cluster: BlockInstance | None = field(default=None, repr=False)  # that of a pool, if the code creates it
    declaration: object = None  # its block in the source; a plan has none
    scope: ModuleScope | None = None  # the call of the module that holds it
    neighbours: list[BlockInstance] = field(
        default_factory=list, repr=False
    )  # all the instances that were read

    def literal(self, name: str) -> str:
        """Return an argument as it is written, such as a module's source, or ""."""
        return self.block.literal(name) if self.block else ""

    def why_unknown(self, name: str) -> Unknown:
        """Say what an argument's unknown parts depend on."""
        return self.converter(name).why() if self.converter else AFTER_APPLY

    def located(self, name: str, data: Any) -> Any:
        """Return the data that an argument encodes, with the lines on which its keys are written."""
        converter = self.converter(name) if self.converter else Converter(lambda: AFTER_APPLY)
        return converter.convert(Evaluated(data, None, None), place(self.values, name))

    @property
    def fallback_name(self) -> str:
        """What a pool is called if its own name is not known."""
        return self.key if isinstance(self.key, str) else self.label


class Lines:
    """Finds the line on which a key or a string is written, since an evaluated value does not know it."""

    def __init__(self, expressions: Iterable[Expression] = ()) -> None:
        self._mentions: dict[str, list[Mention]] = {}
        for expression in expressions:
            for mention in expression.mentions:
                self._mentions.setdefault(mention.word, []).append(mention)

    def find(
        self, word: object, around: tuple[Mention, ...], *, must_be_only: bool = False
    ) -> Mention | None:
        """Return the mention inside the innermost of `around` that has one, else the first."""
        mentions = self._mentions.get(word, []) if isinstance(word, str) else []
        for outer in reversed(around):
            for mention in mentions:
                if mention.at.file == outer.at.file and outer.start <= mention.position < outer.end:
                    return mention
        if not mentions or (must_be_only and around and len(mentions) > 1):
            return None
        return mentions[0]


@dataclass
class Converter:
    why: Callable[[], Unknown]
    lines: Lines = field(default_factory=Lines)

    def convert(
        self, given: Evaluated, at: Location, around: tuple[Mention, ...] = (), depth: int = 0
    ) -> Any:
        if depth > limits.NESTING:
            raise input_error(
                at, f"this value is nested more than {limits.NESTING} levels deep", "Flatten it."
            )
        if given.is_hidden:
            return self.why() if given.unknown is True else SENSITIVE
        if isinstance(given.value, dict) and _BLOCKS in given.indexes():
            return self._list(_blocks(given.part(_BLOCKS)), at, around, depth)
        if isinstance(given.value, list):
            return self._list([given.part(index) for index in given.indexes()], at, around, depth)
        if not isinstance(given.value, dict):
            return given.value
        result = Map(at=at)
        for key in given.indexes():
            mention = self.lines.find(key, around, must_be_only=True)
            result.places[key] = mention.at if mention else at
            inside = (*around, mention) if mention else around
            result[key] = self.convert(given.part(key), result.places[key], inside, depth + 1)
        return result

    def _list(self, items: list[Evaluated], at: Location, around: tuple[Mention, ...], depth: int) -> Seq:
        result = Seq(at=at)
        for index, item in enumerate(items):
            names = (item, item.part("name"), item.part("key"))
            word = next((name.value for name in names if isinstance(name.value, str)), None)
            mention = self.lines.find(word, around)
            result.places[index] = mention.at if mention else at
            inside = (*around, mention) if mention else around
            result.append(self.convert(item, result.places[index], inside, depth + 1))
        return result


def _blocks(groups: Evaluated) -> list[Evaluated]:
    """Return the nested blocks of one name. A dynamic block whose for_each is unknown stays as one."""
    blocks: list[Evaluated] = []
    for index in groups.indexes():
        group = groups.part(index)
        blocks += [group] if group.is_hidden else map(group.part, group.indexes())
    return blocks
