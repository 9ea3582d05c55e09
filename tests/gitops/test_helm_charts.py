"""A kustomization's helmCharts."""

import json
import subprocess

import pytest
import yaml

from placeproof.errors import InputError
from placeproof.gitops import programs
from placeproof.model.remarks import Effect, doubts_in
from support import pod
from support.layers import GUARD, SPOT, application, deployment, flux, tolerate

SHOWS_ITS_RELEASE = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: {{ .Release.Name }}
      {{- if .Values.namesNamespace }}
      namespace: {{ .Release.Namespace }}
      {{- end }}
      annotations: {seen: {{ list .Release.Namespace .Values | toJson | quote }}}
    spec:
      containers: [{name: main, image: web}]
"""
DEFAULTS = {"namesNamespace": True, "a": {"b": 1, "c": [1]}, "size": 10_000_000, "text": "two\nlines\n"}


@pytest.fixture
def inflate(repository):
    """Renders the overlay `prod` with one chart, given that entry's keys."""
    repository.add_chart("prod/charts/web")

    def render(entry=None, **keys):
        entry = {"name": "web", "releaseName": "web", **(entry or {})}
        repository.add({"prod/kustomization.yaml": {"helmCharts": [entry], **keys}})
        return repository.render({"kustomize": "prod"})

    return render


def seen_by(manifest):
    metadata = manifest["metadata"]
    return metadata["name"], metadata.get("namespace", "default"), json.loads(metadata["annotations"]["seen"])


@pytest.mark.parametrize(
    ("entry", "own", "outer"),
    [
        ({"valuesInline": {"a": None, "new": None}}, {}, {}),
        ({"valuesInline": {"a": {"b": None, "c": [2]}}, "valuesFile": "file.yaml"}, {}, {}),
        ({"valuesInline": {"size": 2, "new": "on"}, "valuesMerge": "merge"}, {}, {}),
        ({"valuesInline": {"a": None}, "valuesFile": "file.yaml", "valuesMerge": "replace"}, {}, {}),
        ({"valuesFile": "file.yaml"}, {}, {}),
        ({"ValuesInline": {"size": 2}, "additionalValuesFiles": ["file.yaml"]}, {}, {}),
        ({"nameTemplate": "named"}, {"namespace": "shop"}, {"namespace": "outer"}),
        ({"namespace": "batch", "releaseName": "site"}, {"namespace": "shop"}, {"namePrefix": "a-"}),
        ({}, {}, {"namespace": "outer"}),
        ({"valuesInline": {"namesNamespace": False}, "namespace": "batch"}, {"namespace": "shop"}, {}),
    ],
)
def test_a_chart_comes_out_as_from_a_direct_build(repository, entry, own, outer):
    repository.add_chart("base/charts/web", templates={"pod.yaml": SHOWS_ITS_RELEASE}, values=DEFAULTS)
    repository.add(
        {
            "base/file.yaml": {"size": 3, "a": {"c": None}, "text": None},
            "base/kustomization.yaml": {"helmCharts": [{"name": "web", **entry}], **own},
            "prod/kustomization.yaml": {"resources": ["../base"], **outer},
        }
    )
    helm = f"--helm-command={programs.path_of(programs.HELM)}"
    command = [programs.path_of(programs.KUSTOMIZE), "build", "--enable-helm", helm, repository.root / "prod"]
    direct = yaml.safe_load(subprocess.run(command, capture_output=True, check=True).stdout)
    assert seen_by(repository.render({"kustomize": "prod"}).pod) == seen_by(direct)


def test_a_base_is_rendered_for_each_namespace_that_includes_it(repository):
    repository.add_chart("base/charts/web", templates={"pod.yaml": SHOWS_ITS_RELEASE}, values=DEFAULTS)
    repository.add({"base/kustomization.yaml": {"helmCharts": [{"name": "web"}]}})
    for name in "ab":
        repository.add({f"{name}/kustomization.yaml": {"resources": ["../base"], "namespace": name}})
    repository.add({"all/kustomization.yaml": {"resources": ["../a", "../b"]}})
    pods = repository.render({"kustomize": "all"}).pods.values()
    assert [pod.manifest["metadata"]["namespace"] for pod in pods] == ["a", "b"]


