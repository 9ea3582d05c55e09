"""Where charts come from, and what they are told about the cluster."""

import json
import re
import shutil
import time

import pytest

from placeproof.errors import InputError
from placeproof.gitops import programs
from placeproof.gitops.helm import capabilities
from placeproof.model.versions import minor_of
from placeproof.pools import read_cluster
from support import CLUSTER, pod, thing
from support.layers import SPOT, application, release


def image(result):
    return result.pod["spec"]["containers"][0]["image"]


def tolerating_if(condition):
    """The templates of a chart whose pod tolerates spot under a condition."""
    toleration = "{{ if " + condition + " }}{key: spot, operator: Exists}{{ end }}"
    head = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n"
    return {"pod.yaml": head + "spec: {containers: [{name: c, image: i}], tolerations: [" + toleration + "]}"}


@pytest.fixture
def published(repository, server):
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        repository.add_chart(f"../{version}/web", version)
        server.publish(repository.root.parent / version / "web")
    return server


@pytest.mark.parametrize("protocol", ["http", "oci"])
@pytest.mark.parametrize(("version", "expected"), [("1.0.0", "web:1.0.0"), ("1.x", "web:1.1.0")])
def test_a_chart_is_fetched_only_when_asked_and_then_works_offline(
    repository, published, protocol, version, expected
):
    workload = {"helm": {"chart": "web", "version": version, "repository": getattr(published, protocol)}}
    assert "Run once with --fetch" in repository.render(workload).said("unproven")
    assert published.requests == []
    assert image(repository.render(workload, fetch=True)) == expected
    published.requests.clear()
    assert image(repository.render(workload)) == expected
    assert published.requests == []


def test_a_release_gets_its_chart_from_its_helm_repository(repository, published):
    source = thing("HelmRepository", "source", "source.toolkit.fluxcd.io/v1", spec={"url": published.http})
    releases = [release(name, "web", "HelmRepository", "1.1.0") for name in ("a", "b", "c")]
    assert len(repository.render([source, *releases], fetch=True).pods) == 3
    assert published.requests == ["/index.yaml", "/web-1.1.0.tgz"]


def test_a_fetch_that_fails_says_why_without_the_password(repository, published):
    address = published.http.replace("://", "://user:hunter22@")
    said = repository.render(
        {"helm": {"chart": "web", "version": "9.0.0", "repository": address}}, fetch=True
    ).said("unproven")
    assert 'version "9.0.0" not found' in said
    assert "hunter22" not in said


def test_a_schema_cannot_make_helm_contact_a_host(repository, server):
    repository.add_chart("web")
    repository.add({"web/values.schema.json": json.dumps({"$ref": f"{server.http}/schema.json"})})
    assert list(repository.render({"helm": {"chart": "web"}}).pods) == ["w"]
    assert server.requests == []


def test_a_chart_s_own_schema_still_checks_its_values(repository):
    repository.add_chart("web")
    repository.add({"web/values.schema.json": json.dumps({"required": ["size"]})})
    with pytest.raises(InputError, match="size"):
        repository.render({"helm": {"chart": "web"}})


def test_charts_must_have_the_version_that_is_named(repository):
    repository.add_chart("old/web", "1.0.0")
    repository.add_chart("new/web", "2.0.0")
    workload = {"helm": {"chart": "web", "version": ">=1.5"}}
    assert "charts has only 1.0.0" in repository.render(workload, charts={"web": "old/web"}).said("unproven")
    assert image(repository.render(workload, charts={"web": ["old/web", "new/web"]})) == "web:2.0.0"


def test_dependencies_come_at_the_locked_version(repository, published):
    dependency = {"name": "web", "version": "1.x", "repository": published.http}
    repository.add_chart("site", dependencies=[dependency], templates={"notes.txt": ""})
    repository.add({"site/Chart.lock": {"dependencies": [dependency | {"version": "1.0.0"}]}})
    workload = {"helm": {"chart": "site", "values": {"web": {"tolerations": [SPOT]}}}}
    assert "the chart web 1.0.0" in repository.render(workload).said("unproven")
    result = repository.render(workload, fetch=True)
    assert image(result) == "web:1.0.0"
    assert result.tolerations == [SPOT]
    assert not (repository.root / "site/charts").exists()


@pytest.mark.parametrize("enabled", [False, True])
def test_a_missing_dependency_matters_only_if_it_is_switched_on(repository, enabled):
    dependency = {"name": "redis", "version": "^2.1", "alias": "cache", "condition": "cache.enabled"}
    repository.add_chart("web", dependencies=[dependency], values={"cache": {"enabled": enabled}})
    result = repository.render({"helm": {"chart": "web"}})
    assert ("the chart redis" in result.said("unproven")) == enabled


