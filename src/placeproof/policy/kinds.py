"""The workload keys that tell an operator's or a hub's renderer what its objects do not say."""

from __future__ import annotations

from pydantic import Field

from placeproof.policy.base import Format, Inputs


class JupyterHub(Format):
    values: Inputs = Field(None, description="Values of the Zero to JupyterHub chart, merged in order.")
    namespace: str | None = Field(
        None, description="The namespace of the release, and so of the users' pods."
    )


class SparkOperator(Format):
    webhook: bool | None = Field(None, description="Whether its webhook is on, as in webhook.enable.")
    job_namespaces: list[str] | None = Field(
        None, description="The namespaces that its webhook watches, as in spark.jobNamespaces."
    )


class PlacementPaths(Format):
    """Where a custom resource keeps the fields of one role. Each is a path such as spec.tolerations."""

    under: str | None = Field(None, description="A map that holds these fields under their usual names.")
    tolerations: str | None = None
    node_selector: str | None = None
    affinity: str | None = None
    topology_spread_constraints: str | None = None
    priority_class_name: str | None = None
    runtime_class_name: str | None = None
    scheduler_name: str | None = None
    resources: str | None = None
    replicas: str | None = None
    labels: str | None = None
