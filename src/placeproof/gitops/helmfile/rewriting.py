"""Rewrites one of Helmfile's Go templates into one that Helm can evaluate.

Helm takes no new functions, so each of Helmfile's own becomes a call of a template in `functions`. Every
other call, field and condition is guarded, so that what is worked out from an unknown is unknown too.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections import deque
from functools import lru_cache
from typing import NamedTuple

from placeproof import limits
from placeproof.errors import Location, input_error

LINE_MARK = re.compile("\ue000(\\d+)\ue001")
_QUOTED = r""""(?:\\.|[^"\\\n])*"|`[^`]*`|'(?:\\.|[^'\\\n])*'"""
_ACTION = re.compile(rf"""\{{\{{(-\s)?(\s*/\*.*?\*/|(?:{_QUOTED}|[^"`'])*?)(\s-)?\}}\}}""", re.DOTALL)
_TOKEN = re.compile(rf"""{_QUOTED}|\)[.\w]*|:=|[^\s()|,:="`']+|\S""")
_LITERAL = re.compile(r"""["`'\d+-].*|\.\d.*|true|false|nil""", re.DOTALL)
_OLD_LINE = re.compile(r'(?m)^ and "" (\d+) ')
_ENTER = "{{ $pp := .run }}{{ $ = .dot }}{{ range list .dot }}"

# An unknown in an argument of these is still there in the result.
_COPYING = frozenset(
    """
    print printf println quote squote cat indent nindent trim toString toStrings toJson toRawJson
    toPrettyJson mustToJson list tuple dict or default coalesce
    """.split()  # noqa: SIM905
)
# These look at an argument itself, and not at what a map or a list holds.
_SHALLOW = frozenset(
    """
    values len first last rest initial reverse slice concat omit unset empty not kindIs kindOf typeIs typeOf
    merge mergeOverwrite mustMerge mustMergeOverwrite deepCopy mustDeepCopy join
    """.split()  # noqa: SIM905
)
# These look at the keys of a map too.
_BY_KEY = frozenset({"index", "hasKey", "keys", "pick", "pluck", "sprigGet"})
# These look at only some of their arguments. They pass the others on, or see to the unknowns in them.
_LOOKED_AT = {
    **dict.fromkeys(("tpl", "fail", "required"), slice(0)),
    **dict.fromkeys(("include", "setValueAtPath", "get", "getOrNil"), slice(1)),
    **dict.fromkeys(("set", "append", "prepend", "mustAppend", "push"), slice(-1)),
    "dig": slice(-2),
    "ternary": slice(-1, None),
}
_RENAMED = {"sprigGet": "get", "fromJson": "mustFromJson"}
_OWN = frozenset(
    {"get", "getOrNil", "dig", "setValueAtPath", "include", "tpl", "fail", "required", "env", "hasKey"}
)
_ABOUT_FILES = frozenset({"readFile", "readDir", "readDirEntries", "isFile", "isDir"})
_ASKED = frozenset(
    {"exec", "envExec", "fetchSecretValue", "expandSecretRefs", "fromYaml", "expandenv", "getHostByName"}
)
_KEEPS_LINES = re.compile(r"replace|(mustR|r)egexReplaceAll\w*|trim\w+|upper|lower")
_BY_CHANCE = re.compile(r"now|uuidv4|rand[A-Z]\w*")


class Rewritten(NamedTuple):
    name: str  # of the template in Helm
    text: str
    defined: dict[str, str]  # the names that it defines, with the names that those have in Helm
    at: Location

    def origin(self, line: int) -> Location:
        """Return the place in the user's file for a line that Helm complains of."""
        numbers = _OLD_LINE.findall("\n".join(self.text.split("\n")[:line]))
        return self.at._replace(line=int(numbers[-1])) if numbers else self.at


