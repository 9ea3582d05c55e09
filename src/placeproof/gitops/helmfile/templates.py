"""Evaluates Helmfile's templates, many in one run of Helm.

A template that branches on an unknown is evaluated both ways, and so has several outputs.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

from placeproof.data import Json, fingerprint
from placeproof.errors import InputError, Invalid, Location, Remedy, input_error, shown
from placeproof.files import variables
from placeproof.gitops.helm import go_templates
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.helmfile import functions, rewriting, unknowns
from placeproof.gitops.helmfile.reader import Reader, Text
from placeproof.gitops.helmfile.rewriting import Rewritten, quoted
from placeproof.gitops.helmfile.unknowns import Undecided, Unknown
from placeproof.gitops.layer import NotInRepository

MOST_CASES = 32  # of one template, one file or one release
_MOST_ROUNDS = 200
_SHARED_LENGTH = 200  # data that is longer is written once, however many templates get it
_PLACE = re.compile(r"evaluate/templates/_(\w+)\.tpl:(\d+)")
_UP_TO_CAUSE = re.compile(r".*(>: |\.tpl:[\d:]+\)?: )")
_CORRECT = "Correct the template, or give the environment the value that it needs."
_MISSING_KEY = re.compile("map has no entry for key|there is no key")
_CHANGES_MAP = re.compile(r"\b(set|unset|(merge|mustMerge)(Overwrite)?|setValueAtPath)\b")


class GiveKey(Remedy):
    """Give an environment a key that a template asks for."""


@dataclass(eq=False)
class Template:
    text: str
    at: Location  # where the text starts
    folder: Path  # paths in it start from here
    data: Json
    deciding: list[Unknown] = field(default_factory=list)  # the unknowns that it branches on
    texts: dict[str, Text] = field(default_factory=dict)
    error: Exception | None = None
    left: list[Json] = field(default_factory=list)  # .Values after each case, if it could change them

    def outputs(self) -> list[Text]:
        """Return each text that it may give, once it has been evaluated."""
        if self.error:
            raise self.error
        return list(self.texts.values())


def evaluate(templates: Sequence[Template], reader: Reader) -> None:
    """Give each template its outputs, or its error."""
    cases = []
    for template in templates:
        if "{{" not in template.text:
            template.texts[template.text] = Text.as_written(template.text, template.at)
            continue
        try:
            cases.append(_Case(_Evaluation(template, reader)))
        except InputError as error:
            template.error = error
    evaluations = [case.evaluation for case in cases]
    for _ in range(_MOST_ROUNDS):
        if not cases:
            break
        reports = _reports(cases, reader)
        cases = [new for case, report in zip(cases, reports, strict=True) for new in case.take(report)]
    for case in cases:
        cause = f"this template reads files or templates more than {_MOST_ROUNDS} levels deep"
        case.evaluation.template.error = input_error(case.evaluation.template.at, cause, _CORRECT)
    for evaluation in evaluations:
        if not evaluation.template.texts:
            evaluation.template.error = evaluation.template.error or evaluation.refusal


def evaluate_sharing(templates: Sequence[Template], reader: Reader) -> None:
    """Evaluate the templates of releases. Helmfile gives them one .Values, in an order that is not fixed.

    So one whose output depends on what another has changed there gets an error.
    """
    evaluate(templates, reader)
    trials = []
    for own in templates:
        start = own.data["Values"]
        writers = (other for other in templates if other.left and other is not own)
        changed = {
            fingerprint(values): (other, values)
            for other in writers
            for values in other.left
            if other.data["Values"] is start and values != start
        }
        states = list(changed.values())
        if states[1:]:
            states.append((states[0][0], reduce(overlay, (values for _, values in states))))
        for writer, values in states:
            data = own.data | {"Values": values, "StateValues": values}
            trials.append((own, writer, Template(own.text, own.at, own.folder, data)))
    evaluate([trial for *_, trial in trials], reader)
    for own, writer, trial in trials:
        if trial.texts.keys() != own.texts.keys():
            cause = f"what this template gives depends on what {shown(writer.at.file)} changes in .Values"
            own.error = NotInRepository(cause, own.at, "Let that template change a deepCopy of them.")


class _Evaluation:
    """What the cases of one template share."""

    def __init__(self, template: Template, reader: Reader) -> None:
        self.template = template
        self.reader = reader
        self.texts: dict[str, Rewritten] = {}
        self.answers: dict[str, Json] = {}
        self.cases = 1
        self.refusal: InputError | None = None  # from the template's own `fail`
        self.may_change_values = False
        for path in reader.matches(template.folder, "_*.tpl", template.at):
            self._add(reader.text(path, template.at), Location(str(path), 1))
        self.name = self._add(template.text, template.at, marks_lines=True)

    def _add(self, text: str, at: Location, *, marks_lines: bool = False) -> str:
        rewritten = rewriting.rewrite(text, at, marks_lines=marks_lines)
        self.texts[rewritten.name] = rewritten
        self.may_change_values |= _CHANGES_MAP.search(text) is not None
        return f"evaluate/templates/_{rewritten.name}.tpl"

    def place(self, event: Json) -> Location:
        return self.texts[event["text"]].at._replace(line=event["line"])

    def answer(self, asked: Json) -> None:
        function, *arguments = json.loads(asked["question"])
        at = self.place(asked)
        try:
            if function == "tpl":
                value = self._add(str(arguments[0]), at)
            else:
                value = self.reader.answer(function, arguments, self.template.folder, at)
            self.answers[asked["question"]] = {"value": value}
        except InputError as error:
            self.answers[asked["question"]] = {"error": error.problems[0].cause}

    def error_in(self, complaint: str) -> InputError:
        at = self.template.at
        for name, line in _PLACE.findall(complaint):
            if name in self.texts:
                at = self.texts[name].origin(int(line))
        return _failure(at, _UP_TO_CAUSE.sub("", complaint))


@dataclass
class _Case:
    evaluation: _Evaluation
    denied: tuple[int, ...] = ()  # which of its branches on unknowns, counted from 0, are not taken

    def take(self, report: Json | str) -> list[_Case]:
        """Keep what Helm has found. Return the cases that are still to be evaluated."""
        evaluation = self.evaluation
        template = evaluation.template
        if template.error:
            return []
        if isinstance(report, str):
            template.error = evaluation.error_in(report)
            return []
        if report["asked"]:
            for asked in report["asked"]:
                evaluation.answer(asked)
            return [self]
        decided = report["decided"]
        if stopped := report.get("stopped"):
            decided = decided[: stopped["decisions"]]
            error = _failure(evaluation.place(stopped), str(stopped["cause"]))
            if stopped["refuses"]:  # nothing is deployed in this case
                evaluation.refusal = error
            else:
                template.error = error
        else:
            output = _without_marks(report["output"], template.at)
            template.texts.setdefault(output.content, output)
            template.left += report.get("left", ())
        for decision in decided:
            template.deciding += unknowns.within(decision["word"], evaluation.place(decision))
        later = range(max(self.denied, default=-1) + 1, len(decided))
        evaluation.cases += len(later)
        if evaluation.cases > MOST_CASES:
            template.error = Undecided("this template", template.deciding)
        return [] if template.error else [_Case(evaluation, (*self.denied, index)) for index in later]


def _failure(at: Location, cause: str) -> InputError:
    fix = GiveKey(_CORRECT) if _MISSING_KEY.search(cause) else _CORRECT
    return input_error(at, f"this template fails: {unknowns.as_placeholders(cause)[:400]}", fix)


def _without_marks(output: str, at: Location) -> Text:
    lines = []
    line = at.line
    for text in output.split("\n"):
        marks = rewriting.LINE_MARK.findall(text)
        lines.append(int(marks[0]) if marks else line)
        line = int(marks[-1]) if marks else line
    return Text(rewriting.LINE_MARK.sub("", output), at.file, lines)


def _reports(cases: Sequence[_Case], reader: Reader) -> list[Json | str]:
    """Return the report of each case, or Helm's complaint about it."""
    try:
        return list(_run(cases, reader, halts=False))
    except Invalid:
        if len(cases) > 1:
            half = len(cases) // 2
            return _reports(cases[:half], reader) + _reports(cases[half:], reader)
    # It may have failed only because it went on without an answer.
    try:
        return list(_run(cases, reader, halts=True))
    except Invalid as error:
        report = re.search(rf"{functions.REPORT}([\w+/=]+)", error.cause)
        return [json.loads(base64.b64decode(report[1])) if report else error.cause]


