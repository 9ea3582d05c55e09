"""A program: download NAME VERSION FOLDER unpacks one conda-forge package in FOLDER/package."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
from pathlib import Path
from typing import NoReturn


async def _download(name: str, version: str, work: Path) -> None:
    from rattler import Client, Gateway, Subdir, package_streaming

    subdir, client = Subdir.current(), Client.default_client()
    gateway = Gateway(cache_dir=work / "index", client=client)
    found = await gateway.query(["conda-forge"], [subdir], [f"{name} =={version}"], recursive=False)
    # The programs are self-contained Go binaries, so the package's dependencies are not needed.
    if not (records := [record for channel in found for record in channel]):
        raise LookupError(f"it has no build for {subdir}")
    record = max(records, key=lambda each: (each.build_number, each.file_name))
    print(f"progress downloading {(record.size or 0) / 1e6:.0f} MB", flush=True)
    target = work / "package"
    task = asyncio.create_task(package_streaming.download_and_extract(client, record.url, target))
    while not (await asyncio.wait([task], timeout=3))[0]:
        size = sum(path.stat().st_size for path in target.rglob("*") if path.is_file())
        print(f"progress {size / 1e6:.0f} MB unpacked", flush=True)
    if task.result()[0] != record.sha256:
        raise ValueError("the download does not match the channel's SHA-256")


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
        asyncio.run(_download(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
    except BaseException as error:
        _leave(" ".join(str(error).split()) or type(error).__name__)
    _leave("done")
