"""A paused pod must need exactly what the original needs. tests/kind runs such pods for real."""

import copy

import pytest

from placeproof.controlplane.kind import pause

GPU = "nvidia.com/gpu"


def container(name, requests=None, limits=None, **rest):
    resources = {part: given for part, given in (("requests", requests), ("limits", limits)) if given}
    return {"name": name, "image": "user", "resources": resources, **rest}


def sidecar(name, requests):
    return container(name, requests, restartPolicy="Always")


@pytest.mark.parametrize(
    ("init", "main", "expected"),
    [
        pytest.param(
            [container("i", {"cpu": "1"})],
            [container("a", {"cpu": "2"})],
            {"requests": {"cpu": "2"}},
            id="a smaller init container changes nothing",
        ),
        pytest.param(
            [container("i", {"cpu": "3"}), container("j", {"cpu": "1", "memory": "1Ki"})],
            [container("a", {"cpu": "500m"}), container("b", {"cpu": "1"})],
            {"requests": {"cpu": "2.000", "memory": "1024"}},
            id="the largest of each resource counts",
        ),
        pytest.param(
            [sidecar("s", {"cpu": "1"}), container("i", {"cpu": "4"}), sidecar("t", {"cpu": "2"})],
            [container("a", {"cpu": "1"})],
            {"requests": {"cpu": "2"}},
            id="only earlier sidecars run beside an init container",
        ),
        pytest.param(
            [container("i", {GPU: "1"}, {GPU: "1"})],
            [container("a")],
            {"requests": {GPU: "1"}, "limits": {GPU: "1"}},
            id="a device's limit equals its request",
        ),
        pytest.param(
            [container("i", {"cpu": "4"})],
            [container("a", {"cpu": "1"}, {"cpu": "2"})],
            {"requests": {"cpu": "4"}, "limits": {"cpu": "4"}},
            id="a limit is never below its request",
        ),
        pytest.param(
            [container("i", {"cpu": "1"}, {"cpu": "8"})],
            [container("a", {"cpu": "1"}, {"cpu": "2"})],
            {"requests": {"cpu": "1"}, "limits": {"cpu": "8"}},
            id="a quota sees the same limit",
        ),
    ],
)
def test_init_containers_are_folded_into_the_first_container(init, main, expected):
    original = {"initContainers": init, "containers": main}
    before = copy.deepcopy(original)
    paused = pause.spec(original, "pause")
    assert paused["containers"][0]["resources"] == expected
    assert [each["name"] for each in paused["initContainers"]] == [
        each["name"] for each in init if "restartPolicy" in each
    ]
    assert original == before


def test_placement_stays_and_nothing_that_runs_does():
    placement = {
        "nodeSelector": {"a": "b"},
        "tolerations": [{"operator": "Exists"}],
        "hostNetwork": True,
        "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}],
    }
    ports = [{"containerPort": 80, "hostPort": 80}]
    main = container("a", ports=ports, command=["x"], args=["y"], lifecycle={}, volumeMounts=[{"name": "v"}])
    paused = pause.spec({**placement, "containers": [main]}, "pause")
    assert {key: paused[key] for key in placement} == placement
    [only] = paused["containers"]
    assert only.keys() == {"name", "image", "imagePullPolicy", "resources", "ports", "securityContext"}
    assert (only["image"], only["imagePullPolicy"], only["ports"]) == ("pause", "Never", ports)
