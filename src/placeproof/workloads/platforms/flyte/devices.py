"""Names of accelerators. The SDK translates the author's name, and Flyte 2 translates the result again."""

from __future__ import annotations


def _named(prefix: str, names: str) -> dict[str, str]:
    return {name: prefix + name.lower().replace("_", "-").replace(" ", "-") for name in names.split(",")}


_TESLA = _named("nvidia-tesla-", "K80,M60,P4,P100,T4,V100,A100")
_TPU = {"V5E": "tpu-v5-lite-podslice", "V5P": "tpu-v5p-slice", "V6E": "tpu-v6e-slice"}
_BY_CLASS = {
    "GOOGLE_TPU": _TPU,
    "AMAZON_NEURON": _named("aws-neuron-", "INF1,INF2,TRN1,TRN1N,TRN2,TRN2U"),
    "AMD_GPU": _named("amd-", "MI100,MI210,MI250,MI250X,MI300A,MI300X,MI325X,MI350X,MI355X"),
    "HABANA_GAUDI": {"GAUDI1": "habana-gaudi-dl1"},
}
FLYTEKIT_NAMES = _TESLA | _TPU | _named("nvidia-", "A10G,A100_80GB,L4,L4_VWS,L40S,H100,H200,RTX_PRO_6000")
SDK_NAMES = {
    **_TESLA,
    **_TPU,
    **_named("nvidia-tesla-", "H100"),
    **_named("nvidia-", "A10,A10G,A100G,L4,L40s,L4_VWS,RTX_PRO_4500,RTX_PRO_6000,RTX PRO 6000"),
    **dict.fromkeys(("A100_80G", "A100 80G"), "nvidia-a100-80gb"),
}
# The default of accelerator-devices. Its L40s can never match, as lookups are in upper case.
BACKEND_NAMES = {
    **_TESLA,
    **_named("nvidia-", "A10,A10G,A100G,B200,GB200,H100,H200,L4,L40s,L4_VWS,RTX PRO 6000"),
    **{name: f"{value}b" for name, value in _named("nvidia-", "A100 80G,H100 80G,H100 MEGA 80G").items()},
    **{name: value for names in _BY_CLASS.values() for name, value in names.items()},
}
# The default of accelerator-device-classes.
CLASSES = {
    "NVIDIA_GPU": {"resource-name": "nvidia.com/gpu"},
    "AMD_GPU": {"resource-name": "amd.com/gpu"},
    "AMAZON_NEURON": {"resource-name": "aws.amazon.com/neuron"},
    "HABANA_GAUDI": {"resource-name": "habana.ai/gaudi"},
    "GOOGLE_TPU": {
        "resource-name": "google.com/tpu",
        "device-node-label": "cloud.google.com/gke-tpu-accelerator",
        "partition-size-node-label": "cloud.google.com/gke-tpu-topology",
    },
}


def class_of(name: str) -> str:
    matches = (key for key, names in _BY_CLASS.items() if name.upper() in names or name in names.values())
    return next(matches, "NVIDIA_GPU")
