"""The folder that paths in Flux's and Argo CD's objects start from, and cannot lead out of."""

from __future__ import annotations

import os
from pathlib import Path

from placeproof.files import files

# In a revision that `diff` has written out, this file holds the path of the working tree.
EXPORT_MARK = Path(".git", "placeproof-working-tree")


def git_top(folder: Path) -> Path | None:
    """Return the top of the git repository that a folder is in."""
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


def real_roots(root: Path) -> list[Path]:
    """Return the folders that a link below `root` may lead into.

    In a revision, the files that git does not track are links into the working tree.
    """
    roots = [Path(os.path.realpath(root))]
    top = git_top(root)
    if top and files.is_file(top / EXPORT_MARK):
        working_tree = Path(os.fsdecode((top / EXPORT_MARK).read_bytes()))
        roots.append(working_tree / root.relative_to(top))
    return roots
