"""Keeping and removing clusters.

The last test here uses up the shared cluster with no workers. test_up.py, which runs next and does not
keep, adopts the other and sees it removed.
"""

import signal
import subprocess
import sys

import pytest

from placeproof.controlplane import components, wait
from placeproof.controlplane.kind import KindPlane, docker, records
from placeproof.errors import ClusterError
from placeproof.options import Options
from support import DATA, ROOT
from support.kind import WORKERS, command, programs_in, shape_of

pytestmark = pytest.mark.kind
HOLDER = """
import sys
from placeproof.controlplane import components
from placeproof.controlplane.kind import KindPlane
from placeproof.options import Options
from support.kind import EXAMPLE, shape_of

plane = KindPlane(shape_of(EXAMPLE), Options.resolve())
plane.expose(0)  # nothing connects through it
plane.start(components.scheduler("held", {}))
print(plane.name, flush=True)
sys.stdin.read()
"""


def is_gone(name):
    return not docker.node_states(name) and not (records.home() / name).exists()


def test_a_kept_cluster_is_checked_again_and_a_components_death_is_reported():
    kept = KindPlane(shape_of(WORKERS), Options.resolve())
    try:
        # As after a restart of Docker, the control plane's kubelet registers its node again.
        docker.shell(f"{kept.name}-control-plane", "systemctl start kubelet")
        wait.until(lambda: len(kept.api.items("Node")) == 4, "the node to return", kept.check)
    finally:
        kept.close()
    assert docker.node_states(kept.name) == ["running"] * 4

    plane = KindPlane(shape_of(WORKERS), Options.resolve())
    try:
        assert plane.name == kept.name
        assert {node["metadata"]["name"] for node in plane.api.items("Node")} == plane.workers
        assert plane.api.items("Pod") == []

        plane.start(components.controllers("doomed", ["serviceaccount"], "--no-such-flag"))
        with pytest.raises(
            ClusterError, match=r"(?s)kube-controller-manager exited with status 1.*no-such-flag"
        ):
            wait.until(lambda: False, "its death", plane.check)
    finally:
        plane.close()
    plane.close()  # twice is safe


def test_the_next_run_removes_what_a_killed_run_left_and_ctrl_c_leaves_nothing():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER], cwd=ROOT / "tests", **pipes) as killed:
        left = killed.stdout.readline().strip()
        node = f"{left}-control-plane"
        wait.until(lambda: "kube-scheduler" in programs_in(node), "the scheduler", lambda: None)
        killed.kill()
    wait.until(
        lambda: not {"kube-scheduler", "perl"} & {*programs_in(node)}, "its programs to end", lambda: None
    )

    example = command("where", DATA / "example" / "union.policy.yaml")
    with subprocess.Popen(example, stderr=subprocess.PIPE, text=True) as interrupted:
        said = ""
        for line in interrupted.stderr:
            said += line
            if "starting control-plane" in line:
                interrupted.send_signal(signal.SIGINT)
    assert f"removing the kind cluster {left}, which an earlier run left" in said
    created = said.partition("creating the kind cluster ")[2].split()[0]
    assert interrupted.returncode != 0
    assert "Traceback" not in said
    assert is_gone(left)
    assert is_gone(created)
