"""Workloads with `authorsMaySet`, and the guards that tests put in their way."""

from support import pod, thing

CAPACITY = "eks.amazonaws.com/capacityType"
ADMISSION = "admissionregistration.k8s.io/v1"
UNTAINTED = {
    "provider": "eks",
    "pools": {
        "general": {},
        "cheap": {"spot": True},
        "accel": {
            "resources": {"nvidia.com/gpu": 2},
            "labels": {"k8s.amazonaws.com/accelerator": "nvidia-tesla-t4"},
            "taints": ["nvidia.com/gpu=present:NoSchedule"],
        },
    },
}
ON_DEMAND = {"key": CAPACITY, "operator": "In", "values": ["ON_DEMAND"]}


def any_pod(*choices, item=None):
    return {"app": {"manifest": item or pod(), "authorsMaySet": list(choices)}}


def any_task(*choices, version="2.0.43", settings=None, **source):
    """A Union task. By default its values keep it off spot with an affinity."""
    k8s = {"non-interruptible-node-selector-requirement": ON_DEMAND} if settings is None else settings
    values = {"config": {"k8s": {"plugins": {"k8s": k8s}}}}
    return {
        "task": {"flyte": {"version": version, "values": [values], **source}, "authorsMaySet": list(choices)}
    }


def guard(expression, **match):
    """A ValidatingAdmissionPolicy on pods, with its binding."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    spec = {
        "matchConstraints": {"resourceRules": [rule], **match},
        "validations": [{"expression": expression}],
    }
    binding = {"policyName": "guard", "validationActions": ["Deny"]}
    return [
        thing("ValidatingAdmissionPolicy", "guard", ADMISSION, spec=spec),
        thing("ValidatingAdmissionPolicyBinding", "guard", ADMISSION, spec=binding),
    ]


def simplest(finding):
    """The id of the first pod that a failed rule names."""
    assert finding.status == "failed", finding.detail
    return finding.failures[0].pods[0]
