"""The measurements that several rows compare with. Each is taken once, and its answer is checked."""

import compileall
import json
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path

from bench import by_hand, inputs
from bench.measure import Wrong, in_turns, median, once
from placeproof.controlplane.embedded import binaries
from placeproof.model import versions
from placeproof.options import Options

PLACEPROOF = [sys.executable, "-m", "placeproof"]
EMBEDDED = ["--backend", "embedded"]


class Work:
    def __init__(self, scratch, scale, runs):
        self._scratch, self.scale, self.runs = scratch, scale, runs
        self.long_runs = max(1, runs // 3)  # of work that takes a minute or more
        binaries.locate(versions.DEFAULT, Options.resolve())  # so that no download is timed
        compileall.compile_dir(inputs.ROOT / "src", quiet=2)  # as installing does

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def scaled(self, count):
        return max(1, round(count * self.scale / inputs.POOLS)) * inputs.POOLS

    def measure(self, command, check, *, cwd=None, runs=None, env=None):
        results = []
        for _ in range(runs or self.runs):
            results.append(once(command, cwd=cwd, env=env))
            check(results[-1])
        return median(results)

    def test(self, path, *, tests=None, pods=None, runs=None, env=None):
        """`placeproof test`, which must pass that many tests about that many pods."""

        def check(result):
            result.expect(result.status == 0, "every test to pass")
            found = json.loads(result.out)["tests"]
            judged = {pod for test in found for pod in test["pods"]}
            result.expect(len(found) == tests if tests else found, f"{tests or 'some'} tests")
            result.expect(pods in (None, len(judged)), f"{pods} pods to be judged")

        return self.measure([*PLACEPROOF, "test", path, "--json", *EMBEDDED], check, runs=runs, env=env)

    def beside_floor(self, policy, count):
        """Measure the scheduler alone and then placeproof, on a policy from `inputs.large_policy`."""
        script = [
            sys.executable,
            Path(__file__).with_name("floor.py"),
            inputs.for_floor(self.folder(), policy),
        ]
        sizes = [count // 2, count] * (count // 2)

        def check(result):
            result.expect(result.out.strip() == str(sizes), sizes[:9])

        return in_turns(
            self.runs,
            lambda: self.measure(script, check, runs=1),
            lambda: self.test(policy, tests=2, pods=count, runs=1),
        )

    def beside_released(self, measure, runs=None):
        """Measure the released commit and then this checkout. `measure` takes the variables that pick one."""
        released = {"PYTHONPATH": str(self.released / "src")}
        return in_turns(runs or self.runs, lambda: measure(released), lambda: measure({}))

    def explain(self, env=None):
        """`placeproof explain` on a large snapshot, in which every node is full."""
        command = [*PLACEPROOF, "explain", "--cluster", self._incident, "--pod", "stuck", *EMBEDDED]

        def check(result):
            result.expect(f"{self.scaled(1000)} Insufficient cpu" in result.out, "every node to be full")

        return self.measure(command, check, runs=1, env=env)

    def snapshot(self, dump, env=None):
        made = once([*PLACEPROOF, "snapshot", "--from", dump], env=env)
        made.expect(made.status == 0, "a snapshot")
        path = self.folder() / "snapshot.yaml"
        path.write_text(made.out)
        return path

    @cached_property
    def _incident(self):
        """The released commit takes the snapshot, since it must read that too."""
        dump = inputs.incident(self.folder(), self.scaled(10_000), self.scaled(1000))
        return self.snapshot(dump, {"PYTHONPATH": str(self.released / "src")})

    @cached_property
    def released(self):
        folder = self.folder()
        archive = subprocess.run(["git", "archive", inputs.RELEASED], cwd=inputs.ROOT, capture_output=True)
        if archive.returncode:
            raise Wrong(f"the clone has no commit {inputs.RELEASED} to compare with")
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        compileall.compile_dir(folder / "src", quiet=2)
        return folder

    @cached_property
    def eligible(self):
        """The example's eligible sets, which kind by hand must agree with."""
        result = once([*PLACEPROOF, "where", inputs.EXAMPLE / inputs.POLICY, "--json", *EMBEDDED])
        result.expect(result.status == 0, "the example to be judged")
        return [pod["eligible"] for pod in json.loads(result.out)["pods"]]

    @cached_property
    def example(self):
        return self.test(inputs.EXAMPLE, tests=5, pods=len(self.eligible))

    @cached_property
    def example_by_hand(self):
        results = []
        for _ in range(self.long_runs):
            result, hosts = by_hand.place(self.folder(), *inputs.objects_of(inputs.EXAMPLE / inputs.POLICY))
            if not all(host in nodes for host, nodes in zip(hosts, self.eligible, strict=True)):
                raise Wrong(f"kind placed a pod outside its eligible set: {hosts}")
            results.append(result)
        return median(results)

    @cached_property
    def large(self):
        count = self.scaled(1000)
        return self.beside_floor(inputs.large_policy(self.folder(), count, count), count)