def test_values_and_patches_keep_their_origins(repository, inflate):
    repository.add({"prod/pool.yaml": "nodeSelector:\n  pool: cheap\n"})
    result = inflate({"valuesFile": "pool.yaml"}, patches=[tolerate("Pod", "/spec/tolerations")])
    spec = result.pod["spec"]
    assert result.tolerations == [SPOT]
    assert result.origin(spec["tolerations"][0]).startswith("prod/kustomization.yaml:")
    assert result.origin(spec["nodeSelector"], "pool") == "prod/pool.yaml:2"
    assert result.origin(spec["containers"][0]) == "prod/charts/web/templates/pod.yaml"


def test_a_pinned_chart_is_looked_for_only_under_its_version(repository, inflate, server):
    entry = {"repo": server.http, "version": "2.0.0"}
    said = inflate(entry, patches=[{"patch": json.dumps(pod("web"))}]).said("unproven")
    assert "the chart web 2.0.0" in said
    repository.add_chart("prod/charts/web-2.0.0/web", "2.0.0")
    assert inflate(entry).pod["spec"]["containers"][0]["image"] == "web:2.0.0"
    assert server.requests == []


@pytest.mark.parametrize("values", ["nodeSelector: {pool: '${pool}'}", "a: 1\n${pool}\nb: 2"])
def test_a_placeholder_in_the_values_is_a_doubt(repository, inflate, values):
    repository.add({"prod/pool.yaml": values})
    assert "variables: {pool: …}" in inflate({"valuesFile": "pool.yaml"}).said("unproven")


def test_a_placeholder_in_the_chart_s_own_values_is_none(repository, inflate):
    repository.add({"prod/charts/web/values.yaml": {"${key}": 1}})
    assert inflate().said("unproven") == ""


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (
            {"releaseName": "--version"},
            r"kustomization.yaml:\d+: releaseName: Helm would take this for a flag",
        ),
        ({"valuesfiles": "a.yaml"}, "helmCharts has no field 'valuesfiles'"),
        ({"releaseName": "Not A Name"}, "invalid release name"),
        ({"valuesMerge": "both"}, "valuesMerge must be one of"),
        ({"additionalValuesFiles": ["bad.yaml"]}, r"prod/bad.yaml:\d"),
        ({"valuesFile": "bad.yaml"}, r"prod/bad.yaml:\d"),
        ({"valuesFile": "gone.yaml"}, "gone.yaml does not exist"),
    ],
)
def test_errors(repository, inflate, entry, said):
    repository.add({"prod/bad.yaml": "a: ["})
    with pytest.raises(InputError, match=said) as raised:
        inflate(entry)
    assert "placeproof-" not in str(raised.value)


def test_a_name_template_is_never_evaluated(inflate):
    result = inflate({"releaseName": "", "nameTemplate": "{{ fail `run` }}"})
    assert list(result.pods) == ["release-name"]
    assert "nameTemplate holds a template" in result.said("unproven")


def test_flux_refuses_helm_charts(repository, inflate):
    inflate()
    with pytest.raises(InputError, match="Flux refuses a kustomization that has helmCharts"):
        repository.render([flux("apps", "./prod")])


def test_only_argo_cd_or_the_entry_tells_helm_the_version(repository, inflate):
    template = pod("web", nodeSelector={"minor": "{{ .Capabilities.KubeVersion.Minor }}"})
    repository.add({"prod/charts/web/templates/pod.yaml": template})

    def minor_and_doubt(workload):
        result = repository.render(workload, kubernetes="1.30")
        return result.pod["spec"]["nodeSelector"]["minor"], "told nothing" in result.said("unproven")

    inflate()
    assert minor_and_doubt({"kustomize": "prod"}) == ("30", True)
    assert minor_and_doubt([application(path="prod")]) == ("30", False)
    assert minor_and_doubt([application(path="prod", kustomize={"kubeVersion": "1.31.0"})]) == ("31", False)
    inflate({"kubeVersion": "1.32.0"})
    assert minor_and_doubt({"kustomize": "prod"}) == ("32", False)


