"""The result of one test, as plain data that every report is made from."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Literal

from placeproof.data import Json
from placeproof.errors import Location
from placeproof.model import notes
from placeproof.model.notes import Note

Status = Literal["passed", "failed", "xfailed", "error"]
_NOTE_FIELDS = ("notes", "unproven", "not_judged")


@dataclass(frozen=True)
class Failure:
    """Pods that failed alike."""

    pods: list[str]
    problem: str
    reasons: list[str] = field(default_factory=list)
    # These two are for a range, whose failure names only its simplest pod.
    others: int = 0  # the number of other pods that fail for the same cause
    workload: str = ""  # the YAML of a workload that makes the pod

    def to_json(self) -> Json:
        keys: Json = {"pods": self.pods, "problem": self.problem, "reasons": self.reasons}
        if self.others or self.workload:
            keys |= {"others": self.others, "workload": self.workload}
        return keys


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: Literal["rule", "scenario", "policy"]  # "policy" is a file that could not be read
    name: str
    file: str
    line: int
    cluster: str = ""
    provider: str = ""
    status: Status
    exit_code: int = 0
    pods: list[str] = field(default_factory=list)  # the ids of those selected
    failures: list[Failure] = field(default_factory=list)
    detail: str = ""  # an error's message, an xfail's reason, or a failed scenario's story
    notes: list[Note] = field(default_factory=list)  # all that touch this test
    unproven: list[Note] = field(default_factory=list)  # why it may not pass; its status is then "error"
    # For the closing line of counts:
    pools: list[str] = field(default_factory=list)  # a key for each pool of the cluster
    not_judged: list[Note] = field(default_factory=list)  # one for each object that its policy left out

    def to_json(self) -> Json:
        """Return the test as `--json` prints it."""
        return {
            "kind": self.kind,
            "name": self.name,
            "file": self.file,
            "line": self.line,
            "cluster": self.cluster,
            "provider": self.provider,
            "status": self.status,
            "exitCode": self.exit_code,
            "pods": self.pods,
            "failures": [failure.to_json() for failure in self.failures],
            "detail": self.detail,
            **notes.as_json(self.notes),
            "unproven": [f"{note}. {note.fix}".strip() for note in self.unproven],
        }

    def packed(self) -> Json:
        """Return all of it as built-in types, which pytest can carry from one process to another."""
        data = asdict(self)
        for name in _NOTE_FIELDS:
            data[name] = [note | {"at": list(note["at"])} for note in data[name]]
        return data

    @classmethod
    def unpacked(cls, data: Json) -> Finding:
        fields: Json = data | {"failures": [Failure(**failure) for failure in data["failures"]]}
        for name in _NOTE_FIELDS:
            fields[name] = [Note(**note | {"at": Location(*note["at"])}) for note in data[name]]
        return cls(**fields)
