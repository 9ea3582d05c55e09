import pytest
import yaml

from placeproof.controlplane.base import DISABLED_PLUGINS, Shape
from placeproof.controlplane.kind import config
from placeproof.model import versions
from placeproof.options import Options


def patch_of(part):
    [text] = part["kubeadmConfigPatches"]
    patch = yaml.safe_load(text)
    assert "apiVersion" not in patch  # kind would ignore it on any other version
    return patch


def test_workers_are_named_and_the_control_plane_is_not():
    first, *workers = config.cluster(Shape("1.34", workers=frozenset({"spot-1", "no"})))["nodes"]
    assert first == {"role": "control-plane"}
    assert [(each["role"], patch_of(each)["nodeRegistration"]["name"]) for each in workers] == [
        ("worker", "no"),
        ("worker", "spot-1"),
    ]


def test_no_workers_is_one_node():
    assert config.cluster(Shape("1.34"))["nodes"] == [{"role": "control-plane"}]


@pytest.mark.parametrize(
    ("asked", "enabled"),
    [
        ((), "NodeRestriction"),
        (("NodeRestriction",), "NodeRestriction"),
        (("ExtendedResourceToleration",), "ExtendedResourceToleration,NodeRestriction"),
    ],
)
def test_admission_plugins(asked, enabled):
    flags = patch_of(config.cluster(Shape("1.34", frozenset(asked))))["apiServer"]["extraArgs"]
    assert flags["enable-admission-plugins"] == enabled
    assert flags["disable-admission-plugins"].split(",") == list(DISABLED_PLUGINS)


@pytest.mark.parametrize("minor", versions.MINORS)
def test_every_version_has_an_image(minor):
    assert config.image(Shape(minor), Options()).startswith(f"kindest/node:v{minor}.")
    assert config.image(Shape(minor), Options(kind_image="own:1")) == "own:1"
