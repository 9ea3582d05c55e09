"""The source `helmfile`: what its releases get, and what becomes of all that only the real program knows."""

import json
import re

import pytest

from placeproof import InputError
from placeproof.model.remarks import Effect, doubts_in
from support import pod, thing
from support.layers import GUARD, SPOT

TOLERATE = "tolerations: [{key: spot, operator: Exists}]"


def web(**keys):
    return {"name": "web", "chart": "./chart", **keys}


@pytest.fixture
def deploy(repository):
    """Renders a Helmfile, given as text or as its keys, beside a chart whose pod shows its values."""
    repository.add_chart("chart")

    def run(helmfile, files=None, environment=None, variables=None, **keys):
        name = "helmfile.yaml.gotmpl" if isinstance(helmfile, str) else "helmfile.yaml"
        repository.add({name: helmfile, **(files or {})})
        workload = {"helmfile": {"file": name, "environment": environment}}
        return repository.render(workload | ({"variables": variables} if variables else {}), **keys)

    return run


@pytest.fixture
def template(deploy):
    """Renders a release with one template of values."""

    def run(text, files=None, **keys):
        values = [{"count": 3, "big": 10_000_000, "off": False, "none": None, "a": {"b": "c"}, "l": [1, 2]}]
        helmfile = {"values": values, "releases": [web(namespace="shop", values=["v.yaml.gotmpl"])]}
        return deploy(helmfile, {"v.yaml.gotmpl": text, **(files or {})}, **keys)

    return run


def values_of(result):
    return json.loads(result.pod["metadata"]["annotations"]["values"])


def names(result):
    return sorted(own.manifest["metadata"]["name"] for own in result.pods.values())


def could(result):
    [doubt] = doubts_in(result.notes)
    return doubt.could


def test_the_later_of_a_release_s_values_wins(deploy):
    release = web(
        valuesTemplate=[dict.fromkeys("abcde", "{{ .Release.Name }}")],
        values=[dict.fromkeys("bcde", "inline"), "values/*.yaml"],
        secrets=["secrets.yaml"],
        set=[{"name": "e", "value": "x,y"}, {"name": "n", "value": 1}, {"name": "l", "values": [1, "a"]}],
        setString=[{"name": "s", "value": 1}],
    )
    files = {"values/one.yaml": dict.fromkeys("cde", "file"), "secrets.yaml": dict.fromkeys("de", "secret")}
    assert values_of(deploy({"releases": [release]}, files)) == {
        **{"a": "web", "b": "inline", "c": "file", "d": "secret"},
        **{"e": "x,y", "n": 1, "l": [1, "a"], "s": "1"},
    }


def test_an_environment_s_values_replace_the_defaults_and_reach_later_parts(deploy):
    helmfile = """
        bases: [environments.yaml]
        values: [{a: default, b: default, c: default}]
        environments: {prod: {values: [{c: own}]}}
        ---
        releases:
          - {name: web, chart: ./chart, values: [{{ toJson .Values }}]}
    """
    files = {
        "environments.yaml": {"environments": {"prod": {"values": ["prod.yaml.gotmpl"]}, "dev": None}},
        "prod.yaml.gotmpl": "b: {{ .Environment.Name }}\nc: base\nword: no",
    }
    assert values_of(deploy(helmfile, files, "prod")) == {
        "a": "default",
        "b": "prod",
        "c": "own",
        "word": "no",
    }


def test_a_base_adds_releases_and_a_later_part_replaces_them(deploy):
    base = {"base.yaml": {"releases": [web(name="base")]}}
    assert names(deploy({"bases": ["base.yaml"], "releases": [web()]}, base)) == ["base", "web"]
    assert names(deploy(({"releases": [web(name="first")]}, {"releases": [web()]}))) == ["web"]


def test_a_nested_file_gets_its_values_and_its_selectors(deploy):
    nested = """
        values: [{size: own}]
        ---
        releases:
          - {name: web, chart: ../chart, labels: {tier: front}, values: [{size: {{ .Values.size }} }]}
          - {name: db, chart: ../chart, labels: {tier: back}}
    """
    entry = {"path": "apps/*.gotmpl", "values": [{"size": "given"}], "selectors": ["tier!=back"]}
    assert values_of(deploy({"helmfiles": [entry]}, {"apps/a.yaml.gotmpl": nested})) == {"size": "given"}


