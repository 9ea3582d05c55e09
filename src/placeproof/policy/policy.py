"""A Policy file."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from placeproof.policy.base import Format, Inputs, Nodes, Words
from placeproof.policy.ignore import IgnoreEntry
from placeproof.policy.rule import UNSET, Rule, Text
from placeproof.policy.scenario import Scenario
from placeproof.policy.workload import Sources, Workload

STATE_CLUSTER = "Say where its folder runs: discover: {path: …, clusters: {FOLDER: CLUSTER}}"


class Discover(Format):
    path: Text = Field(description="The folder in which clusters and workloads are found on every run.")
    clusters: dict[str, Inputs] = Field(
        default_factory=dict,
        description="For a folder or a file of workloads: the clusters that they run on.",
    )
    variables: Inputs = Field(None, description="For Terraform and ${name} placeholders: maps or files.")
    judge_as: Literal["default-scheduler"] | None = Field(
        None, description="Judge pods meant for another scheduler or a queue by kube-scheduler anyway."
    )


def _long_form(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class PolicyFile(Format):
    api_version: Literal["placeproof/v1"]
    kind: Literal["Policy"]
    discover: Annotated[Discover, BeforeValidator(_long_form, str | Discover)] = UNSET
    cluster: Inputs = Field(
        None, description="A kind config, a dump or a Cluster. A list runs the policy on each."
    )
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
    workloads: dict[str, Workload] = Field(default_factory=dict, min_length=1)
    rules: list[Rule] = Field(default_factory=list)
    scenarios: list[Scenario] = Field(default_factory=list)
