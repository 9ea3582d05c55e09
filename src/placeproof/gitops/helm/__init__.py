"""Renders a chart with the real `helm template`, with no cluster and none of the user's Helm set-up."""

from __future__ import annotations

from placeproof.gitops.helm.chart import Chart, load
from placeproof.gitops.helm.release import Release, Values
from placeproof.gitops.helm.rendering import hooks_of, render
from placeproof.gitops.helm.store import Published, find, given_charts

__all__ = ["Chart", "Published", "Release", "Values", "find", "given_charts", "hooks_of", "load", "render"]
