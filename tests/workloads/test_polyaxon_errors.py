"""What Polyaxon would refuse, and what cannot be modelled, gets a file, a line and a cause."""

import random

import pytest

from placeproof.data import plain
from placeproof.errors import InputError
from support import render_whole, render_workload, write
from support.polyaxon_stacks import Stacks

JOB = "run: {kind: job, container: {image: i}}\n"
TORCH = "run: {kind: pytorchjob, worker: {container: {image: i}}}\n"
# The fault is on the last line of each.
MISTAKES = [
    (JOB + "environment: {topologySpreadConstraints: []}", "refuses the key 'topologySpreadConstraints'"),
    (JOB + "runPatch: {environment: {nodeSelectors: {}}}", "Did you mean 'nodeSelector'?"),
    (JOB + "runPatch: {environment: {tolerations: {key: a}}}", "tolerations: expected a list"),
    (JOB + "runPatch: {environment: {tolerations: [~]}}", "an item of tolerations: expected a map"),
    (JOB + "runPatch: {worker: {replicas: 2}}", "refuses the key 'worker' in a job"),
    (JOB + "runPatch: {kind: service}", "this patch is for a service"),
    (JOB + "patchStrategy: postmerge", "Did you mean 'post_merge'?"),
    (JOB + "container: {resources: {limit: {cpu: 1}}}", "Did you mean 'limits'?"),
    (JOB + "resources: {gpu: 0.5}", "only whole devices"),
    (JOB + "resources: {cpu: 2..1}", "cannot be '2..1'"),
    (JOB + "resources: {nvidia.com/gpu: 1}", "refuses the resource"),
    (JOB + "environment: {nodeSelector: {pool: '{{ pool }}'}}", "the template '{{ pool }}' can change"),
    (JOB + "environment: {tolerations: [{key: '{{ k }}'}]}", "is not expanded"),
    (JOB + "runPatch: {environment: '{{ e }}'}", "is not expanded"),
    (JOB + "container: {resources: {limits: {nvidia.com/gpu: '{{ n }}'}}}", "is not expanded"),
    (JOB + "volumes: [{name: v, persistentVolumeClaim: {claimName: '{{ c }}'}}]", "is not expanded"),
    (
        "run: {kind: service, ports: '{{ p }}', container: {}, environment: {hostNetwork: true}}",
        "not expanded",
    ),
    (JOB + "presets: [gpu]", "the saved preset 'gpu', which is not under savedPresets"),
    (TORCH + "runPatch: {environment: {}, worker: {}}", "for every role, beside 'worker'"),
    (TORCH + "runPatch: {master: {replicas: 1}}", "has no container"),
    ("kind: operation\nhubRef: tensorboard", "name that with pathRef"),
    ("kind: operation\nurlRef: somewhere", "name that with pathRef"),
    ("kind: operation\npathRef: op.yaml", "refer to each other"),
    ("kind: operation\npathRef: gone.yaml", "does not exist"),
    ("kind: operation", "has no run"),
    ("kind: Operation", "Did you mean 'operation'?"),
    ("run: {container: {image: i}}", "has no kind"),
    ("run: {kind: dag, operations: []}", "dag is not modelled"),
    ("run: {kind: rayjob}", "It is now raycluster"),
    ("run: {kind: daskjob}", "It is now daskcluster"),
    ("run: {kind: tuner}", "not modelled"),
    ("run: {kind: tfjob}", "has no role"),
]


@pytest.mark.parametrize(("text", "said"), MISTAKES)
def test_mistakes(tmp_path, text, said):
    path = write(tmp_path / "op.yaml", text)
    with pytest.raises(InputError) as raised:
        render_workload(tmp_path, {"polyaxon": {"operation": "op.yaml"}})
    assert said in str(raised.value)
    assert raised.value.problems[0].at[:2] == (str(path), text.count("\n") + 1)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({}, "has none"),
        ({"operation": ["op.yaml", "op.yaml"]}, "has 2"),
        ({"operation": "op.yaml", "savedPresets": [{"name": "b"}, {"name": "a"}]}, "another order"),
    ],
)
def test_mistakes_in_the_workload(tmp_path, source, said):
    write(tmp_path / "op.yaml", JOB + "presets: [a, b]")
    with pytest.raises(InputError, match=said):
        render_workload(tmp_path, {"polyaxon": source})


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def test_a_wrong_type_anywhere_gives_pods_or_a_message(tmp_path):
    refused = 0
    for seed in range(200):
        case, chance = plain(Stacks(seed).case()), random.Random(seed)
        parent, key = chance.choice(list(slots(case)))
        parent[key] = chance.choice([None, 1, -1.5, True, "x", "{{ x }}", [], [1], [{}], {}, {"x": 1}])
        try:
            assert render_workload(tmp_path, {"polyaxon": case})
        except InputError as error:
            assert all(problem.at.line for problem in error.problems), f"seed {seed}: {error}"
            refused += 1
    assert refused > 50


@pytest.mark.parametrize(
    ("more", "severity"),
    [
        ({"queue": "gpu"}, "note"),
        ({"hooks": [{"hubRef": "slack"}]}, "unproven"),
        ({"build": {"hubRef": "kaniko"}}, "unproven"),
        (
            {"build": {"hubRef": "kaniko", "runPatch": {"environment": {"nodeSelector": {"a": "b"}}}}},
            "unproven",
        ),
    ],
)
def test_a_run_that_is_not_judged_could_hide_a_false_pass(tmp_path, more, severity):
    component = {"run": {"kind": "job", "container": {"image": "train"}}}
    operation = {"kind": "operation", "component": component, **more}
    whole = render_whole(tmp_path, {"polyaxon": {"operation": operation}})
    assert [note.lead for note in (*whole.remarks, *whole.pods[0].notes)] == [severity]