def _run(cases: Sequence[_Case], reader: Reader, *, halts: bool) -> list[Json]:
    data = _Data()
    given = {name: variables.as_text(reader.variables, name) for name in reader.variables}
    chart = {"templates/_functions.tpl": functions.HELPERS}
    actions = ["$reports := list", "$run := dict", "$dot := dict"]
    for case in cases:
        evaluation = case.evaluation
        defined: dict[str, str] = {}
        for text in evaluation.texts.values():
            chart[f"templates/_{text.name}.tpl"] = text.text
            defined |= text.defined
        run = {"variables": given, "answers": evaluation.answers, "defined": defined, "halts": halts}
        run |= {"denied": list(case.denied), "asked": [], "decided": [], "settled": {}}
        actions += [
            f"$run = {data.written(run)}",
            f"$dot = {data.written(evaluation.template.data)}",
            f'$run = set $run "output" (include "{evaluation.name}" (dict "run" $run "dot" $dot))',
        ]
        if evaluation.may_change_values:
            actions.append('$run = set $run "left" (list $dot.Values $dot.StateValues)')
        actions.append('$reports = append $reports (include "pp.report" $run)')
    program = "".join(f"{{{{ {action} }}}}" for action in actions)
    chart["templates/_data.tpl"] = data.definitions()
    chart["templates/results.yaml"] = program + "results: {{ toJson $reports }}"
    return [json.loads(base64.b64decode(report)) for report in go_templates.results_of(chart)]


class _Data:
    """Writes data as expressions. Through JSON, whole numbers would become fractions, which `eq` refuses."""

    def __init__(self) -> None:
        self._shared: dict[str, int] = {}
        self._known: dict[int, tuple[Any, str]] = {}  # it holds each map, so that no id() is used again

    def written(self, value: Any) -> str:
        if isinstance(value, dict):
            if id(value) not in self._known:
                self._known[id(value)] = (value, self._map(value))
            return self._known[id(value)][1]
        if isinstance(value, list):
            return f"(list {' '.join(map(self.written, value))})"
        if isinstance(value, int) and abs(value) >= 2**63:
            return repr(float(value))
        return "nil" if value is None else json.dumps(value, ensure_ascii=False)

    def _map(self, value: Json) -> str:
        entries = " ".join(f"{quoted(key)} {self.written(inner)}" for key, inner in value.items())
        if len(entries) < _SHARED_LENGTH:
            return f"(dict {entries})"
        number = self._shared.setdefault(entries, len(self._shared))
        return f'(index (list (include "pp.data{number}" ($data := dict)) $data.result) 1)'

    def definitions(self) -> str:
        return "\n".join(
            f'{{{{ define "pp.data{number}" }}}}{{{{ $_ := set . "result" (dict {entries}) }}}}{{{{ end }}}}'
            for entries, number in self._shared.items()
        )
