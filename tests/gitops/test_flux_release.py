"""Flux's HelmRelease."""

import base64
import json

import pytest

from placeproof.errors import InputError
from placeproof.gitops.flux.release_values import assign, assignments
from support import pod, thing
from support.layers import SPOT, application, guard, release, tolerate

FROM_SETTINGS = {"kind": "ConfigMap", "name": "settings"}
FROM_SECRET = {"kind": "Secret", "name": "credentials"}


@pytest.fixture(autouse=True)
def chart(repository):
    repository.add_chart("charts/web")


def values_of(manifest):
    return json.loads(manifest["metadata"]["annotations"]["values"])


def test_the_release_is_named_after_its_target_namespace(repository):
    result = repository.render([release(targetNamespace="shop")])
    assert list(result.pods) == ["shop-web"]
    assert result.pod["metadata"]["namespace"] == "shop"


def test_values_come_in_order_and_inline_ones_last(repository):
    settings = thing("ConfigMap", "settings", data={"values.yaml": "{a: 1, b: 1, c: 1}"})
    secret = thing("Secret", "credentials", data={"more": base64.b64encode(b"{b: 2, c: 2}").decode()})
    web = release(valuesFrom=[FROM_SETTINGS, FROM_SECRET | {"valuesKey": "more"}], values={"c": 3})
    assert values_of(repository.render([web, settings, secret]).pod) == {"a": 1, "b": 2, "c": 3}


def test_a_generated_config_map_points_to_its_file(repository):
    reference = {"kind": "ConfigMap", "fieldSpecs": [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}]}
    generator = {"name": "settings", "files": ["values.yaml=spot.yaml"]}
    repository.add(
        {
            "prod/kustomization.yaml": {
                "resources": ["web.yaml"],
                "configMapGenerator": [generator],
                "configurations": ["names.yaml"],
            },
            "prod/names.yaml": {"nameReference": [reference]},
            "prod/web.yaml": release(valuesFrom=[FROM_SETTINGS]),
            "prod/spot.yaml": "replicas: 1\ntolerations:\n  - {key: spot, operator: Exists}\n",
        }
    )
    result = repository.render("prod")
    assert result.origin(result.pod["spec"]["tolerations"][0]) == "prod/spot.yaml:3"
    assert result.said("warning") == ""


def test_a_target_path_beats_inline_values(repository):
    settings = thing("ConfigMap", "settings", data={"key": "spot"})
    reference = FROM_SETTINGS | {"valuesKey": "key", "targetPath": "tolerations[0].key"}
    web = release(valuesFrom=[reference], values={"tolerations": [{"key": "other", "operator": "Exists"}]})
    assert repository.render([web, settings]).tolerations == [SPOT]


def test_both_are_judged_where_flux_lets_the_inline_value_win(repository):
    settings = thing(
        "ConfigMap", "settings", data={"values.yaml": "nodeSelector: {disk: ssd}", "pool": "cheap"}
    )
    references = [FROM_SETTINGS, FROM_SETTINGS | {"valuesKey": "pool", "targetPath": "nodeSelector.pool"}]
    web = release(valuesFrom=references, values={"nodeSelector": {"pool": "general"}})
    pods = repository.render([web, settings]).pods.values()
    assert [pod.manifest["spec"]["nodeSelector"]["pool"] for pod in pods] == ["cheap", "general"]


def test_our_set_notation_agrees_with_helm(repository):
    texts = [r"a.b=1", r"c[1].d=TRUE", r"e\.f=007", r"g={x,2}", r"h=x\,y", r"i=-3", r"j=1.5", r"k=0", r"l="]
    parameters = [dict(zip(("name", "value"), text.split("="), strict=True)) for text in texts]
    by_helm = values_of(
        repository.render([application(path="charts/web", helm={"parameters": parameters})]).pod
    )
    ours = {}
    for path, value in assignments(",".join(texts)):
        assign(ours, path, value, None)
    assert ours == by_helm


