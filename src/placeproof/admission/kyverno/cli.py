"""One run of `kyverno apply`."""

from __future__ import annotations

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from placeproof import limits, tools
from placeproof.admission.kyverno import rules
from placeproof.admission.kyverno.policies import CONFIG_MAPS, KyvernoPolicy
from placeproof.data import Json, dig, mapping, maps
from placeproof.files import documents
from placeproof.model.objects import namespace_of

PACKAGE = tools.Package("kyverno-cli", "1.17.1", ("kyverno",))
_BATCH = 2000  # objects for one run; the CLI keeps every result in memory
_LESS_COLLECTING = {"GOGC": "1600", "GOMEMLIMIT": "512MiB"}  # it saves a quarter of the time
_VALUES = {"apiVersion": "cli.kyverno.io/v1alpha1", "metadata": {"name": "placeproof"}}
_DOCUMENT = re.compile(r"^policy (\S+) applied to .*:\n((?:.*\n)*?)\n---$", re.MULTILINE)
# After a CEL mutation, the CLI starts its report without ending the line before.
_REPORT = re.compile(r'^(?:Mutation has been applied successfully\.)?(\{"kind":.*)', re.MULTILINE)
_UID = re.compile(r"^  uid: placeproof-(\d+)$", re.MULTILINE)
_TOP_KEY = re.compile(r"^(?=[a-zA-Z])", re.MULTILINE)
_INNER_KEY = re.compile(r"^(?=  [a-zA-Z])", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LOG_ERROR = re.compile(r'(?:skipping invalid YAML file|policy validation error) error="((?:[^"\\]|\\.)*)"')


class NotLoaded(Exception):
    """The CLI has left out a policy, or has stopped because of one. The message says why."""


class Result(NamedTuple):
    policy: str
    rule: str
    status: str  # pass, fail, warn, error or skip
    message: str


@dataclass
class Outcome:
    """What the CLI said of one object."""

    documents: list[str] = field(default_factory=list)  # the object after each mutating policy, as YAML
    results: list[Result] = field(default_factory=list)


@dataclass(frozen=True)
class KyvernoContext:
    """What Kyverno would read from the cluster."""

    namespaces: dict[str, Json]  # their labels
    config_maps: dict[str, Json]  # by namespace/name
    exceptions: Sequence[Json]


def apply(policies: Sequence[KyvernoPolicy], items: Sequence[Json], context: KyvernoContext) -> list[Outcome]:
    """Return what the CLI makes of each object under some policies, in the order given."""
    batches = (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
    return [outcome for batch in batches for outcome in _apply(policies, batch, context)]


def _apply(
    policies: Sequence[KyvernoPolicy], items: Sequence[Json], context: KyvernoContext
) -> list[Outcome]:
    with tempfile.TemporaryDirectory(prefix="placeproof-kyverno-") as name:
        folder = Path(name)
        arguments = _write_inputs(folder, policies, items, context)
        # The folder is its home, so that it finds none of the user's settings or credentials.
        done = tools.run(
            tools.fetch(PACKAGE) / "kyverno",
            ["apply", *arguments, "--policy-report", "--output-format=json", "-v=3"],
            folder=folder,
            environment={"HOME": name, **_LESS_COLLECTING},
            timeout_seconds=limits.timeout_seconds() + len(items),
        )
    printed = done.stdout.decode(errors="replace")
    _check_loaded(printed, done)
    outcomes = [Outcome() for _ in items]
    _read_documents(printed, outcomes)
    _read_reports(printed, outcomes)
    return outcomes


def parse(document: str) -> Json:
    """Return an object that the CLI has printed.

    It prints each object again after every policy, and parsing YAML is slow. So the text is cut into the
    fields of its metadata and its spec, and each distinct piece is parsed once.
    """
    item: Json = {}
    for section in _TOP_KEY.split(document):
        name, _, body = section.partition(":\n")
        if name in ("metadata", "spec"):
            pieces = (json.loads(_as_json(piece)) for piece in _INNER_KEY.split(body))
            item[name] = {key: value for piece in pieces for key, value in piece.items()}
        else:
            item |= json.loads(_as_json(section))
    mapping(item, "metadata").pop("uid", None)
    return item


@lru_cache(maxsize=4096)
def _as_json(piece: str) -> str:
    """It is read as Go reads it: the CLI prints a priority of two billion as 2e+09."""
    return json.dumps(next(iter(documents.parse(piece, "Kyverno's output")), {}))


def _write_inputs(
    folder: Path, policies: Sequence[KyvernoPolicy], items: Sequence[Json], context: KyvernoContext
) -> list[str]:
    """Write everything as JSON: to Kyverno, a bare y in YAML is a boolean. Return the arguments."""

    def write(name: str, *parts: Json) -> str:
        (folder / name).write_text("\n---\n".join(map(json.dumps, parts)), encoding="utf-8")
        return name

    only_pods = all(item["kind"] == "Pod" for item in items)
    # The CLI drops a whole file for one mistake, so each policy has its own.
    bodies = (_for_pods(policy) if only_pods else policy.body for policy in policies)
    arguments = [write(f"policy-{number}.yaml", body) for number, body in enumerate(bodies)]
    # Names need not be unique, so a uid tells the objects apart.
    marked = (
        {**item, "metadata": {**item["metadata"], "uid": f"placeproof-{i}"}} for i, item in enumerate(items)
    )
    arguments += ["--resource", write("objects.yaml", *marked)]
    namespaces = [{"metadata": {"name": name, "labels": own}} for name, own in context.namespaces.items()]
    values = {
        "namespaces": namespaces,
        "namespaceSelector": [namespace["metadata"] for namespace in namespaces],
        "globalValues": {f"request.{CONFIG_MAPS}": context.config_maps},
    }
    arguments += ["--values-file", write("values.yaml", {**_VALUES, "kind": "Values", **values})]
    if any(policy.is_cel for policy in policies):
        spec = {"resources": list(context.config_maps.values())}
        arguments += ["--context-file", write("context.yaml", {**_VALUES, "kind": "Context", "spec": spec})]
    if context.exceptions:
        arguments += ["--exception", write("exceptions.yaml", *context.exceptions)]
    return arguments


def _for_pods(policy: KyvernoPolicy) -> Json:
    """The CLI generates the rules for controllers again for every object, which is most of its time."""
    body = policy.body
    if policy.is_cel:
        return {**body, "spec": {**body["spec"], "autogen": {"podControllers": {"controllers": []}}}}
    return {**body, "metadata": {**body["metadata"], "annotations": {rules.AUTOGEN: "none"}}}


def _check_loaded(printed: str, done: tools.Completed) -> None:
    log = _COLOUR.sub("", done.stderr.decode(errors="replace"))
    complaint = _LOG_ERROR.search(log)
    if complaint:
        raise NotLoaded(re.sub(r"failed to load file \S+ ", "", complaint[1].replace('\\"', '"'))[:400])
    fatal = re.search(r"^Error: (?s:(.+))", log, re.MULTILINE)
    if fatal and not _REPORT.search(printed):
        raise NotLoaded(" ".join(fatal[1].split())[:400])
    if done.status not in (0, 1):
        raise NotLoaded(f"the CLI ended with status {done.status}")


def _read_documents(printed: str, outcomes: Sequence[Outcome]) -> None:
    for match in _DOCUMENT.finditer(printed):
        uid = _UID.search(match[2])
        if uid:
            outcomes[int(uid[1])].documents.append(match[2])


def _read_reports(printed: str, outcomes: Sequence[Outcome]) -> None:
    by_uid: dict[str, list[Result]] = defaultdict(list)
    for line in _REPORT.findall(printed):
        for entry in maps(json.loads(line), "results"):
            result = Result(*(str(entry.get(key, "")) for key in ("policy", "rule", "result", "message")))
            for resource in maps(entry, "resources"):
                by_uid[str(dig(resource, "uid"))].append(result)
    for index, outcome in enumerate(outcomes):
        outcome.results = by_uid[f"placeproof-{index}"]


def results_of(policy: KyvernoPolicy, outcome: Outcome) -> list[Result]:
    names = (policy.name, f"{namespace_of(policy.body)}/{policy.name}")
    return [result for result in outcome.results if result.policy in names]
