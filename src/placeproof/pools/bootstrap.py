"""The labels and taints that an EKS node's start-up script hands to the kubelet. The script is never run."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator

from placeproof.data import mapping
from placeproof.errors import Location
from placeproof.files.unknown import Unknown, unknown_in, whole_number
from placeproof.pools import drivers, kubelet
from placeproof.pools.draft import PoolDraft

_LABELS = re.compile(r"node-labels|nodeLabels")
_TAINTS = re.compile(r"register-with-taints|node-taints|registerWithTaints")
_FLAG = re.compile(r"""--(node-labels|register-with-taints)[= ]+[\\'"]*((?:\$\([^()]*\)|[^\s'"\\])+)""")


def without_comments(script: str) -> str:
    return re.sub(r"(?m)(^|[ \t])#.*$", "", script)


def sets_placement(script: str) -> bool:
    code = without_comments(script)
    return bool(_LABELS.search(code) or _TAINTS.search(code))


def sets_taints(script: str) -> bool:
    return bool(_TAINTS.search(without_comments(script)))


def add_flags(
    draft: PoolDraft, script: str, at: Location, *, skipped: tuple[str, ...] = (), has_lines: bool = True
) -> None:
    """Add what a script gives the kubelet. `at` is its first line, and `skipped` are shell variables.

    A script that is encoded has no lines of its own in the file.
    """
    code = without_comments(script)
    kubelet.add_reservations_in(draft, code, at)
    if _add_bottlerocket_settings(draft, code, at):
        return
    # Labels add up, but the kubelet keeps only its last flag of taints.
    of_taints = [match for match in _FLAG.finditer(code) if match[1] == "register-with-taints"]
    if of_taints:
        draft.taints.clear()
    if len({code.count("\n", 0, match.start()) for match in of_taints}) > 1 and "NodeConfig" not in code:
        draft.guess("its taints depend", _computed(draft, "taints"), at, about_taints=True, may_lack=True)
    for flag, item, line in _items(code, of_taints[:-1]):
        where = at._replace(line=at.line + line) if has_lines else at
        if item.strip("${}") in skipped:
            continue
        is_computed = "$" in item or "`" in item
        key, _, value = item.partition("=")
        if flag == "register-with-taints":
            draft.add_taints([_computed(draft, "taints") if is_computed else item], where)
        elif "$" in key or "`" in key:
            draft.add_unknown_labels(_computed(draft, "labels"), where)
        else:
            draft.add_label(key, _computed(draft, "labels") if is_computed else value, where)
    add_guesses(draft, _FLAG.sub("", code), at)


def add_guesses(draft: PoolDraft, script: str, at: Location) -> None:
    """Record that a script which we cannot follow may set labels or taints, reserve room or add a driver."""
    code = without_comments(script)
    kubelet.add_reservations_in(draft, code, at, is_sure=False)
    drivers.add_script(draft, _FLAG.sub("", code))
    if _TAINTS.search(code):
        draft.guess("its taints depend", _computed(draft, "taints"), at, about_taints=True)
    if _LABELS.search(code):
        draft.add_unknown_labels(_computed(draft, "labels"), at)


def stand_in(script: str) -> str:
    """Return a text that says what sort of thing a script sets, and holds nothing of the script."""
    code = without_comments(script)
    draft = PoolDraft("", Location(), "none")
    kubelet.add_reservations_in(draft, code, Location())
    lines = [f"{setting}: $(unknown)" for setting in dict.fromkeys(own.setting for own in draft.reserved)]
    lines += ["nodeLabels: $(unknown)"] if _LABELS.search(code) else []
    lines += ["registerWithTaints: $(unknown)"] if _TAINTS.search(code) else []
    return "\n".join([*lines, *drivers.words_in_script(_FLAG.sub("", code))])


def _computed(draft: PoolDraft, key: str) -> Unknown:
    line = "taints: [TAINT]" if key == "taints" else "labels: {KEY: VALUE}"
    return Unknown("a start-up script", f"State them in the Cluster: pools: {{{draft.name}: {{{line}}}}}")


def _items(code: str, replaced: list[re.Match[str]]) -> Iterator[tuple[str, str, int]]:
    for match in _FLAG.finditer(code):
        if any(match.span() == other.span() for other in replaced):
            continue
        for item in filter(None, match[2].split(",")):
            yield match[1], item, code.count("\n", 0, match.start())


def _add_bottlerocket_settings(draft: PoolDraft, code: str, at: Location) -> bool:
    """Add the labels and taints of Bottlerocket's TOML. Return whether the script is that."""
    try:
        settings = mapping(tomllib.loads(code), "settings", "kubernetes")
    except tomllib.TOMLDecodeError:
        return False
    draft.add_labels(mapping(settings, "node-labels"), at)
    for key, given in mapping(settings, "node-taints").items():
        draft.add_taints([f"{key}={text}" for text in (given if isinstance(given, list) else [given])], at)
    return bool(settings)


def mixed_capacity(base: object, share: object) -> list[bool | Unknown]:
    """Return whether an Auto Scaling group's nodes are spot. It may have both kinds.

    `base` is its number of on-demand nodes, and `share` the percentage of the rest that are on-demand too.
    """
    unknown = unknown_in([base, share])
    if unknown:
        return [unknown]
    kinds: list[bool | Unknown] = []
    if whole_number(base) or whole_number(share):
        kinds.append(False)
    if whole_number(share) != 100:
        kinds.append(True)
    return kinds
