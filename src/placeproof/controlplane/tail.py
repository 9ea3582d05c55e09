"""The end of a dead component's log."""

from __future__ import annotations

from pathlib import Path


def tail(log: Path) -> str:
    try:
        # A Go program that panics says why, and then buries it under its stacks.
        end = log.read_bytes()[-200_000:].partition(b"\ngoroutine ")[0]
    except OSError:
        return "  (it cannot be read)"
    lines = end.decode(errors="replace").rstrip().splitlines()
    return "\n".join(f"  {line[:400]}" for line in lines[-15:]) or "  (it is empty)"
