"""`placeproof up` in a process of its own, and the real kubectl beside it."""

import json
import os
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from placeproof import tools
from placeproof.controlplane import wait
from support import COMMAND


class Up:
    def __init__(self, process, folder):
        self.process, self._folder = process, folder
        self.line = process.stdout.readline()
        assert self.line, self.errors()
        if self.line.startswith("{"):
            self.kubeconfig = Path(json.loads(self.line)["kubeconfig"])
        else:
            export, setting = shlex.split(self.line)
            assert (export, setting[:11]) == ("export", "KUBECONFIG=")
            self.kubeconfig = Path(setting[11:])

    def errors(self):
        return (self._folder / "stderr").read_text()

    def kubectl(self, line, stdin=None):
        program = tools.on_path_or_fetched(tools.Package("kubernetes-client", "1.34.3", ("kubectl",)))
        result = subprocess.run(
            [program, f"--cache-dir={self._folder / 'kubectl'}", *shlex.split(line)],
            env={"KUBECONFIG": str(self.kubeconfig), "HOME": str(self._folder)},
            input=json.dumps(stdin) if stdin else "",
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def pods(self, flags, count, status="Running"):
        """Name to node, once `get pods -o wide` shows just so many, all with that status."""

        def shown():
            rows = [
                line.split() for line in self.kubectl(f"get pods -o wide --no-headers {flags}").splitlines()
            ]
            return [row[2] for row in rows] == [status] * count and [{row[0]: row[6] for row in rows}]

        return wait.until(shown, f"{count} {status} pods ({flags})", lambda: None)[0]


@contextmanager
def up(folder, *arguments, env=None):
    command = [*COMMAND, "up", *map(str, arguments)]
    with (
        (folder / "stderr").open("w") as errors,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process,
    ):
        try:
            yield Up(process, folder)
        finally:
            process.terminate()


def workload(kind, name, template, namespace="default", **spec):
    """A controller of the pod `template`, whose pods have the label app=NAME."""
    labels, is_job = {"app": name}, kind == "Job"
    own = template["spec"] | ({"restartPolicy": "Never"} if is_job else {})
    spec |= {"template": {"metadata": {"labels": labels}, "spec": own}}
    return {
        "apiVersion": "batch/v1" if is_job else "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec if is_job else spec | {"selector": {"matchLabels": labels}},
    }
