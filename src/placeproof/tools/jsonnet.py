"""A program that evaluates one Jsonnet file with go-jsonnet. It takes and gives one JSON object.

Only the end of its process can stop the evaluator. It imports nothing of ours, so that it starts fast.
"""

from __future__ import annotations

import json
import os
import re
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

MODULE = "_gojsonnet"
_UNWANTED_ARGUMENT = re.compile(r"RUNTIME ERROR: function has no parameter (.*)\n\s*Top-level function call")


def candidates(folder: str, reference: str, libraries: Sequence[str]) -> list[str]:
    """Return where go-jsonnet looks for an import: beside the importer, then from the last library on."""
    return [os.path.normpath(Path(start, reference)) for start in (folder, *reversed(libraries))]


def is_inside(path: str, root: str, real_roots: Sequence[str]) -> bool:
    """Return whether a path stays in the repository, by its own parts and through its links."""
    if "\0" in path or not Path(path).is_relative_to(root):
        return False
    return any(map(Path(os.path.realpath(path)).is_relative_to, real_roots))


def stamp(path: str) -> list[int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class _Evaluator:
    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._seen: dict[str, list[int] | None] = {}  # each path that was tried, as it then was
        self._read: dict[str, bytes] = {}
        self._refusal: dict[str, str] = {}  # the binding garbles the words of an importer's error
        self._answering = threading.Lock()

    def run(self) -> NoReturn:
        request = self._request
        sys.path.append(request["module_folder"])
        evaluate = import_module(MODULE).evaluate_snippet
        settings = request["settings"]
        # The file itself is imported too, so that it is checked as any other is.
        snippet = f"import {json.dumps(request['file'], ensure_ascii=False)}"
        threading.Thread(target=self._watch, daemon=True).start()
        while True:
            try:
                output = evaluate("<file>", snippet, import_callback=self._import, **settings)
            except (RuntimeError, ValueError) as error:
                if self._drops_argument(str(error)):
                    continue
                self._answer(error=str(error)[:10_000], **self._refusal)
            if len(output) > request["output_bytes"]:
                self._answer(limit="output")
            self._answer(output=output)

    def _drops_argument(self, error: str) -> bool:
        """Only the evaluator knows which parameters the file's function has."""
        unwanted = _UNWANTED_ARGUMENT.match(error)
        if not unwanted or not self._request["arguments_are_offered"]:
            return False
        given = (self._request["settings"][key] for key in ("tla_vars", "tla_codes"))
        return any(arguments.pop(unwanted[1], None) is not None for arguments in given)

    def _import(self, folder: str, reference: str) -> tuple[str, bytes]:
        request = self._request
        why = "missing"
        for path in candidates(folder, reference, request["libraries"]):
            if path in self._read:
                return path, self._read[path]
            if not is_inside(path, request["root"], request["real_roots"]):
                why = "outside"
                if os.path.lexists(path):
                    break
                continue
            self._seen[path] = stamp(path)
            if Path(path).is_file():
                why = "unreadable"
                with suppress(OSError):
                    self._read[path] = Path(path).read_bytes()
                    return path, self._read[path]
                break
        self._refusal = {"refusal": why, "reference": reference}
        raise RuntimeError(why)

    def _watch(self) -> None:
        """Go reserves far more memory than it uses, so the system's own limits would not do."""
        while True:
            time.sleep(0.02)
            if _resident_bytes() > self._request["memory_bytes"]:
                self._answer(limit="memory")
            if time.process_time() > self._request["seconds"]:
                self._answer(limit="time")

    def _answer(self, **answer: str) -> NoReturn:
        with self._answering:
            try:
                print(json.dumps({**answer, "seen": dict(self._seen), "read": list(self._read)}), flush=True)
            finally:
                os._exit(0)


def _resident_bytes() -> int:
    import resource

    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's own peak includes that of the parent.
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


if __name__ == "__main__":
    _Evaluator(json.load(sys.stdin)).run()
