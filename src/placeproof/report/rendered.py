"""The pods that a platform would submit, and where their constraints came from."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof import text
from placeproof.data import Json
from placeproof.errors import counted
from placeproof.files import documents, secrets
from placeproof.model import remarks
from placeproof.model.pod import Pod, identity
from placeproof.model.podspec import constraints
from placeproof.model.remarks import Remark


def as_text(pods: Sequence[Pod], left_out: Sequence[Remark] = ()) -> str:
    """YAML that kubectl would take, with the rest in comments."""
    parts = []
    for pod in pods:
        template = pod.template
        title = (
            f"{pod.id}: {counted(template.replicas, 'replica')}, from the {template.kind} at {template.at}"
        )
        rows = [[each.kind, each.text, f"from {each.origin}"] for each in constraints(pod.manifest)]
        origins = text.table(rows) if rows else ["no toleration, selector or node affinity"]
        comments = [title, *text.indented([*origins, *text.note_lines(pod.notes)])]
        lines = (line for comment in comments for line in comment.splitlines())
        parts.append("".join(f"# {line}\n" for line in lines) + documents.dump(secrets.shown(pod.manifest)))
    remarks = (line for note in text.note_lines(left_out) for line in note.splitlines())
    return ("---\n".join(parts) + "".join(f"# {line}\n" for line in remarks)).rstrip("\n")


def as_json(pods: Sequence[Pod], left_out: Sequence[Remark] = ()) -> Json:
    return {
        **remarks.as_json(left_out),
        "pods": [
            {
                **identity(pod),
                "replicas": pod.template.replicas,
                "pod": secrets.shown(pod.manifest),
                "origins": [
                    {"kind": kind, "text": words, "origin": origin}
                    for kind, words, origin in constraints(pod.manifest)
                ],
                **remarks.as_json(pod.notes),
            }
            for pod in pods
        ],
    }
