"""The first document of a snapshot. Snapshots are committed, so every v1 header must always open."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from placeproof.policy.base import Format, Version


class Header(Format):
    api_version: Literal["placeproof/v1"]
    kind: Literal["Snapshot"]
    kubernetes: Version = Field(None, description="The server's version.")
    keeps: list[str] = Field(
        default_factory=list, description="What it holds that not every snapshot does, such as annotations."
    )
    unreadable: list[str] = Field(default_factory=list, description="The lists that were refused.")
    partial: dict[str, str] = Field(
        default_factory=dict, description="Lists that could be read in one namespace only, and its name."
    )
    unsized: list[str] = Field(default_factory=list, description="Nodes that had not reported a size.")
