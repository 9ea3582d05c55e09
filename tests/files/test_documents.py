"""The one reader: files as people save them, and the mistakes that they make."""

import json

import pytest

from placeproof import limits
from placeproof.data import place, spelling
from placeproof.errors import InputError
from placeproof.files import documents, files

TEXT = 'name: Zoë\nlist:\n  - {a: 1, b: "on"}\nnote: |\n  two\n  lines\n'
DATA = {"name": "Zoë", "list": [{"a": 1, "b": "on"}], "note": "two\nlines\n"}
SAVED = {
    "plain": TEXT.encode(),
    "a BOM": TEXT.encode("utf-8-sig"),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "CR": TEXT.replace("\n", "\r").encode(),
    "UTF-16 from PowerShell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": TEXT.encode("utf-16-le"),
    "UTF-16, big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "UTF-32": TEXT.encode("utf-32"),
    "empty documents": f"---\n# nothing\n---\n{TEXT}...\n---\nnull\n---\n".encode(),
    "joined by cat": "# first\n".encode("utf-8-sig") + f"---\n{TEXT}".encode("utf-8-sig"),
    "a directive": f"%YAML 1.1\n---\n{TEXT}".encode(),
    "JSON": json.dumps(DATA, separators=(",", ":")).encode(),
    "JSON with tabs, from PowerShell": json.dumps(DATA, indent="\t").encode("utf-16"),
}


def read(text):
    return documents.parse(text, "f.yaml")


def problem_in(content):
    with pytest.raises(InputError) as raised:
        read(files.decode(content if isinstance(content, bytes) else content.encode(), "f.yaml"))
    [problem] = raised.value.problems
    assert problem.at.file == "f.yaml" and problem.fix
    return problem


@pytest.mark.parametrize("how", SAVED)
def test_however_it_is_saved(how, tmp_path):
    (path := tmp_path / "f").write_bytes(SAVED[how])
    assert documents.load(path) == [DATA]


def test_json_that_is_not_yaml():
    assert read('{"a": "\\ud83d\\ude00"}\n{"b": 2}[3]\n') == [{"a": "😀"}, {"b": 2}, [3]]


def test_lines_and_spellings_survive_anchors_and_merges():
    text = "a: &a {x: 1.30, z: 1}\nb: &b {x: 2, w: 2}\nc:\n  <<: [*a, *b]\n  z: 3\nd: {z: 1, <<: *a}\n"
    [found] = read(text)
    assert found["c"] == {"x": 1.3, "z": 3, "w": 2}
    assert found["d"] == found["a"]
    assert [place(found["c"], key).line for key in "xwz"] == [1, 2, 5]
    assert spelling(found["c"], "x") == "1.30"


MISTAKES = {
    "a duplicate key": ("a: 1\nb: 2\na: 3\n", 3, "the key 'a' is already on line 1"),
    "a duplicate key in JSON": ('{"a": 1,\n"a": 2}', 2, "already on line 1"),
    "keys that kubectl reads as one": ("on: 1\nyes: 2\n", 2, "the key 'true' is already"),
    "a tab": ("a:\n  b: 1\n\tc: 2\n", 3, "a tab indents"),
    "a template as a value": ("a: 1\nb: {{ .Values.b }}\n", 2, "unrendered template"),
    "a template in a value": ("a: 1\nb: {{ .Values.b }}-x\n", 2, "unrendered template"),
    "a template as a line": ("a: 1\n{{- if .Values.b }}\nb: 2\n{{- end }}\n", 2, "unrendered template"),
    "Jinja": ("a: 1\n{% if b %}\nb: 2\n", 2, "unrendered template"),
    "a conflict": ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\n", 2, "merge conflict"),
    "a code fence": ("```yaml\na: 1\n```\n", 1, "Markdown code fence"),
    "a no-break space after a key": ("a:\xa01\nb: 2\n", 1, "no-break space"),
    "a comment in JSON": ('// exported\n{\n"a": 1}', 1, "no such comments"),
    "terminal colours": ("a: 1\nb: \x1b[31mred\n", 2, "U+001B"),
    "Latin-1": ("a: 1\nb: Zoë\n".encode("latin-1"), 2, "not UTF-8"),
    "an open quote": ('a: 1\nb: "x\nc: 2\n', 4, "starts on line 2"),
    "bad indentation": ("a:\n    b: 1\n  c: 2\n", 3, "not valid YAML"),
    "an unknown alias": ("a: 1\nb: *c\n", 2, "*c has no finished anchor"),
    "an alias inside its anchor": ("a: &a\n  b: *a\n", 2, "*a has no finished anchor"),
    "an alias into another document": ("a: &a 1\n---\nb: *a\n", 3, "*a has no finished anchor"),
    "a selector read as a tag": ("a: 1\nlabels: !spot\n", 2, "unknown tag '!spot'"),
    "a Python tag": ("a: !!python/name:os.getcwd\n", 1, "unknown tag"),
    "merging text": ("a:\n  <<: b\n", 2, "merges only maps"),
    "a merge below the key that it has": (
        "a: &a {x: 1}\nb:\n  x: 2\n  <<: *a\n",
        4,
        "replaces 'x' of line 3",
    ),
    "two merges that differ": ("b:\n  <<: {x: 1}\n  <<: {x: 2}\n", 3, "replaces 'x' of line 2"),
    "half a surrogate pair": ('{"a": "\\ud83d"}', 1, "not valid YAML"),
    "deep nesting": ("[" * 100_000, 1, "limit of 100 levels"),
    "deep nesting by aliases": (
        "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
        100,
        "limit of 100 levels",
    ),
    "a billion laughs": (
        "a0: &a0 ha\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9)),
        7,
        "limit of 1,000,000 values",
    ),
    "one long laugh": (f"a: &a {'ha' * 500_000}\nb: [{'*a,' * 1000}]\n", 2, "limit of 1,000,000 values"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_gets_its_line_and_cause(name):
    content, line, cause = MISTAKES[name]
    problem = problem_in(content)
    assert (problem.at.line, cause in problem.cause) == (line, True), problem


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 512 MiB"):
        documents.load(path)
