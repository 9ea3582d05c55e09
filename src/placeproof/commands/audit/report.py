"""An audit as JSON, and in the words that the terminal, SARIF and the page all use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from placeproof import text
from placeproof.commands.audit.model import Audit, AuditedCluster, AuditFinding, FixTrial
from placeproof.data import Json
from placeproof.discovery.left_out import step_for
from placeproof.errors import SetVariable, counted, listed, shown
from placeproof.model import remarks
from placeproof.model.pod import identity
from placeproof.model.remarks import A_FILE, Doubt, Remark

_MOST_FINDINGS = 10
_MOST_STEPS = 6
_MOST_CLUSTERS = 8
_WIDEST = 300
_MORE = "--json and --html list them all"


def headline(audit: Audit) -> str:
    if not audit.pod_count:
        return "Nothing was judged"
    return counted(len(audit.findings), "finding") if audit.findings else "No finding"


def details(finding: AuditFinding, most: int = 3) -> list[str]:
    """Return the lines that follow a finding's message."""
    lines = []
    if finding.pods:
        lines.append(f"Pods: {listed((pod.id for pod in finding.pods), most=most)}")
    if finding.now:
        lines.append(f"Now: {finding.now}")
    lines.append(f"Change: {finding.change}")
    if finding.also_at:
        lines.append(f"Also at: {listed(map(str, finding.also_at), most=most - 1)}")
    if finding.trial:
        lines.append(f"Tried: {trial_text(finding)}")
    return [*lines, *(f"Only possible: {guess}" for guess in finding.guesses[: most - 1])]


def trial_text(finding: AuditFinding) -> str:
    """Say what the scheduler answered with the change made."""
    trial = finding.trial
    assert trial
    parts = ["that fixes it"]
    if trial.remaining:
        parts = [f"that does not fix it for {_pods(trial.remaining)}"]
    if trial.stranded:
        parts.append(f"it would strand {_pods(trial.stranded)}")
    else:
        parts.append("it strands no pod")
    if trial.displaced:
        parts.append(f"it also takes these nodes from {_pods(trial.displaced)}")
    return f"{'; '.join(parts)}."


def _pods(ids: Sequence[str]) -> str:
    return ids[0] if len(ids) == 1 else f"{len(ids):,} pods ({listed(ids, most=2)})"


def by_step(records: Sequence[Remark]) -> list[tuple[str, list[Remark]]]:
    """Group what was not judged by the step that would include it, the weightiest group first."""
    groups: dict[str, list[Remark]] = {}
    for record in records:
        fix = record.fix
        alike = replace(record, fix=replace(fix, name="NAME")) if isinstance(fix, SetVariable) else record
        groups.setdefault(step_for(alike), []).append(record)
    return sorted(groups.items(), key=lambda group: (not isinstance(group[1][0], Doubt), -len(group[1])))


def pairing_lines(cluster: AuditedCluster) -> Iterator[str]:
    for reason, count in Counter(cluster.paired.values()).most_common():
        paths = [path for path, own in cluster.paired.items() if own == reason]
        yield f"{listed(paths, most=3 if count < 4 else 2)}: {reason}"


def cluster_title(cluster: AuditedCluster) -> str:
    view = cluster.view
    pools = f"{counted(len(view.pools), 'pool')} ({listed(view.pools, most=4)})"
    return f"{cluster.name}: {counted(len(view.reaches), 'pod')} on {pools}"


