"""The keys of a `flyte` source."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from placeproof.policy.base import Count, Format, Inputs, Object, OrEmpty, Quantity, Version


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


class SparkRole(Format):
    pod_spec: Object | None = Field(None, description="The role's own pod spec, from Flyte 1.15.")


class Spark(Format):
    spark_conf: Object | None = Field(None, description="Spark's settings. They decide the pods' sizes.")
    driver: Annotated[SparkRole, OrEmpty] | None = None
    executor: Annotated[SparkRole, OrEmpty] | None = None


class Sizes(Format):
    cpu: Quantity | None = None
    memory: Quantity | None = None
    ephemeral_storage: Quantity | None = None
    gpu: Quantity | None = None


class Workers(Sizes):
    replicas: Count = 1


class Dask(Format):
    scheduler: Annotated[Sizes, OrEmpty] | None = None
    workers: Annotated[Workers, OrEmpty] | None = None


class PyTorch(Format):
    master: Annotated[Sizes, OrEmpty] | None = None
    workers: Annotated[Workers, OrEmpty] | None = None
    elastic: bool = Field(False, description="An elastic job has no master.")


class FlyteTask(Sizes):
    accelerator: str | None = Field(None, description="A device as the SDK names it, such as T4.")
    partition: str | None = Field(None, description="A size such as 1g.5gb, or unpartitioned.")
    pod_spec: Object | None = Field(None, description="The task's own container is named primary.")
    pod_template_name: str | None = None
    # A bare `ray:` still means Ray, so these do not take null for "unset".
    ray: Annotated[Ray, OrEmpty] = None  # type: ignore[assignment]
    spark: Annotated[Spark, OrEmpty] = None  # type: ignore[assignment]
    dask: Annotated[Dask, OrEmpty] = None  # type: ignore[assignment]
    pytorch: Annotated[PyTorch, OrEmpty] = None  # type: ignore[assignment]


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