def test_a_folder_gives_each_of_its_files(repository):
    repository.add_chart("chart")
    for name in ("a", "b"):
        repository.add({f"helmfile.d/{name}.yaml": {"releases": [web(name=name, chart="../chart")]}})
    repository.add({"helmfile.d/c.yaml": ""})
    result = repository.render({"helmfile": "helmfile.d"})
    assert names(result) == ["a", "b"]
    assert "c.yaml:1: this file is empty" in result.said("warning")


@pytest.mark.parametrize(
    ("keys", "is_installed"),
    [
        ({"installed": False}, False),
        ({"installed": True}, True),
        ({"condition": "shut.enabled"}, False),
        ({"condition": "open.enabled"}, True),
        ({"installedTemplate": '{{ eq .Release.Name "other" }}'}, False),
        ({"installedTemplate": '{{ eq .Release.Name "web" }}'}, True),
    ],
)
def test_a_release_can_be_switched_off(deploy, keys, is_installed):
    values = [{"open": {"enabled": True}, "shut": {"enabled": False}}]
    result = deploy({"values": values, "releases": [web(name="other"), web(**keys)]})
    assert ("web" in names(result)) == is_installed


def test_a_release_inherits_templates_that_use_its_own_keys(deploy):
    usual = {
        "chart": "./chart",
        "namespace": "{{ .Release.Name }}-space",
        "values": ["{{ .Release.Namespace }}.yaml", "absent.yaml"],
        "set": [{"name": "dropped", "value": 1}],
        "missingFileHandler": "Warn",
    }
    release = {"name": "web", "inherit": [{"template": "usual", "except": ["set"]}], "values": [{"b": 2}]}
    result = deploy(
        {"templates": {"usual": usual}, "releases": [release]}, {"web-space.yaml": {"a": 1, "b": 1}}
    )
    assert values_of(result) == {"a": 1, "b": 2}
    assert result.pod["metadata"]["namespace"] == "web-space"


def test_a_release_s_keys_see_its_labels_as_they_are_written(deploy):
    release = web(name="{{ .Release.Labels.name }}-a", labels={"name": "own"})
    assert names(deploy({"releases": [release]})) == ["own-a"]


def test_a_release_s_own_key_wins_over_a_merge_below_it(deploy):
    helmfile = """
        templates: {usual: &usual {chart: ./chart, values: [{a: usual}]}}
        releases: [{name: web, values: [{a: own}], <<: *usual}]
    """
    assert values_of(deploy(helmfile)) == {"a": "own"}


def test_a_yaml_file_may_be_a_template_as_before_version_1(repository):
    repository.add_chart("chart")
    repository.add(
        {"helmfile.yaml": "releases:\n{{- range list 1 2 }}\n- {name: a{{ . }}, chart: chart}\n{{- end }}"}
    )
    assert names(repository.render({"helmfile": "."})) == ["a1", "a2"]


