"""What a repository's scripts give Terraform: the values of variables, and the files of them to load."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from placeproof.errors import Location
from placeproof.files import scripts, unread
from placeproof.files.scripts import COMPUTED, Script
from placeproof.terraform import UNIT, is_module

SUFFIXES = (".tfvars", ".tfvars.json")
_THEN = r"""[=\s"',\\]+"""
_PLAIN_VALUE = r"""(?:\s*[=:]\s*["']?([\w./-]+)["']*(?=$|\s+(?:-|terra|tofu)))?"""
_IN_ENVIRONMENT = re.compile(rf"TF_VAR_([\w{COMPUTED}-]+){_PLAIN_VALUE}")
_FLAG = re.compile(rf"(?<![\w-])--?var{_THEN}([\w-]+(?==)|{COMPUTED}){_PLAIN_VALUE}")
_FILE = re.compile(rf"""(?<![\w-])--?var-file{_THEN}([^\s"',;)\\]+)""")
_WRITES_FILE = re.compile(r"(?:>|\btee\b)\s*\S*(?:terraform|\.auto)\.tfvars")
_RUN = re.compile(
    rf"(?:terraform|tofu|{COMPUTED})\s+(?:-\S+\s+)*(plan|apply|destroy|import|refresh)\b([^;&|>]*)"
)
_NO_VALUES = re.compile(rf"(\s+-(?!-?var)[^\s{COMPUTED}]+)*\s*")


class Setting(NamedTuple):
    at: Location
    name: str  # a regular expression, since a name may be computed
    value: str | None = None  # if it is written out
    is_flag: bool = True  # a flag outranks every file, and the environment outranks none


def of_root(folder: Path, top: Path) -> list[Script]:
    program = "terragrunt|TF_VAR_" if (folder / UNIT).exists() else "terraform|tofu|TF_|-var-file"
    return [own for own in scripts.around(folder, top, is_module) if re.search(program, own.text)]


def settings(script: Script, top: Path) -> Iterator[Setting]:
    """Yield what a script sets. A .tfvars file that is in the repository is read like any other."""
    for pattern in (_IN_ENVIRONMENT, _FLAG):
        for at, match in script.search(pattern):
            if "placeproof " not in match.string:  # it has a --var too
                name = re.sub(f"{COMPUTED}.*", ".*", match[1])
                yield Setting(at, name, match[2], is_flag=pattern is _FLAG)
    for at, match in script.search(_WRITES_FILE):
        is_spelt_out = "<<" in match.string or "=" in match.string
        yield Setting(at, _keys_in(script.text) if is_spelt_out else ".*")
    for at, match in script.search(_FILE):
        paths = scripts.files_named(match[1], top, SUFFIXES)
        yield from (Setting(at, _keys_in(unread.text_of(own))) for own in paths if ".tfvars" not in own.name)
        # Secrets are kept out of git, and are taken to fill only the variables that have no value.
        if not paths and not re.search("(?i)secret|credential", Path(match[1]).name.split(COMPUTED)[-1]):
            yield Setting(at, ".*")


def _keys_in(text: str) -> str:
    return "|".join(re.findall(r"""([\w-]+)\\?"?\s*[=:]""", text))


def runs(script: Script, folder: Path) -> Iterator[list[str] | None]:
    """Yield the files of variables of each run. None is a run whose files are not all shown."""
    shown = 0
    is_about_it = folder.name in script.text or script.path.is_relative_to(folder)
    for _, match in script.search(_RUN):
        command, arguments = match.groups()
        references = _FILE.findall(arguments)
        shown += len(references)
        if references:
            has_more = re.search(rf"\s{COMPUTED}", _FILE.sub("", arguments))
            yield None if has_more else references
        elif is_about_it and command in ("plan", "apply") and _NO_VALUES.fullmatch(arguments):
            yield None if "TF_CLI_ARGS" in script.text else []
    if shown < len(list(script.search(_FILE))):
        yield None
