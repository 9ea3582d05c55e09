"""A snapshot or a dump, whose pods are the workload."""

from __future__ import annotations

from placeproof.errors import input_error
from placeproof.gitops.context import Context
from placeproof.model.objects import is_dumped
from placeproof.model.template import Rendered
from placeproof.workloads import running


def render(context: Context) -> Rendered:
    items = [
        item for name, at in context.variant.dumps for item in running.objects_at(name, at, context.intake)
    ]
    if not any(item["kind"] == "Pod" and is_dumped(item) for item in items):
        fix = "Name a snapshot, or the output of: kubectl get nodes,pods --all-namespaces -o yaml"
        raise input_error(context.variant.spec.at("running"), "running: this holds no dumped pod", fix)
    made = running.templates(items, context.setting.cluster_objects, context.ledger)
    return Rendered([own for own in made if context.intake.kept([running.as_object(own)], are_running=True)])
