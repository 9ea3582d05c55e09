"""A policy file, and its rules and scenarios as tests."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from placeproof import text
from placeproof.data import Json
from placeproof.engine.loading import load_policy
from placeproof.errors import InputError, Location, PlaceproofError, shown
from placeproof.files import search
from placeproof.masking import masked_data
from placeproof.model.finding import Finding
from placeproof.plugin import run_of
from placeproof.report import findings

if TYPE_CHECKING:
    from placeproof.engine.suite import Case


class PolicyCollector(pytest.File):
    placeproof_outcome: Json | None = None

    def collect(self) -> list[PolicyTest]:
        try:
            search.check_name(self.path)
            options = run_of(self.config).engine.options
            policy = load_policy(self.path, options)
            from placeproof.engine import suite  # only now, so that a typo is reported sooner

            cases = suite.cases(policy, options)
        except PlaceproofError as error:
            at = error.problems[0].at if isinstance(error, InputError) else Location()
            finding = Finding(
                kind="policy",
                name=self.path.name,
                file=shown(at.file or self.path),
                line=at.line or 1,
                status="error",
                exit_code=error.exit_code,
                detail=str(error),
            )
            self.placeproof_outcome = _outcome(finding)
            raise self.CollectError(findings.as_text(finding)) from None
        return [PolicyTest.from_parent(self, name=_test_name(case.name), case=case) for case in cases]


class _Failed(Exception):
    """Its message is the whole report."""


class PolicyTest(pytest.Item):
    placeproof_outcome: Json | None = None

    def __init__(self, *, case: Case, **rest: Any) -> None:
        super().__init__(**rest)
        self.case = case

    def runtest(self) -> None:
        engine = run_of(self.config).engine
        finding = engine.run(self.case)
        self.placeproof_outcome = _outcome(finding) | {"ranOn": engine.ran_on}
        if finding.status == "xfailed":
            pytest.xfail(text.safe(finding.detail))
        if finding.status != "passed":
            raise _Failed(findings.as_text(finding))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, _Failed | PlaceproofError | pytest.xfail.Exception):
            return text.safe(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.test.at().line - 1, self.name


def _outcome(finding: Finding) -> Json:
    return {"exitCode": finding.exit_code, "finding": masked_data(finding.packed())}


def _test_name(title: str) -> str:
    """Make a title fit for a test's id, which is one line, and which pytest splits at '::'."""
    return text.safe(" ".join(title.split())).replace("::", ": :")
