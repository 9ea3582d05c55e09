"""The table of remarks: the docs follow it, and each assumption has a line that settles it."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from placeproof import InputError
from placeproof.engine.suite import load_cases
from placeproof.model.codes import Code, Sort
from placeproof.model.remarks import Note
from placeproof.options import DEFAULTS, Options
from placeproof.report.findings import as_text
from support import CLUSTER, DATA, pod, policy, thing, write
from support.admission import POD_RULE, cluster, controller, group, kueue, kyverno, merge, namespace, queue
from support.layers import Repository, application
from support.running import listing, owned, owner_object, replica, usual_nodes

PROJECT = Path(__file__).parent.parent
SECTIONS = {
    "Assumptions that you can confirm": Sort.ASSUMPTION,
    "Warnings": Sort.WARNING,
    "Defaults": Sort.DEFAULT,
}


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_docs_list_each_code_under_its_sort(heading):
    section = (PROJECT / "docs/remarks.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    listed = [name for name in re.findall(r"(?m)^\| `([a-z-]+)` \|", section) if name != "doubt"]
    assert listed == sorted(code for code in Code if code.sort is SECTIONS[heading])


def test_each_code_is_used():
    source = "".join(path.read_text() for path in (PROJECT / "src").rglob("*.py"))
    assert {code.name for code in Code} <= set(re.findall(r"Code\.(\w+)", source))


def test_a_remark_cannot_be_made_as_another_sort():
    with pytest.raises(AssertionError):
        Note(Code.UNKNOWN_VOLUME, "")


def flyte(values, version="2.0.43", **source):
    source = {
        "version": version,
        "values": values,
        "task": {"cpu": 1},
        "run": {"interruptible": False},
    } | source
    return {"workloads": {"w": {"flyte": source}}}


def polyaxon(**run):
    operation = {
        "kind": "operation",
        "component": {"run": {"kind": "service", "container": {"image": "a"}, **run}},
    }
    return {"workloads": {"w": {"polyaxon": {"operation": operation}}}}


def k8s(**settings):
    return {"plugins": {"k8s": settings}}


def queued(*flavors, **spec):
    quotas = {flavor["metadata"]["name"]: {"cpu": 4} for flavor in flavors}
    job = controller("Job", labels={"kueue.x-k8s.io/queue-name": "q"})
    return {"cluster": cluster(*flavors, *queue("q", group(**quotas), **spec)), "pods": {"w": job}}


def running(image):
    item = controller()
    item["spec"]["template"]["spec"]["containers"][0]["image"] = image
    return item


def deploying(folder, **destination):
    item = application(folder, path=folder)
    item["spec"]["destination"] |= destination
    return item


def chart(name, **about):
    return {"apiVersion": "v2", "name": name, "version": "1.0.0", **about}


OCI = "oci://127.0.0.1/charts"
NODE_GROUP = """
    variable "machine" { default = "m6i.xlarge" }
    resource "aws_eks_node_group" "general" {
      node_group_name = "general"
      instance_types  = [var.machine]
    }
