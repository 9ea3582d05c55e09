"""Writes the gate for a whole repository: three rules, with what breaks them today as their exceptions."""

from __future__ import annotations

import glob
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from placeproof.data import Json, fingerprint
from placeproof.engine import Engine, suite
from placeproof.engine.suite import Case
from placeproof.engine.world import World, of_policy
from placeproof.errors import Problems, shown
from placeproof.files import documents
from placeproof.masking import masked
from placeproof.model.cluster import Cluster
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.model.remarks import Caution, Doubt, Effect, Remark, distinct, doubts_in
from placeproof.policy.base import API_VERSION
from placeproof.rules.assertions import Broken, Result, Undecided, in_the_way
from placeproof.writing import draft

FILE_NAME = "placement.policy.yaml"
_RULES: list[Json] = [
    {"name": "critical pods never land on spot", "pods": {"critical": True}, "never": "spot"},
    {
        "name": "only accelerator pods land on accelerator nodes",
        "pods": {"accelerator": False, "not": {"kind": "DaemonSet"}},
        "never": "accelerator",
    },
    {
        "name": "accelerator pods land only on accelerator nodes",
        "pods": {"accelerator": True},
        "only": "accelerator",
    },
]
_MOST_ROUNDS = 5  # to ignore one object can bring another to light
_MOST_NOTES = 5


@dataclass(frozen=True, kw_only=True)
class Given:
    """What the command line says. Paths are absolute."""

    top: Path
    clusters: Sequence[tuple[Path, Path]] = ()  # each after the folder whose workloads run on it
    variables: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    judge_as: str | None = None
    searches: bool = True  # if not, there is only a dump, and no folder to discover
    dumps: Mapping[str, Sequence[Path]] = field(default_factory=dict)  # the workloads of running pods

    def keys_from(self, folder: Path) -> Json:
        """Return the keys of a policy in `folder` that say the same."""
        top = draft.relative(self.top, folder)
        by_scope: dict[str, list[str]] = {}
        for scope, cluster in self.clusters:
            by_scope.setdefault(draft.relative(scope, folder), []).append(draft.relative(cluster, folder))
        for_all = by_scope.pop(top, None)
        discover = {
            "path": top,
            "clusters": by_scope,
            "variables": dict(self.variables),
            "judgeAs": self.judge_as,
        }
        discover = {key: value for key, value in discover.items() if value}
        # As in .gitignore, a bare name matches at any depth.
        globs = (own if "/" in own.rstrip("/") else f"**/{own}" for own in self.ignore)
        ignore = [{"file": os.path.normpath(f"{top}/{own}"), "because": "--ignore names it"} for own in globs]
        running = {
            name: {"running": [draft.relative(path, folder) for path in paths]}
            | ({"judgeAs": self.judge_as} if self.judge_as else {})
            for name, paths in self.dumps.items()
        }
        keys = {
            "discover": self.searches and (discover if len(discover) > 1 else top),
            "cluster": for_all,
            "workloads": running,
            "ignore": ignore,
        }
        return {key: value for key, value in keys.items() if value}


