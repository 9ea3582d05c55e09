"""Scalars against the real kubectl, with no cluster, and quantities against the official client."""

import itertools
import json
import subprocess

import pytest
from kubernetes.utils import parse_quantity

from placeproof import tools
from placeproof.errors import Invalid
from placeproof.files import documents
from placeproof.model import quantity

SCALARS = """
    y Y yes Yes YES yEs n N no on On oN off OFF true True tRue ~ null Null nULL
    012 09 08.5 00 007 0089 0o12 0O12 0x1F 0X1f 0x 0x_1 0b101 -0b101 0B1 0xFFFFFFFFFFFFFFFFFF
    1_000 _1 1_ 1__0 0_8 +1 -0 -0.0 +.5 .5 ._5 .5_0 1. 1.0 1.30 1,000
    9223372036854775807 99999999999999999999999
    1e3 1E3 1e+3 1.e3 1e-3 1e400 1e21 .e3 0e0 12e03 1234567e89 0x1p3 infinity
    1:30 190:20:30 2001-01-01 2001-1-1 2001-12-14t21:59:43.10-05:00 = << + -_ . .. 1.2.3 500m
"""
OTHERS = [
    *('"on"', "'012'", "!!str 1", '!!int "1"', "!!float 1", "!!bool yes", "! 12", ""),
    "{1: a, on: b, 1.30: c, 012: d, 2001-01-01: e, 1e3: f, n: g}",
    *("{<<: {a: 1, b: 1}, a: 2}", "{<<: [{a: 1}, {a: 2, b: 2}]}", '{"<<": {a: 1}}'),
]


@pytest.fixture
def kubectl(tmp_path):
    program = tools.fetch(tools.Package("kubernetes-client", "1.34.3", ("kubectl",))) / "kubectl"
    (empty := tmp_path / "kubeconfig").touch()

    def local(text, *arguments):
        command = [program, *arguments, "--local", "-f-", "-ojson"]
        env = {"HOME": str(tmp_path), "KUBECONFIG": str(empty)}
        return json.loads(
            subprocess.run(command, input=text.encode(), env=env, check=True, stdout=subprocess.PIPE).stdout
        )

    return local


def read_by(kubectl, values):
    return kubectl(f"apiVersion: v1\nkind: Sample\nmetadata: {{name: a}}\nvalues:\n{values}", "label", "a=b")[
        "values"
    ]


def test_scalars_are_read_as_kubectl_reads_them(kubectl):
    cases = [*SCALARS.split(), *OTHERS]
    text = "".join(f"- {case}\n" for case in cases)

    def by_case(values):  # as JSON, since True == 1 == 1.0
        return {case: json.dumps(value, sort_keys=True) for case, value in zip(cases, values, strict=True)}

    assert by_case(documents.parse(text, "f.yaml")[0]) == by_case(read_by(kubectl, text))


def test_kubectl_reads_dumped_text_as_text(kubectl):
    words = [*SCALARS.split(), ".inf", ".nan", "-.INF", ""]
    assert read_by(kubectl, documents.dump(words)) == words


def test_why_a_late_merge_is_refused(kubectl):
    assert read_by(kubectl, "- {a: own, <<: {a: merged}}") == [{"a": "merged"}]


def test_quantities_equal_the_official_clients():
    numbers = ["0", "1", "+12", "-3", "0.5", ".25", "7.", "1536"]
    suffixes = ["", *"numkMGTPE", *(f"{prefix}i" for prefix in "KMGTPE"), "e3", "E-2"]
    for text in map("".join, itertools.product(numbers, suffixes)):
        assert quantity.parse(text) == parse_quantity(text), text


@pytest.mark.parametrize("value", ["", "Gi", "1GB", "1ki", "1gi", "1,5", "four", None, [1]])
def test_what_neither_takes_for_a_quantity(value):
    with pytest.raises(ValueError):
        parse_quantity(value)
    with pytest.raises(Invalid):
        quantity.parse(value)
