"""Real git repositories in temporary folders."""

import os
import subprocess

_SETTINGS = ("user.name=tests", "user.email=tests@example.invalid", "protocol.file.allow=always")


def git(folder, *arguments):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    return subprocess.run(
        ["git", *(part for each in _SETTINGS for part in ("-c", each)), *map(str, arguments)],
        cwd=folder,
        env=environment | {"GIT_CONFIG_GLOBAL": os.devnull},
        check=True,
        capture_output=True,
        text=True,
    ).stdout.strip()


def commit(folder):
    """Everything in the folder, which becomes a repository if it is not one."""
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message=step")
    return folder


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