MISSING = {"repo": "https://charts.example.com", "version": "2.0.0"}


@pytest.mark.parametrize("key", ["patches", "patchesStrategicMerge"])
def test_what_is_beside_a_missing_chart_is_judged_with_its_own_patch(repository, inflate, key):
    repository.add({"prod/own.yaml": (deployment("batch"), GUARD)})
    both = (deployment("web.a"), deployment("batch", tolerations=[SPOT]), pod("other"))
    repository.add({"prod/both.yaml": both, "prod/one.yaml": pod("third")})
    entries = [{"path": name} if key == "patches" else name for name in ("both.yaml", "one.yaml")]
    result = inflate(MISSING, resources=["own.yaml"], **{key: entries})
    assert result.tolerations == [SPOT]
    assert len(result.whole.mutators) == 1
    assert [doubt.could for doubt in doubts_in(result.notes)] == [Effect.ADD_PODS]


@pytest.mark.parametrize(
    "keys",
    [
        {"patches": [{"patch": json.dumps(GUARD)}]},
        {"replacements": [{"source": {"kind": "Service"}, "targets": [{"select": {"kind": "Pod"}}]}]},
    ],
)
def test_a_build_that_needs_a_missing_chart_could_do_anything(inflate, keys):
    assert Effect.ANY in [doubt.could for doubt in doubts_in(inflate(MISSING, **keys).notes)]


@pytest.mark.parametrize(
    ("namespace", "version", "is_in_doubt"),
    [("batch", "", True), ("batch", "v5.4.3", True), ("batch", "v5.8.1", False), ("shop", "", False)],
)
def test_an_older_argo_cd_moves_a_chart_s_pods(repository, inflate, namespace, version, is_in_doubt):
    inflate()
    repository.add({"outer/kustomization.yaml": {"resources": ["../prod"], "namespace": namespace}})
    said = repository.render([application(path="outer", kustomize={"version": version})]).said("unproven")
    assert ("Kustomize before 5.8" in said) == is_in_doubt


def test_an_error_does_not_quote_the_values(repository, inflate):
    repository.add({"prod/charts/web/values.yaml": {"auth": ["a"]}})
    with pytest.raises(InputError, match="kustomize build --enable-helm") as raised:
        inflate({"valuesInline": {"auth": {"password": "hunter22"}}})
    assert "hunter22" not in str(raised.value)


def asking_for(api, name="web"):
    text = json.dumps(pod(name, nodeSelector={"has": "ANSWER"}))
    return text.replace("ANSWER", "{{ .Capabilities.APIVersions.Has `" + api + "` }}")


@pytest.mark.parametrize(
    "name", ["randAlpha 9 | lower", "9 | randNumeric", "uuidv4", "now | date `05.000000`"]
)
@pytest.mark.parametrize(("api", "is_in_doubt"), [("policy/v1", False), ("apps/v1/Deployment", True)])
def test_a_random_name_does_not_depend_on_the_cluster(repository, inflate, name, api, is_in_doubt):
    repository.add({"prod/charts/web/templates/pod.yaml": asking_for(api, "web-{{ " + name + " }}")})
    assert ("told nothing" in inflate().said("unproven")) == is_in_doubt


def test_an_empty_list_of_apis_says_that_there_is_no_custom_one(repository, inflate):
    repository.add({"prod/charts/web/templates/pod.yaml": asking_for("example.com/v1")})
    assert "example.com/v1" in inflate().said("unproven")
    assert inflate({"apiVersions": []}).said("unproven") == ""