@pytest.mark.parametrize(
    "switch",
    ["""installedTemplate: '{{ get "x" false .Values }}'""", 'installed: {{ get "x" false .Values }}'],
)
def test_a_yaml_file_sees_the_values_of_its_own_part(repository, switch):
    repository.add_chart("chart")
    repository.add(
        {"helmfile.yaml": f"values: [{{x: true}}]\nreleases:\n- name: a\n  chart: chart\n  {switch}"}
    )
    assert names(repository.render({"helmfile": "."})) == ["a"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("{{ eq .Values.count 3 }}", True),
        ("'{{ .StateValues.big }}'", "10000000"),
        ("{{ .Release.Namespace }}-{{ .Environment.Name }}", "shop-default"),
        ('{{ .Values | get "a.b" }}', "c"),
        ('{{ .Values | get "a.x" "else" }}', "else"),
        ('{{ .Values | get "off" true }}', False),
        ('{{ .Values | getOrNil "x.y" | default "else" }}', "else"),
        ('{{ sprigGet .Values.a "b" }}', "c"),
        ('{{ dig "a" "b" "else" .Values }}-{{ dig "a" "x" "else" .Values }}', "c-else"),
        ('[{{ and 1 "a" }}, {{ and 1 0 2 }}]', ["a", 0]),
        ('{{ eq (index .Release.Labels "absent") "" }}', True),
        ("{{ toJson .Release.Labels }}", {"name": "web", "namespace": "shop", "chart": "chart"}),
        ("{{ .Values.none | default 1 }}", 1),
        ('{{ .Values.a | setValueAtPath "b" 1 | toJson }}', {"b": 1}),
        ("{{ toYaml .Values.a | nindent 2 }}", {"b": "c"}),
        ('{{ (readFile "data/d.yaml" | fromYaml).n | add1 }}', 8),
        ('{{ range readDir "data" }}{{ . }}{{ end }}', "data/d.yaml"),
        ('{{ range readDirEntries "data" }}{{ .Name }}{{ end }}', "d.yaml"),
        ('[{{ isFile "data" }}, {{ isDir "data" }}]', [False, True]),
        ('{{ tpl "{{ .a.b | upper }}" .Values }}', "C"),
        ('{{ include "shared" .Values.a }}', "c!"),
        ('{{ $x := 1 }}{{ define "own" -}} {{ $.b }} {{- end }}{{ template "own" .Values.a }}{{ $x }}', "c1"),
        ("'{{ range $i, $n := .Values.l }}{{ $i }}{{ $n }}{{ end }}'", "0112"),
        ("{{ if and .Values.off .Values.absent }}1{{ else if not .Values.off }}2{{ end }}", 2),
        ("{{ with .Values.a }}{{ .b }}{{ $.Values.count }}{{ end }}", "c3"),
        ('{{ (semver "1.2.3").Minor }}', 2),
        ("'{{`{{ raw }}`}}{{/* a }} comment */}}'", "{{ raw }}"),
        ('{{ requiredEnv "GIVEN" | upper }}', "HERE"),
        ('{{ fromYaml "" | default 1 }}', 1),
        ('{{ index .Values "l" 1 | required "no" }}', 2),
        ('{{ expandenv "$GIVEN" }}', "here"),
    ],
)
def test_a_template_has_helmfile_s_functions(template, expression, value):
    files = {"data/d.yaml": "'n': 7", "_helpers.tpl": '{{- define "shared" -}}\n{{ .b }}!\n{{- end }}'}
    assert values_of(template(f"x: {expression}", files, variables={"GIVEN": "here"})) == {"x": value}


def test_a_toleration_keeps_the_line_of_its_template(template):
    result = template(
        "{{- if false }}\na: 1\nb: 2\n{{- end }}\ntolerations:\n  - {key: spot, operator: Exists}"
    )
    assert result.origin(result.pod["spec"]["tolerations"][0]) == "v.yaml.gotmpl:6"


@pytest.mark.parametrize(
    "text",
    [
        '{{ if env "X" }}TOLERATE{{ end }}',
        '{{ if not (env "X") }}TOLERATE{{ end }}',
        '{{ if eq (requiredEnv "X" | b64dec | upper) "A" }}TOLERATE{{ end }}',
        '{{ if and (env "X") true }}{{ else }}TOLERATE{{ end }}',
        '{{ if has "a" (list (env "X")) }}TOLERATE{{ end }}',
        '{{ if (env "X" | fromYaml).cheap }}TOLERATE{{ end }}',
        '{{ if eq (index (dict "a" (env "X")) "a" 0) 1 }}TOLERATE{{ end }}',
        '{{ if hasKey (dict "a" 1) (env "X") }}TOLERATE{{ end }}',
        '{{ if env "X" | fromJson | get "a.b" false }}TOLERATE{{ end }}',
        '{{ range splitList "," (env "X") }}TOLERATE{{ end }}',
        '{{ $cheap := false }}{{ with env "X" }}{{ $cheap = true }}{{ end }}{{ if $cheap }}TOLERATE{{ end }}',
        '{{ define "t" }}{{ if gt (int .) 1 }}TOLERATE{{ end }}{{ end }}{{ include "t" (env "X") }}',
        '{{ tpl `{{ if env "X" }}TOLERATE{{ end }}` . }}',
        '{{ ternary "TOLERATE" "" (eq (env "X") "a") }}',
        'a: 1\n{{ env "X" }}\nb: 2',
        'tolerations: {{ env "X" }}',
        'nodeSelector: {pool: {{ env "X" | default "steady" }} }',
        '{{ readFile (printf "%s.yaml" (env "X")) }}',
        '{{ if and true (env "X") true }}TOLERATE{{ end }}',
        '{{ if dict (env "X") true | get "a" false }}TOLERATE{{ end }}',
        '{{ if hasKey (dict (env "X") true) "a" }}TOLERATE{{ end }}',
        '{{ if dict "a" (env "X") | dig "a" "b" false }}TOLERATE{{ end }}',
        '{{ if dict "a" true | dig (env "X") false }}TOLERATE{{ end }}',
        '{{ if .Values | get "absent" (env "X") }}TOLERATE{{ end }}',
        '{{ if .Values.none | default (env "X") }}TOLERATE{{ end }}',
        'a: 1\n<<: {{ env "X" }}',
        'a: b\n{{- "TOLERATE\\nc: TAG" | nindent 0 | replace "TAG" (env "X") }}',
    ],
)
def test_an_unknown_that_could_move_a_pod_is_a_doubt(template, text):
    result = template(text.replace("TOLERATE", TOLERATE))
    assert not result.pods
    assert "variables: {X: …}" in result.said("unproven")


