"""Selectors, taints and node sets."""

import pytest

from placeproof.errors import Invalid
from placeproof.model.labels import Taint, parse_selector, parse_taint
from placeproof.model.nodesets import parse_node_set

NODES = {"a": {"x.io/tier": "spot", "gpus": "8"}, "b": {"x.io/tier": "", "gpus": "many"}, "c": {}}


@pytest.mark.parametrize(
    ("text", "matched"),
    [
        ("x.io/tier=spot", "a"),
        ("x.io/tier == spot", "a"),
        ("x.io/tier!=spot", "bc"),
        ("x.io/tier=", "b"),
        ("x.io/tier", "ab"),
        ("!x.io/tier", "c"),
        ("gpus in (8, many)", "ab"),
        ("gpus notin (8)", "bc"),
        ("gpus>7", "a"),
        ("gpus>8", ""),
        ("gpus<9", "a"),
        ("gpus in (8,many), x.io/tier!=spot", "b"),
    ],
)
def test_a_selector_matches(text, matched):
    assert "".join(name for name, labels in NODES.items() if parse_selector(text).matches(labels)) == matched


@pytest.mark.parametrize(
    ("given", "taint"),
    [
        ("x.io/a=b:NoSchedule", Taint("x.io/a", "b", "NoSchedule")),
        ("a:NoExecute", Taint("a", "", "NoExecute")),
        ({"key": "a", "effect": "NoExecute", "timeAdded": "2024-01-01"}, Taint("a", "", "NoExecute")),
    ],
)
def test_a_taint(given, taint):
    assert parse_taint(given) == taint


@pytest.mark.parametrize(
    ("given", "form", "text"),
    [
        ("x.io/spot", "name", "x.io/spot"),
        ("!spot", "labels", "!spot"),
        ({"labels": "spot"}, "labels", "spot"),
        ({"not": ["gpu", {"pool": "a"}]}, "not", "not (gpu or pool a)"),
    ],
)
def test_a_node_set(given, form, text):
    found = parse_node_set(given)
    assert (found.form, str(found)) == (form, text)


@pytest.mark.parametrize(
    ("parse", "given", "message"),
    [
        *((parse_selector, text, "not a label selector") for text in ("", "a,", "!a=b", "a in b", "a b")),
        (parse_selector, "a=b=c", "not a valid label value"),
        (parse_selector, "a>b", "needs a whole number"),
        (parse_selector, "Example.com/a", "not a valid key"),
        (parse_selector, {"a": "b"}, "a label selector is text"),
        (parse_taint, "a=b", "has no effect"),
        (parse_taint, "a=b:NoShedule", "Did you mean 'NoSchedule'?"),
        (parse_taint, {"key": "a", "value": True, "effect": "NoSchedule"}, "Quote true"),
        (parse_taint, {"key": "a", "efect": "NoSchedule"}, "Did you mean 'effect'?"),
        (parse_node_set, [], "not a set of nodes"),
        (parse_node_set, {"pools": "a"}, "Did you mean 'pool'?"),
        (parse_node_set, {"pool": ["a", "b"]}, "pool takes one name"),
        (parse_node_set, {"pool": "a", "labels": "b"}, "not a set of nodes"),
    ],
)
def test_a_mistake(parse, given, message):
    with pytest.raises(Invalid) as raised:
        parse(given)
    assert message in f"{raised.value.cause} {raised.value.fix}"
