"""The keys of a `flyte` source."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from placeproof.read.formats.base import Count, Format, Inputs, Object, OrEmpty, Quantity, Version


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


class FlyteRun(Format):
    interruptible: bool = Field(description="In open-source Flyte 2 this flag decides, not the task's.")


class Flyte(Format):
    version: Version = Field(None, description="Flyte's version. Required: answers differ by version.")
    values: Inputs = Field(None, description="Helm values as deployed, merged in order.")
    pod_templates: Inputs = Field(None, description="Files with PodTemplate objects.")
    namespace: str | None = Field(None, description="The task's namespace, such as myproject-production.")
    flyte_namespace: str | None = Field(None, description="Where Flyte runs, and looks for PodTemplates.")
    run: FlyteRun | None = Field(None, description="How the run is started.")
    task: Annotated[FlyteTask, OrEmpty] | None = None
