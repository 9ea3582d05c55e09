"""A workload and its sources. Every key is optional here, as defaults and options hold only part."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from placeproof.read.formats.base import Count, Format, Object, Quantity, Version, json_types

SOURCES = ("manifest", "helm", "flyte", "polyaxon")
# Files and inline objects, alone or in a list. `read.objects.inputs` reads them.
Inputs = Annotated[Any, json_types("string", "object", "array")]
OrEmpty = BeforeValidator(lambda value: {} if value is None else value)


class Helm(Format):
    chart: str | None = Field(None, description="A chart's folder or archive.")
    values: Inputs = Field(None, description="Values files, merged in order.")
    namespace: str | None = None


class RayHead(Format):
    pod_spec: Object | None = Field(None, description="Its container is ray-head or ray-worker.")
    accelerator: str | None = Field(None, description="In place of the task's, from Flyte 2.0.20.")
    partition: str | None = None


class RayGroup(RayHead):
    replicas: Count = 1


class Ray(Format):
    head: Annotated[RayHead, OrEmpty] | None = None
    workers: dict[str, Annotated[RayGroup, OrEmpty]] = Field(default_factory=dict)
    enable_autoscaling: bool = Field(False, description="Adds the autoscaler's container to the head.")


class FlyteTask(Format):
    cpu: Quantity | None = None
    memory: Quantity | None = None
    ephemeral_storage: Quantity | None = None
    gpu: Quantity | None = None
    accelerator: str | None = Field(None, description="A device as the SDK names it, such as T4.")
    partition: str | None = Field(None, description="A size such as 1g.5gb, or unpartitioned.")
    pod_spec: Object | None = Field(None, description="The task's own container is named primary.")
    pod_template_name: str | None = None
    ray: Annotated[Ray, OrEmpty] = None  # type: ignore[assignment]  # a bare `ray:` still means Ray


class Flyte(Format):
    version: Version = Field(None, description="Flyte's version. Required: answers differ by version.")
    values: Inputs = Field(None, description="Helm values as deployed, merged in order.")
    pod_templates: Inputs = Field(None, description="Files with PodTemplate objects.")
    namespace: str | None = Field(None, description="The task's namespace, such as myproject-production.")
    task: Annotated[FlyteTask, OrEmpty] | None = None


class Polyaxon(Format):
    operation: Inputs = Field(None, description="An operation or a component.")
    presets: Inputs = Field(None, description="Presets given as -f files.")
    saved_presets: Inputs = Field(None, description="Presets applied to the compiled run.")


class Sources(Format):
    manifest: Inputs = Field(None, description="A file, folder or glob, a list of those, or the object.")
    helm: Helm | None = None
    flyte: Flyte | None = None
    polyaxon: Polyaxon | None = None


class Option(Sources):
    interruptible: bool = Field(False, description="What the author asked for.")
    judge_as: Literal["default-scheduler"] | None = Field(
        None, description="Judge pods meant for another scheduler or a queue by kube-scheduler anyway."
    )
    template_paths: dict[str, str] = Field(
        default_factory=dict, description="For other custom resources: each role's pod template, by path."
    )


class Workload(Option):
    matrix: dict[str, Annotated[dict[str, Annotated[Option, OrEmpty]], Field(min_length=1)]] = Field(
        default_factory=dict, description="Axes of named options: one variant per combination."
    )
