"""Overlays through the real kustomize."""

import pytest

from placeproof import limits, tools
from placeproof.errors import InputError
from placeproof.gitops.kustomize import remote
from support import thing, write
from support.git import commit, git
from support.layers import SPOT, deployment, tolerate


@pytest.fixture
def overlay(repository):
    """Renders the overlay `prod` of one Deployment, given its keys."""
    repository.add({"base/web.yaml": deployment(), "base/kustomization.yaml": {"resources": ["web.yaml"]}})

    def render(keys, **policy_keys):
        keys = keys if isinstance(keys, str) else {"resources": ["../base"], **keys}
        repository.add({"prod/kustomization.yaml": keys})
        return repository.render({"kustomize": "prod"}, **policy_keys)

    return render


def test_each_constraint_points_to_what_set_it(repository, overlay):
    repository.add({"base/web.yaml": deployment(nodeSelector={"disk": "ssd", "pool": "general"})})
    selector_patch = """
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              nodeSelector:
                pool: cheap
    """
    repository.add({"prod/pool.yaml": selector_patch})
    result = overlay("""
        resources: [../base]
        namePrefix: prod-
        patches:
          - path: pool.yaml
          - target: {kind: Deployment}
            patch: |
              - op: add
                path: /spec/template/spec/tolerations
                value:
                  - {key: spot, operator: Exists}
    """)
    spec = result.pods["prod-web"].manifest["spec"]
    assert spec["nodeSelector"] == {"disk": "ssd", "pool": "cheap"}
    assert result.origin(spec["nodeSelector"], "disk") == "base/web.yaml:18"
    assert result.origin(spec["nodeSelector"], "pool") == "prod/pool.yaml:8"
    assert result.origin(spec["tolerations"][0]) == "prod/kustomization.yaml:10"
    assert "annotations" not in result.pods["prod-web"].template.owner["metadata"]
    assert result.said("warning") == ""


def test_a_patch_that_matches_nothing_is_a_warning(overlay):
    result = overlay({"patches": [tolerate(name="wbe")]})
    assert result.tolerations == []
    assert "prod/kustomization.yaml:4: this patch's target {kind: Deployment, name: wbe}" in result.said(
        "warning"
    )


def test_a_patch_that_deletes_its_object_is_no_warning(repository, overlay):
    repository.add({"prod/old.yaml": deployment("old")})
    patch = {"target": {"name": "old"}, "patch": "{$patch: delete, kind: Deployment, metadata: {name: old}}"}
    result = overlay({"resources": ["../base", "old.yaml"], "patches": [patch]})
    assert list(result.pods) == ["web"]
    assert result.said("warning") == ""


def test_components_replacements_and_built_in_plugins(repository, overlay):
    plugin = thing("PatchTransformer", version="builtin", path="tolerate.yaml", target={"kind": "Deployment"})
    target = {"select": {"kind": "Deployment"}, "fieldPaths": ["spec.template.spec.nodeSelector.pool"]}
    replacement = {"source": {"kind": "ConfigMap", "fieldPath": "data.POOL"}, "targets": [target]}
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    repository.add(
        {
            "base/web.yaml": deployment(nodeSelector={"pool": "replaced"}),
            "spot/kustomization.yaml": component | {"transformers": ["plugin.yaml"]},
            "spot/plugin.yaml": plugin,
            "spot/tolerate.yaml": tolerate()["patch"],
            "prod/pool.env": "POOL=cheap\n",
        }
    )
    generator = {"name": "settings", "envs": ["pool.env"]}
    result = overlay(
        {"components": ["../spot"], "configMapGenerator": [generator], "replacements": [replacement]}
    )
    assert result.tolerations == [SPOT]
    assert result.origin(result.pod["spec"]["tolerations"][0]) == "spot/tolerate.yaml:3"
    assert result.pod["spec"]["nodeSelector"] == {"pool": "cheap"}


@pytest.mark.parametrize("key", ["generators", "transformers"])
def test_a_plugin_is_never_run(repository, overlay, key):
    plugin = thing("Script", version="example.com/v1")
    plugin["metadata"]["annotations"] = {"config.kubernetes.io/function": "exec: {path: ./run.sh}"}
    repository.add({"prod/plugin.yaml": plugin, "prod/run.sh": f"#!/bin/sh\ntouch {repository.root}/ran\n"})
    (repository.root / "prod/run.sh").chmod(0o755)
    assert "the Script 'x' is a Kustomize plugin" in overlay({key: ["plugin.yaml"]}).said("unproven")
    assert not (repository.root / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "resources: [../base, ADDRESS]",
        "Resources: [../base, ADDRESS]",
        "resources: [../base]\ncomponents: [ADDRESS]",
        "resources: [../base]\npatches: [{PATH: ADDRESS}]",
        "resources: [../base]\npatchesStrategicMerge: [ADDRESS]",
        "resources: [../base]\nconfigMapGenerator: [{name: a, files: [key=ADDRESS]}]",
        "resources: [../base]\nopenapi: {path: ADDRESS}",
        "resources: [../base]\ntransformers: [ADDRESS]",
    ],
)
def test_no_host_is_contacted(overlay, server, text):
    result = overlay(text.replace("ADDRESS", f"{server.http}/more.yaml"))
    assert "more.yaml, which is not in the repository" in result.said("unproven")
    assert server.requests == []


