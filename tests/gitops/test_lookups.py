"""What a chart asks of the cluster is a doubt only if the answer could move its pods."""

import pytest

SITE = '{{- $site := lookup "v1" "ConfigMap" "kube-system" "site" }}\n'
HELPER = '{{- define "site" }}' + SITE.strip() + '{{ dig "data" "value" "{}" $site }}{{ end }}'


def chart_with(repository, spec="", annotation="a", head="", **keys):
    text = f"""{head}
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata:
      labels: {{app: web}}
      annotations:
        note: {annotation}
    spec:
      containers: [{{name: main, image: web}}]
      {spec}
"""
    repository.add_chart("web", templates={"web.yaml": text, "_helpers.tpl": HELPER})
    return repository.render({"helm": {"chart": "web", **keys}})


@pytest.mark.parametrize(
    "spec",
    [
        'nodeSelector: {{ dig "data" "selector" "{}" $site }}',
        'nodeSelector: {{ include "site" . }}',
        'nodeSelector:\n        {{- include "site" . | nindent 8 }}',
        '{{- if eq (dig "a" "" $site) "b" }}\n      tolerations: [{operator: Exists}]\n      {{- end }}',
        '{{- $on := dig "a" "" $site }}{{- if $on }}\n      tolerations: []\n      {{- end }}',
        '{{- if dig "a" "" $site }}\n      {{- include "more" . | nindent 6 }}\n      {{- end }}',
        '{{- $_ := set .Values "site" $site }}',
        '{{- $pool := dig "data" "pool" "a" $site }}\n      nodeSelector: {pool: {{ $pool }}}',
    ],
)
def test_content_that_reaches_a_placement_field_is_a_doubt(repository, spec):
    assert "looks up in the cluster" in chart_with(repository, spec, head=SITE).said("unproven")


def test_a_checksum_is_none(repository):
    result = chart_with(repository, "nodeSelector: {a: b}", "{{ toJson $site | sha256sum | quote }}", SITE)
    assert result.said("unproven") == ""


def tolerating_if(condition):
    return "{{- if " + condition + " }}\n      tolerations: [{operator: Exists}]\n      {{- end }}"


def test_a_pod_that_depends_on_the_cloud_in_the_version_is_a_doubt(repository):
    result = chart_with(repository, tolerating_if('contains "-eks" .Capabilities.KubeVersion.Version'))
    assert "is on EKS" in result.said("unproven")


def test_a_later_revision_is_judged_too(repository):
    result = chart_with(repository, tolerating_if("gt (int .Release.Revision) 1"))
    assert list(result.pods) == ["web", "web@upgrade"]


@pytest.mark.parametrize(
    ("values", "test"), [(["${MODE}"], 'eq . "spot"'), ([{"mode": "a${MODE}"}], 'eq .mode "spot"')]
)
def test_a_placeholder_that_is_compared_inside_a_range_is_a_doubt(repository, values, test):
    spec = "{{- range .Values.modes }}" + tolerating_if(test) + "{{- end }}"
    assert "${MODE}" in chart_with(repository, spec, values={"modes": values}).said("unproven")
