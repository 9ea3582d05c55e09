"""What a saved case takes as fact, though the user's files do not state it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from placeproof.commands.explain.model import Explanation
from placeproof.errors import listed
from placeproof.model.cluster import Node
from placeproof.model.guess import ANY_DEVICE
from placeproof.model.remarks import Note, distinct


def of(explanations: Sequence[Explanation]) -> list[str]:
    """Return a line for each pool with guesses, and for each thing that the case leaves out."""
    cluster = explanations[0].reach.cluster
    guesses_by_pool: dict[str, dict[str, None]] = {}
    for node in (*cluster.nodes, *cluster.spare):
        for guess in _guesses(node):
            guesses_by_pool.setdefault(node.pool, {})[guess] = None
    lines = [
        f"guessed for the pool {pool}: {listed(guesses, most=20)}"
        for pool, guesses in guesses_by_pool.items()
    ]
    for why in dict.fromkeys(node.guesses[0].why for node in cluster.hinted):
        lines.append(f"there is no other node, though {why}")
    notes = distinct([*cluster.remarks, *(note for explained in explanations for note in explained.notes)])
    # A note's place is left out, since a case must not hold the paths of the machine that made it.
    return lines + [f"this does not matter: {note.text}" for note in notes if not isinstance(note, Note)]


def _guesses(node: Node) -> Iterator[str]:
    for name, size in node.size_guesses.items():
        if name == ANY_DEVICE:
            yield "no other device"
        elif not size.is_derived or size.least != size.most:
            yield f"{name}={node.allocatable.get(name, '0')}"
    yield from (f"as it is written, though {guess.why}" for guess in node.guesses)
    for key in node.label_guesses:
        if key in node.labels:
            yield f"the label {key}={node.labels[key]}"
        else:
            yield f"no label {key}"