@pytest.mark.parametrize(
    ("reference", "others", "said"),
    [
        (FROM_SETTINGS, [], "the ConfigMap 'settings', which is not in the repository"),
        (FROM_SECRET | {"optional": True}, [], "the Secret 'credentials', which is not in the repository"),
        (
            FROM_SECRET,
            [thing("Secret", "credentials", data={"values.yaml": "ENC[AES256_GCM,x]"})],
            "encrypted",
        ),
        (FROM_SECRET | {"valuesKey": "pool", "targetPath": "nodeSelector.pool"}, [], "variables: {pool: …}"),
    ],
)
def test_values_that_are_not_in_the_repository_are_unknown(repository, reference, others, said):
    result = repository.render([release(valuesFrom=[reference]), *others])
    assert result.pods == {}
    assert said in result.said("unproven")


def test_a_missing_password_does_not_matter(repository):
    result = repository.render([release(valuesFrom=[FROM_SECRET | {"targetPath": "auth.password"}])])
    assert list(result.pods) == ["web"]
    assert result.said("unproven") == ""


def test_a_missing_secret_can_be_ignored(repository):
    ignore = [FROM_SECRET | {"because": "it holds passwords"}]
    result = repository.render([release(valuesFrom=[FROM_SECRET])], ignore=ignore)
    assert list(result.pods) == ["web"]
    assert result.said("unproven") == ""


def test_an_optional_config_map_that_is_missing_is_a_doubt(repository):
    result = repository.render([release(valuesFrom=[FROM_SETTINGS | {"optional": True}])])
    assert "is taken not to exist" in result.said("unproven")


@pytest.mark.parametrize("text", ["password: hunter22", "password: !hunter22", "hunter22"])
def test_an_error_does_not_quote_a_secret(repository, text):
    repository.add({"charts/web/templates/check.yaml": "{{ fail .Values.password }}"})
    secret = thing("Secret", "credentials", stringData={"values.yaml": text})
    with pytest.raises(InputError) as raised:
        repository.render([release(valuesFrom=[FROM_SECRET]), secret])
    assert "hunter22" not in str(raised.value)


def test_values_files_replace_the_chart_s_own(repository):
    repository.add({"charts/web/values.yaml": {"own": 1}, "prod.yaml": {"tolerations": [SPOT]}})
    web = release()
    web["spec"]["chart"]["spec"]["valuesFiles"] = ["./prod.yaml"]
    assert values_of(repository.render([web]).pod) == {"tolerations": [SPOT]}


@pytest.mark.parametrize(
    ("strategy", "patched"),
    [
        ("combined", {"web": True, "hook": True}),
        ("nohooks", {"web": True, "hook": False}),
        (None, {"web": True, "hook@web": True, "hook@web/unpatched-hook": False}),
    ],
)
def test_post_renderers(repository, strategy, patched):
    hook = pod("hook")
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    repository.add({"charts/web/templates/hook.yaml": hook})
    renderers = [{"kustomize": {"patches": [tolerate("Pod", "/spec/tolerations")]}}]
    pods = repository.render([release(postRenderers=renderers, postRenderStrategy=strategy)]).pods
    assert {name: "tolerations" in pod.manifest["spec"] for name, pod in pods.items()} == patched


@pytest.mark.parametrize(("enabled", "names"), [(False, ["web"]), (True, ["web", "check"])])
def test_test_pods_run_only_if_they_are_enabled(repository, enabled, names):
    check = pod("check")
    check["metadata"]["annotations"] = {"helm.sh/hook": "test"}
    repository.add({"charts/web/templates/check.yaml": check})
    assert list(repository.render([release(test={"enable": enabled})]).pods) == names


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("OCIRepository", {"url": "oci://registry.example.com/charts/web", "ref": {"semver": "1.x"}}),
        ("HelmChart", {"chart": "web", "version": "1.0.0", "sourceRef": {"kind": "HelmRepository"}}),
    ],
)
def test_chart_ref(repository, kind, spec):
    source = thing(kind, "source", "source.toolkit.fluxcd.io/v1", spec=spec)
    web = release(chartRef={"kind": kind, "name": "source"})
    del web["spec"]["chart"]
    assert list(repository.render([web, source], charts={"web": "charts/web"}).pods) == ["web"]
    assert "charts: {web: PATH}" in repository.render([web, source]).said("unproven")


@pytest.mark.parametrize(
    ("events", "disabled", "runs"),
    [
        ("pre-install,post-upgrade", ["install", "upgrade"], False),
        ("pre-install,post-upgrade", ["install"], True),
        ("pre-rollback", ["install", "upgrade"], True),
        ("pre-rollback, post-delete", ["rollback", "uninstall"], False),
    ],
)
def test_a_hook_runs_unless_all_of_its_events_are_disabled(repository, events, disabled, runs):
    hook = pod("hook")
    hook["metadata"]["annotations"] = {"helm.sh/hook": events}
    repository.add({"charts/web/templates/hook.yaml": hook})
    web = release(**{action: {"disableHooks": True} for action in disabled})
    assert ("hook" in repository.render([web]).pods) == runs


