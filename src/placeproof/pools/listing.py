"""What `kubectl get nodes --show-labels` prints: names, states and labels, but no taint or size."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from placeproof.errors import Location, Problems, counted, input_error, listed, located
from placeproof.model import providers
from placeproof.model.cluster import AMPLE, Node
from placeproof.model.codes import Code
from placeproof.model.labels import Taint, check_key, check_name, check_value
from placeproof.model.remarks import Note
from placeproof.pools import guessed

_STATUS = r"(?:Ready|NotReady|Unknown)(?:,\w+)*"
_ASIDE = r"(?:[#$] .*|Warning: .*)?"  # a blank line, a comment, a pasted prompt or kubectl's own remark
_HEAD = r"NAME[ \t]+STATUS\b"
_START = re.compile(rf"(?:[ \t]*{_ASIDE}\n){{0,20}}+[ \t]*(?:{_HEAD}|[a-z0-9][-./a-z0-9]*[ \t]+{_STATUS}\s)")
_AGAIN = "Save the output of: kubectl get nodes --show-labels"
_NOT_READY = tuple(
    Taint("node.kubernetes.io/not-ready", "", effect) for effect in ("NoSchedule", "NoExecute")
)
# More than any pod asks for, so that a guessed size never keeps a pod off a node.
_ROOM = {"cpu": AMPLE, "memory": "100Ti", "ephemeral-storage": "1000Ti", "pods": "110"}


def is_listing(text: str) -> bool:
    return _START.match(text) is not None


def read(text: str, file: str) -> list[Node]:
    """Return a node for each row."""
    nodes = []
    problems = Problems()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        at = Location(file, number)
        if re.match(_HEAD, line):
            if line.split()[-1] != "LABELS":
                raise input_error(at, "this list of nodes has no LABELS column", _AGAIN)
        elif not re.fullmatch(_ASIDE, line):
            with problems.gather(), located(at):
                nodes.append(_node(line.split(), at))
    problems.check()
    return nodes


def _node(cells: list[str], at: Location) -> Node:
    # Only the first two columns and the last are fixed: -o wide and -L add others, some with spaces.
    if len(cells) < 3 or not re.fullmatch(_STATUS, cells[1]):
        raise input_error(
            at, "this is not a node's row; a terminal may have wrapped the line before it", _AGAIN
        )
    pairs = [] if cells[-1] == "<none>" else [pair.partition("=") for pair in cells[-1].split(",")]
    if not all(sign for _, sign, _ in pairs):
        raise input_error(
            at, "this row does not end with the node's labels; it may have been cut short", _AGAIN
        )
    name = check_name(cells[0].removeprefix("node/"))
    states = cells[1].split(",")
    labels = {check_key(key): check_value(value) for key, _, value in pairs}
    pool = providers.pool_of(name, labels)
    gpus = _gpus(labels)
    sizes, taints = guessed.of_listing(pool, gpus, Location(at.file, 1))
    return Node(
        name=name,
        pool=pool,
        size_guesses=sizes,
        guesses=(taints,),
        labels=labels,
        allocatable=_ROOM | gpus,
        taints=() if "Ready" in states else _NOT_READY,
        cordoned="SchedulingDisabled" in states,
        is_listed=True,
        at=at,
    )


def _gpus(labels: Mapping[str, str]) -> dict[str, str]:
    if not providers.has_gpu_label(labels):
        return {}
    if any(key.startswith("amd.com/gpu") for key in labels):
        return {"amd.com/gpu": AMPLE}
    count = labels.get("nvidia.com/gpu.count", "")
    shares = labels.get("nvidia.com/gpu.replicas", "1")
    known = count.isdecimal() and shares.isdecimal() and int(count) * int(shares)
    return {"nvidia.com/gpu": str(known or AMPLE)}


def notes(nodes: Iterable[Node]) -> Iterator[Note]:
    """Yield a note on what is still unknown of listed nodes, after a Cluster's pools have described them."""
    listed_nodes = [node for node in nodes if node.is_listed]
    unknown = {
        "taints": [node.name for node in listed_nodes if node.guesses],
        "sizes": [node.name for node in listed_nodes if node.has_ample("cpu") or node.has_ample("memory")],
    }
    for what, names in unknown.items():
        if names:
            which = f"{counted(len(names), 'node')} ({listed(names, most=3)})"
            yield Note(Code.LISTING, f"{what} are unknown for {which}; a Cluster's pools can supply them")
