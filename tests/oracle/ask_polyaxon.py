"""Runs in the oracle's environment: Polyaxon's own answer to each case in a JSON list on standard input."""

import json
import os
import sys
from copy import deepcopy

os.environ["POLYAXON_NO_CONFIG"] = "true"


def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"the oracle tried to use the network: {arguments}")


sys.addaudithook(refuse_network)

from kubernetes.client import ApiClient  # noqa: E402
from polyaxon import settings  # noqa: E402
from polyaxon._auxiliaries import get_default_init_container, get_default_sidecar_container  # noqa: E402
from polyaxon._connections import V1Connection  # noqa: E402
from polyaxon._k8s.executor.base import BaseExecutor  # noqa: E402
from polyaxon._polyaxonfile import specs  # noqa: E402
from polyaxon._polyaxonfile.manager import get_op_specification  # noqa: E402
from polyaxon._schemas.agent import AgentConfig  # noqa: E402

STORE = {"name": "store", "kind": "host_path", "schema": {"hostPath": "/store", "mountPath": "/store"}}
settings.AGENT_CONFIG = AgentConfig.from_dict({"namespace": "default", "artifactsStore": STORE})
settings.AGENT_CONFIG.runs_sa = None
as_json = ApiClient().sanitize_for_serialization


def compiled(case):
    operation = specs.get_specification(data=deepcopy(case["operation"]))
    operation = get_op_specification(operation, preset_files=deepcopy(case["presets"]), validate_params=False)
    result = specs.OperationSpecification.compile_operation(operation)
    for preset in deepcopy(case["savedPresets"]):
        result = specs.CompiledOperationSpecification.apply_preset(result, preset)
    return result


def pod_templates(operation):
    store = V1Connection.from_dict(STORE)
    resource = BaseExecutor.get_resource(
        **dict.fromkeys(("owner_name", "project_name", "run_name", "run_uuid", "run_path"), "w"),
        namespace="default",
        compiled_operation=operation,
        artifacts_store=store,
        connection_by_names={store.name: store},
        secrets=None,
        config_maps=None,
        polyaxon_sidecar=get_default_sidecar_container(),
        polyaxon_init=get_default_init_container(),
    )
    [spec] = [value for key, value in as_json(resource).items() if key.endswith("Spec")]
    if "template" in spec:
        return {"main": spec}
    if "replicaSpecs" in spec:
        return {role.lower(): replica for role, replica in spec["replicaSpecs"].items()}
    return {group["groupName"]: group for group in (spec["head"], *spec.get("workers", ()))}


def answer(case):
    try:
        return {"pods": pod_templates(compiled(case))}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout)
