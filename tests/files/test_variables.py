"""The notation of `variables`, and the filling of placeholders."""

import pytest

from placeproof.data import place
from placeproof.errors import InputError
from placeproof.files import documents, variables
from support import write


def read(folder, given):
    [raw] = documents.load(write(folder / "policy.yaml", {"variables": given}))
    return variables.read(raw)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tfvars", '# a comment\nother = [1]\npool = "gpu"\n'),
        ("a.env", "other=gp\n\nexport pool=${other}u # a comment\n"),
        (".env.prod", "# a comment\nother=1\npool='gpu'\n"),
        ("a.yaml", "# a comment\nother: 1\npool: gpu\n"),
        ("a.tfvars.json", '{\n"other": 1,\n"pool": "gpu"}\n'),
    ],
)
def test_each_format_gives_values_with_their_lines(tmp_path, name, text):
    path = write(tmp_path / name, text)
    given = read(tmp_path, name)
    assert given["pool"] == "gpu"
    assert place(given, "pool")[:2] == (str(path), 3)


def test_the_last_one_wins_whole(tmp_path):
    write(tmp_path / "a.tfvars", 'pools = { a = 1 }\nzone = "a"\n')
    assert read(tmp_path, ["a.tfvars", {"pools": {"b": 2}}]) == {"pools": {"b": 2}, "zone": "a"}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.tfvars", 'a = "x"\nb = = 1\n', "a.tfvars:2: this is not a valid .tfvars file"),
        ("a.env", "a=1\njust words\n", "a.env:2: this line does not set a variable"),
        ("a.txt", "a=1\n", "a.txt:1: this is not a map of variables"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, name, text, said):
    write(tmp_path / name, text)
    with pytest.raises(InputError, match=said):
        read(tmp_path, name)


def test_only_the_given_names_are_replaced():
    [given] = documents.parse("{a: x, v: 1.30, list: [1], my-name: z}", "")
    text = "${a} ${a:=d} ${b} ${b:=d} $${a} $a ${v} ${list} ${my-name}"
    assert variables.fill_text(text, given) == "x x ${b} ${b:=d} $${a} $a 1.30 [1] z"


def test_data_keeps_its_origins_and_takes_the_variables_types():
    [data] = documents.parse("a: 1\n'${k}': ['${n}', 'n${n}']", "file")
    filled = variables.fill(data, {"k": "key", "n": 2})
    assert filled == {"a": 1, "key": [2, "n2"]}
    assert place(filled, "key").line == 2
    assert "${k}" in data


def test_terraform_s_calls_are_filled():
    text = "${indent(2, lines)} ${ yamlencode(names) } ${indent(2, jsonencode(other))}"
    filled = variables.fill_text(text, {"lines": "a\nb", "names": ["x"]})
    assert filled == 'a\n  b ["x"] ${indent(2, jsonencode(other))}'
