"""The files that a layer may read."""

from __future__ import annotations

import os
from pathlib import Path

from placeproof.errors import Location, input_error, shown
from placeproof.files import files, folders, repository_root


class Tree:
    """The files on disk. If there is a `root`, no path may lead out of it."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = root
        self._real_roots = repository_root.real_roots(root) if root else []

    def resolve(self, folder: Path, reference: str, at: Location) -> Path:
        """Return the path that a reference names, from a folder."""
        if "\0" in reference:
            raise input_error(at, "this path holds a null character", "Remove it.")
        path = Path(os.path.normpath(folder / reference))
        self.check(path, at)
        return path

    def from_root(self, reference: str, at: Location) -> Path:
        """Return the path that a reference names from the root. A slash at its start means the root too."""
        assert self.root
        return self.resolve(self.root, reference.lstrip("/"), at)

    def check(self, path: Path, at: Location) -> None:
        """Raise an InputError if a path leads out of the root, by its own parts or through a link."""
        if self.root and not self.holds(path):
            cause = f"{shown(path)} leads outside the root, {self.root}"
            fix = "Correct the path or the link. If the repository starts higher up, set the policy's root."
            raise input_error(at, cause, fix)

    def holds(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(root) for root in self._real_roots)

    def on_disk(self, path: Path) -> Path:
        return path

    def followed(self, folder: Path, start: Path) -> Path:
        """Return where a link to a folder leads, since that is where its `..` starts from.

        A link above `start`, the policy's folder, is left in the path, so that `ignore` still matches it.
        """
        real = Path(os.path.realpath(folder))
        if real != folder:
            for above in (start, *start.parents):
                if real.is_relative_to(os.path.realpath(above)):
                    return above / real.relative_to(os.path.realpath(above))
        return real

    def is_file(self, path: Path) -> bool:
        return files.is_file(path)

    def is_folder(self, path: Path) -> bool:
        return files.is_folder(path)

    def exists(self, path: Path) -> bool:
        return self.is_file(path) or self.is_folder(path)

    def files_below(self, folder: Path) -> list[Path]:
        """Return every file below a folder, hidden ones too, in order."""
        below = files.folders(folder, hidden=True)
        return sorted(path for inner in below for path in inner.iterdir() if files.is_file(path))

    def kustomization_in(self, folder: Path) -> Path | None:
        return next((folder / name for name in folders.KUSTOMIZATIONS if self.is_file(folder / name)), None)


class Artifact(Tree):
    """Files of the repository under other names, as Flux's ArtifactGenerator lays them out."""

    ROOT = Path(Path.cwd().anchor, "@artifact")

    def __init__(self, copies: dict[Path, Path]) -> None:
        """`copies` maps each path below ROOT to the file on disk."""
        super().__init__(self.ROOT)
        self._copies = copies
        self._folders = {folder for path in copies for folder in path.parents}

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.ROOT)

    def on_disk(self, path: Path) -> Path:
        return self._copies.get(path, path)

    def followed(self, folder: Path, start: Path) -> Path:
        return folder

    def is_file(self, path: Path) -> bool:
        return path in self._copies

    def is_folder(self, path: Path) -> bool:
        return path in self._folders

    def files_below(self, folder: Path) -> list[Path]:
        return sorted(path for path in self._copies if path.is_relative_to(folder))
