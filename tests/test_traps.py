"""Small policies that once gave, or could give, a wrong answer. Each has the right one on its first line.

A typo would keep any policy from passing. So one that must not pass names the cause on its second line.
"""

import re
import shutil

import pytest

from placeproof import InputError
from placeproof.engine.suite import load_cases
from placeproof.report.findings import as_text
from support import DATA

TRAPS = DATA / "traps"
ALLOWED = {"pass": {"passed"}, "fail": {"failed"}, "not pass": {"failed", "unproven"}}


@pytest.mark.parametrize(
    "path", sorted(TRAPS.rglob("*.policy.yaml")), ids=lambda path: path.relative_to(TRAPS).as_posix()
)
def test_a_trap_gets_the_right_answer(engine, tmp_path, path):
    wanted, strict, cause = re.match(
        r"# must (pass|fail|not pass)( under --strict)?:.*\n(?:# must say: (.*))?", path.read_text()
    ).groups()
    assert cause or wanted != "not pass"
    # A copy is outside any git repository, so its own folder is the root.
    folder = shutil.copytree(path.parent, tmp_path / "trap")
    try:
        cases = load_cases(folder / path.name)
    except InputError as error:
        if wanted == "not pass" and cause in str(error):
            return
        raise
    findings = [engine.run(case, strict=bool(strict)) for case in cases]
    assert findings
    for finding in findings:
        assert finding.status in ALLOWED[wanted], as_text(finding)
        assert (cause or "") in as_text(finding)
