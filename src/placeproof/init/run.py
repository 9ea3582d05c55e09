"""`placeproof init`: a first policy, from the user's own files where there are any."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from placeproof.data import Json, place, plain
from placeproof.engine import Engine, views
from placeproof.errors import Location, Problems, counted, input_error, shown
from placeproof.init import example, guess, rules
from placeproof.judge.nodes import Nodes
from placeproof.judge.view import View
from placeproof.model import providers, quantity
from placeproof.model.cluster import Cluster, Node
from placeproof.model.pod import Pod
from placeproof.read import documents, files, workloads
from placeproof.read.formats import schema
from placeproof.read.formats.base import API_VERSION, validate
from placeproof.read.formats.workload import Workload
from placeproof.read.nodes import read_cluster
from placeproof.render import render_all, require_pods
from placeproof.render.context import Setting
from placeproof.render.sources.flyte import values as charts
from placeproof.render.sources.flyte import version as releases

POLICY, CLUSTER = "placement.policy.yaml", "cluster.yaml"
_POINTER = f"# yaml-language-server: $schema={schema.FILE_NAME}\n"
_GUESSED = """\
# A GUESS, made to fit what the pods ask for. Until it is your own cluster, the rules prove nothing about it.
# Correct it, or replace this file with the output of `kubectl get nodes -o yaml`.
"""
_SMALL = {"cpu": "250m", "memory": "256Mi"}
_BOTH = {"capacity": {"steady": {}, "thrifty": {"interruptible": True}}}


@dataclass(frozen=True, kw_only=True)
class Given:
    folder: Path
    cluster: str | None = None
    manifests: Sequence[str] = ()
    values: Sequence[str] = ()
    flyte_version: str | None = None
    judge_as: str | None = None


@dataclass
class Draft:
    texts: dict[str, str] = field(default_factory=dict)  # by file name
    notes: list[str] = field(default_factory=list)


def init(engine: Engine, given: Given) -> list[str]:
    """Writes the files, and returns what to tell the user."""
    folder = given.folder
    if os.path.isfile(folder):  # noqa: PTH113 (pathlib raises on names that are too long)
        raise input_error(
            Location(),
            f"{shown(folder)} is a file",
            "Name a folder. Each input needs its own -f or --values.",
        )
    for name in (POLICY, *([] if given.cluster else [CLUSTER])):
        if os.path.lexists(folder / name):
            cause = f"{shown(folder / name)} exists, and init overwrites nothing"
            raise input_error(Location(), cause, "Remove it, or name another folder: placeproof init FOLDER.")
    own = given.cluster or given.manifests or given.values or given.flyte_version
    draft = _from_own(engine, given) if own else Draft({POLICY: example.POLICY, CLUSTER: example.CLUSTER})
    texts = {name: _POINTER + text for name, text in draft.texts.items()}
    if not os.path.lexists(folder / schema.FILE_NAME):
        texts[schema.FILE_NAME] = schema.text()
    _write(folder, texts)
    policy = shlex.quote(shown(folder / POLICY))
    return [
        *(f"wrote {shown(folder / name)}" for name in texts),
        *(f"note: {note}" for note in dict.fromkeys(draft.notes)),
        "Next:",
        *(f"  placeproof {command} {policy}" for command in ("test", "where", "explain")),
    ]


def _from_own(engine: Engine, given: Given) -> Draft:
    draft = Draft()
    cluster = read_cluster(given.cluster) if given.cluster else None
    head: Json = {"apiVersion": API_VERSION, "kind": "Policy"}
    head["cluster"] = _relative(given.cluster, given.folder) if given.cluster else CLUSTER
    head |= _sources(given, cluster, draft.notes)
    pods = _rendered(head, given.folder / POLICY)
    if cluster is None:
        guessed = guess.cluster(pods)
        cluster, draft.texts[CLUSTER] = read_cluster(guessed), _GUESSED + _yaml(guessed)
        draft.notes.append(
            f"{CLUSTER} is a guess that fits the pods; make it your own cluster before you trust a rule"
        )
    cluster = engine.prepare(cluster, pods)
    view = View(POLICY, cluster.at_rest, pods, {})
    unjudged = views.ask_leniently(engine, view, list(view.by_id))
    judged = [(pod, view.verdicts[pod.id]) for pod in pods if pod.id in view.verdicts]
    if not judged:
        raise input_error(
            Location(), "no pod can be judged, so no rule can be written", "\n  ".join(unjudged)
        )
    writer = rules.Writer(
        Nodes(cluster.at_rest), pods, judged, lambda plan: engine.check(plan, explained=False)
    )
    written = list(writer.rules())
    if wrong := [rule for rule in written if "xfail" in rule]:
        draft.notes.append(f"look at {counted(len(wrong), 'rule')} marked xfail, for what seems wrong today")
        draft.notes += [f"xfail: {rule['name']}: {rule['xfail']}" for rule in wrong[:8]]
    draft.notes += [
        *(f"left out: {why}" for why in unjudged),
        *(str(note) for pod in pods for note in pod.notes),
    ]
    lead = "# Written by `placeproof init`, from where these pods land today. Keep the rules that you mean.\n"
    lead += "# An xfail marks what seems wrong: fix it and remove the xfail, or remove the rule.\n" * bool(
        wrong
    )
    draft.texts = {POLICY: lead + _yaml(head | {"rules": written}), **draft.texts}
    return draft


def _sources(given: Given, cluster: Cluster | None, notes: list[str]) -> Json:
    found: Json = {}
    listed: Json = {}
    gpus = [node for node in cluster.at_rest.nodes if _offers_gpu(node)] if cluster else []
    if given.values or given.flyte_version:
        flyte = {"version": _version(given, notes), "values": _references(given.values, given.folder)}
        found["defaults"] = {"flyte": {key: value for key, value in flyte.items() if value}}
        listed["task"] = {"flyte": {"task": _SMALL}, "matrix": _BOTH}
        listed["tune"] = {"flyte": {"task": _SMALL | {"ray": {"workers": {"trials": {}}}}}, "matrix": _BOTH}
        listed |= {"train": {"flyte": {"task": _SMALL | {"gpu": 1}}}} if gpus or not cluster else {}
    if given.manifests:
        listed[rules.OWN] = {"manifest": _references(given.manifests, given.folder)}
        listed[rules.OWN] |= {"judgeAs": given.judge_as} if given.judge_as else {}
    if not listed:
        listed = _samples(gpus)
        notes.append("the workloads are samples; put your own manifests in their place")
    return found | {"workloads": listed}


def _offers_gpu(node: Node) -> bool:
    return quantity.amount(node.allocatable.get("nvidia.com/gpu")) > 0


def _samples(gpus: Sequence[Node]) -> Json:
    samples: Json = plain(documents.parse(example.POLICY, "example")[0]["workloads"])
    if not gpus:
        return {"web": samples["web"]}
    if taints := min(gpus, key=lambda node: (providers.is_spot(node), len(node.taints))).taints:
        samples["train"]["manifest"]["spec"]["tolerations"] = [taint._asdict() for taint in taints]
    return {name: samples[name] for name in ("web", "train")}


def _version(given: Given, notes: list[str]) -> str:
    if given.flyte_version:
        source = documents.parse(documents.dump({"version": given.flyte_version}), "--flyte-version")[0]
        releases.read(source, Location(), [])
        return given.flyte_version
    found = [each for name in given.values for each in documents.load_all(name) if isinstance(each, dict)]
    major = "1" if charts.sections(found, []).chart is charts.CORE else "2"
    newest = str(releases.read({"version": major}, Location(), []))
    notes.append(
        f"Flyte {newest} is assumed, and pods differ by version; set yours in defaults.flyte.version"
    )
    return newest


def _references(names: Sequence[str], folder: Path) -> list[str]:
    """The user's files, as the policy names them."""
    problems, found = Problems(), []
    for name in names:
        with problems.gather():
            if name == "-":
                raise input_error(
                    Location(note="-"), "a policy cannot refer to standard input", "Save it to a file first."
                )
            documents.load_all(name)
            path = files.beside(name, Location())
            # A folder that holds the new files would make manifests of them.
            whole = path.is_dir() and not files.beside(str(folder), Location()).is_relative_to(path)
            found += [_relative(each, folder) for each in ([path] if whole else files.expand(name))]
    problems.check()
    return found


