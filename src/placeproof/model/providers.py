"""What each cloud puts on its nodes, and which admission plugins it turns on."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache

from placeproof.model import quantity
from placeproof.model.cluster import ARCH, CAPACITY_TYPE, INSTANCE_TYPE, OS, POOL, REGION, ZONE, Node
from placeproof.model.guess import ANY_DEVICE, LabelGuess, NodeGuess
from placeproof.model.labels import Taint
from placeproof.model.machine import NVIDIA, Machine

_PREFIXES = {
    "eks": ("eks.amazonaws.com/", "karpenter.k8s.aws/", "alpha.eksctl.io/"),
    "gke": ("cloud.google.com/",),
    "aks": ("kubernetes.azure.com/", "karpenter.azure.com/"),
}
POOL_LABELS = (
    POOL,
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "alpha.eksctl.io/nodegroup-name",
)
SPOT_LABELS = {
    "eks.amazonaws.com/capacityType": "SPOT",
    CAPACITY_TYPE: "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-provisioning": "spot",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "kubernetes.azure.com/priority": "spot",
    "node-lifecycle": "spot",  # eksctl's self-managed groups
    "node.kubernetes.io/lifecycle": "spot",
}
# Other keys under which a node repeats a label.
_OLD_KEYS = {
    OS: "beta.kubernetes.io/os",
    ARCH: "beta.kubernetes.io/arch",
    INSTANCE_TYPE: "beta.kubernetes.io/instance-type",
    ZONE: "failure-domain.beta.kubernetes.io/zone",
    REGION: "failure-domain.beta.kubernetes.io/region",
}
_DISK_ZONE_KEYS = {
    "eks": "topology.ebs.csi.aws.com/zone",
    "gke": "topology.gke.io/zone",
    "aks": "topology.disk.csi.azure.com/zone",
}
CURRENT_KEYS = {old: key for key, old in _OLD_KEYS.items()} | dict.fromkeys(_DISK_ZONE_KEYS.values(), ZONE)
_GKE_GPU = "cloud.google.com/gke-gpu"
GKE_ARM_TAINT = Taint(ARCH, "arm64", "NoSchedule")
# A GPU node whose device plugin is down, or that offers its GPUs through DRA, still has one of these.
_GPU_LABELS = (
    "nvidia.com/gpu.product",
    "cloud.google.com/gke-accelerator",
    "kubernetes.azure.com/accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "amd.com/gpu.device-id",
)
_OTHER_ACCELERATOR = re.compile(
    r"google\.com/tpu|cloud-tpus\.google\.com/.*|aws\.amazon\.com/neuron.*|habana\.ai/gaudi"
)
_GPU_SHARE = re.compile(r".*/.*(gpu|vcuda).*|amd\.com/[cdqs]px_nps\d")  # such as volcano.sh/vgpu-number
_OTHER_ACCELERATOR_LABELS = (
    "cloud.google.com/gke-tpu-accelerator",
    "karpenter.k8s.aws/instance-accelerator-name",
    "eks.amazonaws.com/instance-accelerator-name",
)
_GPU_RESOURCE = re.compile(r"nvidia\.com/.*|gpu\.intel\.com/.*|.*/gpu")

# Labels whose values depend on the machine or its place, which a hand-written pool need not state.
# A key may be a glob.
_EVERY_CLOUD = (INSTANCE_TYPE, "beta.kubernetes.io/instance-type", REGION)
_UNSTATED = {
    "eks": ("topology.k8s.aws/*", "topology.ebs.csi.aws.com/zone", "eks.amazonaws.com/nodegroup-image"),
    "gke": (
        *("topology.gke.io/zone", "cloud.google.com/machine-family", "cloud.google.com/gke-os-distribution"),
        *("cloud.google.com/gke-boot-disk", "cloud.google.com/gke-container-runtime"),
        *("cloud.google.com/gke-cpu-scaling-level", "iam.gke.io/gke-metadata-server-enabled"),
    ),
    "aks": (
        *("topology.disk.csi.azure.com/zone", "kubernetes.azure.com/mode", "kubernetes.azure.com/os-sku"),
        *("kubernetes.azure.com/sku-*", "kubernetes.azure.com/cluster", "kubernetes.azure.com/role"),
    ),
}
_KARPENTER_MACHINE = (
    *("karpenter.k8s.aws/instance-[!ga]*", "karpenter.k8s.aws/instance-generation"),
    *("karpenter.azure.com/sku-[!g]*", "eks.amazonaws.com/instance-[!ga]*"),
)
_KARPENTER_GPU = (
    "karpenter.k8s.aws/instance-gpu-*",
    "karpenter.azure.com/sku-gpu-*",
    "eks.amazonaws.com/instance-gpu-*",
)

# A cloud keeps adding labels under its own prefix. So any of them may be there, unless we know when it is.
_OWN_LABELS = {
    "eks": ("eks.amazonaws.com/*",),
    "gke": ("cloud.google.com/*", "*.gke.io/*"),
    "aks": ("kubernetes.azure.com/*",),
}
_KNOWN_LABELS = re.compile(
    r"eks\.amazonaws\.com/(nodegroup|capacityType|compute-type|nodeclass|instance-.*|fargate.*|hybrid.*)"
    r"|cloud\.google\.com/(compute-class|gke-(nodepool|spot|preemptible|provisioning|flex-start|queued"
    r"|accelerator|gpu|gpu-(driver-version|partition-size|sharing-strategy)|max-shared-clients-per-gpu"
    r"|tpu-(accelerator|topology)|ephemeral-storage-local-ssd|local-nvme-ssd"
    r"|no-default-nvidia-gpu-device-plugin|.*-dra-driver))"
    r"|sandbox\.gke\.io/runtime|iam\.gke\.io/gke-metadata-server-enabled"
    r"|kubernetes\.azure\.com/(agentpool|priority|scalesetpriority|accelerator|fips_enabled|sku-.*)"
)


def other_labels(provider: str, pool: str) -> dict[str, LabelGuess]:
    """Return the guesses about a cloud's own labels that are not listed here."""
    fix = (
        f"State it under the pool's labels, or that it is absent: pools: {{{pool}: {{absentLabels: [KEY]}}}}"
    )
    guess = LabelGuess(may_be_absent=True, known=_KNOWN_LABELS, fix=fix)
    return dict.fromkeys(_OWN_LABELS.get(provider, ()), guess)


