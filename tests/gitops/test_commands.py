"""What the commands print for workloads that are behind layers."""

import json
import shutil
import subprocess

import pytest

from placeproof import masking
from support import DATA, thing, write
from support.admission import kyverno, merge
from support.command import call
from support.layers import SPOT, application, deployment, flux, release, tolerate

CLUSTER = {
    "pools": {
        "general": {},
        "bargain": {"spot": True, "labels": {"tier": "lowest"}, "taints": ["spot:NoSchedule"]},
    }
}
RULES = [{"name": "nothing lands on spot", "never": "spot"}]
FROM_SECRET = {"substituteFrom": [{"kind": "Secret", "name": "tenant"}]}


@pytest.fixture(autouse=True)
def forget_secrets():
    yield
    masking.clear()


def commit(repository):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "first")):
        subprocess.run(["git", *arguments], cwd=repository.root, check=True, capture_output=True)


def add_tenant(repository, value, **spec):
    """Deploy a pod that has a Secret's value in its name, a label and its image."""
    web = deployment("web-${tenant}", containers=[{"name": "main", "image": "${tenant}/web"}], **spec)
    web["spec"]["template"]["metadata"]["labels"] = {"app": "web", "tenant": "${tenant}"}
    secret = thing("Secret", "tenant", stringData={"tenant": value})
    repository.add(
        {"apps/web.yaml": web, "prod/all.yaml": (flux("apps", "apps", postBuild=FROM_SECRET), secret)}
    )
    repository.add({"cluster.yaml": {"apiVersion": "placeproof/v1", "kind": "Cluster", **CLUSTER}})
    repository.policy("prod", cluster="cluster.yaml", rules=RULES)


@pytest.mark.parametrize(
    "arguments",
    [
        "test --junitxml=report",
        "test --json --html=report",
        "test --format=markdown",
        "render a.policy.yaml",
        "render a.policy.yaml --json",
        "where a.policy.yaml --json --html=report",
        "explain a.policy.yaml",
        "diff HEAD --html=report",
        "diff HEAD --json",
        "audit --json --sarif=report",
    ],
)
def test_no_report_shows_a_secret(repository, arguments):
    add_tenant(repository, "hunter22")
    commit(repository)
    add_tenant(repository, "hunter22", tolerations=[SPOT])
    result = call(*arguments.split(), cwd=repository.root)
    written = "".join(path.read_text() for path in repository.root.glob("report"))
    assert "web-(hidden)" in result.stdout
    assert "hunter22" not in result.stdout + result.stderr + written


@pytest.mark.parametrize("secret", ["Hunter 22", "Hunter\\22"])
def test_the_api_server_s_refusal_does_not_quote_a_secret(repository, secret):
    add_tenant(repository, secret)
    result = call("test", cwd=repository.root)
    assert "Invalid value" in result.stdout
    assert "Hunter" not in result.stdout


def test_a_secret_s_selector_is_judged_and_the_cluster_s_own_label_stays_visible(repository):
    add_tenant(repository, "lowest", tolerations=[SPOT], nodeSelector={"tier": "${tenant}"})
    result = call("test", cwd=repository.root)
    assert result.returncode == 1
    assert "w/web-lowest" in result.stdout


def opened_pools(repository, *flags):
    result = call("diff", "HEAD", "--check", "--json", *flags, cwd=repository.root)
    assert result.returncode == 1
    return [move["pool"] for change in json.loads(result.stdout)["pods"] for move in change["gained"]]


def test_diff_follows_a_change_to_an_overlay_of_a_release(repository):
    repository.add_chart("charts/web")
    repository.add({"prod/apps.yaml": flux("apps", "apps"), "apps/web.yaml": release(values={})})
    repository.add({"apps/kustomization.yaml": {"resources": ["web.yaml"]}})
    repository.policy("prod", cluster=CLUSTER, rules=RULES)
    commit(repository)
    patch = tolerate("HelmRelease", "/spec/values/tolerations")
    repository.add({"apps/kustomization.yaml": {"resources": ["web.yaml"], "patches": [patch]}})
    assert opened_pools(repository) == ["bargain"]


def test_diff_follows_a_change_of_a_chart_s_version(repository, server):
    def deploy(version):
        web = application(repoURL=server.http, chart="web", targetRevision=version)
        repository.add({"prod/root.yaml": application("root", path="apps"), "apps/web.yaml": web})

    for version, tolerations in (("1.0.0", []), ("2.0.0", [SPOT])):
        repository.add_chart(f"../{version}/web", version, values={"tolerations": tolerations})
        server.publish(repository.root.parent / version / "web")
    deploy("1.0.0")
    repository.policy("prod", cluster=CLUSTER, rules=RULES)
    commit(repository)
    deploy("2.0.0")
    assert call("diff", "HEAD", "--check", cwd=repository.root).returncode != 0
    assert server.requests == []
    assert opened_pools(repository, "--fetch") == ["bargain"]


def test_diff_follows_a_change_to_an_overlay_of_the_cluster(repository):
    runtime_class = thing("RuntimeClass", "batch", "node.k8s.io/v1", handler="runc", scheduling={})
    repository.add(
        {"base/kustomization.yaml": {"resources": ["class.yaml"]}, "base/class.yaml": runtime_class}
    )
    repository.add({"prod/kustomization.yaml": {"resources": ["../base"]}})
    repository.policy(
        [deployment(runtimeClassName="batch")], cluster=CLUSTER | {"objects": "prod"}, rules=RULES
    )
    commit(repository)
    patch = tolerate("RuntimeClass", "/scheduling/tolerations")
    repository.add({"prod/kustomization.yaml": {"resources": ["../base"], "patches": [patch]}})
    assert opened_pools(repository) == ["bargain"]


def test_a_short_secret_is_masked_where_a_policy_copies_it(tmp_path):
    folder = shutil.copytree(DATA / "traps/doubts/masking-changes-the-judged-pod", tmp_path / "case")
    flux = folder / "flux.yaml"
    flux.write_text(flux.read_text().replace("CAPACITY: spot", "CAPACITY: zq7x"))
    copying = merge(nodeSelector={"team": '{{ request.object.metadata.annotations."example.com/capacity" }}'})
    write(folder / "kyverno.yaml", kyverno("default", mutate=copying))
    result = call("test", cwd=folder)
    assert "team=(hidden)" in result.stdout
    assert "zq7x" not in result.stdout + result.stderr
