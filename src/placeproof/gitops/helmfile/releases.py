"""Lists the releases of a Helmfile and of those that it nests, with their own templates filled in."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from placeproof import limits
from placeproof.data import (
    NOWHERE,
    Json,
    Map,
    as_list,
    copy,
    dig,
    mapping,
    maps,
    place,
    put,
    text_at,
    texts_at,
)
from placeproof.errors import InputError, Location, input_error, shown, suggest
from placeproof.files import files, scalars
from placeproof.files.unread import text_of
from placeproof.gitops.helmfile import keys, scripted, templates, unknowns
from placeproof.gitops.helmfile.reader import Reader, edited
from placeproof.gitops.helmfile.state import DEFAULT, Environment, Loader, State, layered
from placeproof.gitops.helmfile.templates import Template
from placeproof.gitops.helmfile.unknowns import Undecided, Unknown
from placeproof.gitops.layer import NotInRepository
from placeproof.model.codes import Code
from placeproof.model.remarks import Note
from placeproof.tools.parallel import side_by_side

_MOST_PASSES = 6
_ENVIRONMENT = "HELMFILE_ENVIRONMENT"
_CHART = re.compile(r"""\bchart: *["']?([\w./-]+)""")
_OVERRIDES = ("namespace", "chart", "kubeContext")
_SELECTOR = re.compile(r"([\w./+-]+)(!?=)([\w./+-]+)")


@dataclass(eq=False)
class Release:
    written: Json
    state: State
    error: Exception | None = None
    is_filled: bool = False  # the templates in its keys have been evaluated, and it has all its labels

    @property
    def name(self) -> str:
        return text_at(self.written, "name")

    @property
    def context(self) -> str:
        state = self.state
        given = text_at(state.written, "kubeContext") or text_at(self.written, "kubeContext")
        return given or state.environment.context or text_at(state.written, "helmDefaults", "kubeContext")

    def for_templates(self) -> Json:
        labels = mapping(self.written, "labels")
        own: Json = {key.capitalize(): text_at(self.written, key) for key in ("name", "namespace", "chart")}
        own["Labels"] = {key: text_at(labels, key) for key in labels}
        if self.is_filled:
            own["Labels"] |= {"name": own["Name"], "namespace": own["Namespace"]}
            own["Labels"]["chart"] = own["Chart"].rpartition("/")[2]
        own |= {"ChartVersion": text_at(self.written, "version"), "KubeContext": self.context}
        overrides = {key[0].upper() + key[1:]: text_at(self.state.written, key) for key in _OVERRIDES}
        return self.state.environment.for_templates | overrides | {"Release": own}


@dataclass
class Possible:
    """One release, in each form that unknowns allow. None stands for one that is not installed."""

    forms: list[Release | None] = field(default_factory=list)
    deciding: list[Unknown] = field(default_factory=list)


@dataclass(frozen=True)
class _Call:
    """What a Helmfile gets from the one that nests it."""

    start: Environment
    given: Environment | None = None
    selectors: tuple[tuple[str, Location], ...] = ()
    inherited: Json = field(default_factory=dict)
    outer: tuple[Path, ...] = ()


def files_at(path: Path) -> list[Path]:
    """Return the Helmfiles of a folder such as helmfile.d, or the one file that is named."""
    if not files.is_folder(path):
        return [path]
    return sorted(own for own in path.iterdir() if re.fullmatch(r".*\.ya?ml(\.gotmpl)?", own.name))


def environments(path: Path, reader: Reader, at: Location) -> dict[str, bool]:
    """Return whether each environment has values. A file that takes any name has an unknown among them."""
    names: dict[str, bool] = {}
    any_name = unknowns.value_of(_ENVIRONMENT, reader.variables)
    for file, name in itertools.product(files_at(path), (DEFAULT, any_name)):
        loader = Loader(reader, file, Environment(name), None)
        try:
            loader.states(at)
        except Undecided as error:
            if _ENVIRONMENT in error.names:
                names[any_name] = True
        except (InputError, NotInRepository):
            pass  # the names above the broken part still count
        names |= {own: names.get(own) or has_values for own, has_values in loader.environments.items()}
    return names


