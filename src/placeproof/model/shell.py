"""Tells a line of a script that only reads from one that could change something."""

from __future__ import annotations

import re
import shlex

_LONGEST = 4000
_LINE = re.compile(r"(?:[^\n]*[\\|]\n){0,20}[^\n]*")  # with the lines that continue it
_QUERY = re.compile(r"\b(kubectl get|jq|grep) ")
# Any other command could write. Before one of these may stand a keyword, or a variable that takes its output.
_READER = re.compile(
    r"((if|elif|while|until|then|else|do|!|local|export|\w+=\S*)( |$))*"
    r"((kubectl (get|describe)|helm template|jq|grep|echo|cat|head|tail|cut|sort|uniq|wc|column|awk"
    r"|test|\[\[?|true|exit|fi|done)( .*)?)?",
    re.DOTALL,
)
# It assigns a value, builds one, or writes to a file.
_JQ_WRITES = re.compile(r"(?<![=!<>])=(?!=)|:\s*[\[{\"$]| >>? ?(?!/dev/|&|\d)[^ >=]")
_HERE = "\0"


def only_reads(text: str, position: int) -> bool:
    """Return whether a place in a script is in a query, on a line whose commands all change nothing."""
    start = text.rfind("\n", 0, position) + 1
    found = _LINE.match(text, start, start + _LONGEST)
    if not found or len(found[0]) == _LONGEST or not _QUERY.search(text, start, position):
        return False
    try:
        commands = _commands(text[start:position] + _HERE + text[position : found.end()])
    except ValueError:  # a quote goes on past the line, or hides a command
        return False
    is_in_query = any(_QUERY.search(own.partition(_HERE)[0]) for own in commands if _HERE in own)
    filters = (command.partition("jq ")[2] for command in commands)
    return is_in_query and all(map(_READER.fullmatch, commands)) and not any(map(_JQ_WRITES.search, filters))


def _commands(line: str) -> list[str]:
    """Return a line's commands without their quotes. One inside `$(…)` counts on its own."""
    line = re.sub(r'"(\$\(.*?\))"', r"\1", line.replace("\\\n", " "))
    lexer = shlex.shlex(line, posix=True, punctuation_chars="();|&")
    lexer.whitespace_split = True
    commands: list[list[str]] = []
    opened: list[list[str]] = [[]]
    for word in lexer:
        if "$(" in word or "`" in word:
            raise ValueError(word)
        if word.strip("();|&") or not word or (word == "&" and opened[-1] and opened[-1][-1].endswith(">")):
            opened[-1].append(word)
            continue
        for mark in word:
            if mark != "(":
                commands.append(opened.pop())
            if mark != ")" or not opened:
                opened.append([])
    return [" ".join(words) for words in (*commands, *opened)]
