import re

import pytest
from jsonschema import Draft7Validator

from placeproof.data import plain
from placeproof.files import documents
from placeproof.policy import schema
from support import CLUSTER, DATA, ROOT, pod, policy, run

COMMITTED = ROOT / "docs" / schema.FILE_NAME
VALIDATOR = Draft7Validator(schema.build())
RULE = {"never": "spot"}


def ours(folder):
    head = re.compile(r"^apiVersion: placeproof/v1\nkind: (Policy|Cluster)$", re.MULTILINE)
    return [path for path in sorted(folder.rglob("*.y*ml")) if head.search(path.read_text())]


def made(rule=RULE, **keys):
    return policy(**{"pods": {"p": pod()}, "rules": [rule], **keys})


def steps(*listed):
    return made(scenarios=[{"name": "s", "steps": list(listed)}])


def test_the_committed_schema_is_what_the_command_prints():
    Draft7Validator.check_schema(schema.build())
    assert run("schema").stdout == COMMITTED.read_text(), f"run: placeproof schema > docs/{schema.FILE_NAME}"


def test_shipped_files_are_valid():
    paths = [*ours(ROOT / "policies"), *ours(DATA / "example")]
    assert len(paths) > 10
    errors = [
        (path.name, error.json_path, error.message)
        for path in paths
        for error in VALIDATOR.iter_errors(plain(documents.load(path)[0]))
    ]
    assert errors == []


def test_shipped_files_point_to_the_schema():
    def target(path):
        pointer = re.match(r"# yaml-language-server: \$schema=(\S+)", path.read_text())
        return pointer and (path.parent / pointer[1]).resolve()

    assert [str(path) for path in ours(ROOT / "policies") if target(path) != COMMITTED.resolve()] == []


@pytest.mark.parametrize(
    "document",
    [
        made(),
        made(
            cluster=[
                "a.yaml",
                CLUSTER,
                {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "name": "k"},
            ]
        ),
        made(
            {
                "pods": {"variant": 1, "not": [{"role": "head"}]},
                "only": ["a", {"not": {"pool": "b"}}],
                "blockedBy": "taint",
            }
        ),
        made(workloads={"w": {"flyte": {"task": {"ray": None}}, "matrix": {"axis": {"plain": None}}}}),
        steps(
            {"run": "p"}, {"taint": {"nodes": "a", "remove": "key"}}, {"expect": {"evicted": {"after": "2m"}}}
        ),
        {"pools": {"bare": None, "a": {"taints": [{"key": "k", "effect": "NoExecute"}]}}},
    ],
)
def test_what_the_reader_takes_is_valid(document):
    VALIDATOR.validate(document)


@pytest.mark.parametrize(
    "document",
    [
        made(rule={"nevr": "spot"}),
        made(rule={"name": "asserts nothing"}),
        made(rule={"never": {"pools": "a"}}),
        made(rule=RULE | {"blockedBy": ["taints"]}),
        made(rule=RULE | {"pods": {"not": {"workloads": "p"}}}),
        made(kind="Polcy"),
        made(cluster={"pools": {"a": {"spots": True}}}),
        made(cluster=[{"provider": "aws"}]),
        made(workloads={"w": {"flyte": {"task": {"gpus": 1}}}}),
        steps({"run": "p", "drain": "a"}),
        steps({"expect": {"placed": "a"}}),
        {"kind": "Cluster", "pools": {"a": {"taints": ["k=v:NoSchedul"]}}},
        {"kind": "Cluster", "pools": {"a": {"count": "two"}}},
    ],
)
def test_a_typo_is_not(document):
    assert not VALIDATOR.is_valid(document)
