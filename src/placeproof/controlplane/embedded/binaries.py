"""Where the embedded backend's programs are."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from placeproof import tools
from placeproof.errors import ClusterError
from placeproof.options import Options

PATCHES = {
    "1.29": "1.29.4",
    "1.30": "1.30.3",
    "1.31": "1.31.4",
    "1.32": "1.32.3",
    "1.33": "1.33.4",
    "1.34": "1.34.3",
}
_ETCD = tools.Package("etcd", "3.4.16", ("etcd",))
_SERVERS = ("kube-apiserver", "kube-scheduler", "kube-controller-manager")


def locate(minor: str, options: Options) -> dict[str, Path]:
    if options.bin_dir:
        programs = {name: Path(options.bin_dir).absolute() / name for name in ("etcd", *_SERVERS)}
        # The controller manager is needed only by some policies, and is checked when one starts it.
        for name in ("etcd", *_SERVERS[:2]):
            if not os.access(programs[name], os.X_OK):
                fix = (
                    "Put etcd, kube-apiserver, kube-scheduler and kube-controller-manager there, or unset it."
                )
                raise ClusterError(f"PLACEPROOF_BIN_DIR has no program {programs[name]}\n  {fix}")
        return programs
    if sys.platform != "linux":
        raise tools.Unavailable(
            "its programs are built for Linux only\n  Install Docker, and use --backend kind."
        )
    servers = tools.fetch(tools.Package("kubernetes-server", PATCHES[minor], _SERVERS))
    return {"etcd": tools.fetch(_ETCD) / "etcd", **{name: servers / name for name in _SERVERS}}