def as_text(audit: Audit) -> str:
    blocks = [[audit.counts], [f"{headline(audit)}."]]
    if audit.possible:
        checks = Counter(finding.check for finding in audit.possible)
        counts = ", ".join(f"{count:,} {check}" for check, count in checks.items())
        blocks[-1].append(f"Only possible, since something is not known: {counts}; {_MORE}.")
    of_pods = [finding for finding in audit.findings if finding.check != "unused-pool"]
    unused = [finding for finding in audit.findings if finding.check == "unused-pool"]
    shown = [*of_pods, *(unused if len(unused) < 3 else ())]
    for number, finding in enumerate(shown[:_MOST_FINDINGS], start=1):
        place = f" (on {listed([finding.cluster, *finding.also_on], most=1)})" if len(audit.views) > 1 else ""
        lines = [finding.message, *details(finding)]
        blocks.append(
            [f"{number}. {finding.at}: {finding.check}{place}", *text.indented(map(_clipped, lines), 3)]
        )
    rest = Counter(finding.check for finding in shown[_MOST_FINDINGS:])
    if rest:
        counts = ", ".join(f"{count:,} {check}" for check, count in rest.items())
        blocks.append([f"And {counts}; {_MORE}."])
    if len(unused) >= 3:
        pools = dict.fromkeys(pool for finding in unused for pool in finding.pools)
        names = listed(pools)
        blocks.append([f"unused-pool: no judged pod can use {counted(len(pools), 'pool')}: {names}"])
    blocks += [_not_judged(audit.not_judged), _clusters(audit)]
    blocks.append([_clipped(line) for line in text.note_lines(audit.notes, most=4)])
    if audit.pod_count:
        blocks.append(["To keep new mistakes out, write a gate with --write FOLDER."])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _clusters(audit: Audit) -> list[str]:
    if not audit.clusters:
        return ["No cluster was found."]
    lines = ["Clusters, and what is taken to run on each (--cluster overrides this):"]
    clusters = sorted(audit.clusters, key=lambda cluster: -len(cluster.view.reaches))
    for cluster in clusters[:_MOST_CLUSTERS]:
        lines += text.indented(
            [cluster_title(cluster), *text.indented(map(_clipped, pairing_lines(cluster)))]
        )
    if len(clusters) > _MOST_CLUSTERS:
        lines.append(f"  and {len(clusters) - _MOST_CLUSTERS:,} more; {_MORE}")
    return lines


def _not_judged(records: Sequence[Remark]) -> list[str]:
    if not records:
        return []
    lines = ["Not judged:"]
    groups = by_step(records)
    for _, group in groups[:_MOST_STEPS]:
        first = f"{group[0].at}: {_clipped(group[0].text)}"
        if len(group) > 1:
            first = f"{len(group):,} like {first}"
        lines += text.indented([first, f"  {_clipped(step_for(group[0]))}"])
    rest = sum(len(group) for _, group in groups[_MOST_STEPS:])
    if rest:
        lines.append(f"  and {rest:,} more; {_MORE}")
    return lines


def _clipped(line: str) -> str:
    line = " ".join(line.split())
    return line if len(line) <= _WIDEST else f"{line[:_WIDEST]}…"


def as_json(audit: Audit, ran_on: dict[str, str]) -> Json:
    """What `audit --json` prints."""
    return {
        **ran_on,
        "judged": {"pods": audit.pod_count, "pools": audit.pool_count, "notJudged": len(audit.not_judged)},
        "clusters": [_cluster(cluster, audit) for cluster in audit.clusters],
        "pods": [
            {
                **identity(pod),
                "cluster": view.cluster.name,
                **reach.as_json(),
            }
            for view in audit.views
            for pod, reach in view.judged
        ],
        "findings": [_finding(finding) for finding in audit.findings],
        "possible": [_finding(finding) for finding in audit.possible],
        "notJudged": [_not_judged_as_json(record) for record in audit.not_judged],
        "ignored": list(audit.ignored),
        **remarks.as_json(audit.notes),
    }


def _cluster(cluster: AuditedCluster, audit: Audit) -> Json:
    return {
        "name": cluster.name,
        "file": "." if cluster.file == audit.folder else shown(cluster.file),
        "provider": cluster.view.cluster.provider,
        "pools": list(cluster.view.pools),
        "workloads": [{"file": path, "reason": reason} for path, reason in cluster.paired.items()],
    }


def _finding(finding: AuditFinding) -> Json:
    return {
        "check": finding.check,
        "cluster": finding.cluster,
        "alsoOn": list(finding.also_on),
        "pods": [pod.id for pod in finding.pods],
        "pools": list(finding.pools),
        "file": shown(finding.at.file),
        "line": finding.at.line or 1,
        "alsoAt": [{"file": shown(at.file), "line": at.line or 1} for at in finding.also_at],
        "message": finding.message,
        "now": finding.now or None,
        "change": finding.change,
        "tried": _trial(finding.trial),
        "guesses": list(finding.guesses),
    }


def _trial(trial: FixTrial | None) -> Json | None:
    if not trial:
        return None
    return {"remaining": trial.remaining, "stranded": trial.stranded, "displaced": trial.displaced}


def _not_judged_as_json(record: Remark) -> Json:
    thing = record.left_out or A_FILE
    return {
        "kind": thing.kind,
        "name": thing.name,
        "file": shown(record.at.file),
        "line": record.at.line,
        "reason": record.text,
        "step": step_for(record),
    }
