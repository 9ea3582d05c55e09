"""Follows a page of the docs as its reader would."""

import re
import shlex

from support import write
from support.command import call

FENCE = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def follow(page, folder):
    """Save each block that starts with its file's name, and run each console block. Return the exit codes.

    Each line that is shown must be printed, in that order. A line that is only "…" stands for any lines.
    """
    codes = []
    for language, text in FENCE.findall(page.read_text()):
        name = re.match(r"# (\S+\.ya?ml)\n", text)
        if language == "yaml" and name:
            write(folder / name[1], text)
        elif language == "console":
            for command, shown in re.findall(r"^\$ placeproof (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                result = call(*shlex.split(command, comments=True), cwd=folder)
                assert_shown(shown, result.stdout)
                codes.append(result.returncode)
    return codes


def assert_shown(shown, printed):
    rest = printed
    for line in shown.splitlines():
        if line.strip() not in ("", "…"):
            assert line in rest, printed
            rest = rest.partition(line)[2]
