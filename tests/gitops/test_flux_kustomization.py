"""Flux's Kustomization."""

import pytest

from placeproof import limits
from placeproof.errors import InputError
from placeproof.gitops.flux.post_build import substitute_in_text
from support import thing
from support.command import call
from support.layers import GUARD, SPOT, deployment, flux, release, tolerate

SETTINGS = {"kind": "ConfigMap", "name": "settings"}
CREDENTIALS = {"kind": "Secret", "name": "credentials"}


def test_a_folder_with_no_kustomization_gives_all_that_is_below_it(repository):
    repository.add(
        {
            "apps/a.yaml": deployment("a"),
            "apps/deep/b.yml": deployment("b"),
            "apps/c.json": deployment("not-yaml"),
            "apps/overlay/kustomization.yaml": {"resources": ["d.yaml"]},
            "apps/overlay/d.yaml": deployment("d"),
            "apps/overlay/unlisted.yaml": deployment("unlisted"),
            "apps/draft.yaml": deployment("draft"),
            "apps/.sops.yaml": "creation_rules: [",
            ".sourceignore": "draft.*\n",
        }
    )
    assert sorted(repository.render([flux("apps", "./apps")]).pods) == ["a", "b", "d"]


def test_its_own_settings_change_the_build(repository):
    repository.add({"apps/web.yaml": deployment()})
    settings = {"targetNamespace": "shop", "namePrefix": "prod-", "images": [{"name": "web", "newTag": "2"}]}
    result = repository.render([flux("apps", "apps", patches=[tolerate()], **settings)])
    assert list(result.pods) == ["prod-web"]
    assert result.pod["metadata"]["namespace"] == "shop"
    assert result.pod["spec"]["containers"][0]["image"] == "web:2"
    assert result.tolerations == [SPOT]
    assert result.origin(result.pod["spec"]["tolerations"][0]).startswith("a.policy.yaml:")
    assert "the GitRepository 'flux-system' is taken to be this repository" in result.said("note")


def test_a_bootstrapped_folder_is_judged_as_it_deploys_itself(repository):
    patch = "- {op: add, path: /spec/targetNamespace, value: patched}"
    patches = [{"target": {"kind": "Kustomization", "name": "apps"}, "patch": patch}]
    repository.add(
        {
            "prod/flux-system/kustomization.yaml": {"resources": ["sync.yaml"]},
            "prod/flux-system/sync.yaml": flux("flux-system", "./prod", patches=patches),
            "prod/apps.yaml": flux("apps", "./apps"),
            "apps/web.yaml": deployment(),
        }
    )
    assert repository.render("prod").pod["metadata"]["namespace"] == "patched"
    repository.add({"prod/kustomization.yaml": {"resources": ["flux-system", "apps.yaml"]}})
    assert repository.render("prod").pod["metadata"]["namespace"] == "patched"


def test_an_artifact_generator_lays_out_the_files(repository):
    copies = [
        {"from": "@repo/apps/base/**", "to": "@artifact/base/", "exclude": ["draft.*"]},
        {"from": "@repo/prod.yaml", "to": "@artifact/prod/kustomization.yaml"},
    ]
    spec = {
        "sources": [{"alias": "repo", "kind": "GitRepository"}],
        "artifacts": [{"name": "all", "copy": copies}],
    }
    generator = thing("ArtifactGenerator", version="source.extensions.fluxcd.io/v1beta1", spec=spec)
    repository.add({"apps/base/web.yaml": deployment(), "apps/base/draft.yaml": deployment("draft")})
    repository.add({"prod.yaml": {"resources": ["../base/web.yaml"], "patches": [tolerate()]}})
    reference = {"kind": "ExternalArtifact", "name": "all"}
    assert repository.render([generator, flux("a", "./prod", sourceRef=reference)]).tolerations == [SPOT]
    assert list(repository.render([generator, flux("a", "./base", sourceRef=reference)]).pods) == ["web"]
    assert "no ArtifactGenerator" in repository.render([flux("a", ".", sourceRef=reference)]).said("unproven")