def _relative(path: str | Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _rendered(head: Json, path: Path) -> list[Pod]:
    """The pods of a policy that is not on disk yet."""
    [raw] = documents.parse(_yaml(head), os.path.abspath(path))  # noqa: PTH100 (it must not follow links)
    variants = (
        variant
        for name, workload in raw["workloads"].items()
        for variant in workloads.expand(
            name, validate(Workload, workload), raw.get("defaults", {}), place(workload)
        )
    )
    rendered = render_all(variants, Setting())
    require_pods(rendered)
    return rendered.pods


def _yaml(document: Json) -> str:
    """As people write these files: two levels in block style, and the rest in flow style."""

    def block(value: Json, first: str, rest: str) -> list[str]:
        pairs = (f"{key}: {documents.dump(each, flow=True)}" for key, each in value.items())
        return [(rest if index else first) + pair for index, pair in enumerate(pairs)]

    lines: list[str] = []
    for key, value in document.items():
        if isinstance(value, list):
            lines += ["", f"{key}:", *(line for item in value for line in block(item, "  - ", "    "))]
        elif isinstance(value, dict):
            lines += ["", f"{key}:"]
            for name, item in value.items():
                lines += [f"  {name}:" + ("" if item else " {}"), *block(item, "    ", "    ")]
        else:
            lines += block({key: value}, "", "")
    return "\n".join(lines) + "\n"


def _write(folder: Path, texts: dict[str, str]) -> None:
    """All of the files or none."""
    made: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            with (folder / name).open("x", encoding="utf-8") as file:
                made.append(folder / name)
                file.write(text)
    except OSError as error:
        for path in made:
            path.unlink()
        raise input_error(
            Location(), f"cannot write in {shown(folder)}: {error.strerror}", "Name another folder."
        ) from None
