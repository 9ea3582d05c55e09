"""Where well-known operators keep each role's placement. The entries are data, like `placementPaths`.

A role maps a field of its pod to a path in the object. Some keys go beyond what a workload can write:

- `each` is the path of a list, and gives a role for each item, whose paths start at that item;
- `when` is a path that must be there for the role to have pods;
- `container` names the main container, if the role has a list of containers.
"""

from __future__ import annotations

Roles = dict[str, dict[str, str]]

_USUAL = ("affinity", "tolerations", "topologySpreadConstraints", "priorityClassName", "schedulerName")


def _monitoring(container: str) -> Roles:
    paths = {key: f"spec.{key}" for key in (*_USUAL, "nodeSelector", "resources", "replicas", "hostNetwork")}
    extras = {"containers": "spec.containers", "initContainers": "spec.initContainers"}
    return {"main": paths | extras | {"labels": "spec.podMetadata.labels", "container": container}}


def _strimzi(part: str, template: str = "template.pod") -> dict[str, str]:
    """Strimzi's pod templates have no nodeSelector."""
    paths = {key: f"{part}.{template}.{key}" for key in _USUAL}
    labels = f"{part}.{template}.metadata.labels"
    return paths | {"labels": labels, "resources": f"{part}.resources", "replicas": f"{part}.replicas"}


def _pod_template(path: str, container: str) -> dict[str, str]:
    return {"under": f"{path}.spec", "labels": f"{path}.metadata.labels", "container": container}


def _nim(*keys: str) -> dict[str, str]:
    return {
        key: f"spec.{key}" for key in ("nodeSelector", "tolerations", "runtimeClassName", "resources", *keys)
    }


_NIM_SERVICE = _nim("affinity", "priorityClassName", "schedulerName", "replicas", "labels")
_KAFKA_PARTS = {
    "zookeeper": "zookeeper",
    "entity-operator": "entityOperator",
    "cruise-control": "cruiseControl",
    "kafka-exporter": "kafkaExporter",
}

SHIPPED: dict[tuple[str, str], Roles] = {
    ("monitoring.coreos.com", "Prometheus"): _monitoring("prometheus"),
    ("monitoring.coreos.com", "PrometheusAgent"): _monitoring("prometheus"),
    ("monitoring.coreos.com", "Alertmanager"): _monitoring("alertmanager"),
    ("monitoring.coreos.com", "ThanosRuler"): _monitoring("thanos-ruler"),
    ("postgresql.cnpg.io", "Cluster"): {
        "main": {
            "nodeSelector": "spec.affinity.nodeSelector",
            "tolerations": "spec.affinity.tolerations",
            "affinity.nodeAffinity": "spec.affinity.nodeAffinity",
            "affinity.podAffinity": "spec.affinity.additionalPodAffinity",
            "affinity.podAntiAffinity": "spec.affinity.additionalPodAntiAffinity",
            "topologySpreadConstraints": "spec.topologySpreadConstraints",
            "priorityClassName": "spec.priorityClassName",
            "schedulerName": "spec.schedulerName",
            "resources": "spec.resources",
            "replicas": "spec.instances",
            "labels": "spec.inheritedMetadata.labels",
        },
    },
    ("postgresql.cnpg.io", "Pooler"): {
        "main": _pod_template("spec.template", "pgbouncer") | {"replicas": "spec.instances"},
    },
    ("kafka.strimzi.io", "Kafka"): {
        # With node pools, which Strimzi needs from 0.46, the brokers come from those.
        "kafka": _strimzi("spec.kafka") | {"when": "spec.kafka.replicas"},
        **{role: _strimzi(f"spec.{key}") | {"when": f"spec.{key}"} for role, key in _KAFKA_PARTS.items()},
    },
    ("kafka.strimzi.io", "KafkaNodePool"): {"main": _strimzi("spec")},
    ("kafka.strimzi.io", "KafkaConnect"): {
        "main": _strimzi("spec"),
        "build": _strimzi("spec", "template.buildPod")
        | {"when": "spec.build", "resources": "spec.build.resources", "replicas": "spec.build.replicas"},
    },
    ("kafka.strimzi.io", "KafkaMirrorMaker2"): {"main": _strimzi("spec")},
    ("kafka.strimzi.io", "KafkaBridge"): {"main": _strimzi("spec")},
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"): {
        "main": _pod_template("podTemplate", "elasticsearch")
        | {"each": "spec.nodeSets", "replicas": "count"},
    },
    ("kibana.k8s.elastic.co", "Kibana"): {
        "main": _pod_template("spec.podTemplate", "kibana") | {"replicas": "spec.count"},
    },
    ("flink.apache.org", "FlinkDeployment"): {
        key.lower(): _pod_template(f"spec.{key}.podTemplate", "flink-main-container")
        | {"resources": f"spec.{key}.resources", "replicas": f"spec.{key}.replicas"}
        for key in ("jobManager", "taskManager")
    },
    ("apps.nvidia.com", "NIMService"): {"main": _NIM_SERVICE},
    ("apps.nvidia.com", "NIMPipeline"): {"main": _NIM_SERVICE | {"each": "spec.services"}},
    ("apps.nvidia.com", "NIMCache"): {"main": _nim()},
}
