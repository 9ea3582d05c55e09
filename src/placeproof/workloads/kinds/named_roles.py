"""Lets `templatePaths` name the roles of the modelled kinds that hold whole pod templates."""

from __future__ import annotations

from placeproof.gitops.context import Context

KINDS = ("LeaderWorkerSet", "Notebook", "DaskCluster", "DaskJob", "DaskWorkerGroup")


def role_at(path: str, usual_role: str, context: Context) -> str:
    """Return the role that the workload gives to the template at a path, else the usual one."""
    for role, named_path in context.variant.spec.template_paths.items():
        if named_path in (path, f"{path}.spec"):
            return role
    return usual_role
