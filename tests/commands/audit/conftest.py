import json

import pytest

from support import write
from support.command import call


@pytest.fixture
def audit(tmp_path):
    """Writes files, given by their paths, and returns what `audit --json` prints, with the exit code."""

    def run(files, *flags):
        for name, content in files.items():
            write(tmp_path / name, content)
        result = call("audit", "--json", *flags, cwd=tmp_path)
        return json.loads(result.stdout) | {"exit": result.returncode, "stderr": result.stderr}

    return run
