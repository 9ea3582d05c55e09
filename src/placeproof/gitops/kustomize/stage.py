"""Copies the files that a kustomization names, so that Kustomize reads no other file and contacts no host."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from placeproof import limits
from placeproof.data import Json, Seq, copy, maps, place, texts_at
from placeproof.errors import Location, Problems, input_error, shown
from placeproof.files import documents, files, objects
from placeproof.gitops import downloads
from placeproof.gitops.kustomize import charts, fields, generated, patches, remote
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Tree
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt
from placeproof.model.unread import ignoring, title

Edit = Callable[[Json], None]


class Staging:
    def __init__(self, layer: Layer, tree: Tree) -> None:
        self.layer = layer
        self.tree = tree
        self.problems = Problems()
        self.is_incomplete = False  # a resource was left out
        self.kustomizations: dict[Path, Json] = {}  # by folder, as Kustomize is to see them
        self.manifests: list[Path] = []
        self.patches: list[patches.Patch] = []  # in the order in which they apply
        self.generators: list[tuple[Path, Json]] = []  # of ConfigMaps and Secrets, each after its folder
        self.unwritten: list[tuple[Path, Json, list[str]]] = []  # those with files that a script must write
        self.charts: list[charts.Inflation] = []
        self.rendered: list[Json] = []  # the objects of those charts
        self.argo_settings: Json | None = None  # the `kustomize` block, if Argo CD runs the build
        self._contents: dict[Path, bytes] = {}
        self._given: dict[Path, list[Json]] = {}
        self._checkouts: dict[Path, Location] = {}  # of remote bases, each with the line that names it
        self._open: list[Path] = []

    def add_folder(self, folder: Path, at: Location, edit: Edit | None = None) -> Path:
        """Stage a folder's kustomization and all that it names. Return the folder, with links followed.

        `edit` changes the kustomization first, as Flux and Argo CD do.
        """
        folder = self.tree.followed(folder, files.beside(".", self.layer.context.variant.at))
        if folder in self._open:
            circle = " includes ".join(map(shown, [*self._open[self._open.index(folder) :], folder]))
            raise input_error(at, f"these kustomizations form a cycle: {circle}", "Remove one of the links.")
        if len(self._open) >= limits.LAYER_DEPTH:
            cause = f"kustomizations are nested past the limit of {limits.LAYER_DEPTH} layers"
            raise input_error(at, cause, "Include this one from higher up.")
        if folder not in self.kustomizations:
            kustomization = self._read_kustomization(folder, at)
            if edit:
                edit(kustomization)
            self.add_kustomization(folder, kustomization)
        return folder

    @contextmanager
    def inside(self, checkout: Tree, named_at: Location) -> Iterator[None]:
        """Stage files of another repository. Its paths may not lead out of it."""
        own = self.tree
        self.tree = checkout
        assert checkout.root
        self._checkouts.setdefault(checkout.root, self.in_repository(named_at))
        try:
            yield
        finally:
            self.tree = own

    def in_repository(self, at: Location) -> Location:
        """Return a place that the user can edit: for one in a remote base, the line that includes that."""
        for root, named_at in self._checkouts.items():
            if Path(at.file).is_relative_to(root):
                return named_at
        return at

    def _read_kustomization(self, folder: Path, at: Location) -> Json:
        path = self.tree.kustomization_in(folder)
        if path is None:
            fix = "Add a kustomization.yaml there, or name its files one by one."
            raise input_error(at, f"{shown(folder)} holds no kustomization", fix)
        self.tree.check(path, at)
        file = self.tree.on_disk(path)
        loaded = self.layer.intake.documents(file, at)
        if not loaded or not isinstance(loaded[0], dict):
            cause = "this is not a kustomization" if loaded else "this kustomization is empty"
            raise input_error(Location(str(file), 1), cause, "List its files under resources.")
        return fields.normalized(loaded[0])

    def add_kustomization(self, folder: Path, kustomization: Json) -> None:
        """Stage a kustomization that need not be on disk."""
        self._open.append(folder)
        try:
            resources = self._add_resources(folder, kustomization, "resources")
            resources += self._add_resources(folder, kustomization, "bases")
            kustomization.pop("bases", None)
            kustomization["resources"] = resources
            charts.add(self, folder, kustomization)
            kustomization["components"] = self._add_resources(folder, kustomization, "components")
            self._add_named_files(folder, kustomization)
            patches.mark(self, folder, kustomization)
            for key in ("generators", "transformers", "validators"):
                self._add_plugins(folder, kustomization, key)
            # This also lets Kustomize accept a kustomization whose resources are all left out.
            kustomization["buildMetadata"] = ["originAnnotations"]
            self.kustomizations[folder] = kustomization
        finally:
            self._open.pop()

    def _add_resources(self, folder: Path, kustomization: Json, key: str) -> list[str]:
        names = []
        for reference, at in fields.paths_under(kustomization, key):
            with self.problems.gather():
                try:
                    path = self._add_resource(folder, reference, at, is_component=key == "components")
                except NotInRepository as error:
                    self.layer.record(error.doubt)
                    path = None
                if path:
                    names.append("./" + Path(os.path.relpath(path, folder)).as_posix())
                else:
                    self.is_incomplete = True
        return names

    def _add_resource(self, folder: Path, reference: str, at: Location, *, is_component: bool) -> Path | None:
        if fields.is_remote(reference) and not self.tree.exists(folder / reference):
            return remote.add(self, folder, reference, at)
        path = self.tree.resolve(folder, reference, at)
        if self.tree.is_folder(path):
            file = self.tree.kustomization_in(path)
            # Without its component, an overlay would give other pods than the cluster gets.
            if file and not is_component and self.layer.intake.skips(self.tree.on_disk(file)):
                return None
            return self.add_folder(path, at)
        if self.layer.intake.skips(self.tree.on_disk(path)):
            return None
        self.add_file(folder, reference, at)
        self.manifests.append(path)
        return path

    def add_file(self, folder: Path, reference: str, at: Location) -> Path:
        """Stage a file that Kustomize reads by this reference."""
        if fields.is_address(reference):
            cause = f"this kustomization reads {downloads.public(reference)}, which is not in the repository"
            raise NotInRepository(cause, at, "Copy the file into the repository, and name the copy.")
        if Path(reference).is_absolute():
            raise input_error(
                at, f"{reference} is an absolute path", "Name it relative to the kustomization."
            )
        path = self.tree.resolve(folder, reference, at)
        if not self.tree.is_file(path):
            self.layer.require_filled(reference, at)
        if path not in self._contents:
            self._contents[path] = self._content(self.tree.on_disk(path), at)
        return path

    def _content(self, file: Path, at: Location) -> bytes:
        intake = self.layer.intake
        if file.suffix.lower() in (*files.SUFFIXES, ".env"):
            with intake.reading(file):
                text = intake.text(file, at)
                if file.suffix.lower() != ".env":
                    intake.warn_if_blank(file, text)
                return text.encode()
            return b""
        intake.included.add(file)
        return files.read_bytes(file, at)

    def leave_out(self, doubt: Doubt) -> None:
        self.layer.record(doubt)
        self.is_incomplete = True

    def add_content(self, path: Path, content: bytes) -> None:
        """Stage a file of our own."""
        self._contents[path] = content

    def add_objects(self, folder: Path, items: list[Json]) -> str:
        """Stage objects that are in no file, such as a release's. Return the name to list as a resource."""
        name = f"placeproof-given-{len(self._given)}.yaml"
        self._given[folder / name] = items
        self._contents[folder / name] = "---\n".join(documents.dump(item) for item in items).encode()
        return name

    def _add_named_files(self, folder: Path, settings: Json) -> None:
        unwritten: list[str] = []
        for key in ("configMapGenerator", "secretGenerator"):
            for generator in maps(settings, key):
                generator = copy(generator)
                generator["kind"] = "Secret" if key == "secretGenerator" else "ConfigMap"
                self.generators.append((folder, generator))
                if self.layer.intake.lenient and (own := generated.unwritten(self, folder, generator)):
                    self.unwritten.append((folder, generator, own))
                    unwritten += own
        for reference, at in fields.files_named_in(settings):
            if reference not in unwritten:
                with self.problems.gather():
                    self.add_file(folder, reference, at)

    def _add_plugins(self, folder: Path, kustomization: Json, key: str) -> None:
        """Keep the plugins that are built into Kustomize. Any other is a program, and is never run."""
        kept: list[Json] = []
        for index in range(len(fields.paths_under(kustomization, key))):
            for plugin in self._plugins_in(folder, kustomization[key], index):
                if plugin["apiVersion"] == "builtin" and plugin["kind"] != "HelmChartInflationGenerator":
                    plugin = fields.normalized(plugin)
                    self._add_named_files(folder, plugin)
                    kept += patches.marked_plugin(self, folder, plugin)
                elif self.layer.intake.kept([plugin]):
                    cause = f"{title(plugin)} is a Kustomize plugin, and placeproof never runs one"
                    fix = ignoring(plugin, "Give its output as a manifest.")
                    if key == "transformers":
                        raise NotInRepository(cause, place(plugin), fix)
                    self.leave_out(Doubt(Code.NOT_IN_REPOSITORY, cause, place(plugin), fix))
        kustomization[key] = [self.add_objects(folder, kept)] if kept else []

    def _plugins_in(self, folder: Path, entries: Seq, index: int) -> list[Json]:
        from placeproof.gitops.kustomize import build

        entry = entries[index]
        at = place(entries, index)
        if "\n" in entry:
            return objects.flatten(documents.embedded(entries, index), at)
        if not fields.is_address(entry) and self.tree.is_folder(self.tree.resolve(folder, entry, at)):
            inner = Staging(self.layer, self.tree)
            inner._open = list(self._open)
            inner.argo_settings = self.argo_settings
            return build(inner, inner.add_folder(self.tree.resolve(folder, entry, at), at))
        return objects.flatten(self.documents(self.add_file(folder, entry, at)), at)

    def has(self, path: Path) -> bool:
        return path in self._contents

    def text(self, path: Path) -> str:
        return self._contents.get(path, b"").decode(errors="replace")

    def texts_of_settings(self) -> list[str]:
        """Return the staged files that are no manifests, such as those with replacements."""
        return [self.text(path) for path in self._contents.keys() - set(self.manifests)]

    def documents(self, path: Path) -> list[Any]:
        if path in self._given:
            return self._given[path]
        return documents.parse(self.text(path), str(self.tree.on_disk(path)))

    def remember_secrets(self) -> None:
        """Kustomize's errors quote their input, so note what in it is secret."""
        secrets = self.layer.context.secrets
        for folder, generator in self.generators:
            if generator["kind"] == "Secret":
                lines = [literal for literal, _ in texts_at(generator, "literals")]
                for reference, _ in fields.files_named_in(generator):
                    lines += self.text(Path(os.path.normpath(folder / reference))).splitlines()
                secrets.add([lines, [line.partition("=")[2] for line in lines]])
        for patch in self.patches:
            if patch.kind == "Secret":
                secrets.add([[part.get("data"), part.get("stringData")] for part in patch.parts])

    def inputs(self, kustomizations: dict[Path, Json]) -> tuple[Path, dict[str, bytes]]:
        """Return the folder that holds all staged files, and each file by its path from there."""
        contents = dict(self._contents)
        for folder, kustomization in kustomizations.items():
            contents[folder / "kustomization.yaml"] = documents.dump(kustomization).encode()
        # A reference may pass through the folder above, as ../base/x.yaml does when it is written in base.
        top = Path(os.path.commonpath([path.parent for path in contents])).parent.parent
        return top, {os.path.relpath(path, top): content for path, content in contents.items()}
