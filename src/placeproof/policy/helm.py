"""The keys of a `helm` source."""

from __future__ import annotations

from pydantic import Field

from placeproof.policy.base import Format, Inputs, Version, Words


class Helm(Format):
    chart: str | None = Field(None, description="A chart's folder or archive, or a published chart's name.")
    version: Version = Field(None, description="A published chart's version, or a range of versions.")
    repository: str | None = Field(None, description="The address of an HTTP or OCI repository of charts.")
    values: Inputs = Field(None, description="Values files, merged in order.")
    namespace: str | None = None
    api_versions: Words = Field(
        default_factory=list, description="What .Capabilities.APIVersions has beside Kubernetes' own."
    )