def test_dependencies_in_folders_and_archives(repository):
    repository.add_chart("packed")
    repository.add_chart(
        "middle", dependencies=[{"name": "packed", "version": "1.0.0"}], templates={"_.tpl": ""}
    )
    archive = shutil.make_archive(
        repository.root / "middle/charts/packed", "gztar", repository.root, "packed"
    )
    shutil.move(archive, archive.replace(".tar.gz", ".tgz"))
    dependency = {"name": "middle", "version": "1.0.0", "repository": "file://../middle"}
    repository.add_chart("site", dependencies=[dependency], templates={"_.tpl": ""})
    assert list(repository.render({"helm": {"chart": "site"}}).pods) == ["w"]


def test_dependencies_cannot_form_a_cycle(repository):
    for name, other in ("ab", "ba"):
        repository.add_chart(name, dependencies=[{"name": other, "repository": f"file://../{other}"}])
    with pytest.raises(InputError, match="these charts form a cycle"):
        repository.render({"helm": {"chart": "a"}})


@pytest.mark.parametrize(
    ("name", "kubernetes", "is_served"),
    [
        ("policy/v1beta1", "1.34", False),
        ("resource.k8s.io/v1/DeviceClass", "1.34", True),
        ("resource.k8s.io/v1", "1.33", False),
    ],
)
def test_capabilities_hold_what_the_cluster_serves(repository, name, kubernetes, is_served):
    repository.add_chart("web", templates=tolerating_if(f'.Capabilities.APIVersions.Has "{name}"'))
    assert bool(repository.render({"helm": {"chart": "web"}}, kubernetes=kubernetes).tolerations) == is_served


def test_a_custom_api_that_changes_the_pod_is_a_doubt_until_it_is_stated(repository):
    repository.add_chart("web", templates=tolerating_if('.Capabilities.APIVersions.Has "karpenter.sh/v1"'))
    assert "if the cluster has karpenter.sh/v1" in repository.render({"helm": {"chart": "web"}}).said(
        "unproven"
    )
    assert repository.render({"helm": {"chart": "web", "apiVersions": []}}).said("unproven") == ""
    stated = {"helm": {"chart": "web", "apiVersions": "karpenter.sh/v1/NodePool"}}
    assert repository.render(stated).tolerations == [SPOT]


def test_an_upgrade_is_judged_where_it_differs(repository):
    repository.add_chart("web", templates=tolerating_if(".Release.IsUpgrade") | {"same.yaml": pod("same")})
    pods = repository.render({"helm": {"chart": "web"}}).pods
    assert sorted(pods) == ["same", "web", "web@upgrade"]
    assert pods["web@upgrade"].manifest["spec"]["tolerations"] == [SPOT]


def test_an_upgrade_that_wants_a_password_is_a_note(repository):
    repository.add_chart("web")
    repository.add(
        {"web/templates/NOTES.txt": '{{ if .Release.IsUpgrade }}{{ fail "no password" }}{{ end }}'}
    )
    assert "an upgrade is not judged" in repository.render({"helm": {"chart": "web"}}).said("note")


@pytest.mark.parametrize(("text", "is_empty"), [("", True), ("# exported\n---\n", True), ("{}", False)])
def test_an_empty_values_file_is_unproven(repository, text, is_empty):
    repository.add_chart("web")
    repository.add({"prod.yaml": text})
    result = repository.render({"helm": {"chart": "web", "values": "prod.yaml"}})
    assert ("prod.yaml:1: this file is empty" in result.said("unproven")) == is_empty


def test_a_placeholder_that_the_chart_tests_is_unproven(repository):
    repository.add_chart("web", templates=tolerating_if('eq .Values.capacity "spot"'))
    repository.add({"prod.yaml": "capacity: ${capacity}\nunused: ${other}\n"})
    source = {"helm": {"chart": "web", "values": "prod.yaml"}}
    assert "prod.yaml:1: the Chart 'web' needs ${capacity}," in repository.render(source).said("unproven")
    assert repository.render(source | {"variables": {"capacity": "spot"}}).tolerations == [SPOT]


def test_each_distinct_render_runs_once(repository, monkeypatch):
    repository.add_chart("web", values={"unique": str(repository.root)})
    calls = []
    run_in = programs.run_in
    monkeypatch.setattr(programs, "run_in", lambda *arguments: calls.append(arguments) or run_in(*arguments))
    options = {name: {"interruptible": name == "a"} for name in "abcd"}
    assert len(repository.render({"helm": {"chart": "web"}, "matrix": {"axis": options}}).pods) == 4
    assert len(calls) == 1
    repository.add({"web/values.yaml": {"tolerations": [SPOT]}})
    assert repository.render({"helm": {"chart": "web"}}).tolerations == [SPOT]


def test_the_table_has_each_api_that_the_real_server_has(engine):
    with engine.sessions.lease(read_cluster(CLUSTER)) as session:
        # A server that has just started lists its groups a moment later.
        for _ in range(100):
            groups = session.api.get("/apis")["groups"]
            if any(group["name"] == "apps" for group in groups):
                break
            time.sleep(0.1)
        versions = ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]
        # The throwaway cluster switches on some APIs that are off by default.
        stable = [name for name in versions if not re.search("alpha|beta", name)]
        pages = [session.api.get(f"/apis/{name}" if "/" in name else f"/api/{name}") for name in stable]
        minor = minor_of(session.plane.version)
    resources = [(page["groupVersion"], resource) for page in pages for resource in page["resources"]]
    served = {
        f"{version}/{resource['kind']}" for version, resource in resources if "/" not in resource["name"]
    }
    assert "apps/v1/Deployment" in served
    assert served - set(capabilities.built_in(minor)) == set()


