"""Every way of not knowing, against every door through which an answer leaves.

Each case is a small repository in two forms. In one a fact is stated, and the door gives a clean answer.
In the other that fact is not known, and the door must not give that answer.
"""

import json
from typing import NamedTuple

import pytest

from placeproof import Unproven
from placeproof.engine.suite import load_cases
from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, policy, thing, write
from support.command import call
from support.git import commit

ZONE = "topology.kubernetes.io/zone"
SIZE = {"cpu": 16, "memory": "64Gi"}
TAINTS = [{"key": "spot", "value": "true", "effect": "NoSchedule"}]


def critical(**spec):
    """A pod that `audit` wants kept off spot nodes too."""
    head = {"template": {"spec": pod(**spec)["spec"]}}
    return thing("RayCluster", "ray", "ray.io/v1", spec={"headGroupSpec": head})


class Repository(NamedTuple):
    """The pod must land on `home`, and never on `cheap`. A pool is hand-written, or an eksctl group."""

    pools: dict = {"home": SIZE, "cheap": SIZE | {"spot": True, "taints": TAINTS}}  # noqa: RUF012
    groups: dict = {}  # noqa: RUF012
    objects: tuple = ()
    workload: dict = critical()

    def write(self, folder):
        cluster = {"apiVersion": "placeproof/v1", "kind": "Cluster", "provider": "eks", "pools": self.pools}
        if self.groups:
            groups = [
                {"name": name, "instanceType": "m5.4xlarge", **own} for name, own in self.groups.items()
            ]
            config = thing("ClusterConfig", version="eksctl.io/v1alpha5", managedNodeGroups=groups)
            config["metadata"]["region"] = "us-east-1"
            cluster["nodes"] = [config]
        write(folder / "cluster.yaml", cluster | {"objects": list(self.objects)})
        write(folder / "apps" / "app.yaml", self.workload)


def with_group(name, **keys):
    pools = {other: own for other, own in Repository().pools.items() if other != name}
    return Repository(pools=pools, groups={name: {"spot": name == "cheap", **keys}})


def by_zone(**cheap):
    pools = {"home": SIZE | {"zones": ["b"]}, "cheap": SIZE | {"spot": True, **cheap}}
    return Repository(pools=pools, workload=critical(nodeSelector={ZONE: "b"}))


def by_label(name, value, **more):
    others = {"home": SIZE | {"labels": {"team": "ml"}}, "cheap": SIZE | {"spot": True}}
    del others[name]
    group = {"spot": name == "cheap", "labels": {"team": value}, **more}
    return Repository(pools=others, groups={name: group}, workload=critical(nodeSelector={"team": "ml"}))


def by_size(**cheap):
    pools = {"home": {"cpu": 64, "memory": "64Gi"}, "cheap": {"spot": True, "memory": "64Gi", **cheap}}
    return Repository(pools=pools, workload=critical(cpu="32"))


def job(**beside_the_template):
    worker = {"template": {"spec": pod()["spec"]}, **beside_the_template}
    item = thing("PyTorchJob", "p", "kubeflow.org/v1", spec={"pytorchReplicaSpecs": {"Worker": worker}})
    return Repository(workload=item)


WEBHOOK = thing(
    "MutatingWebhookConfiguration",
    version="admissionregistration.k8s.io/v1",
    webhooks=[
        {
            "name": "spot.example.com",
            "clientConfig": {"url": "https://127.0.0.1:1"},
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
            ],
        }
    ],
)

# Each case: the stated form, the unknown form, the pool that is then in doubt, and what must be said.
COULD_LET_ON = {
    "a size": (by_size(cpu=16), by_size(), "cpu is a guess"),
    "a zone": (by_zone(zones=["a"]), by_zone(), f"{ZONE} is not stated"),
    "a label": (by_label("cheap", "web"), by_label("cheap", "${TEAM}"), "team is not stated"),
    "taints": (with_group("cheap", taints=TAINTS), with_group("cheap", taints="${TAINTS}"), "${TAINTS}"),
    "a webhook": (Repository(), Repository(objects=(WEBHOOK,)), "spot.example.com"),
    "an unknown kind": (
        Repository(),
        Repository(
            objects=(thing("Injector", version="example.com/v1", spec={"tolerations": [SPOT_TAINT]}),)
        ),
        "Injector",
    ),
    "a lost field": (job(), job(tolerations=[SPOT_TAINT]), "no pod gets it"),
    # With either guess alone, the other one still keeps the pod off.
    "a size and a zone": (
        by_zone(zones=["a"])._replace(workload=critical(cpu="8", nodeSelector={ZONE: "b"})),
        Repository(
            pools={"home": {"cpu": 64, "memory": "64Gi", "zones": ["b"]}, "cheap": {"spot": True}},
            workload=critical(cpu="32", nodeSelector={ZONE: "b"}),
        ),
        f"{ZONE} is not stated",
    ),
}
COULD_KEEP_OFF = {
    "the home's taints": (with_group("home", taints=[]), with_group("home", taints="${TAINTS}"), "${TAINTS}"),
    "the home's label and taints": (
        by_label("home", "ml"),
        by_label("home", "${TEAM}", taints="${TAINTS}"),
        "${TEAM}",
    ),
}
WAYS = COULD_LET_ON | COULD_KEEP_OFF


