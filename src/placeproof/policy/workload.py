"""A workload and its sources. Every key is optional here, as defaults and options hold only part."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from placeproof.policy.base import Format, Inputs, OrEmpty, Version, Words
from placeproof.policy.flyte import Flyte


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


class Helm(Format):
    chart: str | None = Field(None, description="A chart's folder or archive, or a published chart's name.")
    version: Version = Field(None, description="A published chart's version, or a range of versions.")
    repository: str | None = Field(None, description="The address of an HTTP or OCI repository of charts.")
    values: Inputs = Field(None, description="Values files, merged in order.")
    namespace: str | None = None
    api_versions: Words = Field(
        default_factory=list, description="What .Capabilities.APIVersions has beside Kubernetes' own."
    )


class Helmfile(Format):
    file: str | None = Field(None, description="A Helmfile, or a folder of them such as helmfile.d.")
    environment: str | None = Field(None, description="One of its environments.")


class Polyaxon(Format):
    operation: Inputs = Field(None, description="An operation or a component.")
    presets: Inputs = Field(None, description="Presets given as -f files.")
    saved_presets: Inputs = Field(None, description="Presets applied to the compiled run.")


class Sources(Format):
    manifest: Inputs = Field(None, description="A file, folder or glob, a list of those, or the object.")
    kustomize: Words | None = Field(None, description="A folder with a kustomization, or a list of those.")
    helm: Helm | None = None
    terraform: str | None = Field(None, description="A root module, a Terragrunt unit, or a plan as JSON.")
    helmfile: str | Helmfile | None = None
    running: Words | None = Field(None, description="A snapshot or a dump, or a list of those.")
    flyte: Flyte | None = None
    polyaxon: Polyaxon | None = None
    jupyterhub: JupyterHub | None = None


SOURCE_KEYS = tuple(str(field.alias) for field in Sources.model_fields.values())


class Option(Sources):
    interruptible: bool = Field(False, description="What the author asked for.")
    variables: Inputs = Field(
        None, description="Values for ${name}: a map, a .tfvars, .env or YAML file, or a list of those."
    )
    authors_may_set: Annotated[Words, Field(min_length=1)] = Field(
        default_factory=list, description="Rules then speak of every pod that these choices can make."
    )
    judge_as: Literal["default-scheduler"] | None = Field(
        None, description="Judge pods meant for another scheduler or a queue by kube-scheduler anyway."
    )
    template_paths: dict[str, str] = Field(
        default_factory=dict, description="For other custom resources: each role's pod template, by path."
    )
    placement_paths: dict[str, PlacementPaths] = Field(
        default_factory=dict, description="For a custom resource with no pod template: each role's fields."
    )
    spark_operator: SparkOperator | None = None
    isolated: bool = Field(
        False, description="Keep this workload's pools, policies and other objects from the other workloads."
    )


class Workload(Option):
    matrix: dict[str, Annotated[dict[str, Annotated[Option, OrEmpty]], Field(min_length=1)]] = Field(
        default_factory=dict, description="Axes of named options: one variant per combination."
    )
