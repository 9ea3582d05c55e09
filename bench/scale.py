"""The rows about size: many pods, many nodes, many rules and many combinations."""

import json
import re

from bench import inputs
from bench.measure import Row, in_turns
from bench.work import EMBEDDED, PLACEPROOF


def _shows_progress(measured):
    return bool(re.search(r"placeproof: .*: [\d,]+ of [\d,]+", measured.err))


def _progress(measured):
    return "progress shown" if _shows_progress(measured) else "no progress shown"


def large(work):
    count = work.scaled(1000)
    title = f"{count:,} distinct pods on {count:,} nodes in ten pools"
    alone, got = work.large
    yield Row(f"{title}: the scheduler alone", alone)
    ratio = got.seconds / alone.seconds
    target = "2 times the scheduler alone; under 700 MiB"
    yield Row(title, got, f"{ratio:.2f} times the scheduler alone", target, ratio <= 2 and got.mib < 700)


def unalike(work):
    count = work.scaled(1000)
    alone, got = work.beside_floor(inputs.large_policy(work.folder(), count, count, unalike=True), count)
    ratio = got.seconds / alone.seconds
    title = f"{count:,} distinct pods on {count:,} nodes, no two alike"
    yield Row(title, got, f"{ratio:.2f} times the scheduler alone", "3 times the scheduler alone", ratio <= 3)


def huge(work):
    pods = work.scaled(10_000)
    nodes = work.scaled(5000)
    got = work.test(inputs.large_policy(work.folder(), pods, nodes), tests=2, pods=pods, runs=work.long_runs)
    _, smaller = work.large
    ratio = got.seconds / smaller.seconds
    yield Row(
        f"{pods:,} distinct pods on {nodes:,} nodes in ten pools",
        got,
        f"{ratio:.1f} times `large`; {_progress(got)}",
        "12 times `large`; under 1.2 GiB",
        ratio <= 12 and got.mib < 1.2 * 1024,
    )


def collect(work):
    def collecting(count):
        command = [*PLACEPROOF, "test", inputs.many_rules(work.folder(), count), "--collect-only", "-q"]
        expected = f"{count} tests collected"
        return lambda: work.measure(
            command, lambda result: result.expect(expected in result.out, expected), runs=1
        )

    count = work.scaled(3000)
    fewer, got = in_turns(work.runs, collecting(count // 10), collecting(count))
    ratio = got.seconds / fewer.seconds
    title = f"Collecting one file with {count:,} rules and {count:,} workloads"
    yield Row(title, got, f"{ratio:.1f} times that of {count // 10:,}", "12 times", ratio <= 12)


def choices(work):
    def check(result):
        result.expect(result.status == 0, "the rule to hold")

    command = [*PLACEPROOF, "test", inputs.wide_range(work.folder(), work.scale), "--json", *EMBEDDED]
    got = work.measure(command, check, runs=work.long_runs)
    [test] = json.loads(got.out)["tests"]
    combinations = re.search(r"[\d,]+ combinations", " ".join(test["notes"]))[0]
    ratio = got.seconds / work.example.seconds
    yield Row(
        f"`authorsMaySet` on a Flyte task and ten pools: {combinations}",
        got,
        f"{ratio:.1f} times the example, for {len(test['pods']):,} distinct pods; {_progress(got)}",
        "30 times the example; under 1 GiB",
        ratio < 30 and got.mib < 1024 and _shows_progress(got),
    )