def unstated_labels(provider: str, *, karpenter: bool, gpu: bool) -> dict[str, bool]:
    """Return the labels that a real node may have beyond `labels`, and whether it surely has each."""
    maybe = ["failure-domain.beta.kubernetes.io/*", *_UNSTATED.get(provider, ())]
    if karpenter:
        maybe += _KARPENTER_MACHINE
    if gpu:
        maybe += ["nvidia.com/gpu.*", *(_KARPENTER_GPU if karpenter else ())]
    always = dict.fromkeys(_EVERY_CLOUD, provider != "none")
    if gpu and provider == "gke":
        always["cloud.google.com/gke-accelerator"] = True
    return dict.fromkeys(maybe, False) | always


def is_unstated(key: str, unstated: Iterable[str]) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in unstated)


def recognise(nodes: Iterable[Node]) -> str:
    """Return the provider whose labels some nodes have."""
    return of_keys({key for node in nodes for key in node.labels})


def of_keys(keys: Collection[str]) -> str:
    """Return the provider that owns some of these label keys."""
    for provider, prefixes in _PREFIXES.items():
        if any(key.startswith(prefixes) for key in keys):
            return provider
    return "none"


def aliases(provider: str, key: str) -> list[str]:
    """Return the other keys under which a node repeats a label."""
    others = [_OLD_KEYS.get(key), _DISK_ZONE_KEYS.get(provider) if key == ZONE else None]
    return [other for other in others if other]


@cache
def machine_labels(machine: Machine, trait_prefixes: tuple[str, ...]) -> Mapping[str, str]:
    """Return the labels that a node has because of its machine."""
    derived = {INSTANCE_TYPE: machine.name, ARCH: machine.arch}
    derived |= {prefix + name: value for prefix in trait_prefixes for name, value in machine.traits.items()}
    accelerator = machine.accelerator
    if machine.cloud == "gke":
        derived["cloud.google.com/machine-family"] = machine.family
        if accelerator:
            key = "gke-accelerator" if machine.has_gpu else "gke-tpu-accelerator"
            derived[f"cloud.google.com/{key}"] = accelerator.model
        if machine.has_gpu:
            derived[_GKE_GPU] = "true"
    elif machine.cloud == "aks":
        derived["kubernetes.azure.com/sku-cpu"] = machine.traits.get("sku-cpu", "")
        derived["kubernetes.azure.com/sku-memory"] = machine.traits.get("sku-memory", "")
        if accelerator:
            vendor = accelerator.resource.partition(".")[0]
            derived |= {"accelerator": vendor, "kubernetes.azure.com/accelerator": vendor}
    return {key: value for key, value in derived.items() if value}


def storage_gaps(node: Node, drivers: Collection[str]) -> list[NodeGuess]:
    """Return why a node could not mount the volumes of some drivers. Auto Mode has its own for EBS."""
    is_auto = node.labels.get("eks.amazonaws.com/compute-type") == "auto"
    foreign = ("ebs.csi.aws.com", "kubernetes.io/aws-ebs") if is_auto else ("ebs.csi.eks.amazonaws.com",)
    fix = "Use ebs.csi.eks.amazonaws.com on Auto Mode's nodes, and ebs.csi.aws.com on the others."
    return [
        NodeGuess(f"its nodes do not run the storage driver {name}", fix, node.at)
        for name in foreign
        if name in drivers
    ]