def test_a_remote_base_is_fetched_once_and_patched(repository, overlay, server):
    server.pages["/web.yaml"] = (repository.root / "base/web.yaml").read_bytes()
    keys = {"resources": [f"{server.http}/web.yaml"], "patches": [tolerate()]}
    assert overlay(keys, fetch=True).tolerations == [SPOT]
    server.requests.clear()
    assert overlay(keys).tolerations == [SPOT]
    assert server.requests == []


@pytest.fixture
def published(tmp_path, server):
    """Serves some files as a git repository with the tag v1, and returns its address."""

    def publish(contents):
        for name, content in contents.items():
            write(tmp_path / "published" / name, content)
        server.git_folder = commit(tmp_path / "published")
        git(server.git_folder, "tag", "v1")
        return f"{server.http}/org/repo"

    return publish


def test_a_remote_base_is_built_together_with_its_overlay(overlay, published, server):
    target = {"select": {"kind": "Deployment"}, "fieldPaths": ["spec.template.spec.nodeSelector.pool"]}
    base = {
        "resources": ["../web.yaml"],
        "configMapGenerator": [{"name": "settings", "literals": ["POOL=general"]}],
        "patches": [tolerate(name="gone")],
    }
    address = published(
        {
            "web.yaml": deployment(nodeSelector={"pool": "replaced"}),
            "base/kustomization.yaml": base,
            "spot/kustomization.yaml": {"kind": "Component", "patches": [tolerate()]},
        }
    )
    keys = {
        "resources": [f"{address}//base?ref=v1"],
        "components": [f"{address}/spot"],
        "configMapGenerator": [{"name": "settings", "behavior": "merge", "literals": ["POOL=cheap"]}],
        "replacements": [{"source": {"kind": "ConfigMap", "fieldPath": "data.POOL"}, "targets": [target]}],
    }
    assert overlay(keys).pods == {}
    assert server.requests == []
    overlay(keys, fetch=True)
    server.requests.clear()
    result = overlay(keys)
    assert server.requests == []
    assert result.pod["spec"]["nodeSelector"] == {"pool": "cheap"}
    assert result.tolerations == [SPOT]
    assert result.origin(result.pod["spec"]["tolerations"][0]).startswith("prod/kustomization.yaml:")
    assert result.said("warning") == ""


