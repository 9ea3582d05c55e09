"""What is not known must never look as if it deployed nothing, or changed nothing."""

import json

import pytest

from placeproof.engine import inputs
from placeproof.errors import InputError
from support import CLUSTER, pod, thing
from support.layers import SPOT, application, deployment, flux, release, tolerate

GIT = {"kind": "GitRepository", "name": "source"}


def application_set(generator):
    template = {"metadata": {"name": "web"}, "spec": application(path="base")["spec"]}
    spec = {"generators": [generator], "template": template}
    return thing("ApplicationSet", version="argoproj.io/v1alpha1", spec=spec)


def with_values_files(**wanted):
    return release() | {"spec": {"chart": {"spec": {"chart": "charts/web", "sourceRef": GIT, **wanted}}}}


def from_optional_map(**reference):
    return release(valuesFrom=[{"kind": "ConfigMap", "name": "values", "optional": True, **reference}])


def kyverno_policy(namespace, spec):
    match = {"any": [{"resources": {"kinds": ["Pod"], "namespaces": [namespace]}}]}
    rule = {"name": "add", "match": match, "mutate": {"patchStrategicMerge": {"spec": spec}}}
    return thing("ClusterPolicy", version="kyverno.io/v1", spec={"rules": [rule]})


@pytest.mark.parametrize(
    "item",
    [
        flux("apps", "base", patches=[tolerate(name="${env}")]),
        flux("apps", "base", components=["../${env}"], ignoreMissingComponents=True),
        from_optional_map(name="values-${env}"),
        from_optional_map(valuesKey="${env}.yaml"),
        with_values_files(valuesFiles=["${env}.yaml"], ignoreMissingValuesFiles=True),
        release(values={"${env}": {"tolerations": [SPOT]}}),
        application(path="base", directory={"include": "${env}.yaml"}),
        application_set(
            {"list": {"elements": [{"env": "${env}"}]}, "selector": {"matchLabels": {"env": "prod"}}}
        ),
    ],
)
def test_a_placeholder_that_chooses_something_is_unproven(repository, item):
    repository.add_chart("charts/web")
    repository.add({"base/web.yaml": deployment()})
    assert "variables: {env: …}" in repository.render([pod(), item]).said("unproven")


def test_a_file_that_is_only_a_placeholder_is_not_stray(repository):
    repository.add({"apps/web.yaml": deployment(), "apps/more.yaml": "${objects}"})
    with pytest.raises(InputError, match=r"more.yaml:1: expected a map, found '\$\{objects\}'"):
        repository.render("apps")


def test_a_namespace_s_default_tolerations_bear_on_placement(repository):
    namespace = thing("Namespace", "team")
    tolerations = json.dumps([{"key": "${key}"}])
    namespace["metadata"]["annotations"] = {"scheduler.alpha.kubernetes.io/defaultTolerations": tolerations}
    assert "needs ${key}" in repository.render([pod(), namespace]).said("unproven")


def unproven_in_cluster(repository, item, **keys):
    [given] = inputs.from_policy(repository.policy([pod()], cluster=CLUSTER | {"objects": [item], **keys}))
    return [record.note.fix for record in given.cluster.unread if record.note.severity == "unproven"]


def test_a_placeholder_in_a_cluster_s_policy_is_unproven_until_it_is_given(repository):
    item = kyverno_policy("${team}", {"tolerations": [SPOT]})
    assert unproven_in_cluster(repository, item) == ["Give the Cluster the value: variables: {team: …}"]
    assert unproven_in_cluster(repository, item, variables={"team": "batch"}) == []


def test_a_policy_may_inject_a_shell_s_variables(repository):
    item = kyverno_policy("batch", {"initContainers": [{"name": "wait", "args": ["ls ${HOME}"]}]})
    assert unproven_in_cluster(repository, item) == []


def test_a_generator_with_no_settings_is_unproven(repository):
    result = repository.render([pod(), application_set({"clusters": None})])
    assert "uses the clusters generator" in result.said("unproven")


@pytest.mark.parametrize("item", [flux("apps", "vendor"), application(path="vendor")])
def test_a_submodule_that_is_not_checked_out_is_unproven(repository, item):
    (repository.root / "vendor").mkdir(parents=True)
    assert "git submodule update" in repository.render([pod(), item]).said("unproven")


@pytest.mark.parametrize("source", ["manifest", "kustomize"])
def test_a_glob_builds_the_overlays_that_it_matches(repository, source):
    repository.add({"base/kustomization.yaml": {"resources": ["web.yaml"]}, "base/web.yaml": deployment()})
    repository.add({"envs/prod/kustomization.yaml": {"resources": ["../../base"], "patches": [tolerate()]}})
    assert repository.render({source: "envs/*"}).tolerations == [SPOT]
    repository.add({"envs/other.yaml": pod("other")})
    assert set(repository.render({source: "envs/*"}).pods) == {"web", "other"}


@pytest.mark.parametrize(
    "workload", [{"manifest": ["one", "two", "x.yaml"]}, {"kustomize": ["one", "two", "x"]}]
)
def test_broken_overlays_and_broken_objects_are_reported_together(repository, workload):
    repository.add({"one/kustomization.yaml": {"resources": ["gone.yaml"]}, "x.yaml": "a: ["})
    repository.add({"two/kustomization.yaml": {"resources": ["web.yaml"]}})
    repository.add({"two/web.yaml": thing("Deployment", "empty", "apps/v1")})
    with pytest.raises(InputError) as raised:
        repository.render(workload)
    assert len(raised.value.problems) == 3


@pytest.mark.parametrize("entry", ["bootstrap", "apps", "."])
def test_a_root_application_that_is_applied_by_hand_and_then_manages_itself(repository, entry):
    root = application("root", path="apps")
    repository.add({"bootstrap/root.yaml": root, "apps/root.yaml": root})
    repository.add({"apps/web.yaml": application(path="web"), "web/web.yaml": deployment()})
    assert list(repository.render(entry).pods) == ["web"]
