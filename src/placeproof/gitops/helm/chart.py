"""A chart's files, from its folder or its archive."""

from __future__ import annotations

import io
import re
import tarfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from placeproof import limits
from placeproof.data import Json, Map, text_at
from placeproof.errors import InputError, Location, input_error, shown
from placeproof.files import documents, files
from placeproof.gitops.layer import Layer
from placeproof.gitops.tree import Tree

# Helm reads these itself. It accepts UTF-8 alone, and so gets them decoded.
_TEXT = ("Chart.yaml", "values.yaml", "requirements.yaml")


@dataclass(frozen=True)
class Chart:
    path: Path  # the folder or the archive
    files: dict[str, bytes]  # by path in the chart, with the archives of its subcharts unpacked
    on_disk: dict[str, Path] = field(default_factory=dict)  # for those that are files of their own
    given_defaults: Json | None = None  # what has replaced its values.yaml, with origins

    def document(self, name: str) -> Json:
        """Return the map in one of the chart's files. Whether the file is valid is for Helm to say."""
        try:
            text = files.decode(self.files.get(name, b""), name)
            loaded = documents.parse(text, str(self.on_disk.get(name, self.path / name)))
        except InputError:
            return Map()
        return loaded[0] if loaded and isinstance(loaded[0], dict) else Map()

    @property
    def name(self) -> str:
        return text_at(self.document("Chart.yaml"), "name")

    @property
    def version(self) -> str:
        return text_at(self.document("Chart.yaml"), "version")

    @property
    def defaults(self) -> Json:
        return self.given_defaults or self.document("values.yaml")

    @cached_property
    def templates(self) -> dict[str, str]:
        """The text of each template, those of subcharts too."""
        names = [name for name in self.files if "templates" in name.split("/")[:-1]]
        return {name: self.files[name].decode(errors="replace") for name in names}

    @property
    def sources(self) -> list[str]:
        """The texts that it could print: its templates, and its data files if a template reads any."""
        texts = list(self.templates.values())
        if any(".Files" in text for text in texts):
            names = (
                name for name in self.files if "crds" not in name.split("/") and not name.endswith(".md")
            )
            texts += (self.files[name].decode(errors="replace") for name in names)
        return texts

    def with_files(self, added: dict[str, bytes]) -> Chart:
        return replace(self, files=self.files | added)

    def edited(self, pattern: re.Pattern[str], new: str | Callable[[re.Match[str]], str]) -> Chart:
        """Return the chart with a pattern replaced in its templates: this very chart, if none changes."""
        changed = {}
        for name, old in self.templates.items():
            text = pattern.sub(new, old)
            if text != old:
                changed[name] = text.encode()
        return self.with_files(changed) if changed else self

    def with_defaults(self, values: Json) -> Chart:
        chart = self.with_files({"values.yaml": documents.dump(values).encode()})
        return replace(chart, given_defaults=values)

    def with_subchart(self, folder: str, subchart: Chart) -> Chart:
        contents = {f"charts/{folder}/{name}": content for name, content in subchart.files.items()}
        on_disk = {f"charts/{folder}/{name}": path for name, path in subchart.on_disk.items()}
        return replace(self, files=self.files | contents, on_disk=self.on_disk | on_disk)

    def subcharts(self) -> dict[str, Chart]:
        """Return the charts in `charts/`, by their folders. Each has only its Chart.yaml."""
        paths = [name.split("/") for name in self.files]
        folders = [parts[1] for parts in paths if parts[0] == "charts" and parts[2:] == ["Chart.yaml"]]
        return {
            folder: Chart(self.path, {"Chart.yaml": self.files[f"charts/{folder}/Chart.yaml"]})
            for folder in folders
        }


def load(layer: Layer, tree: Tree, path: Path, at: Location) -> Chart:
    """Return the chart in a folder or an archive. It is read once a run."""

    def read() -> Chart:
        if tree.is_folder(path):
            return _from_folder(tree, path, at)
        file = tree.on_disk(path)
        return Chart(file, _unpacked(files.read_bytes(file, at), file, depth=0))

    # An artifact's paths mean other files for each artifact.
    is_on_disk = type(tree) is Tree
    chart = layer.context.setting.memo.get(("chart", path, tree.root), read) if is_on_disk else read()
    layer.intake.included |= {chart.path, *chart.on_disk.values()}
    if "Chart.yaml" not in chart.files:
        fix = "Name the folder that holds Chart.yaml, or the archive that `helm package` wrote."
        raise input_error(at, f"{shown(path)} is not a chart: its Chart.yaml file is missing", fix)
    return chart


def _from_folder(tree: Tree, folder: Path, at: Location) -> Chart:
    contents: dict[str, bytes] = {}
    on_disk: dict[str, Path] = {}
    if not tree.is_file(folder / "Chart.yaml"):
        return Chart(folder, contents)
    unused = _unused_folders(tree, folder)
    for path in tree.files_below(folder):
        name = path.relative_to(folder).as_posix()
        top, slash, _ = name.partition("/")
        if slash and (top.startswith(".") or top in unused):
            continue
        tree.check(path, at)
        on_disk[name] = tree.on_disk(path)
        content = files.read_bytes(on_disk[name], at)
        if path.name in _TEXT and "templates/" not in name:
            content = files.decode(content, str(on_disk[name])).encode()
        contents |= _opened(name, content, on_disk[name], depth=0)
    return Chart(on_disk["Chart.yaml"].parent, contents, on_disk)


def _unused_folders(tree: Tree, folder: Path) -> set[str]:
    """Return the folders that `.helmignore` plainly names. They can be large in a repository."""
    listing = folder / ".helmignore"
    lines = files.read_text(tree.on_disk(listing)).split("\n") if tree.is_file(listing) else []
    return {line.strip().strip("/") for line in lines}


def _opened(name: str, content: bytes, archive: Path, depth: int) -> dict[str, bytes]:
    """Return a file of a chart, or the files inside it if it is a subchart's archive."""
    if not name.endswith(".tgz") or PurePosixPath(name).parent.name != "charts":
        return {name: content}
    # The suffix stays in the folder's name, so that it differs from a folder beside the archive.
    folder = name.removesuffix(".tgz") + "-tgz"
    return {f"{folder}/{inner}": data for inner, data in _unpacked(content, archive, depth + 1).items()}


def _unpacked(content: bytes, archive: Path, depth: int) -> dict[str, bytes]:
    at = Location(str(archive))
    contents: dict[str, bytes] = {}
    size = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            for member in tar:
                parts = PurePosixPath(member.name.replace("\\", "/")).parts[1:]
                size += member.size
                if size > limits.FILE_BYTES or depth > limits.LAYER_DEPTH:
                    raise input_error(at, "this archive unpacks past the limit", "Package the chart again.")
                if ".." in parts:
                    raise input_error(
                        at, "a path in this archive leads out of it", "Package the chart again."
                    )
                file = tar.extractfile(member) if member.isfile() and parts else None
                if file:
                    contents |= _opened("/".join(parts), file.read(), archive, depth)
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        fix = "Name a chart's folder, or the archive that `helm pull` wrote. If it is damaged, remove it."
        raise input_error(at, "this is not a chart's archive", fix) from None
    return contents