@pytest.mark.parametrize(
    "text",
    [
        'image: {tag: {{ env "X" | default "latest" | lower }} }',
        '{{ if env "X" }}a: 1{{ else }}a: 2{{ end }}',
        '{{ if not (env "X") }}{{ fail "set X" }}{{ end }}',
        '{{ if eq (env "X") "a" }}a: 1{{ end }}\n' * 10,
        "password: ref+vault://shop/db#password",
        'tag: {{ env "X" | replace "/" "-" | trimPrefix "v" }}',
        'script: |\n{{ print "a\\nb" | replace "a" (env "X") | indent 2 }}',
        '{{ if and (env "X") (eq .Environment.Name "dev") }}nodeSelector: {pool: a}{{ end }}',
        'nodeSelector: {pool: {{ .Values.a.b | default (env "X") }} }',
        'nodeSelector: {pool: {{ .Values | get "a.b" (env "X") }} }',
        'nodeSelector: {pool: {{ ternary (env "X") "a" .Values.off }} }',
    ],
)
def test_an_unknown_with_no_bearing_is_no_doubt(template, text):
    result = template(f"{text}\n{TOLERATE}")
    assert result.pods
    assert all(own.manifest["spec"]["tolerations"] == [SPOT] for own in result.pods.values())
    assert not result.said("unproven")


def test_each_case_whose_annotations_differ_is_judged(template):
    chart = json.dumps(pod("web") | {"metadata": {"name": "web", "annotations": "GIVEN"}})
    files = {"chart/templates/pod.yaml": chart.replace('"GIVEN"', "{{ toJson .Values }} ")}
    text = 'checksum/a: {{ if env "X" }}a{{ else }}b{{ end }}'
    assert len(template(text, files).pods) == 1
    result = template(
        text + '\n{{ if env "Y" }}{{ else }}karpenter.sh/do-not-disrupt: "true"{{ end }}', files
    )
    assert [len(own.manifest["metadata"]["annotations"]) for own in result.pods.values()] == [1, 2]
    assert not result.said("unproven")


def test_a_pod_template_that_only_one_case_holds_is_a_doubt(template):
    holder = json.dumps(thing("ConfigMap", "launcher", data={"pod.yaml": json.dumps(pod())}))
    files = {"chart/templates/held.yaml": f"{{{{ if .Values.a }}}}{holder}{{{{ end }}}}"}
    result = template('a: {{ if env "X" }}false{{ else }}true{{ end }}', files)
    assert "deploys depends on ${X}" in result.said("unproven")


def test_a_variable_settles_a_branch(template):
    text = f'{{{{ if eq (env "X") "a" }}}}{TOLERATE}{{{{ end }}}}'
    assert template(text, variables={"X": "a"}).tolerations == [SPOT]
    assert template(text, variables={"X": "b"}).tolerations == []


def test_too_many_branches_are_a_doubt(template):
    result = template("".join(f'{{{{ if env "X{n}" }}}}a{n}: 1{{{{ end }}}}\n' for n in range(6)))
    assert "this template depends on ${X0}" in result.said("unproven")


@pytest.mark.parametrize(
    "release",
    [
        '{{ if env "X" }}\n- {name: web, chart: chart}\n{{ end }}',
        '- {name: web, chart: chart, installed: {{ env "X" | default false }} }',
        '- {name: web, chart: chart, values: [{{ env "X" }}.yaml], missingFileHandler: Warn}',
        '- {name: web, chart: {{ env "X" }} }',
        '- {name: web, chart: chart, set: [{name: nodeSelector.pool, value: {{ env "X" }} }]}',
        "- {name: web, chart: chart, env: [{name: nodeSelector.pool, value: X}]}",
    ],
)
def test_an_unknown_release_does_not_hide_the_others(deploy, release):
    result = deploy(f"releases:\n- {{name: other, chart: chart}}\n{release}")
    assert names(result) == ["other"]
    assert "${X}" in result.said("unproven")