def admission(provider: str) -> frozenset[str]:
    """Return the admission plugins that a provider turns on, beyond Kubernetes' defaults."""
    if provider == "aks":
        return frozenset({"ExtendedResourceToleration", "PodNodeSelector", "PodTolerationRestriction"})
    return frozenset() if provider == "none" else frozenset({"ExtendedResourceToleration"})


def pool_of(name: str, labels: Mapping[str, str]) -> str:
    return next((labels[key] for key in POOL_LABELS if labels.get(key)), name)


def is_spot(node: Node) -> bool:
    return node.spot or any(node.labels.get(key) == value for key, value in SPOT_LABELS.items())


def is_fargate(node: Node) -> bool:
    return node.labels.get("eks.amazonaws.com/compute-type") == "fargate"


def offers_gpu(resources: Mapping[str, str]) -> bool:
    return any(
        _GPU_RESOURCE.fullmatch(name) and quantity.amount(size) > 0 for name, size in resources.items()
    )


def has_gpu_label(labels: Mapping[str, str]) -> bool:
    return (
        any(key in labels for key in _GPU_LABELS)
        or labels.get("nvidia.com/gpu.present") == "true"
        or labels.get("nvidia.com/gpu.count", "0") != "0"
    )


def is_accelerator_resource(name: str) -> bool:
    """Return whether a pod that asks for a resource gets an accelerator, or a slice or a share of one."""
    return any(pattern.fullmatch(name) for pattern in (_GPU_RESOURCE, _OTHER_ACCELERATOR, _GPU_SHARE))


def is_gpu(node: Node) -> bool:
    if has_gpu_label(node.labels) or node.idle_accelerator == NVIDIA:
        return True
    return not node.has_ample(ANY_DEVICE) and offers_gpu(node.allocatable)


def is_accelerator(node: Node) -> bool:
    """Return whether a node has a GPU, a TPU, or a Trainium or Inferentia chip."""
    sizes = {} if node.has_ample(ANY_DEVICE) else node.allocatable
    offers = any(
        _OTHER_ACCELERATOR.fullmatch(name) and quantity.amount(size) > 0 for name, size in sizes.items()
    )
    is_labelled = any(key in node.labels for key in _OTHER_ACCELERATOR_LABELS)
    return offers or is_labelled or is_gpu(node) or bool(node.idle_accelerator)


def labels(provider: str, pool: str, *, karpenter: bool, spot: bool, gpu: bool) -> dict[str, str]:
    """Return the labels that a provider puts on a pool's nodes."""
    if karpenter:
        return {"karpenter.sh/nodepool": pool, CAPACITY_TYPE: "spot" if spot else "on-demand"}
    derived = pool_labels(provider, pool) | capacity_labels(provider, spot=spot)
    if gpu and provider == "gke":
        derived["cloud.google.com/gke-accelerator"] = "unknown"  # the value is the GPU's model
        derived[_GKE_GPU] = "true"
    if gpu and provider == "aks":
        derived |= {"accelerator": "nvidia", "kubernetes.azure.com/accelerator": "nvidia"}
    return derived


def pool_labels(provider: str, pool: str) -> dict[str, str]:
    """Return the labels in which a provider names a node's pool."""
    keys = {
        "eks": ["eks.amazonaws.com/nodegroup"],
        "gke": ["cloud.google.com/gke-nodepool"],
        "aks": ["kubernetes.azure.com/agentpool", "agentpool"],
    }
    return dict.fromkeys(keys.get(provider, ()), pool)


def capacity_labels(provider: str, *, spot: bool) -> dict[str, str]:
    """Return the labels in which a provider says whether a node is spot."""
    if spot:
        by_provider = {
            "eks": {"eks.amazonaws.com/capacityType": "SPOT"},
            "gke": {"cloud.google.com/gke-spot": "true", "cloud.google.com/gke-provisioning": "spot"},
            "aks": {"kubernetes.azure.com/priority": "spot", "kubernetes.azure.com/scalesetpriority": "spot"},
        }
    else:
        by_provider = {
            "eks": {"eks.amazonaws.com/capacityType": "ON_DEMAND"},
            "gke": {"cloud.google.com/gke-provisioning": "standard"},
            "aks": {"kubernetes.azure.com/priority": "regular"},
        }
    return by_provider.get(provider, {})


def taints(provider: str, *, karpenter: bool, spot: bool, gpu: bool, has_cpu_pool: bool) -> list[Taint]:
    """Return the taints that a provider puts on a pool's nodes."""
    if provider == "aks" and spot and not karpenter:
        return [Taint("kubernetes.azure.com/scalesetpriority", "spot", "NoSchedule")]
    if provider == "gke" and gpu and has_cpu_pool and not karpenter:
        return [Taint("nvidia.com/gpu", "present", "NoSchedule")]
    return []