@lru_cache(maxsize=1024)
def rewrite(text: str, at: Location, *, marks_lines: bool) -> Rewritten:
    """`at` is where the text starts. With `marks_lines`, the output says which line gave each part."""
    name = hashlib.sha256(repr((text, at, marks_lines)).encode()).hexdigest()[:16]
    rewriter = _Rewriter(name, at, marks_lines)
    return Rewritten(name, rewriter.whole(text), rewriter.defined, at)


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class _Rewriter:
    def __init__(self, name: str, at: Location, marks_lines: bool) -> None:
        self.defined: dict[str, str] = {}
        self._name = name
        self._at = at
        self._marks_lines = marks_lines
        self._open: list[str] = []  # the keywords of the blocks that have not ended
        self._tokens: deque[str] = deque()
        self._variables = 0

    def whole(self, text: str) -> str:
        main: list[str] = []
        definitions: list[str] = []  # Go allows none inside the block that sets the dot
        end = 0
        for match in _ACTION.finditer(text):
            parts = definitions if "define" in self._open else main
            parts.append(self._text(text[end : match.start()]))
            before = "{{- " if match[1] else "{{"
            after = " -}}" if match[3] else "}}"
            body = self._action(match[2])
            if parts is main and "define" in self._open:
                main.append(f'{before}"" }}}}')
                definitions.append(f'{{{{{body}}}}}{_ENTER}{{{{""{after}')
            elif parts is definitions and not self._open:
                definitions.append(f"{before}end }}}}{{{{ end }}}}")
                main.append(f'{{{{""{after}')
            else:
                # Each action starts a line, and the empty action before it names the line that it had.
                parts.append(f'{before}\n and "" {self._at.line} }}}}{{{{{body}{after}')
            self._at = self._at._replace(line=self._at.line + match[0].count("\n"))
            end = match.end()
        main.append(self._text(text[end:]))
        if self._open:
            raise self._error(f"an {{{{ end }}}} is missing for {self._open[-1]}")
        return "".join([_ENTER, *main, "{{ end }}", *definitions])

    def _error(self, cause: str) -> Exception:
        return input_error(self._at, f"this template is not valid: {cause}", "Correct the template.")

    def _text(self, text: str) -> str:
        lines = []
        for index, line in enumerate(text.split("\n")):
            self._at = self._at._replace(line=self._at.line + bool(index))
            if "{{" in line:
                raise self._error("an action or a quotation is not closed")
            content = line.lstrip()
            # Beside other text, a mark does not change what `{{-` and `-}}` trim.
            if content and self._marks_lines and "define" not in self._open:
                line = f"{line.removesuffix(content)}\ue000{self._at.line}\ue001{content}"
            lines.append(line)
        return "\n".join(lines)

    def _action(self, body: str) -> str:
        if body.lstrip().startswith("/*"):
            return '""'
        self._tokens = deque(_TOKEN.findall(body))
        result = self._statement()
        if self._tokens:
            raise self._error(f"{self._tokens[0]} is not expected")
        return result

    def _statement(self) -> str:
        keyword = self._tokens[0] if self._tokens else ""
        if keyword == "block":
            return self._block()
        if keyword not in ("if", "with", "range", "else", "end", "define", "template", "break", "continue"):
            return self._declaration() + self._pipeline()
        self._tokens.popleft()
        if keyword in ("if", "with", "range"):
            self._open.append(keyword)
            return self._condition(keyword)
        if keyword == "else" and self._tokens:
            return f"else {self._condition(self._tokens.popleft())}"
        if keyword == "define":
            return self._definition()
        if keyword == "template":
            name = self._operand(depth=0)
            return self._call("include", [name, self._pipeline() if self._tokens else "nil"])
        if keyword == "end" and not self._open:
            raise self._error("this {{ end }} ends nothing")
        if keyword == "end":
            self._open.pop()
        return keyword

    def _block(self) -> str:
        """A block is evaluated where it stands, with its argument as the dot and as `$`."""
        self._open.append(self._tokens.popleft())
        name = self._operand(depth=0)
        clash = self._own("required", [quoted(f"the block {name} is defined twice"), "nil"])
        return f"range $ := list (or (and (hasKey $pp.defined {name}) {clash}) {self._pipeline()})"

    def _definition(self) -> str:
        if self._open or not self._tokens:
            raise self._error("define needs a name, and cannot be inside a block")
        self._open.append("define")
        name = self._tokens.popleft()[1:-1]
        self.defined[name] = f"{self._name}.{name}"
        return f"define {quoted(self.defined[name])}"

    def _condition(self, keyword: str) -> str:
        declaration = self._declaration()
        # One that names no field and no variable has the same answer wherever it is written.
        is_fixed = not any(token[0] in "$." for token in self._tokens)
        question = " ".join(self._tokens) if is_fixed else ""
        arguments = [self._pipeline(), quoted(keyword), quoted(question)]
        return f"{keyword} {declaration}{self._own('branch', arguments)}"

    def _declaration(self) -> str:
        for length in (2, 4):
            start = list(self._tokens)[:length]
            if len(start) == length and start[0].startswith("$") and start[-1] in (":=", "="):
                names = [self._tokens.popleft() for _ in start]
                return " ".join(names) + " "
        return ""

    def _pipeline(self, depth: int = 0) -> str:
        if depth > limits.NESTING:
            raise self._error("its parentheses are nested too deeply")
        piped: list[str] = []
        while True:
            if not self._tokens or self._tokens[0][0] in "|)":
                raise self._error("a value is missing")
            is_function = self._tokens[0].isidentifier() and not _LITERAL.fullmatch(self._tokens[0])
            head = self._tokens.popleft() if is_function else self._operand(depth)
            arguments = []
            while self._tokens and self._tokens[0][0] not in "|)":
                arguments.append(self._operand(depth))
            arguments += piped
            if is_function:
                result = self._call(head, arguments)
            else:
                result = f"({head} {' '.join(arguments)})" if arguments else head
            if not self._tokens or self._tokens[0] != "|":
                return result
            self._tokens.popleft()
            piped = [result]

    def _operand(self, depth: int) -> str:
        if not self._tokens:
            raise self._error("a value is missing")
        token = self._tokens.popleft()
        if _LITERAL.fullmatch(token) or token == ".":
            return token
        if token == "(":
            value = f"({self._declaration()}{self._pipeline(depth + 1)})"
            if not self._tokens:
                raise self._error("a parenthesis is not closed")
            fields = self._tokens.popleft()[2:]
        else:
            value, _, fields = token.partition(".")
            value = self._call(value, []) if value.isidentifier() else value or "."
        if not fields:
            return value
        return f"{self._own('field', [value, *map(quoted, fields.split('.'))])}.{fields}"

    def _call(self, function: str, arguments: list[str]) -> str:
        if function == "requiredEnv":
            function = "env"
        if _BY_CHANCE.fullmatch(function):
            return self._own("env", [quoted(function)])
        if function == "toYaml":
            return f'(printf "%s\\n" (toYaml {" ".join(arguments)}))'
        if function in _ASKED:
            return self._own("ask", [quoted(function), *arguments])
        if function in _COPYING:
            return f"({function} {' '.join(arguments)})"
        if function == "index" and len(arguments) > 2:
            arguments = [self._call("index", arguments[:-1]), arguments[-1]]
        if function == "index" and arguments and arguments[0].endswith(".Release.Labels"):
            return f'(or {self._guarded(function, arguments)} "")'  # they are a map of texts
        if function == "and" and len(arguments) > 1:
            return self._conjunction(arguments)
        return self._guarded(function, arguments)

    def _conjunction(self, arguments: list[str]) -> str:
        """Return an `and` that is false if one argument is, and otherwise unknown if one is."""
        names = [self._new_variable() for _ in arguments]
        steps = " ".join(f"({name} := {argument})" for name, argument in zip(names, arguments, strict=True))
        return f'(and {steps} (or (include "pp.unknown" (list {" ".join(names)})) {names[-1]}))'

    def _guarded(self, function: str, arguments: list[str]) -> str:
        """Return a call that gives an unknown, if one is among the arguments that it looks at."""
        looked_at = []
        arguments = list(arguments)
        for index, argument in list(enumerate(arguments))[_LOOKED_AT.get(function, slice(None))]:
            if not _LITERAL.fullmatch(argument):
                arguments[index] = self._new_variable()
                looked_at.append(f"({arguments[index]} := {argument})")
        if function in _OWN:
            call = self._own(function, arguments)
        elif function in _ABOUT_FILES:
            call = self._own("ask", [quoted(function), *arguments])
        else:
            call = f"({_RENAMED.get(function, function)} {' '.join(arguments)})"
        if not looked_at:
            return call
        search = "pp.unknownInside"
        if function in _BY_KEY:
            search = "pp.unknownKeys"
        elif _KEEPS_LINES.fullmatch(function):
            search = "pp.unknownLines"
        elif function in _SHALLOW or function in _LOOKED_AT:
            search = "pp.unknown"
        return f'(or (include "{search}" (list {" ".join(looked_at)})) {call})'

    def _own(self, name: str, arguments: list[str]) -> str:
        """A template can only print, so it leaves its result in the map that it is given."""
        call = self._new_variable()
        where = f'"text" "{self._name}" "line" {self._at.line}'
        given = f'({call} := dict "run" $pp {where} "args" (list {" ".join(arguments)}))'
        return f'(index (list (include "pp.{name}" {given}) {call}.result) 1)'

    def _new_variable(self) -> str:
        self._variables += 1
        return f"$pp{self._variables}"
