"""A Policy file."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from placeproof.policy.base import Format, Inputs, Nodes, Words
from placeproof.policy.ignore import IgnoreEntry
from placeproof.policy.rule import Rule
from placeproof.policy.scenario import Scenario
from placeproof.policy.workload import Sources, Workload


class PolicyFile(Format):
    api_version: Literal["placeproof/v1"]
    kind: Literal["Policy"]
    cluster: Inputs = Field(description="A kind config, a dump or a Cluster. A list runs the policy on each.")
    node_sets: dict[str, Nodes] = Field(default_factory=dict, description="Names for sets of nodes.")
    defaults: Sources | None = Field(None, description="Per source, the keys that workloads start from.")
    ignore: list[IgnoreEntry] = Field(default_factory=list, description="What is left out on purpose.")
    charts: dict[str, Words] = Field(
        default_factory=dict,
        description="For a chart's name: its folder or archive, or one for each version.",
    )
    root: str | None = Field(
        None, description="The folder that paths in Flux and Argo CD objects start from."
    )
    workloads: dict[str, Workload] = Field(min_length=1)
    rules: list[Rule] = Field(default_factory=list)
    scenarios: list[Scenario] = Field(default_factory=list)
