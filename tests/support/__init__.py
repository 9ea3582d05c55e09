"""Helpers that the tests share."""

from pathlib import Path
from textwrap import dedent

from placeproof.data import place, plain
from placeproof.read import documents, workloads
from placeproof.read.formats.base import validate
from placeproof.read.formats.workload import Workload
from placeproof.render import render_all

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"


def write(path, content):
    """Write text (dedented), one document, or a tuple of documents. Returns the path."""
    if not isinstance(content, str):
        parts = content if isinstance(content, tuple) else (content,)
        content = "---\n".join(documents.dump(plain(part)) for part in parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(content).lstrip("\n"), encoding="utf-8")
    return path


def render_workload(folder, workload, name="w"):
    """The pods of one workload (a dict or YAML text) by id. Its paths are relative to `folder`."""
    [raw] = documents.load(write(folder / "workload.yaml", workload))
    variants = workloads.expand(name, validate(Workload, raw), {}, place(raw))
    return {pod.id: pod for pod in render_all(variants)}