def test_a_guard_that_may_not_be_installed_guards_nothing(deploy):
    helmfile = 'releases:\n- {name: web, chart: chart}\n- {name: a, chart: ./a, installed: {{ env "X" }} }'
    result = deploy(helmfile, {"a/guard.yaml": GUARD})
    assert not result.whole.mutators
    assert could(result) is Effect.ANY


@pytest.mark.parametrize("value", ["ENC[AES256_GCM,data:abc,type:bool]", "ref+vault://shop#cheap"])
def test_a_secret_of_the_environment_is_unknown(deploy, value):
    helmfile = {"environments": {"default": {"secrets": ["s.yaml"]}}, "releases": [web(values=["v.gotmpl"])]}
    files = {
        "s.yaml": {"cheap": value, "sops": {}},
        "v.gotmpl": f"{{{{ if .Values.cheap }}}}{TOLERATE}{{{{ end }}}}",
    }
    assert re.search(
        r"depends on \$\{(secret.cheap|ref.vault.\w+)\}", deploy(helmfile, files).said("unproven")
    )


def test_an_encrypted_value_matters_only_if_it_bears_on_placement(deploy):
    helmfile = {"releases": [web(secrets=["s.yaml"])]}
    secret = "ENC[AES256_GCM,data:abc,type:str]"
    assert names(deploy(helmfile, {"s.yaml": {"password": secret, "sops": {"mac": secret}}})) == ["web"]
    result = deploy(helmfile, {"s.yaml": {"nodeSelector": {"pool": secret}}})
    assert "${secret.nodeSelector.pool}" in result.said("unproven")


def test_no_command_of_a_helmfile_runs(deploy, tmp_path, monkeypatch):
    witness = tmp_path / "ran"
    program = tmp_path / "bin" / "helmfile"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\ntouch {witness}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    helmfile = f"""
        helmBinary: {program}
        hooks: [{{events: [prepare], command: {program}}}]
        releases:
          - name: web
            chart: ./chart
            hooks: [{{events: [presync], command: touch, args: [{witness}]}}]
            values:
              - a: {{{{ exec "{program}" (list) }}}}
                b: {{{{ envExec (dict) "{program}" (list) }}}}
                c: {{{{ fetchSecretValue "ref+exec://{program}" }}}}
                d: ref+exec://{program}
          - {{name: rewritten, chart: ./chart, postRenderer: {program}}}
    """
    result = deploy(helmfile)
    assert not witness.exists()
    assert [value[:6] for value in values_of(result).values()] == ["${exec", "${exec", "${ref.", "${ref."]
    assert result.said("unproven").count("placeproof never runs it") == 2


def test_a_hook_that_only_looks_is_no_doubt_and_another_can_be_ignored(deploy):
    def said(script, **keys):
        hook = {"events": ["presync"], "command": "sh", "args": ["-c", script]}
        return deploy({"releases": [web(hooks=[hook])]}, **keys).said("unproven")

    assert not said("kubectl wait pod/a && sleep 1")
    assert not said("kubectl create namespace a --dry-run=client -o yaml | kubectl apply -f -")
    assert "this hook runs sh" in said("kubectl create ns a -o yaml | kubectl apply -f - -f more.yaml")
    assert "this hook runs sh" in said("echo a: 1 > values.yaml")
    assert "this hook runs sh" in said("sleep 1; kubectl apply -f more.yaml")
    assert not said("./check.sh", ignore=[{"kind": "Hook", "name": "sh", "because": "it only checks"}])


def test_a_hook_that_applies_a_file_is_named_for_kubectl(deploy):
    hook = {"events": ["presync"], "kubectlApply": {"filename": "more.yaml"}}
    assert 'kind: Hook, name: "kubectl"' in deploy({"releases": [web(hooks=[hook])]}).said("unproven")


