"""A value that a chart tests and nobody gives is a doubt, unless no form of it moves a pod."""

import pytest

POD = """
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {evict: "EVICT", copied: "{{ .Values.shown }}"}
spec:
  containers: [{name: web, image: web}]
  BODY
"""
TOLERATE = "tolerations: [{key: spot, operator: Exists}]"
HELPERS = """
{{ define "isSpot" }}{{ if eq . "spot" }}true{{ end }}{{ end }}
{{ define "inner" }}{{ .Values.shown | default "steady" }}{{ end }}
{{ define "mode" }}{{ include "inner" . }}{{ end }}
"""


@pytest.fixture
def doubts(repository):
    def run(values, body="", evict=""):
        template = POD.replace("BODY", body.replace("TOLERATE", TOLERATE)).replace("EVICT", evict)
        repository.add_chart("chart")
        repository.add({"chart/templates/pod.yaml": template, "chart/templates/_helpers.tpl": HELPERS})
        repository.add({"values.yaml": values})
        workload = {"helm": {"chart": "chart", "values": ["values.yaml"]}}
        return repository.render(workload).said("unproven")

    return run


@pytest.mark.parametrize(
    ("values", "body"),
    [
        ("a: ${X}", '{{ if include "isSpot" .Values.a }}TOLERATE{{ end }}'),
        ("a: ${X}", '{{ if deepEqual .Values.a "spot" }}TOLERATE{{ end }}'),
        ("a: ${X}", "{{ if and .Release.IsUpgrade (not .Values.a) }}TOLERATE{{ end }}"),
        ("a: ${X}", '{{ if and (lookup "v1" "Secret" "a" "b") (not .Values.a) }}TOLERATE{{ end }}'),
        ("a: ${X[0]}", "{{ if not .Values.a }}TOLERATE{{ end }}"),
        ("a: ${X}\nb: ${X}", "{{ if and .Values.a (not .Values.b) }}TOLERATE{{ end }}"),
        ("shown: ${X}", "{{ $steady := .Values.shown }}{{ if not $steady }}TOLERATE{{ end }}"),
        ("shown: ${X}", "{{ with .Values.shown }}{{ else }}TOLERATE{{ end }}"),
        ("shown: ${X}", '{{ if eq (include "mode" .) "spot" }}TOLERATE{{ end }}'),
        ("shown: ${X}", '{{ if .Values.shown }}{{ .Files.Get (print .Values.shown ".yaml") }}{{ end }}'),
        ("shown: ${X}\nt: '{{ if eq .Values.shown `a` }}hostname: a{{ end }}'", "{{ tpl .Values.t . }}"),
    ],
)
def test_a_value_that_may_move_a_pod_is_a_doubt(doubts, values, body):
    assert "${X" in doubts(values, body)


def test_a_value_that_decides_an_annotation_is_a_doubt(doubts):
    assert "${X}" in doubts("a: ${X}", evict="{{ if .Values.a }}true{{ else }}false{{ end }}")


@pytest.mark.parametrize(
    "body",
    [
        "{{ if .Values.shown }}subdomain: {{ .Values.shown | lower | quote }}{{ end }}",
        "{{ $a := .Values.shown }}{{ if $a }}subdomain: {{ $a }}{{ end }}",
        "{{ with .Values.shown }}subdomain: {{ . }}{{ end }}",
        "{{ if and (not (empty $.Values.shown)) .Release.IsUpgrade }}subdomain: a{{ end }}",
    ],
)
def test_a_value_that_moves_no_pod_is_no_doubt(doubts, body):
    assert not doubts("shown: ${X}", body)


@pytest.mark.parametrize(("second", "is_doubt"), [("a: true", True), ("b: true", False)])
def test_a_second_document_of_values_is_a_doubt_if_it_moves_a_pod(doubts, second, is_doubt):
    said = doubts(f"a: false\n---\n{second}", "{{ if .Values.a }}TOLERATE{{ end }}")
    assert ("Helm 4" in said) == is_doubt


@pytest.mark.parametrize(
    ("body", "is_doubt"),
    [
        ("{{ if not .Values.token }}TOLERATE{{ end }}", True),
        ('{{ if eq .Values.token "spot" }}TOLERATE{{ end }}', True),
        ('{{ if include "isSpot" .Values.token }}TOLERATE{{ end }}', True),
        ('{{ $a := .Values.token }}{{ if hasPrefix "dev-" $a }}TOLERATE{{ end }}', True),
        ("{{ if gt (int .Values.token) 2 }}TOLERATE{{ end }}", True),
        ("subdomain: a{{ .Values.token | sha256sum | trunc 5 }}", False),
        ('{{ if and (eq "a" "a") .Values.token }}subdomain: {{ .Values.token | b64enc }}{{ end }}', False),
        ("{{ if and .Values.token .Values.a.secret .Values.b.secret .Values.password }}{{ end }}", False),
    ],
)
def test_a_credential_counts_if_another_value_of_it_moves_a_pod(doubts, body, is_doubt):
    values = "token: ${X}\npassword: ${Y}\na:\n  secret: ${Y}\nb:\n  secret: ${Y}"
    assert ("${X}" in doubts(values, body)) == is_doubt


@pytest.mark.parametrize(
    ("switch", "values", "is_doubt"),
    [
        ("tags: [batch]", "tags:\n  batch: ${X}", True),
        ("condition: withBatch", "withBatch: ${X}", True),
        ("condition: a.b, batch.secret", "batch:\n  secret: ${X}", True),
        ("tags: [batch]", "tags:\n  owner: ${X}", False),
    ],
)
def test_a_value_that_switches_a_subchart_is_a_doubt(repository, switch, values, is_doubt):
    repository.add_chart("chart")
    about = "apiVersion: v2\nversion: 1.0.0\nname: "
    needs = f"dependencies:\n- name: sub\n  version: 1.0.0\n  {switch}\n"
    repository.add({"chart/Chart.yaml": f"{about}web\n{needs}", "chart/charts/sub/Chart.yaml": f"{about}sub"})
    repository.add({"values.yaml": values})
    said = repository.render({"helm": {"chart": "chart", "values": ["values.yaml"]}}).said("unproven")
    assert ("${X}" in said) == is_doubt