def of(path: Path, environment: str, reader: Reader, at: Location) -> list[Possible]:
    start = Environment(environment, scripted=scripted.values(path, environment, reader))
    return _of_files([(file, _Call(start), at) for file in files_at(path)], reader)


def _of_files(calls: Sequence[tuple[Path, _Call, Location]], reader: Reader) -> list[Possible]:
    def read(entry: tuple[Path, _Call, Location]) -> list[Possible]:
        with reader.layer.recording(), reader.layer.intake.reading(entry[0]):
            return [] if reader.layer.intake.skips(entry[0]) else _of_file(*entry, reader)
        _count_as_read(_CHART.findall(text_of(entry[0])), entry[0].parent, reader)
        return []

    return [possible for own in side_by_side(read, calls, "reading Helmfiles") for possible in own]


def _of_file(path: Path, call: _Call, at: Location, reader: Reader) -> list[Possible]:
    if path in call.outer or len(call.outer) > limits.LAYER_DEPTH:
        raise input_error(at, f"{shown(path)} nests itself", "Remove one of the links.")
    loader = Loader(reader, path, call.start, call.given)
    states = loader.states(at)
    if not any(states):
        text = f"Helmfile passes over this file, since it has no environment {call.start.name!r}"
        reader.layer.ledger.add(Note(Code.ASIDE, text, Location(str(path), 1)))
        reader.layer.intake.strays.add(path)
    cases = [_of_state(state, call, loader, reader) if state else [] for state in states]
    if len(cases) == 1:
        return cases[0]
    by_name: dict[tuple[str, int], Possible] = {}
    present: Counter[tuple[str, int]] = Counter()
    for case in cases:
        seen: Counter[str] = Counter()
        for possible in case:
            name = next(form.name for form in possible.forms if form)
            seen[name] += 1
            present[name, seen[name]] += 1
            whole = by_name.setdefault((name, seen[name]), Possible([], list(loader.deciding)))
            whole.forms += possible.forms
            whole.deciding += possible.deciding
    for key, possible in by_name.items():
        if present[key] < len(cases):
            possible.forms.append(None)
    return list(by_name.values())


def _of_state(state: State, call: _Call, loader: Loader, reader: Reader) -> list[Possible]:
    layer = reader.layer
    state = replace(state, written=layered(call.inherited, state.written))
    own = mapping(state.written, "environments", state.environment.name)
    for doubt in (*keys.unread(state.written, keys.STATE), *keys.unread(own, keys.ENVIRONMENT)):
        layer.record(doubt)
    keys.doubt_hooks(state.written, layer)
    nested: list[tuple[Path, _Call, Location]] = []
    entries = as_list(state.written, "helmfiles")
    for index, entry in enumerate(entries):
        with layer.recording():
            at = place(entries, index)
            nested += _nested(
                copy({"path": entry}, at=at) if isinstance(entry, str) else entry,
                at,
                state,
                call,
                loader,
                reader,
            )
    releases = [Release(entry, state) for entry in maps(state.written, "releases")]
    for release in releases:
        with _keeping_errors(release):
            release.written = _with_defaults(release)
    _fill([release for release in releases if not release.error], reader)
    result = _of_files(nested, reader)
    for release in releases:
        release.is_filled = True
        possible = Possible([release])
        with _keeping_errors(release):
            switches = [] if release.error else [*_switches(release), _is_selected(release, call.selectors)]
            if False in switches:
                # A chart that is never installed here may be deployed in another way.
                _pass_over(release, reader, with_chart=release.written.get("installed") is not False)
                continue
            possible.deciding = unknowns.within(switches, place(release.written))
            possible.forms += [None] if possible.deciding else []
        if release.error:
            _pass_over(release, reader)
        result.append(possible)
    return result


