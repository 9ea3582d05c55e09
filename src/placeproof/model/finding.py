"""The result of one test, as plain data that every report is made from."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Literal

from placeproof.data import Json

Status = Literal["passed", "failed", "xfailed", "error"]


@dataclass(frozen=True)
class Failure:
    """Pods that failed alike."""

    pods: list[str]
    problem: str
    reasons: list[str] = field(default_factory=list)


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
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> Json:
        data = asdict(self)
        data["exitCode"] = data.pop("exit_code")
        return data

    @classmethod
    def from_json(cls, data: Json) -> Finding:
        rest = {key: value for key, value in data.items() if key not in ("exitCode", "failures")}
        return cls(
            **rest, exit_code=data["exitCode"], failures=[Failure(**each) for each in data["failures"]]
        )