def write(engine: Engine, given: Given, folder: Path) -> list[str]:
    """Save the gate in a folder, and return what to tell the user."""
    draft.check_free(folder, [FILE_NAME], "placeproof audit --write FOLDER")
    path = folder / FILE_NAME
    keys = given.keys_from(folder)
    ignore = keys.pop("ignore", [])
    rules: list[Json] = [rule | {"allowEmpty": True} for rule in _RULES]
    document = {"apiVersion": API_VERSION, "kind": "Policy", **keys, "rules": rules, "ignore": ignore}
    worlds, ignored = _with_unread_ignored(engine, document, path)
    cases = _cases(document, path, worlds)
    for rule in rules:
        own = (case for case in cases if case.test.title == rule["name"])
        rule["except"] = _exceptions(
            {case.world.cluster.name: _results(engine, case) for case in own}, folder
        )
    notes = []
    findings = (engine.run(case, strict=True) for case in _cases(document, path, worlds))
    for reason in distinct(reason for finding in findings for reason in finding.unproven):
        command = "--strict" if isinstance(reason, Caution) else "the gate"
        notes.append(f"{command} will not pass until this is settled: {reason}. {reason.fix}")
    del notes[_MOST_NOTES:]
    if count := sum(len(rule["except"]) for rule in rules):
        notes.append(
            f"what breaks a rule today is under `except` ({count:,}); mend each, and remove its entry"
        )
    if ignore:
        notes.append(f"what is not judged is under `ignore` ({len(ignore):,}); the rules say nothing of it")
    if makers := list(filter(_is_about_nodes, doubts_in(ignored))):
        notes.append(
            f"some of that could make nodes, and no rule can fail for those: {makers[0]}."
            " To include them, run `placeproof snapshot`, and name its file as the policy's `cluster`"
        )
    draft.save(folder, {FILE_NAME: _text(document)}, with_schema=False)
    command = f"placeproof test {shlex.quote(shown(path))}"
    return [f"wrote {shown(path)}", *(f"note: {note}" for note in notes), f"Next: {command}"]


def _is_about_nodes(doubt: Doubt) -> bool:
    """Much that is not read could do anything. Of that, only a module is likely to make nodes."""
    is_module = doubt.left_out is not None and doubt.left_out.kind == "module"
    return Effect.ADD_NODES in doubt.could and (is_module or doubt.could == Effect.ADD_NODES)


def _cases(document: Json, path: Path, worlds: Sequence[World]) -> list[Case]:
    problems = Problems()
    cases = suite.cases_in(worlds, draft.load(document, path, [worlds[0].cluster]), problems)
    problems.check()
    return cases


def _with_unread_ignored(engine: Engine, document: Json, path: Path) -> tuple[list[World], list[Remark]]:
    """Add an `ignore` entry for all that stands in the way of a rule. Return the worlds, and all that."""
    entries: list[Json] = document["ignore"]
    ignored: list[Remark] = []
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        policy = draft.load(document, path, options=engine.options)
        worlds = of_policy(policy, engine.options)
        doubts = [doubt for case in _cases(document, path, worlds) for doubt in _in_the_way(engine, case)]
        ignored += doubts
        wanted = draft.ignore_entries(doubts, path.parent)
        new = list(wanted)
        # An object whose name is a placeholder goes by a stand-in, so its kind and its file must do.
        idle = {note.at for note in policy.ignore.unmatched()}
        for entry, own in zip(entries, policy.file.ignore, strict=True):
            if own.at() in idle and {"kind", "name", "file"} <= entry.keys() and entry in wanted:
                new.append({key: value for key, value in entry.items() if key != "name"})
        known = [{**entry, "because": ""} for entry in entries]
        new = [entry for entry in new if {**entry, "because": ""} not in known]
        if not (new and rounds_left):
            break
        entries += new
    unused = policy.ignore.unmatched()
    places = {note.at for note in unused}
    entries[:] = [
        entry for entry, own in zip(entries, policy.file.ignore, strict=True) if own.at() not in places
    ]
    return [replace(world, cluster=_without(unused, world.cluster)) for world in worlds], ignored


def _without(remarks: Sequence[Remark], cluster: Cluster) -> Cluster:
    return replace(cluster, remarks=tuple(own for own in cluster.remarks if own not in remarks))


def _in_the_way(engine: Engine, case: Case) -> list[Remark]:
    """Return what would make a rule unproven under --strict, once the pods that break it are left out."""
    finding = engine.run(case, strict=True)
    plan = engine.ready(case).plan
    assert plan
    remarks = list(finding.unproven)
    if finding.status == "failed":
        remarks += in_the_way(plan.remarks, strict=True)
        for result in engine.results(plan, plan.candidates, strict=True):
            remarks += result.reasons if isinstance(result, Undecided) else ()
    # An object that is left out whole needs no entry for its other doubts.
    gone = {(own.left_out, own.at.file) for own in remarks if own.left_out and not own.code.can_be_confirmed}
    return [
        own for own in remarks if not own.code.can_be_confirmed or (own.left_out, own.at.file) not in gone
    ]


