"""What discovery is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the command line says. Paths are absolute."""

    folder: Path
    # Each cluster, after the folder whose workloads run on it.
    clusters: Sequence[tuple[Path, Path]] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    judge_as: str | None = None

    @staticmethod
    def pattern(glob: str) -> str:
        """Return an --ignore glob from the folder. As in .gitignore, a bare name matches at any depth."""
        return glob.removeprefix("./") if "/" in glob.rstrip("/") else f"**/{glob}"