@pytest.mark.parametrize(
    ("state", "release", "key"),
    [
        ({}, {"postRenderer": "./a.sh"}, "postRenderer"),
        ({}, {"dependencies": [{"chart": "a/b"}]}, "dependencies"),
        ({}, {"reuseValues": True}, "reuseValues"),
        ({}, {"valeus": ["a.yaml"]}, "valeus"),
        ({"helmDefaults": {"args": ["--wait", "--set a=b"]}}, {}, "args"),
        ({"helmDefaults": {"postRenderer": "./a.sh"}}, {}, "postRenderer"),
        ({"relases": [web()]}, {}, "relases"),
    ],
)
def test_a_key_that_is_not_followed_is_a_doubt(deploy, state, release, key):
    result = deploy({"releases": [web(wait=True, **release)], **state})
    assert f"{key} may change what is deployed" in result.said("unproven")
    assert could(result) is Effect.ANY


@pytest.mark.parametrize(
    "keys",
    [
        {"strategicMergePatches": ["patch.yaml"]},
        {
            "jsonPatches": [
                {
                    "target": {"version": "v1", "kind": "Pod", "name": "web"},
                    "patch": [{"op": "add", "path": "/spec/tolerations", "value": [SPOT]}],
                }
            ]
        },
        {"transformers": ["transformer.yaml"]},
    ],
)
def test_patches_are_applied(deploy, keys):
    head = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}}
    patch = head | {"spec": {"tolerations": [SPOT]}}
    transformer = head | {"apiVersion": "builtin", "kind": "PatchTransformer", "patch": json.dumps(patch)}
    result = deploy({"releases": [web(**keys)]}, {"patch.yaml": patch, "transformer.yaml": transformer})
    assert result.tolerations == [SPOT]


def test_a_patch_s_template_sees_the_values_of_its_release(deploy):
    def run(values):
        release = web(values=["v.yaml.gotmpl"], strategicMergePatches=["patch.yaml.gotmpl"])
        patch = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  hostname: a\n"
        patch += f"  {{{{ if .Values.cheap }}}}{TOLERATE}{{{{ end }}}}"
        files = {"v.yaml.gotmpl": values, "patch.yaml.gotmpl": patch}
        return deploy({"values": [{"cheap": False}], "releases": [release]}, files)

    assert run("other: true").tolerations == []
    assert run("cheap: true").tolerations == [SPOT]
    assert "this patch depends on ${X}" in run('cheap: {{ env "X" }}').said("unproven")


def test_no_is_a_text_in_a_release_s_own_values_but_not_in_a_file(deploy):
    helmfile = "releases: [{name: web, chart: ./chart, values: [{a: no, b: false}, v.yaml]}]"
    assert values_of(deploy(helmfile, {"v.yaml": "c: no"})) == {"a": "no", "b": False, "c": False}


@pytest.mark.parametrize(
    "helmfile",
    [
        {"releases": [web(values=["v.yaml.gotmpl", {"web": {"a": 1}}])]},
        {"values": ["v.yaml.gotmpl", {"web": {"a": 1}}], "releases": [web()]},
        ({"values": ["v.yaml.gotmpl"]}, {"environments": {"default": {"values": [{"web": {"a": 1}}]}}}),
    ],
)
def test_a_map_does_not_replace_an_unknown_that_may_be_a_map(deploy, helmfile):
    if isinstance(helmfile, tuple):
        helmfile += ({"releases": [web()]},)
    result = deploy(helmfile, {"v.yaml.gotmpl": 'web: {{ env "X" }}'})
    assert "what this map is merged with depends on ${X}" in result.said("unproven")


@pytest.mark.parametrize("more", [{}, {"app/kustomization.yaml": {"resources": ["pod.yaml"]}}])
def test_a_folder_of_manifests_or_a_kustomization_is_a_chart(deploy, more):
    result = deploy({"releases": [web(chart="./app", namespace="shop")]}, {"app/pod.yaml": pod("a"), **more})
    assert result.pod["metadata"]["namespace"] == "shop"
    result = deploy({"releases": [web(chart="./app", values=[{"namePrefix": "a"}])]})
    assert "gives values to a folder" in result.said("unproven")


def test_a_published_chart_comes_from_the_policy_or_is_all_that_is_missing(deploy):
    repositories = [{"name": "public", "url": "charts.example.com/a", "oci": True}]
    helmfile = {"repositories": repositories, "releases": [web(chart="public/chart", version="1.0.0")]}
    result = deploy(helmfile)
    assert "needs the chart chart 1.0.0 from oci://charts.example.com/a" in result.said("unproven")
    assert could(result) is Effect.ADD_PODS
    assert names(deploy(helmfile, charts={"chart": "chart"})) == ["web"]
    helmfile["releases"][0]["values"] = [{"nodePools": [{"name": "a"}]}]
    assert could(deploy(helmfile)) is Effect.ANY


