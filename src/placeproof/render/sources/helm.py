"""A chart, rendered by the real `helm template` with no cluster and none of the user's Helm set-up."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from placeproof import tools
from placeproof.data import Json, as_list, mapping, place
from placeproof.errors import ClusterError, InputError, Location, input_error, shown
from placeproof.model import versions
from placeproof.model.notes import Note
from placeproof.model.objects import APPLIED, is_applied
from placeproof.model.template import Rendered, child
from placeproof.read import documents, files, objects
from placeproof.render.context import Context
from placeproof.render.objects import render_objects
from placeproof.render.sources import helm_origins

HELM = tools.Package("kubernetes-helm", "3.19.0", ("helm",))
_SECONDS = 120
_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)


def render(context: Context) -> Rendered:
    variant = context.variant
    source = variant.spec.raw["helm"]
    at = place(source, "chart")
    if not source.get("chart"):
        raise input_error(at, "helm: 'chart' is missing", "Name a chart's folder or archive.")
    # Helm would take a path that is not there for a chart to download.
    if not os.path.exists(chart := files.beside(source["chart"], at)):  # noqa: PTH110 (pathlib can raise)
        fix = "Paths are relative to the file that names them. For a published chart, `helm pull` it first."
        raise input_error(at, f"the chart {shown(chart)} does not exist", fix)
    namespace, values = source.get("namespace") or "default", list(_values(source))
    release = re.sub("[^a-z0-9]+", "-", variant.workload.lower())[:53].strip("-") or "release"
    parts = _SOURCE.split(_template(chart, release, namespace, values, at))
    origins = helm_origins.Origins(chart, [document for _, _, parsed in values for document in parsed])
    found: list[Json] = []
    notes: list[Note] = []
    for name, text in zip(parts[1::2], parts[2::2], strict=True):
        template = origins.template(name)
        parsed = _parse(text, template, notes)
        found += objects.flatten([origins.trace(document, template) for document in parsed], template)
    for item in found:
        # `helm install` puts what names no namespace into the release's.
        namespaced = not is_applied(item) or APPLIED[item["kind"]].namespaced
        if namespaced and not mapping(item, "metadata").get("namespace"):
            child(item, "metadata")["namespace"] = namespace
    rendered = render_objects(found, context)
    rendered.notes += notes
    return rendered


def _values(source: Json) -> Iterator[tuple[str, str, list[Any]]]:
    """Each one's name, its text for Helm, and its data for origins."""
    given = as_list(source, "values")
    for index, item in enumerate(given):
        at = place(given, index)
        if isinstance(item, dict):
            yield str(at), documents.dump(item), [item]
        elif isinstance(item, str) and item:
            for path in files.expand(item, at):
                text, parsed = files.read_text(path, at), []
                with suppress(InputError):  # whether the file is valid is for Helm to say
                    parsed = documents.parse(text, str(path))
                yield shown(path), text, parsed
        else:
            raise input_error(at, "values: expected a path or a map", "Name a values file.")


def _template(
    chart: Path, release: str, namespace: str, values: list[tuple[str, str, Any]], at: Location
) -> str:
    program = tools.on_path_or_fetched(HELM)
    with tempfile.TemporaryDirectory(prefix="placeproof-helm-") as home:
        command = [str(program), "template", release, str(chart), f"--namespace={namespace}"]
        command.append(f"--kube-version={versions.DEFAULT}.0")
        # Copies, because Helm splits a path at its commas.
        names = {f"placeproof-values-{index}.yaml": name for index, (name, _, _) in enumerate(values)}
        for file, (_, text, _) in zip(names, values, strict=True):
            Path(home, file).write_text(text, encoding="utf-8")
            command.append(f"--values={file}")
        env = {key: value for key, value in os.environ.items() if not key.startswith("HELM_")}
        env |= {f"HELM_{part}_HOME": home for part in ("CACHE", "CONFIG", "DATA")}
        env["KUBECONFIG"] = str(Path(home, "no-cluster"))
        try:
            done = subprocess.run(
                command, cwd=home, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise ClusterError(f"{at}: helm template gave no answer in {_SECONDS} s") from None
        except OSError as error:
            raise tools.Unavailable(
                f"cannot run {program}: {error.strerror}\n  Repair or remove it."
            ) from None
        except ValueError:
            raise input_error(at, "the namespace holds a null character", "Remove it.") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = "\n  ".join(line.removeprefix("Error: ") for line in lines if line and "--debug" not in line)
        for file, name in names.items():
            said = said.replace(file, name)
        said = said or f"it ended with status {done.returncode}"
        raise input_error(at, f"helm template failed: {said}", "Correct the chart or its values.")
    return files.decode(done.stdout, str(chart))


def _parse(text: str, template: Location, notes: list[Note]) -> list[Any]:
    with suppress(InputError):
        return documents.parse(text, "")
    # Published charts repeat keys often, and Helm installs them.
    with suppress(yaml.YAMLError, RecursionError):
        nodes = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
        if repeated := sorted({key for node in nodes for key in _drop_repeats(node, set())}):
            notes.append(
                Note(
                    "repeated-key",
                    f"{', '.join(repeated)} is given twice; as in Helm, the last counts",
                    template,
                )
            )
            text = yaml.serialize_all(nodes)
    try:
        return documents.parse(text, "")
    except InputError as error:
        _, cause, fix = error.problems[0]
        raise input_error(template, f"in what this template renders, {cause}", fix) from None


def _drop_repeats(node: yaml.Node, seen: set[int]) -> Iterator[str]:
    if id(node) in seen or isinstance(node, yaml.ScalarNode):
        return
    seen.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        last = {str(pair[0].value): pair for pair in node.value}
        yield from (str(pair[0].value) for pair in node.value if last[str(pair[0].value)] is not pair)
        node.value = list(last.values())
        children = [value for _, value in node.value]
    for inner in children:
        yield from _drop_repeats(inner, seen)