@pytest.mark.parametrize("path", ["./deploy", "./"])
def test_another_repository_is_unproven(repository, path):
    repository.add({"prod/all.yaml": (flux("apps", "./apps"), flux("theirs", path, source="upstream"))})
    repository.add({"apps/web.yaml": deployment()})
    result = repository.render("prod")
    assert "of the GitRepository 'upstream', which is not in this repository" in result.said("unproven")
    assert list(result.pods) == ["web"]


def test_a_source_that_only_names_its_top_folder_is_a_doubt_unless_flux_has_made_it(repository):
    repository.add({"web.yaml": deployment()})
    item = flux("all", "./")
    item["spec"]["sourceRef"]["name"] = "team"
    assert "only its top folder is named" in repository.render([item]).said("unproven")
    item["spec"]["sourceRef"]["name"] = "flux-system"
    assert repository.render([item]).said("unproven") == ""


def test_root_says_where_paths_start(repository):
    repository.add({"platform/apps/web.yaml": deployment()})
    assert list(repository.render([flux("apps", "./apps")], root="platform").pods) == ["web"]


@pytest.mark.parametrize("path", ["../outside", "link", "overlay", "linked-file"])
def test_no_path_leads_outside_the_root(repository, path):
    repository.add({"../outside/web.yaml": deployment(), "linked-file/.keep": ""})
    repository.add({"overlay/kustomization.yaml": {"resources": ["../../outside/web.yaml"]}})
    (repository.root / "link").symlink_to("../outside")
    (repository.root / "linked-file/web.yaml").symlink_to("../../outside/web.yaml")
    with pytest.raises(InputError, match="leads outside the root"):
        repository.render([flux("apps", path)])


def test_a_cycle_is_an_error(repository):
    repository.add({"a/b.yaml": flux("b", "b"), "b/a.yaml": flux("a", "a")})
    with pytest.raises(InputError, match="cycle: the Kustomization 'b', which deploys the Kustomization 'a'"):
        repository.render("a")


def test_many_objects_that_all_deploy_one_another_are_refused_at_once(repository):
    repository.add({"apps/all.yaml": tuple(flux(f"k{index}", "apps") for index in range(12))})
    with pytest.raises(InputError, match="form a cycle"):
        repository.render("apps")


def test_nesting_has_a_limit(repository, monkeypatch):
    monkeypatch.setattr(limits, "LAYER_DEPTH", 3)
    repository.add({f"d{level}/next.yaml": flux(f"k{level}", f"d{level + 1}") for level in range(5)})
    with pytest.raises(InputError, match="nested past the limit of 3"):
        repository.render("d0")


def test_a_field_of_the_wrong_type_is_an_error(repository):
    with pytest.raises(InputError, match="patches: expected a list"):
        repository.render([flux("apps", "apps", patches=tolerate())])


@pytest.fixture
def substituted(repository):
    """Renders a Deployment with a selector, under a postBuild and beside some other objects."""

    def render(value, post_build, *others, **workload):
        web = deployment(nodeSelector={"pool": value})
        web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "${password}"}]
        repository.add({"apps/web.yaml": web})
        return repository.render(
            {"manifest": [flux("apps", "apps", postBuild=post_build), *others], **workload}
        )

    return render


def test_inline_variables_beat_those_of_a_config_map(substituted):
    settings = thing("ConfigMap", "settings", data={"a": "theirs", "b": "kept"})
    result = substituted(
        "${a}-${b}-${c:=default}", {"substitute": {"a": "own"}, "substituteFrom": [SETTINGS]}, settings
    )
    assert result.pod["spec"]["nodeSelector"] == {"pool": "own-kept-default"}


def test_a_config_map_may_come_from_a_later_layer(repository, substituted):
    repository.add({"first/next.yaml": flux("second", "second")})
    repository.add({"second/settings.yaml": thing("ConfigMap", "settings", data={"pool": "cheap"})})
    result = substituted("${pool:=general}", {"substituteFrom": [SETTINGS]}, flux("first", "first"))
    assert result.pod["spec"]["nodeSelector"] == {"pool": "cheap"}