def test_git_gets_none_of_the_user_s_settings(overlay, published, server, tmp_path, monkeypatch):
    published({"kustomization.yaml": {"resources": ["web.yaml"]}, "web.yaml": deployment()})
    write(tmp_path / "home/.gitconfig", f'[url "{server.http}/org/"]\ninsteadOf = {server.http}/private/\n')
    monkeypatch.setenv("PLACEPROOF_CACHE_DIR", str(tools.cache_dir()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    result = overlay({"resources": [f"{server.http}/private/repo"]}, fetch=True)
    assert "cannot fetch" in result.said("unproven")


@pytest.mark.parametrize("path", ["web.yaml", "org/none//base"])
def test_a_failed_fetch_shows_no_password_and_no_token(overlay, server, path):
    address = server.http.replace("://", "://me:hunter22@") + f"/{path}?private_token=swordfish&ref=v1"
    for fetch in (False, True):
        said = overlay({"resources": [address]}, fetch=fetch).said("unproven")
        assert f"{path}?ref=v1" in said
        assert "hunter22" not in said
        assert "swordfish" not in said
    assert "but those in the address" in said


def test_addresses_that_differ_in_a_hidden_key_are_cached_apart(repository, overlay, server):
    server.pages["/web.yaml"] = (repository.root / "base/web.yaml").read_bytes()
    assert overlay({"resources": [f"{server.http}/web.yaml?id=1"]}, fetch=True).pods
    assert not overlay({"resources": [f"{server.http}/web.yaml?id=2"]}).pods


def test_submodules_are_fetched_unless_the_address_says_not_to(overlay, published, server):
    modules = f'[submodule "sub"]\npath = sub\nurl = {server.http}/org/sub\n'
    contents = {"kustomization.yaml": {"resources": ["web.yaml"]}, "web.yaml": deployment()}
    address = published(contents | {".gitmodules": modules})
    git(server.git_folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    git(server.git_folder, "commit", "-m", "Add a submodule")
    for query, is_asked in [("?submodules=false", False), ("", True)]:
        assert overlay({"resources": [address + query]}, fetch=True).pods
        assert any("/org/sub" in request for request in server.requests) == is_asked


def test_a_remote_base_reads_nothing_outside_its_repository(overlay, published):
    address = published({"kustomization.yaml": {"resources": ["../other.yaml"]}})
    with pytest.raises(InputError, match="leads outside the root"):
        overlay({"resources": [address]}, fetch=True)


@pytest.mark.parametrize(
    ("address", "parts"),
    [
        ("github.com/a/b/c/d?ref=v1", ("https://github.com/a/b", "v1", "c/d")),
        ("git@example.com:a/b.git/c", ("https://example.com/a/b.git", "HEAD", "c")),
        ("ssh://git@example.com:22/a/b/c//d?version=2", ("https://example.com/a/b/c", "2", "d")),
        ("git::https://example.com/a/b/_git/c/d?timeout=9", ("https://example.com/a/b/_git/c", "HEAD", "d")),
        ("file:///a/b", None),
    ],
)
def test_the_address_of_a_remote_base(address, parts):
    assert remote.in_git(address) == (parts and (*parts, True))


def test_objects_that_make_nodes_or_change_pods_come_through(repository, overlay):
    objects = (thing("NodePool", version="karpenter.sh/v1"), thing("ClusterPolicy", version="kyverno.io/v1"))
    repository.add({"prod/platform.yaml": objects})
    made = overlay({"resources": ["../base", "platform.yaml"], "namespace": "shop"}).whole
    assert [item["metadata"] for item in made.node_makers] == [{"name": "x"}]
    assert [item["kind"] for item in made.mutators] == ["ClusterPolicy"]


def test_a_folder_of_overlays_is_judged_without_its_base(repository, overlay):
    overlay({"patches": [tolerate()]})
    repository.add(
        {"dev/kustomization.yaml": {"resources": ["../base"], "patches": [{"path": "../more.yaml"}]}}
    )
    repository.add({"more.yaml": thing("Deployment", "web", "apps/v1", spec={"replicas": 3})})
    assert list(repository.render(".").pods) == ["web@dev", "web@prod"]


def test_a_base_that_is_named_is_judged_too(repository, overlay):
    overlay({"patches": [tolerate()]})
    assert list(repository.render({"kustomize": ["base", "prod"]}).pods) == ["web@base", "web@prod"]


def test_ignoring_a_file_does_not_hide_the_rest_of_a_build(repository, overlay):
    repository.add({"prod/old.yaml": deployment("old"), "prod/patch.yaml": deployment("old")})
    keys = {"resources": ["../base", "old.yaml"], "patches": [{"path": "patch.yaml"}]}
    with pytest.raises(InputError, match="may need a file that `ignore` leaves out"):
        overlay(keys, ignore=[{"file": "prod/old.yaml", "because": "it is gone"}])


def test_a_linked_base_starts_from_where_it_really_is(repository, overlay):
    repository.add({"deep/middle/kustomization.yaml": {"resources": ["../../base"]}, "prod/.keep": ""})
    (repository.root / "prod/link").symlink_to("../deep/middle")
    assert list(overlay({"resources": ["link"]}).pods) == ["web"]


def test_files_as_windows_saves_them(repository, overlay):
    for path in (repository.root / "base").iterdir():
        path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    assert overlay({"patches": [tolerate()]}).tolerations == [SPOT]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"resources": ["../prod"]}, "these kustomizations form a cycle"),
        ({"resources": ["gone.yaml"]}, r"kustomization.yaml:2: .*gone.yaml does not exist"),
        ({"resources": ["bad.yaml"]}, r'(?s)bad.yaml:1: .*ignore: \[\{file: "prod/bad.yaml"'),
        ({"resources": "../base"}, "resources: expected a list of paths"),
        ({"patchez": []}, 'unknown field "patchez"'),
        ({"patches": [tolerate(path="/spec/nowhere/tolerations")]}, "kustomize build failed: add operation"),
    ],
)
def test_errors(repository, overlay, keys, said):
    repository.add({"prod/bad.yaml": "a: ["})
    with pytest.raises(InputError, match=said):
        overlay(keys)


def test_nesting_has_a_limit(repository, overlay):
    for level in range(limits.LAYER_DEPTH):
        repository.add({f"{level}/kustomization.yaml": {"resources": [f"../{level + 1}"]}})
    with pytest.raises(InputError, match="nested past the limit"):
        overlay({"resources": ["../0"]})


def test_an_error_does_not_quote_a_secret(overlay):
    with pytest.raises(InputError, match="kustomize build failed") as raised:
        overlay({"secretGenerator": [{"name": "db", "literals": ["password=hunter22", "swordfish"]}]})
    assert "hunter22" not in str(raised.value)
    assert "swordfish" not in str(raised.value)
