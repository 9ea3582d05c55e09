"""Programs from conda-forge, fetched on first use into the user's cache."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from placeproof import limits, progress
from placeproof.tools.running import ToolError

_RECORD = "checked.json"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    programs: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Unavailable(ToolError):
    """A package is not in the cache and cannot be fetched."""


def cache_dir() -> Path:
    return Path(
        os.environ.get("PLACEPROOF_CACHE_DIR") or platformdirs.user_cache_dir("placeproof")
    ).absolute()


def on_path_or_fetched(package: Package) -> Path:
    """Return a package's one program. It is the user's own, if that is on PATH."""
    [program] = package.programs
    on_path = shutil.which(program)
    if on_path:
        return Path(on_path).absolute()
    return fetch(package) / (f"{program}.exe" if sys.platform == "win32" else program)


def fetch(package: Package) -> Path:
    """Return the folder with a package's programs. A cached, intact copy needs no network and no writing."""
    home = cache_dir() / f"{package.name}-{package.version}"
    _sweep()
    if _intact(home):
        return home
    from filelock import FileLock, Timeout

    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{home}.lock")
        try:
            held = lock.acquire(timeout=0)
        except Timeout:
            progress.say(f"waiting for another run, which is fetching {package}")
            held = lock.acquire()
        with held:
            if not _intact(home):
                _install(package, home)
    except OSError as error:
        fix = "Free some space, or set PLACEPROOF_CACHE_DIR to a folder that you can write to."
        raise Unavailable(f"cannot store {package} in {home.parent}: {error.strerror}\n  {fix}") from None
    return home


def _sweep() -> None:
    """Remove the downloads that killed runs left. A live one holds its lock."""
    with contextlib.suppress(OSError):
        for work in list(cache_dir().glob("*-[0-9]*.partial")):
            from filelock import FileLock

            lock = work.with_suffix(".lock")
            if lock.exists():
                with contextlib.suppress(OSError), FileLock(lock, timeout=0):
                    shutil.rmtree(work)


def _channel() -> str:
    return os.environ.get("PLACEPROOF_CHANNEL") or "conda-forge"


def _public(text: str) -> str:
    """Return a text without the password or token that a mirror's address can hold."""
    return re.sub(r"(?<=://)[^/\s]*@|(?<=/t/)[^/\s]+/", "", text)


def _install(package: Package, home: Path) -> None:
    state = "the cached copy is damaged" if home.exists() else "first use"
    progress.say(f"fetching {package} from {_public(_channel())} into {home.parent} ({state})")
    # The lock makes this folder ours, so anything in it was left by a run that was killed.
    work = Path(f"{home}.partial")
    shutil.rmtree(work, ignore_errors=True)
    try:
        ready = work / "ready"
        ready.mkdir(parents=True)
        _download(package, work)
        for program in package.programs:
            names = (f"bin/{program}", f"bin/{program}.exe", f"Library/bin/{program}.exe")
            unpacked = next(filter(Path.is_file, (work / "package" / name for name in names)), None)
            if unpacked is None:
                raise Unavailable(f"{package} from {_public(_channel())} has no program {program}")
            unpacked.rename(ready / unpacked.name)
        record = {path.name: [*_stamp(path), _checksum(path)] for path in ready.iterdir()}
        (ready / _RECORD).write_text(json.dumps(record))
        shutil.rmtree(home, ignore_errors=True)
        ready.rename(home)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _download(package: Package, work: Path) -> None:
    # py-rattler can crash the interpreter at exit, so it gets a process of its own.
    script = Path(__file__).with_name("download.py")
    command = [sys.executable, "-P", str(script), package.name, package.version, str(work)]
    command.append(str(limits.timeout_seconds()))
    with subprocess.Popen(
        command,
        # Other users can see arguments, but not variables. Temporary files go where they are swept.
        env={**os.environ, "PLACEPROOF_CHANNEL": _channel(), "TMPDIR": str(work)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as child:
        assert child.stdout
        try:
            said = []
            for line in child.stdout:
                if line.startswith("progress "):
                    progress.say(f"  {package}: {line.removeprefix('progress ').strip()}")
                else:
                    said.append(line.strip())
        except BaseException:
            child.kill()
            raise
    if said[-1:] != ["done"]:
        reason = " ".join(said[-4:]) or f"the download ended with status {child.returncode}"
        fix = (
            f"Check the network, HTTPS_PROXY and the free space in {work.parent}, or name a mirror in"
            " PLACEPROOF_CHANNEL. After one fetch, runs work offline."
        )
        raise Unavailable(_public(f"cannot fetch {package} from {_channel()}: {reason}") + f"\n  {fix}")


def _intact(home: Path) -> bool:
    """Return whether a cached package's programs are as they were when it was fetched."""
    try:
        record = json.loads((home / _RECORD).read_text())
        return bool(record) and all(
            os.access(home / name, os.X_OK)
            # Reading 300 MB on every run is slow, so only a file that was touched is read again.
            and (_stamp(home / name) == (size, time) or _checksum(home / name) == checksum)
            for name, (size, time, checksum) in record.items()
        )
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _checksum(path: Path) -> int:
    """Return a quick checksum that shows damage on disk. A download is checked by the channel's SHA-256."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
