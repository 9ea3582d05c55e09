"""Which files a source stands for, and which cluster they go to."""

import pytest

from placeproof.engine.suite import load_cases
from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, thing
from support.admission import POOL, cluster, kyverno, merge
from support.git import commit, git
from support.layers import SPOT, application, flux, release

ON_SPOT = pod("web", tolerations=[SPOT_TAINT])
GUARD = kyverno("guard", resources={}, mutate=merge(nodeSelector={POOL: "general"}))


@pytest.fixture
def judge(repository, engine):
    def finding(items, **keys):
        [case] = load_cases(repository.policy(items, rules=[{"never": "spot"}], **keys))
        return engine.run(case)

    return finding


def tagged(repository, then, now):
    repository.add(then)
    git(commit(repository.root), "tag", "v1.0.0")
    repository.add(now)
    return git(repository.root, "rev-parse", "HEAD")


def from_flux(**reference):
    source = thing("GitRepository", "flux-system", "source.toolkit.fluxcd.io/v1", spec={"ref": reference})
    return [source, flux("apps", "./k8s")]


@pytest.mark.parametrize(
    "deployer",
    [
        lambda _: [application(path="k8s", targetRevision="v1.0.0")],
        lambda hash_: [application(path="k8s", targetRevision=hash_[:8])],
        lambda _: from_flux(tag="v1.0.0"),
        lambda _: from_flux(semver=">=1.0.0"),
        lambda hash_: from_flux(branch="main", commit=hash_),
    ],
)
def test_a_pinned_commit_is_judged_as_well_as_the_working_tree(repository, judge, deployer):
    hash_ = tagged(repository, {"k8s/web.yaml": ON_SPOT}, {"k8s/web.yaml": pod("web")})
    finding = judge(deployer(hash_))
    assert [failure.pods for failure in finding.failures] == [["w[pinned]/web"]]
    assert f"{hash_[:7]}:" in as_text(finding)
    assert "placeproof-pinned" not in as_text(finding)


@pytest.mark.parametrize(
    ("deployer", "newest", "others"),
    [
        (from_flux(semver=">=1.0.0-0"), "v1.0.0-rc.10", ["v1.0.0-rc.2", "v1.0.0-rc.9"]),
        (from_flux(semver="1.0.0"), "v1.0.0", ["v1.0.1"]),
        (from_flux(semver="1.0.0 - 2.0.0"), "v1.10.0", ["v1.9.0", "v1.11", "v2.0.1"]),
        (
            [application(path="k8s", targetRevision="1.*")],
            "v1.1",
            ["v1.0.0", "latest", "20240115-01", "2024-01-15_1200"],
        ),
    ],
)
def test_a_range_stands_for_its_newest_tag(repository, judge, deployer, newest, others):
    for names, web in (([newest], ON_SPOT), (others, pod("web"))):
        repository.add({"k8s/web.yaml": web})
        commit(repository.root)
        for name in names:
            git(repository.root, "tag", name)
    assert [failure.pods for failure in judge(deployer).failures] == [["w[pinned]/web"]]


def test_a_guard_that_only_the_working_tree_has_does_not_protect_the_pinned_commit(repository, judge):
    tagged(repository, {"k8s/web.yaml": ON_SPOT}, {"k8s/guard.yaml": GUARD})
    assert judge([application(path="k8s", targetRevision="main")]).status == "passed"
    assert judge([application(path="k8s", targetRevision="v1.0.0")]).status == "failed"


def test_a_pinned_commit_that_is_placed_alike_adds_no_pod(repository, judge):
    files = {"k8s/web.yaml": pod("web"), "k8s/sample.yaml": ON_SPOT | {"metadata": {"name": "sample"}}}
    tagged(repository, files, {"k8s/web.yaml": pod("web", priority=None) | {"status": {}}})
    ignore = [{"file": "k8s/sample.yaml", "because": "it is a sample"}]
    finding = judge([application(path="k8s", targetRevision="v1.0.0")], ignore=ignore)
    assert (finding.status, finding.pods) == ("passed", ["w/web"])


def test_values_from_a_pinned_source_are_judged_too(repository, judge):
    repository.add_chart("chart")
    tagged(repository, {"values.yaml": {"tolerations": [SPOT]}}, {"values.yaml": {"tolerations": []}})
    chart = {"path": "chart", "helm": {"valueFiles": ["$values/values.yaml"]}}
    assert (
        judge([application("web", chart, {"ref": "values", "targetRevision": "v1.0.0"})]).status == "failed"
    )


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("v2.0.0", "unproven"),
        ("2.*", "unproven"),
        ("1.*", "passed"),
        ("HEAD", "passed"),
        ("release-1.2", "passed"),
    ],
)
def test_a_name_that_git_lacks_is_a_doubt_if_it_looks_like_a_version(repository, judge, name, status):
    tagged(repository, {"k8s/web.yaml": pod("web")}, {})
    assert judge([application(path="k8s", targetRevision=name)]).status == status


