"""Our Dask pods against those of the real operator."""

import random

from placeproof.data import plain
from support import thing
from support.kinds import affinity, pods_of, toleration

ROLES = {"scheduler": "scheduler", "worker": "worker", "job-runner": "runner"}


def some(chance, **parts):
    return {key: value for key, value in parts.items() if chance.random() < 0.5}


def metadata(chance):
    def entries():
        return some(chance, team=chance.choice("abc"), tier=chance.choice("xyz"))

    own = some(chance, **{"dask.org/component": "mine", "sidecar.istio.io/inject": "true"})
    return some(chance, labels=entries() | own, annotations=entries())


def role(chance):
    resources = some(chance, requests={"cpu": chance.choice("124")}, limits={"nvidia.com/gpu": "1"})
    placement = some(
        chance,
        nodeSelector={"pool": chance.choice("abc")},
        tolerations=[toleration(chance.choice("abc"))],
        affinity=affinity(f"zone={chance.choice('abc')}"),
        priorityClassName="high",
    )
    spec = {"containers": [{"name": "main", "image": "dask", "resources": resources}], **placement}
    return {"spec": spec, **some(chance, metadata=metadata(chance))}


def dask_object(seed):
    chance = random.Random(seed)
    cluster = {"scheduler": role(chance), "worker": role(chance)}
    specs = {
        "DaskCluster": cluster,
        "DaskJob": {"job": role(chance), "cluster": {"spec": cluster, "metadata": metadata(chance)}},
        "DaskWorkerGroup": {"cluster": "other", "worker": role(chance)},
    }
    kind = chance.choice(list(specs))
    item = thing(kind, "sum", "kubernetes.dask.org/v1", spec=specs[kind])
    item["metadata"] |= metadata(chance)
    return item


def summary(pod):
    """The whole pod, but for its name and the variables that the operator sets."""
    pod = plain(pod)
    for container in pod["spec"]["containers"]:
        container.pop("env", None)
    return pod["spec"], pod["metadata"]["labels"], pod["metadata"].get("annotations", {})


def test_random_objects_agree(oracle, tmp_path):
    items = [dask_object(seed) for seed in range(80)]
    for item, answer in zip(items, oracle("ask_dask.py", items), strict=True):
        theirs = {ROLES[component]: summary(pod) for component, pod in answer.items()}
        ours = {name: summary(pod.manifest) for name, pod in pods_of(tmp_path, item).items()}
        assert ours == theirs
