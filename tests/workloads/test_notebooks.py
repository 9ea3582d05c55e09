"""Dask clusters, Kubeflow Notebooks and PodDefaults. tests/oracle has more on Dask."""

import pytest

from support import SPOT_TAINT, pod, thing
from support.kinds import (
    labels,
    names,
    pod_spec,
    pods_of,
    refusal,
    replicas,
    tolerated,
    toleration,
    warnings,
)

DASK = "kubernetes.dask.org/v1"
ROLES = {
    "scheduler": {"spec": pod_spec()},
    "worker": {"replicas": 3, "spec": pod_spec(tolerations=[SPOT_TAINT])},
}


def test_a_dask_jobs_runner_inherits_nothing(where):
    job = thing("DaskJob", "sum", DASK, spec={"job": {"spec": pod_spec()}, "cluster": {"spec": ROLES}})
    assert ["cheap" in verdict.likely_pools for verdict in where(job)] == [False, True, False]


def test_a_dask_autoscaler_raises_the_workers(tmp_path):
    autoscaler = thing("DaskAutoscaler", "a", DASK, spec={"cluster": "sum", "maximum": 9})
    pods = pods_of(tmp_path, thing("DaskCluster", "sum", DASK, spec=ROLES), autoscaler)
    assert replicas(pods) == {"scheduler": 1, "worker": 3}
    assert pods["worker"].template.most_replicas == 9


def test_placement_beside_a_dask_roles_spec_is_refused(tmp_path):
    worker = {"spec": pod_spec(), "nodeSelector": {"a": "b"}}
    cluster = thing("DaskCluster", "sum", DASK, spec=ROLES | {"worker": worker})
    assert "worker.spec.nodeSelector" in refusal(tmp_path, cluster)


def notebook(own_labels=None, annotations=None, **spec):
    template = {"metadata": {"labels": {"of-template": "yes"}}, "spec": pod_spec(**spec)}
    item = thing("Notebook", "lab", "kubeflow.org/v1", spec={"template": template})
    item["metadata"] |= {"labels": own_labels or {}, "annotations": annotations or {}}
    return item


def pod_default(label="cheap", **spec):
    spec = {"selector": {"matchLabels": {label: "yes"}}, "tolerations": [SPOT_TAINT], **spec}
    return thing("PodDefault", "cheap", "kubeflow.org/v1alpha1", spec=spec)


def test_a_notebooks_pod_has_its_labels_and_not_its_templates(tmp_path):
    pods = pods_of(tmp_path, notebook({"team": "a"}, {"kubeflow-resource-stopped": "now"}))
    assert labels(pods["main"]) == {"statefulset": "lab", "notebook-name": "lab", "team": "a"}
    assert replicas(pods) == {"main": 0}


def test_template_paths_still_name_a_notebooks_role(tmp_path):
    assert list(pods_of(tmp_path, notebook(), templatePaths={"lab": "spec.template"})) == ["lab"]


@pytest.mark.parametrize(
    ("item", "label", "status"),
    [
        (notebook({"cheap": "yes"}), "cheap", "failed"),
        (notebook(), "of-template", "passed"),
        (pod(labels={"cheap": "yes"}), "cheap", "failed"),
    ],
)
def test_a_pod_default_opens_spot_to_the_pods_that_it_selects(findings, item, label, status):
    [finding] = findings(pods={"w": [item, pod_default(label)]}, rules=[{"never": "spot"}])
    assert finding.status == status


def test_a_pod_default_adds_containers(tmp_path):
    side = [{"name": "side", "image": "x"}]
    lab = pods_of(tmp_path, notebook({"cheap": "yes"}), pod_default(sidecars=side, initContainers=side))[
        "main"
    ]
    assert names(lab) == ["main", "side"]
    assert names(lab, "initContainers") == ["side"]


def test_a_pod_default_stays_in_its_namespace_and_in_kubeflows(tmp_path):
    elsewhere = pod_default()
    elsewhere["metadata"]["namespace"] = "other"
    assert tolerated(pods_of(tmp_path, notebook({"cheap": "yes"}), elsewhere)["main"]) == []
    lab = pods_of(tmp_path, notebook({"cheap": "yes"}), pod_default(), thing("Namespace", "default"))["main"]
    assert tolerated(lab) == []
    assert warnings(lab) == ["unused-pod-default"]


def test_a_toleration_that_conflicts_with_a_pod_defaults_is_refused(tmp_path):
    lab = notebook({"cheap": "yes"}, tolerations=[toleration("spot")])
    assert "differ on 'spot' in tolerations" in refusal(tmp_path, lab, pod_default())
