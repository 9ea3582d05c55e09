"""The result of one test, as plain data that every report is made from."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Literal

from placeproof.data import Json
from placeproof.errors import Location
from placeproof.model import remarks
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Doubt, Note, Remark

Outcome = Literal["schedulable", "unschedulable", "rejected", "bypassed", "gated"]
Status = Literal["passed", "failed", "xfailed", "unproven", "error"]
_REMARK_FIELDS = ("notes", "unproven", "not_judged")
_SORTS = {sort.lead: sort for sort in (Doubt, Caution, Note)}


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
    notes: list[Remark] = field(default_factory=list)  # all that touch this test
    unproven: list[Remark] = field(default_factory=list)  # why it may not pass
    # For the closing line of counts:
    pools: list[str] = field(default_factory=list)  # a key for each pool of the cluster
    not_judged: list[Remark] = field(default_factory=list)  # one for each object that its policy left out

    @property
    def json_status(self) -> str:
        return "error" if self.status == "unproven" else self.status

    def to_json(self) -> Json:
        """Return the test as `--json` prints it."""
        return {
            "kind": self.kind,
            "name": self.name,
            "file": self.file,
            "line": self.line,
            "cluster": self.cluster,
            "provider": self.provider,
            "status": self.json_status,
            "exitCode": self.exit_code,
            "pods": self.pods,
            "failures": [failure.to_json() for failure in self.failures],
            "detail": self.detail,
            **remarks.as_json(self.notes),
            "unproven": [f"{note}. {note.fix}".strip() for note in self.unproven],
        }

    def packed(self) -> Json:
        """Return what reports need as built-in types, which pytest can carry from one process to another."""
        data: Json = vars(self) | {"failures": list(map(asdict, self.failures))}
        for name in _REMARK_FIELDS:
            data[name] = [
                [own.lead, own.code.name, own.text, list(own.at), str(own.fix)] for own in data[name]
            ]
        return data

    @classmethod
    def unpacked(cls, data: Json) -> Finding:
        fields: Json = data | {"failures": [Failure(**failure) for failure in data["failures"]]}
        for name in _REMARK_FIELDS:
            fields[name] = [
                _SORTS[lead](Code[code], text, Location(*at), fix) for lead, code, text, at, fix in data[name]
            ]
        return cls(**fields)