def assertion(way):
    return {"never": "cheap"} if way in COULD_LET_ON else {"can": "home"}


def pool_in_doubt(way):
    return "cheap" if way in COULD_LET_ON else "home"


def written(folder, repository, **tests):
    repository.write(folder)
    return write(folder / "a.policy.yaml", policy("cluster.yaml", {"w": "apps"}, **tests))


@pytest.fixture
def both(tmp_path):
    """Returns the policies of a case: the stated one, and the unknown one."""
    return lambda way, **tests: [
        written(tmp_path / name, repository, **tests)
        for name, repository in zip(("stated", "unknown"), WAYS[way], strict=False)
    ]


@pytest.mark.parametrize("way", WAYS)
def test_a_rule(engine, both, way):
    stated, unknown = (engine.run(*load_cases(path)) for path in both(way, rules=[assertion(way)]))
    assert stated.status == "passed", as_text(stated)
    assert unknown.status == "unproven", as_text(unknown)
    assert unknown.to_json()["status"] == "error"
    assert WAYS[way][2] in unknown.detail


# A scenario may rest on the default size of a hand-written pool.
@pytest.mark.parametrize("way", [way for way in WAYS if "size" not in way])
def test_a_scenario(engine, both, way):
    scenario = {"name": "s", "steps": [{"run": "w"}, {"expect": {"placedOn": "home"}}]}
    stated, unknown = (engine.run(*load_cases(path)) for path in both(way, scenarios=[scenario]))
    assert stated.status == "passed", as_text(stated)
    assert unknown.status == "unproven", as_text(unknown)
    assert WAYS[way][2] in unknown.detail


@pytest.mark.parametrize("way", WAYS)
def test_the_fixture(placeproof, both, way):
    def check(path):
        [placement] = placeproof.cluster(path.parent / "cluster.yaml").pods(manifest=path.parent / "apps")
        [(key, nodes)] = assertion(way).items()
        getattr(placement, f"assert_{key}")(nodes)

    stated, unknown = both(way)
    check(stated)
    with pytest.raises(Unproven) as caught:
        check(unknown)
    assert WAYS[way][2] in str(caught.value)


@pytest.mark.parametrize("way", WAYS)
def test_where(both, way):
    paths = both(way, rules=[assertion(way)])
    stated, unknown = (json.loads(call("where", path, "--json").stdout)["pods"][0] for path in paths)
    assert stated["surely"] == ["home"]
    assert stated["possibly"] == ["home"]
    assert pool_in_doubt(way) in unknown["possibly"]
    assert pool_in_doubt(way) not in unknown["surely"]
    assert "?" in call("where", paths[1]).stdout


@pytest.mark.parametrize("way", WAYS)
def test_audit(tmp_path, way):
    def reservations(name, repository):
        repository.write(tmp_path / name)
        report = json.loads(call("audit", "--json", cwd=tmp_path / name).stdout)
        about_pods = [finding for finding in (*report["findings"], *report["possible"]) if finding["pods"]]
        return [*about_pods, *report["notJudged"]]

    stated, unknown, cause = WAYS[way]
    assert reservations("stated", stated) == []
    assert cause in json.dumps(reservations("unknown", unknown))


@pytest.mark.parametrize("way", WAYS)
def test_diff(tmp_path, way):
    stated, unknown, _ = WAYS[way]
    commit(written(tmp_path, stated, rules=[assertion(way)]).parent)
    assert not json.loads(call("diff", "HEAD", "--json", cwd=tmp_path).stdout)["changed"]
    unknown.write(tmp_path)
    report = json.loads(call("diff", "HEAD", "--json", cwd=tmp_path).stdout)
    assert report["changed"]
    assert [(rule["before"], rule["after"]) for rule in report["rules"]] == [("passed", "unproven")]


@pytest.mark.parametrize(("memory", "expected"), [("7000Mi", "passed"), ("7300Mi", "unproven")])
def test_pods_that_each_fit_may_not_fit_together(findings, memory, expected):
    """The allocatable memory of this machine is only known to be from 14162Mi to 15391Mi."""
    cluster = {"provider": "eks", "pools": {"home": {"instanceTypes": ["m5.xlarge"]}}}
    item = pod()
    item["spec"]["containers"][0]["resources"]["requests"]["memory"] = memory
    steps = [{"run": {"pods": {"workload": "w"}, "count": 2}}, {"expect": {"placedOn": "home"}}]
    [finding] = findings(cluster=cluster, pods={"w": item}, scenarios=[{"name": "s", "steps": steps}])
    assert finding.status == expected, as_text(finding)


def test_a_wide_table_marks_a_possible_pool_too(tmp_path):
    pools = {f"other{number}": SIZE | {"zones": ["a"]} for number in range(12)}
    repository = by_zone()
    path = written(tmp_path, repository._replace(pools=repository.pools | pools), rules=[{"can": "home"}])
    assert "cheap?" in call("where", path).stdout
