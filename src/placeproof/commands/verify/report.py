"""The result of `verify` as JSON, and in the words that the terminal and the page both use."""

from __future__ import annotations

from collections import Counter

from placeproof import text
from placeproof.commands.verify.model import Difference, Verification
from placeproof.data import Json
from placeproof.errors import counted, listed, shown
from placeproof.model import remarks

_MOST_OF_A_KIND = 10
SETTLED = (
    "Today's nodes settle these guesses. If the pools can give no other nodes, state them in the Cluster:"
)


def headline(result: Verification) -> str:
    return counted(len(result.differences), "difference") if result.differences else "No difference"


def counts(result: Verification) -> str:
    """The line with which every report ends."""
    agree = f"{counted(result.agreeing_nodes, 'node')} and {counted(result.agreeing_pods, 'pod')}"
    parts = [f"{agree} of {result.snapshot} agree with {result.cluster}"]
    if result.cloud_pods:
        parts.append(f"the cloud's own pods are only counted ({result.cloud_pods:,})")
    if result.ignored_pods:
        parts.append(f"some pods are ignored ({result.ignored_pods:,})")
    return f"{'; '.join(parts)}."


def nodes_line(difference: Difference, most: int = 3) -> list[str]:
    """Return a line with the nodes of a difference. That of a pod names the pod in its message."""
    return [f"Nodes: {listed(difference.names, most=most)}"] if "node" in difference.kind else []


def as_text(result: Verification) -> str:
    blocks = [[f"{headline(result)}."]]
    seen: Counter[str] = Counter()
    for difference in result.differences:
        seen[difference.kind] += 1
        if seen[difference.kind] <= _MOST_OF_A_KIND:
            lines = [difference.message, *nodes_line(difference)]
            blocks.append([f"{difference.at}: {difference.kind}", *text.indented(lines)])
    rest = [
        f"{count - _MOST_OF_A_KIND:,} more {kind}" for kind, count in seen.items() if count > _MOST_OF_A_KIND
    ]
    if rest:
        blocks.append([f"And {', '.join(rest)}; --json and --html list them all."])
    if result.settled:
        blocks.append([SETTLED, *text.indented(f"{own.at}: {own.line}" for own in result.settled)])
    blocks += [list(text.note_lines(remarks.distinct(result.notes), most=4)), [counts(result)]]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_json(result: Verification, ran_on: dict[str, str]) -> Json:
    """What `verify --json` prints."""
    return {
        **ran_on,
        "cluster": result.cluster,
        "agree": {"nodes": result.agreeing_nodes, "pods": result.agreeing_pods},
        "counted": {"cloudPods": result.cloud_pods, "ignoredPods": result.ignored_pods},
        "differences": [
            {
                "kind": own.kind,
                "names": list(own.names),
                "file": shown(own.at.file),
                "line": own.at.line or 1,
                "message": own.message,
            }
            for own in result.differences
        ],
        "settled": [
            {"pool": own.pool, "file": shown(own.at.file), "line": own.at.line or 1, "state": own.line}
            for own in result.settled
        ],
        **remarks.as_json(result.notes),
    }