"""
CAN = {"rules": [{"can": "general"}]}
IN_GENERAL = {"nodeSelector": {"placeproof/pool": "general"}, "containers": [{"name": "main", "image": "a"}]}
TEMPLATE = thing("PodTemplate", template={"spec": {"containers": [{"name": "default", "image": "a"}]}})
SUBMITTER = {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}}
NODE = thing("Node", "general", status={"allocatable": {"cpu": 8, "memory": "8Gi", "pods": 10}})
BY_LABEL = {"namespaceSelector": {"matchLabels": {"guarded": "yes"}}}
ADMISSION = "admissionregistration.k8s.io/v1"
WITH_PARAMETER = {
    "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
    "matchConstraints": {"resourceRules": [POD_RULE]},
    "validations": [{"expression": "object.metadata.name != params.data.banned"}],
}
BINDING = {
    "policyName": "v",
    "validationActions": ["Deny"],
    "paramRef": {"name": "settings", "namespace": "default", "parameterNotFoundAction": "Deny"},
}
MANY_POOLS = [f"p{number}" for number in range(11)]
# Each is a trap's name, or the keys of a policy whose one test only this assumption keeps from passing.
# `files` holds what is written beside the policy.
CASES = {
    "broken": {"discover": ".", "pods": {"w": pod()}, "files": {"a.yaml": "apiVersion: v1\nkind: ["}},
    "missing-values": "release-lacks-values",
    "missing-part": {
        "discover": ".",
        "pods": {"w": pod()},
        "files": {"a/kustomization.yaml": {"resources": ["https://example.invalid/a/b//c?ref=v1"]}},
    },
    "unfilled-object": {
        "discover": ".",
        "pods": {"w": pod()},
        "files": {"a.yaml": pod(nodeSelector={"a": "${B}"})},
    },
    "unknown-cluster": "no-cluster-for-its-stage",
    "admission-check": queued(kueue("ResourceFlavor", "any"), admissionChecks=["wait"]),
    "assumed-component": flyte({"leaseworker": {"enabled": False}}),
    "assumed-exception": "kyverno-exceptions-off-by-default",
    "late-queue-label": "kyverno-labels-job-late",
    "assumed-feature": CAN
    | {
        "pods": {
            "w": thing(
                "InferenceService", version="serving.kserve.io/v1beta1", spec={"predictor": IN_GENERAL}
            )
        }
    },
    "assumed-namespace": flyte(
        k8s(**{"default-pod-template-name": "x"}),
        podTemplates=TEMPLATE | {"metadata": {"name": "x", "namespace": "platform"}},
    ),
    "assumed-parameter": "argo-parameter",
    "assumed-version": flyte(
        {
            "configuration": {
                "inline": k8s(**{"interruptible-tolerations": [{"key": "a", "operator": "Exists"}]})
            }
        },
        "2.0",
        run={"interruptible": True},
    ),
    "existing-cluster": {
        "pods": {
            "w": thing(
                "RayJob",
                version="ray.io/v1",
                spec={"clusterSelector": {"ray.io/cluster": "a"}, "submitterPodTemplate": SUBMITTER},
            )
        }
    },
    "flavor-lands-nowhere": CAN
    | queued(kueue("ResourceFlavor", "any"), kueue("ResourceFlavor", "none", nodeLabels={"a": "b"})),
    "group-at-zero": "dump-group-at-zero",
    "helm-lookup": "helm-lookup-content",
    "kept-label": {
        "cluster": cluster(
            namespace("default", guarded="yes"),
            kyverno("a", resources=BY_LABEL, mutate=merge(dnsPolicy="Default")),
        ),
        "pods": {"w": [pod(), namespace("default")]},
    },
    "lone-queue": "kueue-lone-queue",
    "missing-override": "flux-missing-override",
    "missing-parameter": CAN
    | {
        "cluster": cluster(
            thing("ValidatingAdmissionPolicy", "v", ADMISSION, spec=WITH_PARAMETER),
            thing("ValidatingAdmissionPolicyBinding", "v", ADMISSION, spec=BINDING),
        ),
        "pods": {"w": pod()},
    },
    "missing-revision": "argocd-pinned-revision",
    "missing-template": "flyte-default-template-missing",
    "misspelt-value": "misspelt-value-in-set",
    "namesake-pool": {
        "cluster": {"pools": {"spot-2": {}, "cheap": CLUSTER["pools"]["cheap"]}},
        "pods": {"w": pod()},
    },
    "namespace-labels": "namespace-labels-unknown",
    "no-queue": {
        "cluster": cluster(kueue("ResourceFlavor", "any"), *queue("other", group(any={"cpu": 4}))),
        "workloads": {
            "w": {
                "manifest": controller("Job", labels={"kueue.x-k8s.io/queue-name": "q"}),
                "judgeAs": "default-scheduler",
            }
        },
    },
    "other-destination": {
        "files": {
            "guard/a.yaml": kyverno("a", resources={}, mutate=merge(dnsPolicy="Default")),
            "web/a.yaml": pod(),
        },
        "pods": {"w": [deploying("guard", name="prod"), deploying("web", server="https://prod.example.com")]},
    },
    "other-repository": "argocd-other-repository",
    "other-run": "polyaxon-build-run",
    "outdated-subchart": {
        "files": {
            "web/Chart.yaml": chart(
                "web", dependencies=[{"name": "db", "version": "2.0.0", "repository": OCI}]
            ),
            "web/charts/db/Chart.yaml": chart("db"),
            "web/charts/db/templates/pod.yaml": pod(),
        },
        "workloads": {"w": {"helm": {"chart": "web"}}},
    },
    "partial-snapshot": CAN
    | {
        "cluster": {
            "nodes": [
                {"apiVersion": "placeproof/v1", "kind": "Snapshot", "unreadable": ["resourcequotas"]},
                NODE,
            ]
        },
        "pods": {"w": pod()},
    },
    "templated-label": polyaxon(environment={"labels": {"team": "{{ team }}"}})
    | {"rules": [{"pods": {"not": {"labels": "team=trial"}}, "never": "spot"}]},
    "templated-value": polyaxon(replicas="{{ n }}")
    | {
        "rules": [],
        "scenarios": [{"name": "s", "steps": [{"run": "w"}, {"expect": {"placedOn": "general"}}]}],
    },
    "ties-not-replayed": {
        "cluster": {"pools": {name: {} for name in MANY_POOLS}},
        "pods": {"w": pod()},
        "rules": [],
        "scenarios": [
            {
                "name": "s",
                "steps": [
                    {"run": "w"},
                    *({"taint": {"nodes": name, "add": "busy:NoSchedule"}} for name in MANY_POOLS),
                    {"expect": {"placedOn": "all"}},
                ],
            }
        ],
    },
    "unjudged-pods": {"pods": {"w": running("flytepropeller")}},
    "unknown-api": "helm-unknown-api",
    "unknown-size": {
        "pods": {
            "w": thing(
                "NIMService",
                version="apps.nvidia.com/v1alpha1",
                spec={"image": {"repository": "a", "tag": "1"}},
            )
        },
        "rules": [{"can": "accel"}],
    },
    "unknown-volume": "volume-can-close",
    "unrun-policy": {
        "pods": {
            "w": [
                pod(),
                kyverno(
                    "calls",
                    resources={},
                    context=[{"name": "nodes", "apiCall": {"urlPath": "/api/v1/nodes"}}],
                    mutate=merge(hostname="a"),
                ),
            ]
        }
    },
    "unseen-config": flyte({"configuration": {"inlineConfigMap": "more"}}),
    "unused-defaults": {
        "discover": ".",
        "pods": {"w": pod()},
        "files": {
            "a/Chart.yaml": {"apiVersion": "v2", "name": "a", "version": "1.0.0"},
            "a/values-eu.yaml": {"region": "eu"},
            "a/templates/a.yaml": '# {{ required "give a region" .Values.region }}\n',
        },
    },
    "changed-template": {
        "files": {
            "prod.yaml": listing(
                owned("StatefulSet/db", "db-0"), owner_object("StatefulSet", "db", tolerations=[{"key": "a"}])
            )
        },
        "workloads": {"w": {"running": "prod.yaml"}},
    },
    "trimmed-pods": {
        "files": {"prod.yaml": ({"apiVersion": "placeproof/v1", "kind": "Snapshot"}, replica("web"))},
        "workloads": {"w": {"running": "prod.yaml"}},
        "rules": [{"pods": {"critical": False}, "never": "spot"}],
    },
    "unseen-owner": {
        "files": {"prod.yaml": listing(*usual_nodes(), replica("web", on="cheap-1"))},
        "workloads": {"w": {"running": "prod.yaml"}},
    },
    "unused-variable": {
        "files": {"infra/main.tf": NODE_GROUP, "infra/terraform.tfvars": 'machin = "m6i.large"\n'},
        "cluster": "infra/",
        "pods": {"w": pod()},
        "rules": [{"can": "general"}],
    },
}


def check_that_its_line_settles(code, engine, path, options=DEFAULTS):
    before, *_ = map(engine.run, load_cases(path, options))
    assert {doubt.code for doubt in before.unproven} == {code}, as_text(before)
    line = re.search(r"ignore: \[.*\]", before.detail)[0].replace("…", "it is so")
    write(path, yaml.safe_load(path.read_text()) | yaml.safe_load(line))
    after, *_ = map(engine.run, load_cases(path, options))
    assert after.status == "passed", as_text(after)
    assert "is ignored, because it is so" in as_text(after) + str(after.to_json())


def test_each_assumption_has_a_case():
    assert {*CASES, "stale-download"} == {code for code in Code if code.sort is Sort.ASSUMPTION}


@pytest.mark.parametrize("code", CASES)
def test_the_line_that_a_doubt_shows_settles_it(engine, tmp_path, code):
    case = CASES[code]
    path = tmp_path / "trap.policy.yaml"
    if isinstance(case, str):
        shutil.copytree(next(DATA.glob(f"traps/*/{case}")), tmp_path, dirs_exist_ok=True)
    else:
        keys = {"rules": [{"never": "spot"}], **case}
        Repository(tmp_path).add(keys.pop("files", {}))
        write(path, policy(**keys))
    check_that_its_line_settles(code, engine, path)


def test_a_cached_chart_that_cannot_be_fetched_again_can_be_confirmed(engine, repository, server):
    repository.add_chart("../web")
    server.publish(repository.root.parent / "web")
    workload = {"helm": {"chart": "web", "version": "1.x", "repository": server.http}}
    repository.render(workload, fetch=True)
    server.pages.clear()
    path = repository.policy(workload, rules=[{"never": "spot"}])
    check_that_its_line_settles("stale-download", engine, path, Options(fetch=True))


@pytest.mark.parametrize(("glob", "status"), [("*.policy.yaml", "passed"), ("other/**", "unproven")])
def test_a_file_narrows_a_confirmation(findings, glob, status):
    volume = {"name": "a", "persistentVolumeClaim": {"claimName": "absent"}}
    ignore = [{"doubt": "unknown-volume", "file": glob, "because": "it is everywhere"}]
    [finding] = findings(pods={"w": pod(volumes=[volume])}, ignore=ignore, **CAN)
    assert finding.status == status


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"doubt": "unknown-volumes"}, "Did you mean 'unknown-volume'"),
        ({"doubt": "guess"}, "is no doubt that can be ignored"),
        ({"doubt": "unknown-volume", "kind": "Pod"}, "only file and name can stand beside doubt"),
    ],
)
def test_only_an_assumption_can_be_confirmed(findings, entry, message):
    with pytest.raises(InputError, match=message):
        findings(pods={"w": pod()}, ignore=[entry | {"because": "a"}], **CAN)


def test_a_cluster_confirms_an_assumption_of_a_workload(findings):
    own = CLUSTER | {"ignore": [{"doubt": "unjudged-pods", "because": "it runs no task"}]}
    [finding] = findings(cluster=own, pods={"w": running("flytepropeller")}, **CAN)
    assert finding.status == "passed"


def test_a_confirmation_whose_file_does_not_exist_is_a_warning(findings):
    ignore = [{"doubt": "unknown-volume", "file": "gone.yaml", "because": "a"}]
    [finding] = findings(pods={"w": pod()}, ignore=ignore, **CAN)
    assert [note.code for note in finding.notes if note.lead == "warning"] == ["unused-ignore"]
