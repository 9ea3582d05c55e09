"""Policies: defaults and matrices merge as documented, and every problem is reported at once."""

from textwrap import dedent

import pytest

from placeproof.data import place, spelling
from placeproof.engine.loading import load_policy
from placeproof.errors import InputError
from placeproof.policy.rule import ASSERTIONS
from support import write

HEAD = "apiVersion: placeproof/v1\nkind: Policy\ncluster: {pools: {a: {}}}\n"  # three lines
WORKLOAD = "workloads: {w: {flyte: {version: 2.0.43}}}\n"


@pytest.fixture
def load(tmp_path):
    return lambda text, head=HEAD: load_policy(
        write(tmp_path / "a.policy.yaml", head + dedent(text).lstrip())
    )


@pytest.fixture
def problems(load):
    def found(*given):
        with pytest.raises(InputError) as raised:
            load(*given)
        return [(each.at.line, f"{each.cause}. {each.fix}") for each in raised.value.problems]

    return found


def test_a_matrix_gives_each_combination_in_the_axes_order(load):
    found = load("""
        workloads:
          w:
            flyte: {version: 2.0.43}
            matrix:
              capacity: {steady: , thrifty: {interruptible: true}}
              gpus: {0: {}, 1: {flyte: {task: {gpu: 1}}}}
    """).variants
    assert [each.id for each in found] == ["w[steady,0]", "w[steady,1]", "w[thrifty,0]", "w[thrifty,1]"]
    assert [each.spec.interruptible for each in found] == [False, False, True, True]
    assert [bool(each.spec.flyte.task) for each in found] == [False, True, False, True]


def test_defaults_then_the_workload_then_each_option(load):
    small, large, other = load("""
        defaults:
          flyte: {version: 1.10, values: base.yaml, task: {cpu: 1, memory: 1Gi}}
        workloads:
          w:
            flyte: {values: [own.yaml], task: {cpu: 2}}
            matrix:
              size:
                small: {}
                large: {flyte: {values: [large.yaml], task: {cpu: 8}}}
          other: {manifest: pod.yaml}
    """).variants
    assert (small.spec.flyte.values, small.spec.flyte.task.cpu) == (["base.yaml", "own.yaml"], "2")
    merged = large.spec.raw["flyte"]
    assert merged["task"] == {"cpu": 8, "memory": "1Gi"}
    assert merged["values"] == ["base.yaml", "own.yaml", "large.yaml"]
    assert [place(merged["values"], index).line for index in range(3)] == [5, 8, 12]
    assert spelling(merged, "version") == "1.10"
    assert (other.source, other.spec.flyte) == ("manifest", None)


def test_an_option_does_not_leak_through_an_alias(load):
    first, second = load("""
        workloads:
          a:
            flyte: &shared {version: 2.0.43, values: [one.yaml]}
            matrix: {axis: {more: {flyte: {values: [two.yaml]}}}}
          b: {flyte: *shared}
    """).variants
    assert (first.spec.flyte.values, second.spec.flyte.values) == (["one.yaml", "two.yaml"], ["one.yaml"])


def test_an_unquoted_version_keeps_its_zero(load):
    [cluster] = load(WORKLOAD, HEAD.replace("{pools", "{kubernetes: 1.30, pools")).clusters
    assert cluster.kubernetes == "1.30"


def test_every_problem_at_once_in_the_order_of_the_file(problems):
    text = """
        nodesets: {}
        workloads:
          a: {flyte: {task: {cpu: lots}}}
          b: {interruptible: "true", manifest: pod.yaml}
          c: {}
        rules:
          - nevr: spot
          - pods:
              workload: a
              rol: head
            never: spot
            blockedBy:
              - taint
              - afinity
          - name: nothing
    """
    assert problems(text, HEAD.replace("a: {}", "a: {count: -1}")) == [
        (3, "count: cannot be -1. Input should be greater than or equal to 0."),
        (4, "unknown key 'nodesets'. Did you mean 'nodeSets'?"),
        (6, "cpu: 'lots' is not a quantity. Write a number such as 4, 500m or 64Gi."),
        (7, 'interruptible: expected true or false, found "true". Write true or false without quotes.'),
        (
            8,
            "the workload 'c' has no source."
            " Give it exactly one of: manifest, kustomize, helm, terraform, "
            "helmfile, running, flyte, polyaxon, jupyterhub.",
        ),
        (10, "unknown key 'nevr'. Did you mean 'never'?"),
        (13, "unknown key 'rol'. Did you mean 'role'?"),
        (17, "blockedBy: cannot be \"afinity\". Did you mean 'affinity'?"),
        (
            18,
            f"rules: this rule asserts nothing. Add one of: {', '.join(ASSERTIONS)}.",
        ),
    ]


AXES = ", ".join(f"axis{number}: {{a: , b: }}" for number in range(40))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("rules: []\n", 1, "'workloads' is missing"),
        ("workloads: {}\n", 4, "workloads: this is empty"),
        ("workloads:\n  w: {manifest: a, helm: {}}\n", 5, "has manifest and helm"),
        ("workloads:\n  w:\n    manifest:\n", 6, "manifest: this key has no value"),
        ("workloads:\n  w:\n    manifest: a\n    matrix: {axis: {}}\n", 7, "axis: this is empty"),
        (f"workloads:\n  w:\n    manifest: a\n    matrix: {{{AXES}}}\n", 7, "over the limit of 20,000"),
        ("defaults: {manifest: {kind: Pod}}\nworkloads:\n  w: {manifest: a}\n", 6, "cannot be merged"),
        (WORKLOAD + "rules: {never: spot}\n", 5, "rules: expected a list, found a map"),
        (WORKLOAD + "rules:\n- never: spot\n  pods:\n", 7, "pods: expected a map, found nothing"),
        (WORKLOAD + "rules:\n- can: all\n  never:\n", 7, "never: this is not a set of nodes"),
        (WORKLOAD + "rules:\n- never: spot\n  pods: {role: []}\n", 7, "role: this is empty"),
        (WORKLOAD + "rules:\n- pending: false\n", 6, "Write true, or remove the key"),
        (WORKLOAD + "rules:\n- {pending: true, can: all}\n", 6, "no pod can meet can and pending"),
        (WORKLOAD + "rules:\n- {can: all, blockedBy: taint}\n", 6, "no forbidden nodes"),
        (WORKLOAD + "rules:\n- {can: all, blocked_by: taint}\n", 6, "Did you mean 'blockedBy'?"),
        (WORKLOAD + "rules:\n- never: spot\n- never: spot\n", 7, "already called 'never: spot'"),
        (WORKLOAD + "---\nrules: []\n", 6, "holds one document"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake(problems, text, line, message):
    [(found, said)] = problems(text)
    assert (found, message in said) == (line, True), said


def test_too_many_nodes_are_refused_before_any_is_made(problems):
    [(line, said)] = problems(WORKLOAD, HEAD.replace("a: {}", "a: {count: 1000000000000}"))
    assert (line, "over the limit of 20,000" in said) == (3, True)


@pytest.mark.parametrize(("text", "message"), [("# soon\n", "this file is empty"), ("- a\n", "not a Policy")])
def test_what_is_not_a_policy(problems, text, message):
    [(line, said)] = problems(text, "")
    assert (line, message in said) == (1, True)
