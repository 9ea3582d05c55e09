"""The mutants that no rule notices, each with a rule that would."""

from __future__ import annotations

from placeproof import text
from placeproof.data import Json
from placeproof.errors import counted, listed, shown
from placeproof.judge.nodes import described
from placeproof.model import notes
from placeproof.model.verdict import Verdict
from placeproof.mutate.survivors import Score, Survivor
from placeproof.read import documents


def as_text(score: Score, ran_on: dict[str, str]) -> str:
    # Survivors that one rule catches stand together, so that each rule is pasted once.
    by_rule: dict[tuple[str, str], list[Survivor]] = {}
    for survivor in score.survivors:
        by_rule.setdefault((shown(survivor.base.policy.path), _remedy(survivor)), []).append(survivor)
    blocks = [
        [f"{policy}: no rule notices when", *(line for each in group for line in _story(each)), remedy]
        for (policy, remedy), group in by_rule.items()
    ]
    blocks.append(
        list(
            dict.fromkeys(
                f"{shown(each.base.policy.path)}: no rule speaks of {what}: {listed(names, most=20)}"
                for each in score.silences
                for what, names in (
                    ("these pods", each.pods),
                    (f"these pools of {each.base.cluster.name}", each.pools),
                )
                if names
            )
        )
    )
    total = score.caught + score.survived + score.inert
    counts = f"{score.caught:,} caught, {score.survived:,} survived, {score.inert:,} changed nothing"
    blocks.append([*text.note_lines(score.notes), f"{counted(total, 'mutant')}: {counts}"])
    blocks[-1][-1] += f" ({title})" if (title := text.ran_on(ran_on)) else ""
    return "\n\n".join("\n".join(block) for block in blocks if block)


def rule_text(rule: Json) -> str:
    """One item of `rules`, indented as in the shipped policies."""
    lines = [documents.dump({key: value}, flow=True)[1:-1] for key, value in rule.items()]
    return "  - " + "\n    ".join(lines)


def _story(survivor: Survivor) -> list[str]:
    _, what, origin = survivor.mutation
    cluster = f" on {survivor.base.cluster.name}" if len(survivor.base.policy.clusters) > 1 else ""
    change = f"{_placed(survivor.before)} -> {_placed(survivor.after)}"
    return [
        f"  * {what}" + (f" ({origin})" if origin else ""),
        f"    {listed(survivor.pods, most=4)}{cluster}: {change}",
    ]


def _placed(verdict: Verdict) -> str:
    return described(verdict.cluster, verdict.nodes) if verdict.nodes else verdict.outcome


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
        "summary": {"caught": score.caught, "survived": score.survived, "inert": score.inert},
        "survivors": [
            {
                "policy": shown(each.base.policy.path),
                "cluster": each.base.cluster.name,
                **each.mutation._asdict(),
                "pods": each.pods,
                "before": _verdict(each.before),
                "after": _verdict(each.after),
                "rule": each.rule,
                "holdsOnEveryCluster": each.everywhere,
            }
            for each in score.survivors
        ],
        "unmentioned": [
            {
                "policy": shown(each.base.policy.path),
                "cluster": each.base.cluster.name,
                "pods": each.pods,
                "pools": each.pools,
            }
            for each in score.silences
        ],
        **notes.as_json(score.notes),
    }


def _verdict(verdict: Verdict) -> Json:
    return {"outcome": verdict.outcome, "pools": verdict.pools, "eligible": verdict.eligible}
