"""Every refusing check is named, for each of the placement cases."""

import json

import pytest

from placeproof.commands.explain import report
from placeproof.commands.explain.report import as_json
from placeproof.engine import world
from support import DATA
from support.explain import explained, refusals

CASES = DATA / "cases"
# For each pod, the checks that refuse each node; then phrases that the text must hold.
EXPECTED = {
    "blanket-exists": ({"resolver": {}}, "every taint", "has no key, and opens gpu-1"),
    "flyte-conflicting-affinity": (
        {"interruptible-task": {"ondemand-1": ["affinity"], "spot-1": ["affinity"]}},
        "the node has 'true'",
        "the node has no such label",
        "contradicts",
    ),
    "flyte-interruptible-dropped": (
        {"direct-task": {"spot-1": ["taint"]}},
        "nothing tolerates cloud.google.com/gke-spot=true:NoSchedule",
    ),
    "flyte-selector-union": (
        {"shuffle-task": {"general-1": ["affinity"], "scratch-1": ["affinity"]}},
        "some node has each, and none has all",
    ),
    "limitrange-default-below-request": ({}, "cpu limit of 400m", "fills in missing limits with cpu=400m"),
    "mig-resource-name": (
        {"notebook": {"mig-1": ["resources"]}},
        "each MIG size is a resource of its own",
        "ask for nvidia.com/mig-1g.10gb in place of nvidia.com/gpu",
    ),
    "nodename-bypass": (
        {"debug-shell": {"gpu-1": ["taint"]}},
        "bypasses the scheduler",
        "Without its nodeName",
    ),
    "polyaxon-build-on-gpu": ({"image-build": {}}, "gpu-1\n    no taint\n    no node affinity"),
    "prefer-no-schedule": (
        {"scorer": {}},
        "only discourages",
        "It would pick spot-1",
        "With spot-1 gone, it would pick ondemand-1",
    ),
    "ray-default-submitter": (
        {
            "head": {"general-1": ["affinity"], "spot-1": ["affinity"]},
            "workers": {"general-1": ["affinity"], "spot-1": ["affinity"]},
            "submitter": {"research-1": ["taint"]},
        },
        "the node has 'general'",
    ),
    "spread-counts-tainted-node": ({"gateway": {"gpu-1": ["taint"]}}, "With cpu-1 gone, it would pick cpu-2"),
    "toleration-does-not-attract": ({"cheap-batch": {}}, "allows spot-1, and does not attract"),
    "toleration-list-replaced": (
        {"arm-build": {"arm-batch-1": ["taint"], "x86-batch-1": ["taint"]}},
        "tolerate tier=batch:NoSchedule",
    ),
    "toleration-wrong-value": (
        {"node-labeller": {"gpu-true": ["taint"]}},
        "has the wrong value for nvidia.com/gpu=true:NoSchedule on gpu-true",
    ),
    "unquoted-true": ({}, "cannot unmarshal bool"),
    "volume-zone-conflict": (
        {"gpu-notebook": {"cpu-b": ["resources"], "gpu-a": ["volumes"]}},
        "bound to home-disk, which needs topology.kubernetes.io/zone In [zone-b]; the node has 'zone-a'",
    ),
}


def test_no_case_is_left_out():
    assert set(EXPECTED) == {path.parent.name for path in CASES.glob("*/expected.json")}


@pytest.mark.parametrize("name", EXPECTED)
def test_every_refusing_check_is_named(engine, name):
    folder, (checks, *phrases) = CASES / name, EXPECTED[name]
    expected = json.loads((folder / "expected.json").read_text())
    found = explained(engine, world.from_files(str(folder / "nodes.yaml"), [str(folder / "workload.yaml")]))
    entries = {each["id"].rpartition("/")[2]: each for each in as_json(found, engine.ran_on)["pods"]}

    if expected.get("rejected"):
        assert "rejected" in {each["outcome"] for each in entries.values()}
    else:
        assert {key: each["eligible"] for key, each in entries.items()} == expected["eligible"]
    for key, wanted in checks.items():
        assert {node: list(why) for node, why in refusals(entries[key]).items() if why} == wanted
    text = report.as_text(found, engine.ran_on)
    for phrase in phrases:
        assert phrase in text
