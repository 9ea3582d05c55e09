"""`placeproof test --watch`, as a process of its own."""

import signal

import pytest

from placeproof.files import files
from placeproof.files.footprint import Footprint
from support import SPOT_TAINT, pod, policy, write
from support.faults import Sandbox

WAITING = "watching for changes"


@pytest.fixture
def sandbox(tmp_path):
    made = Sandbox(tmp_path)
    yield made
    made.close()


def test_a_watch_reruns_only_what_changed_and_outlives_bad_input(sandbox):
    project = sandbox.project
    rules = [{"never": "spot"}]
    sandbox.policy(policy(pods={"app": "pods/app.yaml"}, rules=rules))
    write(project / "b.policy.yaml", policy(pods={"other": pod()}, rules=rules))
    manifest = write(project / "pods" / "app.yaml", pod())
    run = sandbox.start("test", "--watch", "--backend", "embedded", "--format", "markdown", "-v")

    def after(change):
        """What the watch says of one change, which is made in one step."""
        start = len(run.errors)
        change()
        run.wait_for(lambda: WAITING in run.errors[start:], "a rerun")
        return run.errors[start:]

    def save(content, path=manifest):
        return lambda: write(sandbox.home / "draft", content).replace(path)

    run.wait_for(lambda: WAITING in run.errors, "the first run")
    assert "2 passed" in run.errors
    said = after(save(pod(tolerations=[SPOT_TAINT])))
    assert "can land on the pool cheap" in said
    assert "b.policy.yaml" not in said
    assert "starting Kubernetes" not in said
    assert "pods/app.yaml:" in after(save("kind: [Pod"))
    said = after(save(policy(pods={"new": pod()}, rules=rules), project / "c.policy.yaml"))
    assert "1 passed" in said
    assert "not passing in 1 file (a.policy.yaml)" in said
    assert "does not exist" in after(manifest.unlink)
    assert "no test is failing" in after(save(pod()))
    run.process.send_signal(signal.SIGINT)
    assert run.end().status == 130
    assert sandbox.litter() == []


@pytest.mark.parametrize("reference", ["pods", "pods/*.yaml", "*/*.yaml", "**/*.yaml"])
def test_a_new_file_in_a_folder_or_a_glob_is_a_change(tmp_path, monkeypatch, reference):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "pods" / "a.yaml", "a: 1")
    footprint = Footprint()
    with footprint.recording():
        files.expand(reference)
    write(tmp_path / "pods" / ".a.yaml.swp", "an editor's")
    assert not footprint.has_changed()
    write(tmp_path / "pods" / "b.yaml", "b: 1")
    assert footprint.has_changed()
