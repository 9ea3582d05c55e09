"""Which version of a remote module a call gets."""

from __future__ import annotations

import re

from placeproof.terraform.values import BlockInstance

Version = tuple[int, int]
_LAST_MINOR = 999


def newest_allowed(call: BlockInstance, last_major: int) -> Version:
    """Return the newest version that a call allows, which is the one that `terraform init` takes."""
    tag = re.search(r"[?&]ref=v?([0-9]+\.[0-9.]+)(&|$)", call.literal("source"))
    newest = (last_major, _LAST_MINOR)
    for sign, numbers in re.findall(
        r"([<>=~!]*)\s*v?([0-9][0-9.]*)", tag[1] if tag else call.literal("version")
    ):
        major, *rest = (int(number) for number in numbers.split(".") if number)
        minor = rest[0] if rest else 0
        if sign == "~>" and len(rest) < 2:
            newest = min(newest, (major, _LAST_MINOR))
        elif sign == "<" and not any(rest[1:]):
            newest = min(newest, (major, minor - 1) if minor else (major - 1, _LAST_MINOR))
        elif sign in ("", "=", "~>", "<", "<="):
            newest = min(newest, (major, minor))
    return newest
