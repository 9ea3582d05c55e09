"""A program: download NAME VERSION FOLDER SECONDS unpacks one conda package in FOLDER/package."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import threading
from pathlib import Path
from typing import NoReturn


async def _download(name: str, version: str, work: Path) -> None:
    from rattler import Client, Gateway, Subdir, package_streaming

    subdir = Subdir.current()
    client = Client.default_client()
    gateway = Gateway(cache_dir=work / "index", client=client)
    channel = os.environ["PLACEPROOF_CHANNEL"]
    # The programs are self-contained Go binaries, so the package's dependencies are not needed.
    answers = await gateway.query([channel], [subdir], [f"{name} =={version}"], recursive=False)
    records = [record for answer in answers for record in answer]
    if not records:
        raise LookupError(f"it has no build for {subdir}")
    record = max(records, key=lambda build: (build.build_number, build.file_name))
    print(f"progress downloading {(record.size or 0) / 1e6:.0f} MB", flush=True)
    sha256, _ = await package_streaming.download_and_extract(client, record.url, work / "package")
    if sha256 != record.sha256:
        raise ValueError("the download does not match the channel's SHA-256")


async def _watched(name: str, version: str, work: Path, timeout_seconds: float) -> None:
    """Download a package, and give up if nothing arrives for a while. A slow transfer may go on."""
    task = asyncio.create_task(_download(name, version, work))
    size = 0
    idle_seconds = 0.0
    pause = min(3, timeout_seconds)
    while not (await asyncio.wait([task], timeout=pause))[0]:
        size_before = size
        size = _size(work)
        idle_seconds = idle_seconds + pause if size == size_before else 0
        if idle_seconds >= timeout_seconds:
            _leave(f"nothing arrived for {timeout_seconds:g} s (PLACEPROOF_TIMEOUT)")
        print(f"progress {size / 1e6:.0f} MB so far", flush=True)
    task.result()


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # temporary files come and go
                total += Path(parent, name).stat().st_size
    return total


def _leave(message: str) -> NoReturn:
    try:
        print(message, flush=True)
    finally:
        os._exit(0)


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        asyncio.run(_watched(sys.argv[1], sys.argv[2], Path(sys.argv[3]), float(sys.argv[4])))
    except BaseException as error:
        _leave(" ".join(str(error).split()) or type(error).__name__)
    _leave("done")
