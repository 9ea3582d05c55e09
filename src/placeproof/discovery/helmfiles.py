"""Finds the Helmfiles of a repository."""

from __future__ import annotations

from placeproof.discovery.reading import EntryPoint
from placeproof.discovery.request import Request
from placeproof.discovery.survey import Survey


def entry_points(survey: Survey, request: Request) -> list[EntryPoint]:
    return []
