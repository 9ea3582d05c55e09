import json

import pytest

from support import write
from support.command import call
from support.running import listing


@pytest.fixture
def verify(tmp_path):
    """Writes a repository's files and a dump beside it, and returns what `verify --json` prints."""

    def run(files, real, *flags):
        for name, content in files.items():
            write(tmp_path / "repository" / name, content)
        write(tmp_path / "prod.yaml", listing(*real))
        result = call("verify", "--snapshot", "../prod.yaml", "--json", *flags, cwd=tmp_path / "repository")
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        print(result.stdout)  # pytest shows it if the test fails
        assert result.returncode == bool(report["differences"])
        return report | {"kinds": [own["kind"] for own in report["differences"]]}

    return run
