"""Tells a line of a script that only reads from one that could change something."""

from __future__ import annotations

import re
import shlex

_LONGEST = 4000
# With the lines that continue it, after a backslash or a pipe, or inside single quotes.
_LINE = re.compile(r"(?:\|[ \t]*(?:#[^\n]*)?\n|[ \t]#[^\n]*|\"[^\"\n]*\"|'[^']*'|\\\n|[^\n])*+")
_QUERY = re.compile(r"\b(kubectl get|jq|grep) ")
# Any other command could write. Before one of these may stand a keyword, or a variable that takes its output.
_READER = re.compile(
    r"((if|elif|while|until|then|else|do|!|local|export|\w+=\S*)( |$))*"
    r"((kubectl (get|describe)|helm template|jq|grep|echo|cat|head|tail|cut|sort|uniq|wc|column|awk"
    r"|test|\[\[?|true|exit|fi|done)( .*)?)?",
    re.DOTALL,
)
# It assigns a value, or builds one.
_JQ_WRITES = re.compile(r"(?<![=!<>])=(?!=)|:\s*([\[{\"]|\$(ARGS|ENV)|\$\w++(?!\.))")
_TO_FILE = re.compile(r" >>? ?(?!/dev/|&|\d)[^ >=]")
_HERE = "\0"


def only_reads(text: str, position: int) -> bool:
    """Return whether a place in a script is in a query, on a line whose commands all change nothing."""
    start = _start_of_line(text, position)
    found = _LINE.match(text, start, start + _LONGEST)
    if not found or not position < found.end() < start + _LONGEST or not _QUERY.search(text, start, position):
        return False
    try:
        commands = _commands(text[start:position] + _HERE + text[position : found.end()])
    except ValueError:  # a quote goes on past the line, or hides a command
        return False
    is_in_query = any(_QUERY.search(own.partition(_HERE)[0]) for own in commands if _HERE in own)
    filters = (command.partition("jq ")[2] for command in commands)
    writes = any(map(_JQ_WRITES.search, filters)) or any(map(_TO_FILE.search, commands))
    # An object that is kept in a variable is built for a later command.
    writes = writes or bool(re.search(r'\w="?\$\(.*\bjq .*\{', text[start:position], re.DOTALL))
    return is_in_query and all(map(_READER.fullmatch, commands)) and not writes


def _start_of_line(text: str, position: int) -> int:
    """Return where the line of a place starts. A filter of jq may have been opened some lines before."""
    opened = re.compile(r"\bjq (?:[^\n'\"#]|\"[^\n\"]*\")*'[^']*\Z").search(
        text, max(position - _LONGEST, 0), position
    )
    return text.rfind("\n", 0, opened.start() if opened else position) + 1


def _commands(line: str) -> list[str]:
    """Return a line's commands without their quotes. One inside `$(…)` counts on its own."""
    line = re.sub(r'"(\$\(.*?\))"', r"\1", line.replace("\\\n", " "))
    line = re.sub(r'^(\s*)watch( -\S+( \d+)?)* "([^"]*)"', r"\1\4", line)
    # Inside quotes, a `>` cannot write to a file unless awk reads it.
    if "awk" not in line:
        line = re.sub(r""""[^"]*"|'[^']*\'""", lambda quoted: quoted[0].replace(" > ", " >= "), line)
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
