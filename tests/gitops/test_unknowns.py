"""What is not known must never look as if it deployed nothing, or changed nothing."""

import json

import pytest

from placeproof.engine import world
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
    [given] = world.from_policy(repository.policy([pod()], cluster=CLUSTER | {"objects": [item], **keys}))
    return [str(record.fix) for record in given.cluster.remarks if record.lead == "unproven"]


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


@pytest.mark.parametrize("settings", [{"elements": "${env}"}, {"elementsYaml": "${env}"}])
def test_a_placeholder_in_place_of_a_generator_s_elements_is_unproven(repository, settings):
    assert "variables: {env: …}" in repository.render([application_set({"list": settings})]).said("unproven")


def test_a_list_generator_needs_elements(repository):
    with pytest.raises(InputError, match="has no list of elements"):
        repository.render([pod(), application_set({"list": {"element": [{"env": "prod"}]}})])


def test_a_placeholder_that_a_go_template_tests_is_unproven(repository):
    repository.add({"base/web.yaml": deployment()})
    item = application_set({"list": {"elements": [{"env": "${env}"}]}})
    item["spec"]["goTemplate"] = True
    item["spec"]["template"]["spec"]["source"]["path"] = '{{ if eq .env "prod" }}prod{{ else }}base{{ end }}'
    assert "variables: {env: …}" in repository.render([item]).said("unproven")


def add_chart_that_tolerates_if(repository, condition, start=""):
    template = f"""
        {start}
        apiVersion: v1
        kind: Pod
        metadata: {{name: web}}
        spec:
          containers: [{{name: main, image: "web:{{{{ .Values.env }}}}"}}]
          {{{{- if {condition} }}}}
          tolerations: [{{key: spot, operator: Exists}}]
          {{{{- end }}}}
    """
    repository.add_chart("web", templates={"pod.yaml": template}, values={"spot": {"prod": True}})


@pytest.mark.parametrize(
    ("value", "condition", "start"),
    [
        ("${env}-eu", 'eq .Values.env "prod-eu"', ""),
        ("${env}", 'eq $env "prod"', "{{ $env := .Values.env }}"),
        ("${env}", 'eq\n        .Values.env "prod"', ""),
        ("${env}", "$spot", "{{ $spot := index .Values.spot .Values.env }}"),
    ],
)
def test_a_placeholder_that_a_chart_both_copies_and_compares_is_unproven(repository, value, condition, start):
    add_chart_that_tolerates_if(repository, condition, start)
    result = repository.render({"helm": {"chart": "web", "values": {"env": value}}})
    assert "variables: {env: …}" in result.said("unproven")


def test_a_placeholder_that_a_chart_only_copies_is_harmless(repository):
    add_chart_that_tolerates_if(repository, 'eq .Release.Name "w"')
    assert repository.render({"helm": {"chart": "web", "values": {"env": "${env}"}}}).tolerations == [SPOT]


def test_a_chart_is_judged_with_and_without_what_it_looks_up(repository):
    add_chart_that_tolerates_if(repository, 'lookup "v1" "Namespace" "" "karpenter"')
    result = repository.render({"helm": {"chart": "web"}})
    assert result.pods["web@lookup"].manifest["spec"]["tolerations"] == [SPOT]
    assert len(result.pods) == 2
    assert result.said("unproven") == ""


def test_argo_cd_never_lets_a_chart_look_anything_up(repository):
    add_chart_that_tolerates_if(repository, 'lookup "v1" "Namespace" "" "karpenter"')
    assert repository.render([application(path="web")]).tolerations == []