@contextmanager
def _keeping_errors(release: Release) -> Iterator[None]:
    try:
        yield
    except (InputError, NotInRepository) as error:
        release.error = error


def _nested(
    entry: Json, at: Location, state: State, call: _Call, loader: Loader, reader: Reader
) -> Iterator[tuple[Path, _Call, Location]]:
    keys.check(entry or [], keys.NESTED, "helmfiles", at)
    for doubt in keys.unread(entry, keys.NESTED):
        reader.layer.record(doubt)
    empty = Environment(state.environment.name, scripted=state.environment.scripted)
    inherits = [name for name, _ in texts_at(entry, "inherits")]
    inherited = Map()
    # Helm keeps a repository once it has been added, so those are always known.
    for key in state.written.keys() & {"repositories", *inherits} - {"environments"}:
        put(inherited, state.written, key)
    has_own_selectors = entry.get("selectors") is not None and not entry.get("selectorsInherited")
    inner = _Call(
        start=state.environment if "environments" in inherits else empty,
        given=replace(empty, values=loader.given_values(entry, empty)) if entry.get("values") else None,
        selectors=tuple(texts_at(entry, "selectors")) if has_own_selectors else call.selectors,
        inherited=inherited,
        outer=(*call.outer, state.path),
    )
    handler = text_at(state.written, "missingFileHandler")
    for path in reader.named(state.folder, text_at(entry, "path"), at, handler):
        yield from ((file, inner, at) for file in files_at(path))


def _with_defaults(release: Release) -> Json:
    state = release.state.written
    _check(release.written)
    named = {text_at(entry, "template") for entry in maps(release.written, "inherit")}
    usual = [{"template": name} for name, _ in texts_at(state, "defaultInherit") if name not in named]
    written = layered(copy({"inherit": usual}, at=place(state, "defaultInherit")), release.written)
    written = _inherited(written, mapping(state, "templates"), ())
    for key in ("apiVersions", "kubeVersion", "missingFileHandler"):
        if state.get(key) and not written.get(key):
            put(written, state, key)
    for key in ("namespace", "chart"):
        if state.get(key):
            put(written, state, key)
    written = layered(written, {"labels": mapping(state, "commonLabels")})
    for key in ("name", "chart"):
        if not text_at(written, key):
            raise input_error(place(written), f"this release has no {key}", f"Add {key}: to it.")
    return written


def _check(written: Json, name: str = "", at: Location = NOWHERE) -> None:
    if isinstance(dig(written, "inherit"), dict):  # its old form
        written["inherit"] = as_list(written, "inherit")
    keys.check(written, keys.RELEASE, name, at)


def _inherited(written: Json, known: Json, outer: tuple[str, ...]) -> Json:
    result: Json = Map()
    for entry in maps(written, "inherit"):
        name = text_at(entry, "template")
        if name not in known:
            raise input_error(place(entry), f"no template is named {name!r}", suggest(name, known))
        if name in outer or len(outer) > limits.LAYER_DEPTH:
            raise input_error(
                place(entry), f"the template {name!r} inherits itself", "Remove one of the links."
            )
        _check(known[name], name, place(known, name))
        template = _inherited(mapping(known, name), known, (*outer, name))
        for key, _ in texts_at(entry, "except"):
            template.pop(key, None)
        result = layered(result, template)
    return layered(result, written)


def _fill(releases: list[Release], reader: Reader) -> None:
    """Evaluate the templates in the keys of releases. One key may use another, so this takes passes."""
    originals = {release: release.written for release in releases}
    for _ in range(_MOST_PASSES):
        waiting = {release: _templates_in(written, release) for release, written in originals.items()}
        templates.evaluate([own for texts in waiting.values() for own in texts.values()], reader)
        for release, texts in waiting.items():
            before = release.for_templates()["Release"]
            with _keeping_errors(release):
                release.written = _edited(originals[release], partial(_filled, texts))
            if release.error or release.for_templates()["Release"] == before:
                del originals[release]
    for release in originals:
        cause = "the templates in this release's keys refer to each other in a circle"
        release.error = input_error(place(release.written), cause, "Write one of them as plain text.")