@pytest.mark.parametrize(
    ("provider", "condition", "holds"),
    [
        ("eks", 'contains "-eks-" .Capabilities.KubeVersion.GitVersion', True),
        ("eks", 'semverCompare ">=1.21" $.Capabilities.KubeVersion.Version', False),
        ("eks", 'semverCompare ">=1.21-0" .Capabilities.KubeVersion.Version', True),
        ("gke", 'contains "-gke." (.Capabilities.KubeVersion).Version', True),
        ("gke", 'contains "-gke." (tpl "{{ .Capabilities.KubeVersion.Version }}" .)', True),
        ("gke", 'eq (tpl "{{ .Capabilities.KubeVersion }}" .) .Capabilities.KubeVersion.Version', True),
        ("gke", 'and (.Capabilities.APIVersions.Has "v1") (eq .Capabilities.KubeVersion.Minor "34")', True),
        ("aks", 'semverCompare ">=1.21" .Capabilities.KubeVersion.Version', True),
        ("aks", 'contains "-eks-" .Capabilities.KubeVersion.Version', False),
    ],
)
@pytest.mark.parametrize("folder", ["web", "web/charts/inner"])
def test_a_chart_sees_the_provider_s_suffix(repository, folder, provider, condition, holds):
    repository.add_chart("web", templates={"_.tpl": ""})
    repository.add_chart(folder, templates=tolerating_if(condition))
    result = repository.render({"helm": {"chart": "web"}}, provider=provider)
    assert bool(result.tolerations) == holds
    assert result.said("unproven") == ""


@pytest.mark.parametrize(
    ("condition", "under_flux", "under_argo_cd"),
    [
        ('contains "-eks-" .Capabilities.KubeVersion.Version', True, False),
        ('.Capabilities.APIVersions.Has "policy/v1beta1"', False, True),
    ],
)
def test_flux_asks_the_server_and_argo_cd_does_not(repository, condition, under_flux, under_argo_cd):
    repository.add_chart("charts/web", templates=tolerating_if(condition))
    assert bool(repository.render([release()], provider="eks").tolerations) == under_flux
    result = repository.render([application(path="charts/web")], provider="eks")
    assert bool(result.tolerations) == under_argo_cd
    assert result.said("unproven") == ""


@pytest.mark.parametrize(("versions", "is_refused"), [(">=1.21", True), (">=1.21.0-0", False)])
def test_helm_refuses_a_suffix_that_the_chart_s_range_leaves_out(repository, versions, is_refused):
    repository.add_chart("web", kubeVersion=versions)
    said = repository.render({"helm": {"chart": "web"}}, provider="eks").said("unproven")
    assert ("Helm refuses this chart" in said) == is_refused


def test_a_library_chart_sees_the_suffix_too(repository):
    helper = '{{ define "version" }}{{ (deepCopy .).Capabilities.KubeVersion.Version }}{{ end }}'
    repository.add_chart("web", templates=tolerating_if('contains "-eks-" (include "version" .)'))
    repository.add_chart("web/charts/common", templates={"_version.tpl": helper}, type="library")
    assert repository.render({"helm": {"chart": "web"}}, provider="eks").tolerations == [SPOT]


@pytest.mark.parametrize(
    ("minor", "provider", "is_in_doubt"),
    [
        (".Capabilities.KubeVersion.Minor", "eks", True),
        (".Capabilities.KubeVersion.Minor", "gke", False),
        ('(trimSuffix "+" .Capabilities.KubeVersion.Minor)', "eks", False),
    ],
)
def test_on_eks_the_minor_may_end_with_a_plus_sign(repository, minor, provider, is_in_doubt):
    repository.add_chart("web", templates=tolerating_if(f"ge (int {minor}) 21"))
    said = repository.render({"helm": {"chart": "web"}}, provider=provider).said("unproven")
    assert ("plus sign" in said) == is_in_doubt


@pytest.mark.parametrize(("holder", "start"), [("Capabilities", "v1.34.0-eks"), ("Chart", ">=1.21")])
def test_a_version_is_printed_as_text(repository, holder, start):
    helper = '{{ define "version" }}{{ with .' + holder + " }}{{ .KubeVersion }}{{ end }}{{ end }}"
    templates = tolerating_if(f'hasPrefix "{start}" (include "version" .)') | {"_version.tpl": helper}
    repository.add_chart("web", templates=templates, kubeVersion=">=1.21.0-0")
    assert repository.render({"helm": {"chart": "web"}}, provider="eks").tolerations == [SPOT]
