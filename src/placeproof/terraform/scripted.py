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
_LOADED = r"""(\S*(?:terraform|\.auto)\.tfvars)(?:\.json)?(?![\w.])"""  # without being asked for
_WRITES_FILE = re.compile(rf"(?:>|\btee\b(?:\s+-a)?|\b(?:curl|wget)\b.*\s(?:-\w*[oO]|--output))\s*{_LOADED}")
_COPIES_FILE = re.compile(rf"""\b(?:cp|mv|ln)\s+(?:-\S+\s+)*["']?([^\s"'-][^\s"']*)["']?\s+{_LOADED}""")
_FETCHES_FILE = re.compile(rf"""\bcp\s+(?:-\S+\s+)*(?=\S+://){_LOADED}["']?\s+\S*[./](?!\S)""")  # to a folder
_IN_MESSAGE = re.compile(r"""\b(echo|printf)\s+(-\w+\s+)*("[^"]*|'[^']*)$""")
_SPELT_OUT = re.compile(r"(?<!<)<<(?!<)|\b(echo|printf)\b.*=")
_RUN = re.compile(
    rf"(?:terraform|tofu|{COMPUTED})\s+(?:-\S+\s+)*(plan|apply|destroy|import|refresh)\b([^;&|>]*)"
)
_STEP_NAME = re.compile(r"(- )?(name|displayName|description):")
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
                is_read = match[1].count(COMPUTED) == 1 and pattern is _IN_ENVIRONMENT  # as in $TF_VAR_name
                name = re.sub(f"{COMPUTED}.*", "" if is_read else ".*", match[1])
                yield Setting(at, name, match[2], is_flag=pattern is _FLAG)
    for at, match in (*script.search(_WRITES_FILE), *script.search(_FETCHES_FILE)):
        following = next((line for own, line in script.lines if own.line > at.line), "")
        is_pasted = "<<" in match.string and re.fullmatch(rf"{COMPUTED}\w*{COMPUTED}", following)
        if _SPELT_OUT.search(match.string) and not is_pasted:
            yield Setting(at, _keys_in(script.text))
        elif not _holds_secrets(match[1]):
            yield Setting(at, ".*")
    for at, match in (*script.search(_FILE), *_copies(script)):
        paths = scripts.files_named(match[1], top, SUFFIXES)
        others = (path for path in paths if not path.name.endswith(SUFFIXES))
        yield from (Setting(at, _keys_in(unread.text_of(path))) for path in others)
        if not paths and not any(map(_holds_secrets, match.groups())):
            yield Setting(at, ".*")


def _copies(script: Script) -> Iterator[tuple[Location, re.Match[str]]]:
    """A command in a message, as in `echo "Run: cp a b"`, is not run."""
    for at, match in script.search(_COPIES_FILE):
        if not _IN_MESSAGE.search(match.string, 0, match.start()):
            yield at, match


def _holds_secrets(reference: str) -> bool:
    """Secrets are kept out of git, and are taken to fill only the variables that have no value."""
    return re.search("(?i)secret|credential", Path(reference).name.split(COMPUTED)[-1]) is not None


def _keys_in(text: str) -> str:
    return "|".join(re.findall(r"""([\w-]+)\\?"?\s*[=:]""", text))


def runs(script: Script, folder: Path) -> Iterator[list[str] | None]:
    """Yield the files of variables of each run. None is a run whose files are not all shown."""
    shown = 0
    is_about_it = folder.name in script.text or script.path.is_relative_to(folder)
    has_hidden_files = "TF_CLI_ARGS" in script.text or any(
        not _holds_secrets(match[2]) for _, match in _copies(script)
    )
    own_flags = re.findall(r"""(\w+)\s*[:?]?=\s*["']?-""", script.text)  # such as YES=-auto-approve
    for _, match in script.search(_RUN):
        command, arguments = match.groups()
        references = _FILE.findall(arguments)
        shown += len(references)
        entered = re.search(rf"""-chdir=\S*?([\w{COMPUTED}.-]+)[/"']*\s""", match[0])
        is_elsewhere = entered and re.fullmatch(r"[\w-]+", entered[1]) and entered[1] != folder.name
        if is_elsewhere or _STEP_NAME.match(match.string):
            continue
        if references:
            more = re.findall(rf"""\s["']?{COMPUTED}(\w*)""", _FILE.sub("", arguments))
            yield None if set(more).difference(own_flags) else references
        elif is_about_it and command in ("plan", "apply") and _NO_VALUES.fullmatch(arguments):
            yield None if has_hidden_files else []
    if shown < len(list(script.search(_FILE))):
        yield None
