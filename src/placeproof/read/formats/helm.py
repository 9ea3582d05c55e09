"""The keys of a `helm` source."""

from __future__ import annotations

from pydantic import Field

from placeproof.read.formats.base import Format, Inputs


class Helm(Format):
    chart: str | None = Field(None, description="A chart's folder or archive.")
    values: Inputs = Field(None, description="Values files, merged in order.")
    namespace: str | None = None