def test_a_variable_may_hold_a_list(repository):
    repository.add({"apps/web.yaml": deployment(tolerations="${tolerations}")})
    post_build = {"substitute": {"tolerations": "[{key: spot, operator: Exists}]"}}
    assert repository.render([flux("apps", "apps", postBuild=post_build)]).tolerations == [SPOT]


@pytest.mark.parametrize(
    "others", [[], [thing("Secret", "credentials", data={"pool": "ENC[AES256_GCM,data:x]"})]]
)
def test_a_default_does_not_stand_for_a_value_that_is_not_known(substituted, others):
    post_build = {"substituteFrom": [CREDENTIALS]}
    result = substituted("${pool:=general}", post_build, *others)
    assert result.pods == {}
    assert "variables: {pool: …}" in result.said("unproven")
    given = substituted("${pool:=general}", post_build, *others, variables={"pool": "cheap"})
    assert given.pod["spec"]["nodeSelector"] == {"pool": "cheap"}
    assert given.said("unproven") == ""


def test_a_missing_object_that_could_override_a_value_is_a_doubt(substituted):
    settings = thing("ConfigMap", "settings", data={"pool": "general"})
    result = substituted("${pool}", {"substituteFrom": [SETTINGS, CREDENTIALS]}, settings)
    assert "is taken not to override pool" in result.said("unproven")


def test_a_secret_reaches_admission_and_stays_out_of_the_output(substituted, repository):
    secret = thing("Secret", "credentials", stringData={"password": "hunter22"})
    result = substituted("general", {"substituteFrom": [CREDENTIALS]}, secret)
    assert result.pod["spec"]["containers"][0]["env"] == [{"name": "KEY", "value": "hunter22"}]
    [policy] = repository.root.glob("*.policy.yaml")
    for flags in ([], ["--json"]):
        shown = call("render", policy.name, *flags, cwd=repository.root).stdout
        assert "(hidden)" in shown
        assert "hunter22" not in shown


def test_substitution_can_be_switched_off_for_an_object(repository):
    web = deployment(nodeSelector={"pool": "${pool}"})
    web["metadata"]["labels"] = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    repository.add({"apps/web.yaml": web})
    result = repository.render([flux("apps", "apps", postBuild={"substitute": {"pool": "cheap"}})])
    assert "needs ${pool}" in result.said("unproven")


def test_two_clusters_each_get_their_own_variables(repository):
    repository.add({"apps/web.yaml": deployment(nodeSelector={"pool": "${pool}"})})
    for cluster in ("dev", "prod"):
        repository.add(
            {f"clusters/{cluster}/apps.yaml": flux("apps", "apps", postBuild={"substituteFrom": [SETTINGS]})}
        )
        repository.add(
            {f"clusters/{cluster}/settings.yaml": thing("ConfigMap", "settings", data={"pool": cluster})}
        )
    pods = repository.render("clusters").pods.values()
    assert [pod.manifest["spec"]["nodeSelector"]["pool"] for pod in pods] == ["dev", "prod"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$pool $$ $${pool} ${pool}", "$pool $ ${pool} gpu-Large.eu"),
        ("${#pool} ${pool^} ${pool^^} ${pool,,}", "12 Gpu-Large.eu GPU-LARGE.EU gpu-large.eu"),
        ("${pool:4} ${pool:0:3}", "Large.eu gpu"),
        ("${pool#*u} ${pool##*-} ${pool%.*} ${pool%%-*}", "-Large.eu Large.eu gpu-Large gpu"),
        (
            "${pool/u/x} ${pool//u/x} ${pool/#gpu/cpu} ${pool/%eu/us}",
            "gpx-Large.eu gpx-Large.ex cpu-Large.eu gpu-Large.us",
        ),
        ("${empty:=a} ${unset=b} ${unset:-${pool:0:3}}", "a b gpu"),
        ("${unset} ${pool", "${unset} ${pool"),
    ],
)
def test_the_shell_s_string_functions(text, expected):
    assert substitute_in_text(text, {"pool": "gpu-Large.eu", "empty": ""}.get) == expected


