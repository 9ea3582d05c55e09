"""The real command in a sandbox of its own, and the evidence of how far it has got."""

import contextlib
import http.client
import json
import os
import shlex
import signal
import ssl
import subprocess
import threading
import time

import psutil

from placeproof.controlplane.embedded import binaries
from placeproof.model import versions
from placeproof.options import Options
from support import CLUSTER, COMMAND, pod, policy, thing, write

PATIENCE = 120
QUICK = policy(pods={"app": pod()}, rules=[{"never": "spot"}])
_CHECKS = ["taint", "affinity", "resources", "devices", "cordon", "ports", "volumes", "spread", "podAffinity"]
# Thousands of probes, so that it is still asking when the fault comes. Left alone, both rules are met.
SLOW = policy(
    pods={"app": [pod(f"p{number}", cpu=f"{number + 1}m", labels={"slow": "yes"}) for number in range(200)]},
    rules=[{"never": "onDemand", "blockedBy": _CHECKS, "xfail": "it is meant to fail"}, {"never": "spot"}],
)
# With a DeviceClass, every question takes the plain path.
SLOW_AND_PLAIN = SLOW | {
    "cluster": CLUSTER | {"objects": [thing("DeviceClass", "any", "resource.k8s.io/v1", spec={})]}
}


def real_programs():
    return binaries.locate(versions.DEFAULT, Options.resolve())


def launcher(program, before=""):
    """A script of a few bytes that becomes the real program."""
    return f'#!/bin/sh\n{before}\nexec {shlex.quote(str(real_programs()[program]))} "$@"\n'


def until(evidence, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := evidence()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Sandbox:
    """A project, a home, a cache and a TMPDIR. It runs the real programs unless given a channel."""

    def __init__(self, root):
        self.project, self.home, self.cache, self.tmp, self.bin = (
            root / name for name in ("project", "home", "cache", "tmp", "bin")
        )
        for folder in (self.project, self.home, self.tmp, self.bin):
            folder.mkdir(parents=True)
        for name, path in real_programs().items():
            (self.bin / name).symlink_to(path)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "PLACEPROOF_CACHE_DIR": str(self.cache),
            "PLACEPROOF_BIN_DIR": str(self.bin),
        }
        self._runs = []
        self.policy(QUICK)

    def policy(self, content):
        write(self.project / "a.policy.yaml", content)

    def replace(self, program, script):
        (self.bin / program).unlink()
        (self.bin / program).write_text(script)
        (self.bin / program).chmod(0o755)

    def fetch_from(self, address):
        self.env |= {"PLACEPROOF_BIN_DIR": "", "PLACEPROOF_CHANNEL": address}

    def start(self, *arguments, command=COMMAND, **keys):
        arguments = arguments or ("test", "--json", "--backend", "embedded")
        self._runs.append(Run([*command, *arguments], self, **keys))
        return self._runs[-1]

    def run(self, *arguments, **keys):
        return self.start(*arguments, **keys).end()

    def litter(self):
        return [*self.tmp.iterdir(), *self.cache.glob("*.partial")]

    def close(self):
        for run in self._runs:
            run.abandon()


class Run:
    def __init__(self, command, sandbox, env=None, **keys):
        self._sandbox, self._seen = sandbox, set()
        self._out, self._err = [], []
        pipe = subprocess.PIPE
        # A test run in the background ignores SIGINT, and its children would inherit that.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            self.process = psutil.Popen(
                command,
                cwd=sandbox.project,
                env=sandbox.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=pipe,
                stderr=pipe,
                text=True,
                start_new_session=True,
                **keys,
            )
        finally:
            signal.signal(signal.SIGINT, before)
        streams = ((self.process.stdout, self._out), (self.process.stderr, self._err))
        self._readers = [threading.Thread(target=_collect, args=pair, daemon=True) for pair in streams]
        for reader in self._readers:
            reader.start()

    @property
    def said(self):
        return "".join(self._out + self._err)

    @property
    def errors(self):
        return "".join(self._err)

    @property
    def status(self):
        return self.process.returncode

    @property
    def summary(self):
        """The counts that are not zero."""
        return {key: count for key, count in json.loads("".join(self._out))["summary"].items() if count}

    def family(self):
        """Every descendant that has been seen. Only these are ever signalled."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self._seen.update(self.process.children(recursive=True))
        return self._seen

    def wait_for(self, evidence, what):
        def found():
            running = self.process.poll() is None
            result = evidence()
            assert result or running, f"it ended before {what}:\n{self.said}"
            return result

        result = until(found, what)
        self.family()
        return result

    def says(self, text):
        self.wait_for(lambda: text in self.said, f"saying {text!r}")

    def child(self, program):
        def found():
            with contextlib.suppress(psutil.Error):
                return next((each for each in self.family() if alive(each) and each.name() == program), None)

        return self.wait_for(found, f"starting {program}")

    def api(self, path, *, token=None):
        """The status and body of a GET, with the run's own token unless another is given."""
        [file] = self._sandbox.tmp.glob("*/kubeconfig")
        config = json.loads(file.read_text())
        token = config["users"][0]["user"]["token"] if token is None else token
        address = config["clusters"][0]["cluster"]["server"].removeprefix("https://")
        tls = ssl._create_unverified_context()
        with contextlib.closing(http.client.HTTPSConnection(address, context=tls, timeout=PATIENCE)) as api:
            api.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
            response = api.getresponse()
            return response.status, json.load(response)

    def probing(self):
        """Return once a scheduler has judged one of SLOW's probes."""

        def has_judged():
            logs = (log.read_text(errors="replace") for log in self._sandbox.tmp.glob("*/fed.log"))
            is_fed = any('pod="default/probe-' in text for text in logs)
            return is_fed or self.api("/api/v1/pods?labelSelector=slow")[1]["items"]

        self.child("kube-scheduler")
        self.wait_for(has_judged, "probing")
        return self

    def end(self):
        """Whatever happened, it shows no traceback and leaves no process."""
        until(lambda: (self.family(), self.process.poll() is not None)[1], "the run to end")
        until(lambda: not any(map(alive, self._seen)), "its children to end")
        for reader in self._readers:
            reader.join()
        assert "Traceback" not in self.said, self.said
        return self

    def abandon(self):
        for process in (*self.family(), self.process):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()  # psutil refuses if the id has gone to another process
        self.process.wait()


def _collect(stream, lines):
    with stream:
        for line in stream:
            lines.append(line)
