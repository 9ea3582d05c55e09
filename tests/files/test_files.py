"""Which files a reference names, and which objects are in them."""

import pytest

from placeproof.errors import InputError, Location
from placeproof.files import documents, files, objects
from support import write


@pytest.fixture
def at(tmp_path):
    names = (
        "b.yaml",
        "a.YML",
        "c.json",
        "notes.txt",
        ".hidden.yaml",
        "deep/d.yaml",
        ".git/e.yaml",
        "[x].yaml",
    )
    for name in names:
        write(tmp_path / "in [1]" / "set" / name, "a: 1")
    return Location(str(tmp_path / "in [1]" / "a.policy.yaml"), 7)


@pytest.mark.parametrize(
    ("reference", "names"),
    [
        ("set", ["[x].yaml", "a.YML", "b.yaml", "c.json", "d.yaml"]),
        ("set/*.yaml", ["[x].yaml", "b.yaml"]),
        ("**/d.yaml", ["d.yaml"]),
        ("set/[x].yaml", ["[x].yaml"]),
        ("set/deep/../notes.txt", ["notes.txt"]),
    ],
)
def test_a_reference_is_relative_to_its_file(at, reference, names):
    assert [path.name for path in files.expand(reference, at)] == names


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("set/b.yml", "Did you mean 'b.yaml'?"),
        ("elsewhere/b.yaml", "does not exist"),
        ("set/*.toml", "holds no YAML or JSON file"),
        ("set/b.yaml/c", "cannot read"),
        ("x" * 300, "File name too long"),
        ("a\0b", "cannot read"),
    ],
)
def test_a_bad_reference_is_reported_where_it_was_written(at, reference, message):
    with pytest.raises(InputError) as raised:
        documents.load_all(reference, at)
    [problem] = raised.value.problems
    assert (problem.at, message in str(problem)) == (at, True), problem


def flattened(text):
    return objects.flatten(documents.parse(text, "f.yaml"), Location("f.yaml", 1))


def test_lists_are_opened():
    text = """
    - {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod}]}
    - {apiVersion: v1, kind: NodeList, items: [{metadata: {name: a}}]}
    - {apiVersion: v1, kind: List, items: null}
    - {apiVersion: example.com/v1, kind: AllowList}
    """
    assert [item["kind"] for item in flattened(text)] == ["Pod", "Node", "AllowList"]


@pytest.mark.parametrize("kind", ["node", "Node.", "'Node '", "\uff2eode"])
def test_a_misspelt_node_is_not_skipped(kind):
    with pytest.raises(InputError, match=r"f.yaml:2: there is no kind .*\n  Did you mean 'Node'"):
        flattened(f"apiVersion: v1\nkind: {kind}\n")


@pytest.mark.parametrize(
    ("text", "message"), [("kind: Pod", "needs apiVersion"), ("hello", "expected a map")]
)
def test_what_is_not_an_object(text, message):
    with pytest.raises(InputError, match=f"f.yaml:1: .*{message}"):
        flattened(text)


@pytest.mark.parametrize("reference", ["k8s", "k8s/**/*.yaml", "k8s/**"])
def test_linked_folders_are_followed_without_looping(tmp_path, reference):
    write(tmp_path / "k8s/own/a.yaml", "a: 1")
    write(tmp_path / "shared/b.yaml", "b: 1")
    write(tmp_path / "elsewhere.yaml", "c: 1")
    links = {"k8s/linked": "shared", "k8s/again": "k8s/own", "shared/back": "k8s", "k8s/up": "."}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    paths = files.expand(str(tmp_path / reference))
    assert paths == [tmp_path / "k8s/linked/b.yaml", tmp_path / "k8s/own/a.yaml"]