def _results(engine: Engine, case: Case) -> list[tuple[Pod, Result | None]]:
    plan = engine.ready(case).plan
    assert plan
    return list(zip(plan.candidates, engine.results(plan, plan.candidates, strict=False), strict=True))


def _exceptions(results: Mapping[str, Sequence[tuple[Pod, Result | None]]], folder: Path) -> list[Json]:
    """Return an entry for each cause, given each cluster's results. A pod is listed under its first cause."""
    unmet = []
    unmet_on: dict[str, dict[str, None]] = {}  # the clusters, by a pod's selector
    for cluster, pairs in results.items():
        for pod, result in pairs:
            if isinstance(result, Broken | Undecided):
                unmet.append((pod, result))
                unmet_on.setdefault(fingerprint(_selector(pod)), {})[cluster] = None
    by_cause: dict[tuple[str, ...], list[Json]] = {}
    for pod, result in sorted(unmet, key=lambda pair: isinstance(pair[1], Undecided)):
        key = fingerprint(_selector(pod))
        if clusters := unmet_on.pop(key, None):
            # What is wrong on one cluster must not excuse the pod on another, nor on one that is added.
            by_cause.setdefault((_reason(pod, result, folder), *clusters), []).append(_selector(pod))
    entries = []
    for (reason, *named), selectors in by_cause.items():
        first, *others = _joined(_joined(selectors, "role"), "name")
        entries.append({"pods": [first, *others] if others else first, "cluster": named, "because": reason})
    return entries


def _reason(pod: Pod, result: Broken | Undecided, folder: Path) -> str:
    if isinstance(result, Undecided):
        return f"NOT PROVEN YET: {draft.shortened(result.reasons[0].text.removeprefix(f'{pod.id} '), folder)}"
    fault = result.faults[0]
    return f"TO MEND: {draft.shortened(fault.gist or fault.problem, folder)}"


def _selector(pod: Pod) -> Json:
    """Return a selector for this pod alone. Its workload goes by its path, which no new folder can change."""
    template = pod.template
    selector: Json = {"workload": pod.paths[0] if pod.paths else pod.workload}
    if pod.source in ("manifest", "kustomize", "helm", "helmfile", "terraform", "running"):
        selector |= {
            "namespace": namespace_of(pod.manifest),
            "kind": template.kind,
            "name": glob.escape(template.name),
        }
    elif pod.source == "flyte":
        selector["name"] = f"*{template.name.rpartition('/')[2]}"
    if pod.variant and pod.variant != ("pinned",):
        selector["variant"] = pod.variant[0]
    return selector if template.role == "main" else selector | {"role": template.role}


def _joined(selectors: Sequence[Json], key: str) -> list[Json]:
    """Make one of the selectors that differ only in the value of a key."""
    by_rest: dict[str, list[Json]] = {}
    for selector in selectors:
        by_rest.setdefault(fingerprint({**selector, key: key in selector}), []).append(selector)
    return [own[0] | {key: [one[key] for one in own]} if own[1:] else own[0] for own in by_rest.values()]


def _text(document: Json) -> str:
    """Return the gate with one line for each exception, and for each entry of `ignore`."""

    def flow(value: object) -> str:
        return documents.dump(value, flow=True)

    def entries(items: Iterable[Json], indent: str) -> Iterator[str]:
        return (f"{indent}- {flow(item | {'because': masked(item['because'])})}" for item in items)

    lines = ["# These rules cover every pod and pool of the repository, also those that are added later."]
    lines += (f"{key}: {flow(value)}" for key, value in document.items() if key not in ("rules", "ignore"))
    lines.append("rules:")
    for rule in document["rules"]:
        lines.append(f"  - name: {rule['name']}")
        lines += (f"    {key}: {flow(value)}" for key, value in rule.items() if key not in ("name", "except"))
        lines += ["    except:", *entries(rule["except"], "      ")] if rule["except"] else []
    lines += ["ignore:", *entries(document["ignore"], "  ")] if document["ignore"] else []
    return "\n".join(lines) + "\n"