@pytest.mark.parametrize(
    ("remote", "status"),
    [
        ("git@git.example.com:platform.git", "passed"),
        ("https://git.example.com/fork/platform", "passed"),
        ("https://token@git.example.com/other.git", "unproven"),
    ],
)
def test_the_clone_s_remote_says_whether_a_source_is_this_repository(repository, judge, remote, status):
    tagged(repository, {"k8s/web.yaml": pod("web")}, {})
    git(repository.root, "remote", "add", "origin", remote)
    finding = judge([application(path="k8s")])
    assert finding.status == status
    assert "token" not in as_text(finding)


def by_argo(path, cluster):
    item = application(f"{path}-{cluster}", path=path)
    item["spec"]["destination"] |= {"name": cluster}
    return item


def by_flux(path, cluster):
    remote = {} if cluster == "in-cluster" else {"kubeConfig": {"secretRef": {"name": cluster}}}
    return flux(f"{path}-{cluster}", path, **remote)


@pytest.mark.parametrize("deployed", [by_argo, by_flux])
@pytest.mark.parametrize(
    ("guarded", "running", "status"),
    [
        (["prod"], ["prod"], "passed"),
        (["prod", "staging"], ["prod", "staging"], "passed"),
        (["staging"], ["prod", "staging"], "failed"),
    ],
)
def test_a_guard_protects_only_the_clusters_that_it_is_deployed_to(
    repository, judge, deployed, guarded, running, status
):
    repository.add({"k8s/web.yaml": ON_SPOT, "guard/guard.yaml": GUARD})
    items = [*(deployed("guard", name) for name in guarded), *(deployed("k8s", name) for name in running)]
    finding = judge(items)
    assert finding.status == status, as_text(finding)


def sent(path, **destination):
    item = application(path, path=path)
    item["spec"]["destination"] |= destination
    return item


PROD = "https://prod.example.com"
OPENER = kyverno("open", resources={}, mutate=merge(tolerations=[SPOT_TAINT]))


@pytest.mark.parametrize(
    ("policy_to", "pods_to", "with_guard", "with_opener"),
    [
        ({"server": PROD}, {"server": "https://kubernetes.default.svc"}, "failed", "passed"),
        ({"server": PROD}, {"name": "prod"}, "unproven", "failed"),
        ({"name": "in-cluster"}, {"name": "prod"}, "unproven", "failed"),
        ({"name": "prod"}, None, "unproven", "failed"),
    ],
)
def test_what_may_be_on_the_same_cluster_is_there_and_proves_nothing(
    repository, judge, policy_to, pods_to, with_guard, with_opener
):
    items = [sent("policy", **policy_to), sent("k8s", **pods_to) if pods_to else "k8s/web.yaml"]
    repository.add({"k8s/web.yaml": ON_SPOT, "policy/a.yaml": GUARD})
    assert judge(items).status == with_guard
    repository.add({"k8s/web.yaml": pod("web"), "policy/a.yaml": OPENER})
    assert judge(items).status == with_opener


def test_the_cluster_keeps_its_own_copy_of_what_is_deployed_elsewhere(repository, judge):
    repository.add({"k8s/web.yaml": pod("web"), "policy/a.yaml": OPENER})
    items = [sent("policy", name="staging"), sent("k8s", name="prod")]
    assert judge(items, cluster=cluster("policy/a.yaml")).status == "failed"


def test_in_a_shallow_clone_a_name_with_a_digit_may_be_a_tag(repository, judge):
    head = tagged(repository, {"k8s/web.yaml": pod("web")}, {})
    (repository.root / ".git/shallow").write_text(f"{head}\n")
    assert judge([application(path="k8s", targetRevision="release-2024-06")]).status == "unproven"
    assert judge([application(path="k8s", targetRevision="production")]).status == "passed"


@pytest.mark.parametrize("by", ["substitution", "targetPath"])
def test_an_absent_config_map_that_could_flip_a_chart_s_switch_is_a_doubt(repository, judge, by):
    tolerations = "[{{ if .Values.useSpot }}{operator: Exists}{{ end }}]"
    text = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers: [{name: a, image: a}]\n"
    repository.add_chart("charts/web", templates={"a.yaml": f"{text}  tolerations: {tolerations}"})
    absent = {"kind": "ConfigMap", "name": "site", "optional": True}
    if by == "targetPath":
        items = [release(valuesFrom=[absent | {"valuesKey": "spot", "targetPath": "useSpot"}])]
    else:
        repository.add({"k8s/web.yaml": release(values={"useSpot": "${SPOT:=false}"})})
        items = [flux("apps", "./k8s", postBuild={"substitute": {"a": "b"}, "substituteFrom": [absent]})]
    assert judge(items).status == "unproven"
    assert judge(items, ignore=[{"kind": "ConfigMap", "name": "site", "because": "a"}]).status == "passed"