def test_the_lock_file_gives_the_version(deploy):
    lock = {"helmfile.lock": {"dependencies": [{"name": "redis", "version": "2.3.4"}]}}
    result = deploy({"releases": [web(chart="public/redis", version="~2.3")]}, lock)
    assert "needs the chart redis 2.3.4" in result.said("unproven")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: {{ .Values.absent }}", "v.yaml.gotmpl:2: this template fails: there is no key absent"),
        ("a: 1\n\nb: {{ nothing 1 }}", 'v.yaml.gotmpl:3: this template fails: function "nothing" not'),
        ('a: 1\nb: {{ required "give b" "" }}', "v.yaml.gotmpl:2: this template fails: give b"),
        ('{{ fail "never" }}', "v.yaml.gotmpl:1: this template fails: never"),
        ("a: 1\n{{ if true }}", "is missing for if"),
        ("a: 1\nb: {{ (a }}", "v.yaml.gotmpl:2: this template is not valid"),
        ('a: {{ "b }}', "v.yaml.gotmpl:1: this template is not valid"),
        ('a: {{ readFile "../outside.txt" }}', "leads outside the root"),
        ('a: {{ readFile "link" }}', "leads outside the root"),
        ('a: {{ readDir ".." }}', "leads outside the root"),
        ('a: {{ tpl (readFile "v.yaml.gotmpl") . }}', "this template fails"),
    ],
)
def test_a_broken_template_is_an_error_at_its_line(template, repository, text, message):
    (repository.root.parent / "outside.txt").write_text("private")
    (repository.root / "link").symlink_to("../outside.txt")
    with pytest.raises(InputError, match=re.escape(message)):
        template(text)


@pytest.mark.parametrize(
    ("helmfile", "environment", "message"),
    [
        ({"releases": {"a": 1}}, None, "helmfile.yaml:1: releases: expected a list"),
        ({"releases": [web(values="a.yaml")]}, None, "helmfile.yaml:4: values: expected a list"),
        ({"releases": [web(values=["a.yaml"])]}, None, "a.yaml does not exist"),
        ({"releases": [web(values=["../a.yaml"])]}, None, "leads outside the root"),
        ({"releases": [{"name": "a"}]}, None, "helmfile.yaml:2: this release has no chart"),
        ({"releases": [web(chart="./chrt")]}, None, "chrt does not exist"),
        ({"releases": [web(installed="maybe")]}, None, "installed: expected true or false"),
        ({"releases": [web(condition="a.enabled")]}, None, "has no a.enabled"),
        ({"releases": [web(inherit=[{"template": "a"}])]}, None, "no template is named 'a'"),
        ({"releases": [web(name="a{{ .Release.Name }}")]}, None, "in a circle"),
        ({"helmfiles": ["helmfile.yaml"]}, None, "nests itself"),
        ({"bases": ["helmfile.yaml"]}, None, "is a base of itself"),
        ({"environments": {"prod": {}}}, None, "has the environments prod"),
        ({"environments": {"prod": {}}}, "prd", "Did you mean 'prod'?"),
        ({"releases": [web()]}, "prod", "it has no environment 'prod'"),
    ],
)
def test_a_broken_helmfile_is_an_error(deploy, helmfile, environment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        deploy(helmfile, environment=environment)


def test_a_block_is_evaluated_with_its_argument(template):
    text = '{{ block "one" .Values.a }}x: {{ .b }}{{ $.b }}{{ end }}\nz: {{ $.Values.count }}'
    assert values_of(template(text)) == {"x": "cc", "z": 3}


def test_a_block_whose_name_is_defined_elsewhere_is_refused(template):
    with pytest.raises(InputError, match="defined twice"):
        template('{{ block "one" . }}x: 1{{ end }}', {"_a.tpl": '{{ define "one" }}x: 2{{ end }}'})


def test_inherit_may_be_one_map(deploy):
    templates = {"a": {"values": [{"x": 1}]}, "b": {"inherit": {"template": "a"}}}
    assert values_of(deploy({"templates": templates, "releases": [web(inherit={"template": "b"})]})) == {
        "x": 1
    }