def marked(item, part, key, value):
    item["metadata"][part] = {f"kustomize.toolkit.fluxcd.io/{key}": value}
    return item


@pytest.mark.parametrize(
    ("mark", "is_applied", "is_in_doubt"),
    [
        (("annotations", "ssa", "Ignore"), False, True),
        (("labels", "ssa", "ignore"), False, True),
        (("annotations", "reconcile", "disabled"), False, True),
        (("annotations", "ssa", "Merge"), True, False),
    ],
)
def test_a_policy_that_flux_skips_is_not_counted(repository, mark, is_applied, is_in_doubt):
    repository.add({"apps/web.yaml": deployment()})
    repository.add({"apps/guard.yaml": marked(thing("ClusterPolicy", version="kyverno.io/v1"), *mark)})
    result = repository.render([flux("apps", "./apps")])
    assert bool(result.whole.mutators) == is_applied
    assert bool(result.said("unproven")) == is_in_doubt


def test_a_deployment_that_flux_skips_may_still_run(repository):
    paused = marked(deployment("paused"), "annotations", "reconcile", "disabled")
    repository.add({"apps/all.yaml": (paused, marked(deployment("ignored"), "annotations", "ssa", "Ignore"))})
    assert list(repository.render([flux("apps", "./apps")]).pods) == ["ignored", "paused"]


def test_a_paused_kustomization_gives_its_pods_but_no_guard(repository):
    repository.add(
        {
            "apps/paused.yaml": marked(flux("paused", "./outer"), "annotations", "reconcile", "disabled"),
            "outer/inner.yaml": flux("inner", "./inner"),
            "inner/all.yaml": (deployment(), GUARD, thing("PodDefault", "default", "kubeflow.org/v1alpha1")),
        }
    )
    result = repository.render([flux("apps", "./apps")])
    assert list(result.pods) == ["web"]
    assert not result.whole.mutators
    for name in ("guard", "default"):
        assert f"'{name}' comes from the Kustomization 'inner'" in result.said("unproven")


@pytest.mark.parametrize(("key", "is_in_doubt"), [("hosts", False), ("tolerations", True)])
def test_an_unknown_variable_may_stand_in_a_list_of_values(repository, key, is_in_doubt):
    repository.add_chart("charts/web")
    settings = thing("ConfigMap", "settings", data={"values.yaml": key + ": [${H:=a}]"})
    repository.add({"apps/all.yaml": (settings, release(valuesFrom=[SETTINGS]))})
    result = repository.render([flux("apps", "./apps", postBuild={"substituteFrom": [CREDENTIALS]})])
    assert bool(result.said("unproven")) == is_in_doubt


def test_the_stable_api_has_no_old_patch_fields(repository):
    repository.add({"apps/web.yaml": deployment()})
    result = repository.render(
        [flux("apps", "./apps", patchesStrategicMerge=[deployment(tolerations=[SPOT])])]
    )
    assert result.tolerations == []
    assert "has no patchesStrategicMerge" in result.said("unproven")


@pytest.mark.parametrize(
    ("values", "is_in_doubt"),
    [
        ("hosts: [${H:=a}]", False),
        ("ingress: {host: ${H:=a}.example.com}", False),
        ("hosts: [${H:=a}]\nnodeSelector: {pool: ${H:=a}}", True),
        ("hosts: [${H:=a}]\nmodes: [${H:=a}]", True),
    ],
)
def test_a_variable_in_values_counts_by_its_key_even_inside_brackets(repository, values, is_in_doubt):
    repository.add({"apps/web.yaml": deployment()})
    repository.add({"apps/values.yaml": thing("ConfigMap", "values", data={"values.yaml": values})})
    post_build = {"substitute": {"other": "x"}, "substituteFrom": [SETTINGS | {"optional": True}]}
    result = repository.render([flux("apps", "./apps", postBuild=post_build)])
    assert ("is taken not to override H" in result.said("unproven")) == is_in_doubt