def _templates_in(written: Json, release: Release) -> dict[str, Template]:
    found = {}

    def note(text: str, at: Location) -> str:
        if "{{" in text:
            found[text] = Template(text, at, release.state.folder, release.for_templates())
        return text

    _edited(written, note)
    return found


def _filled(texts: dict[str, Template], text: str, at: Location) -> str:
    if text not in texts:
        return text
    outputs = texts[text].outputs()
    return outputs[0].content.strip() if len(outputs) == 1 else unknowns.word(texts[text].deciding[0].name)


def _edited(written: Json, edit: Callable[..., str]) -> Json:
    """Return a release with the texts edited that Helmfile takes for templates."""
    result: Json = copy(written)
    for key in result.keys() & keys.TEMPLATED:
        own = partial(edit, at=place(written, key))
        if key in ("values", "secrets") and result[key]:
            result[key][:] = [own(entry) if isinstance(entry, str) else entry for entry in result[key]]
        else:
            result[key] = edited(result[key], own)
    return result


def _switches(release: Release) -> Iterator[object]:
    """Yield what `installed` and `condition` say: true, false, or a text with an unknown."""
    written = release.written
    key = "installedTemplate" if written.get("installedTemplate") is not None else "installed"
    if written.get(key) is not None:
        yield _as_switch(written, key)
    condition = text_at(written, "condition")
    if written.get("conditionTemplate") is not None:
        yield _as_switch(written, "conditionTemplate")
    elif condition.lower() in ("true", "false") or unknowns.START in condition:
        yield _as_switch(written, "condition")
    elif condition:
        *path, last = condition.split(".")
        value = release.state.environment.for_templates["Values"]
        for step in path:
            value = value if unknowns.START in str(value) and isinstance(value, str) else dig(value, step)
        if isinstance(value, dict) and last == "enabled":
            value = value.get(last)
            yield value if isinstance(value, str) and unknowns.START in value else value is True
        elif isinstance(value, str) and unknowns.START in value:
            yield value
        else:
            cause = f"condition: the environment {release.state.environment.name!r} has no {condition}"
            raise input_error(
                place(written, "condition"), cause, "Name one of its values that ends in .enabled."
            )


def _as_switch(written: Json, key: str) -> object:
    text = text_at(written, key)
    value = scalars.resolve(text)
    if isinstance(value, bool) or unknowns.START in text:
        return value
    raise input_error(place(written, key), f"{key}: expected true or false", "Correct it.")


def _is_selected(release: Release, selectors: Sequence[tuple[str, Location]]) -> object:
    """Return true, false, or the unknown labels that decide."""
    labels = release.for_templates()["Release"]["Labels"]
    for selector, at in selectors:
        unknowns.require_known(selector, "this selector", at)
        terms = []
        for text in selector.split(","):
            term = _SELECTOR.fullmatch(text.strip())
            if not term:
                raise input_error(at, f"{text!r} is not a selector", "Write key=value or key!=value.")
            if unknowns.START in labels.get(term[1], ""):
                return labels[term[1]]
            terms.append((labels.get(term[1]) == term[3]) == (term[2] == "="))
        if all(terms):
            return True
    return not selectors


def _pass_over(release: Release, reader: Reader, *, with_chart: bool = True) -> None:
    """Count the chart and the values of a release as read, though it is switched off or broken."""
    references = list(texts_at(release.written, "values"))
    if with_chart:
        references += texts_at(release.written, "chart")
    _count_as_read((reference for reference, _ in references), release.state.folder, reader)


def _count_as_read(references: Iterable[str], folder: Path, reader: Reader) -> None:
    """Or else discovery would judge a chart with its own values, which may never be deployed."""
    for reference in references:
        with suppress(InputError):
            reader.layer.intake.included.update(reader.matches(folder, reference, NOWHERE))