@pytest.mark.parametrize(("version", "tolerations"), [("v2", []), ("v2beta2", [SPOT])])
@pytest.mark.parametrize("key", ["patchesStrategicMerge", "patchesJson6902", "valuesFile"])
def test_only_a_beta_api_has_the_old_fields(repository, key, version, tolerations):
    repository.add({"spot.yaml": {"tolerations": [SPOT]}})
    web = release() | {"apiVersion": f"helm.toolkit.fluxcd.io/{version}"}
    operation = {"op": "add", "path": "/spec/tolerations", "value": [SPOT]}
    patches = {
        "patchesStrategicMerge": pod("web", tolerations=[SPOT]),
        "patchesJson6902": {"target": {"version": "v1", "kind": "Pod", "name": "web"}, "patch": [operation]},
    }
    if key in patches:
        web["spec"]["postRenderers"] = [{"kustomize": {key: [patches[key]]}}]
    else:
        web["spec"]["chart"]["spec"][key] = "spot.yaml"
    result = repository.render([web])
    assert result.tolerations == tolerations
    assert key in result.said("unproven")


@pytest.mark.parametrize(
    ("pin", "given", "image"),
    [
        ({"semver": "1.x"}, [], "web:1.1.0"),
        ({}, [], None),
        ({"semver": "1.x", "semverFilter": r"\.0\.0$"}, [], None),
        ({"semver": "1.x", "semverFilter": r"\.0\.0$"}, ["charts/web", "newer/web"], "web:1.0.0"),
    ],
)
def test_the_highest_version_never_stands_in_for_another_tag(repository, server, pin, given, image):
    repository.add_chart("newer/web", "1.1.0")
    for folder in ("charts/web", "newer/web"):
        server.publish(repository.root / folder)
    spec = {"url": f"{server.oci}/web", "ref": pin}
    source = thing("OCIRepository", "source", "source.toolkit.fluxcd.io/v1", spec=spec)
    web = release(chartRef={"kind": "OCIRepository", "name": "source"})
    result = repository.render([web, source], fetch=True, charts={"web": given} if given else {})
    images = [pod.manifest["spec"]["containers"][0]["image"] for pod in result.pods.values()]
    assert images == ([image] if image else [])
    assert bool(result.said("unproven")) == (image is None)


@pytest.mark.parametrize(
    ("annotations", "install", "counts"),
    [
        ({"helm.sh/hook": "Pre-Install"}, {}, True),
        ({"helm.sh/hook": "pre-install,pre-upgrade"}, {"disableHooks": True}, False),
        ({"helm.sh/hook": "pre-delete"}, {}, False),
        ({"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-succeeded"}, {}, False),
    ],
)
def test_a_guard_that_is_a_hook_counts_only_if_an_install_leaves_it(repository, annotations, install, counts):
    repository.add({"charts/web/templates/guard.yaml": guard(annotations)})
    result = repository.render([release(install=install)])
    assert bool(result.whole.mutators) == counts
    assert ("is a hook" in result.said("unproven")) != counts


def with_oci_source(repository, pin, **keys):
    spec = {"url": "oci://registry.example.com/charts/web", "ref": pin}
    source = thing("OCIRepository", "source", "source.toolkit.fluxcd.io/v1", spec=spec)
    return repository.render([release(chartRef={"kind": "OCIRepository", "name": "source"}), source], **keys)


def test_a_filter_may_match_the_tag_with_a_v(repository):
    charts = {"web": "charts/web"}
    assert with_oci_source(repository, {"semver": "1.x", "semverFilter": "^v"}, charts=charts).pods
    result = with_oci_source(repository, {"semver": "1.x", "semverFilter": "-rc"}, charts=charts)
    assert "the semverFilter '-rc'" in result.said("unproven")


def test_no_one_is_told_to_pull_the_tag_latest(repository):
    said = with_oci_source(repository, {}).said("unproven")
    assert "Helm cannot pull the tag latest" in said
    assert "--fetch" not in said
