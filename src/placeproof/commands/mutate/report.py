"""The mutants that no rule notices, each with a rule that would."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof import text
from placeproof.commands.mutate.survivors import Score, Silence, Survivor
from placeproof.data import Json
from placeproof.engine.reach import Reach
from placeproof.errors import counted, listed, shown
from placeproof.files import documents
from placeproof.model import remarks
from placeproof.rules.nodes import described


def as_text(score: Score, ran_on: dict[str, str]) -> str:
    # Survivors that one rule catches stand together, so that each rule is pasted once.
    by_rule: dict[tuple[str, str], list[Survivor]] = {}
    for survivor in score.survivors:
        by_rule.setdefault((shown(survivor.base.file.path), _remedy(survivor)), []).append(survivor)
    blocks = []
    for (policy, remedy), group in by_rule.items():
        lines = [line for survivor in group for line in _survivor_lines(survivor)]
        blocks.append([f"{policy}: no rule notices when", *lines, remedy])
    blocks.append(_silence_lines(score.silences))
    blocks.append([*text.note_lines(score.notes), _summary(score, ran_on), str(score.coverage)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _summary(score: Score, ran_on: dict[str, str]) -> str:
    total = score.caught + score.survived + score.inert
    line = f"{counted(total, 'mutant')}: {score.caught:,} caught"
    if score.unproven:
        line += f" ({score.unproven:,} by making a rule unproven)"
    line += f", {score.survived:,} survived, {score.inert:,} changed nothing"
    backend = text.ran_on(ran_on)
    return f"{line} ({backend})" if backend else line


def _silence_lines(silences: Sequence[Silence]) -> list[str]:
    lines = []
    for silence in silences:
        lead = f"{shown(silence.base.file.path)}: no rule speaks of these"
        if silence.pods:
            lines.append(f"{lead} pods: {listed(silence.pods, most=20)}")
        if silence.pools:
            lines.append(f"{lead} pools of {silence.base.cluster.name}: {listed(silence.pools, most=20)}")
    return list(dict.fromkeys(lines))


def _survivor_lines(survivor: Survivor) -> list[str]:
    _, what, origin = survivor.mutation
    if origin:
        what += f" ({origin})"
    pods = listed(survivor.pods, most=4)
    if len(survivor.base.file.clusters) > 1 or survivor.base.file.file.discover:
        pods += f" on {survivor.base.cluster.name}"
    return [f"  * {what}", f"    {pods}: {_placed(survivor.before)} -> {_placed(survivor.after)}"]


def rule_text(rule: Json) -> str:
    """Write one item of `rules`, indented as in the shipped policies."""
    lines = [documents.dump({key: value}, flow=True)[1:-1] for key, value in rule.items()]
    return "  - " + "\n    ".join(lines)


def _placed(reach: Reach) -> str:
    return described(reach.cluster, reach.likely) if reach.likely else reach.outcome


def _remedy(survivor: Survivor) -> str:
    if not survivor.rule:
        return (
            "  No selector tells these pods from others that land elsewhere: give their options unique names."
        )
    if survivor.everywhere:
        return f"  Add this to its rules:\n{rule_text(survivor.rule)}"
    lead = f"Its clusters differ here, so add this to a policy for {survivor.base.cluster.name} alone:"
    return f"  {lead}\n{rule_text(survivor.rule)}"


def as_json(score: Score, ran_on: dict[str, str]) -> Json:
    return {
        **ran_on,
        "summary": {
            "caught": score.caught,
            "unproven": score.unproven,
            "survived": score.survived,
            "inert": score.inert,
        },
        **score.coverage.as_json(),
        "survivors": [_survivor_json(survivor) for survivor in score.survivors],
        "unmentioned": [_silence_json(silence) for silence in score.silences],
        **remarks.as_json(score.notes),
    }


def _survivor_json(survivor: Survivor) -> Json:
    return {
        "policy": shown(survivor.base.file.path),
        "cluster": survivor.base.cluster.name,
        "kind": survivor.mutation.kind,
        "text": survivor.mutation.text,
        "origin": survivor.mutation.origin,
        "pods": survivor.pods,
        "before": survivor.before.as_json(),
        "after": survivor.after.as_json(),
        "rule": survivor.rule,
        "holdsOnEveryCluster": survivor.everywhere,
    }


def _silence_json(silence: Silence) -> Json:
    return {
        "policy": shown(silence.base.file.path),
        "cluster": silence.base.cluster.name,
        "pods": silence.pods,
        "pools": silence.pools,
    }
