"""Argo CD's Application and ApplicationSet."""

import json

import pytest

from placeproof.errors import InputError
from support import pod, thing
from support.layers import SPOT, application, deployment, guard, tolerate


def values_of(result):
    return json.loads(result.pod["metadata"]["annotations"]["values"])


@pytest.mark.parametrize(
    ("directory", "names"),
    [
        (None, ["a"]),
        ({"recurse": True}, ["a", "b", "c"]),
        ({"recurse": True, "exclude": "deep/*"}, ["a"]),
        ({"recurse": True, "include": "{*.json,a.yaml}"}, ["a", "c"]),
    ],
)
def test_a_directory(repository, directory, names):
    repository.add(
        {"apps/a.yaml": pod("a"), "apps/deep/b.yml": pod("b"), "apps/deep/c.json": json.dumps(pod("c"))}
    )
    repository.add({"apps/config.json": "{}", "apps/raw.yaml": "# +argocd:skip-file-rendering\n{{ broken"})
    pods = repository.render([application(path="apps", directory=directory)]).pods
    assert list(pods) == names
    assert pods["a"].manifest["metadata"]["namespace"] == "shop"


def test_kustomize_settings(repository):
    repository.add({"apps/web.yaml": deployment(), "apps/kustomization.yaml": {"resources": ["web.yaml"]}})
    settings = {
        "nameSuffix": "-prod",
        "images": ["web=registry:5000/web:2"],
        "replicas": [{"name": "web", "count": "4"}],
        "commonLabels": {"team": "$ARGOCD_APP_NAME"},
        "patches": [tolerate()],
    }
    result = repository.render([application("site", path="apps", kustomize=settings)])
    assert result.pods["web-prod"].template.replicas == 4
    assert result.pod["spec"]["containers"][0]["image"] == "registry:5000/web:2"
    assert result.pod["metadata"]["labels"]["team"] == "site"
    assert result.tolerations == [SPOT]


def test_helm_values_come_from_files_then_inline_then_parameters(repository):
    repository.add_chart("charts/web", values={"a": 0, "b": 0, "c": 0, "d": 0})
    repository.add({"env/prod.yaml": {"b": 1, "c": 1, "d": 1}})
    settings = {
        "valueFiles": ["/env/*.yaml", "optional.yaml"],
        "ignoreMissingValueFiles": True,
        "values": "{c: 2, d: 2}",
        "parameters": [{"name": "d", "value": "3"}, {"name": "e", "value": "4,5", "forceString": True}],
    }
    result = repository.render([application(path="charts/web", helm=settings)])
    assert values_of(result) == {"a": 0, "b": 1, "c": 2, "d": 3, "e": "4,5"}


def test_a_file_in_the_folder_overrides_the_application(repository):
    repository.add_chart("charts/web")
    repository.add(
        {"charts/web/.argocd-source-web.yaml": {"helm": {"valuesObject": {"tolerations": [SPOT]}}}}
    )
    assert repository.render([application(path="charts/web")]).tolerations == [SPOT]


def test_a_published_chart_with_values_from_another_source(repository):
    repository.add_chart("vendor/web")
    chart = {"repoURL": "registry.example.com/charts", "chart": "web", "targetRevision": "1.0.0"}
    chart["helm"] = {"valueFiles": ["$values/env/prod.yaml"], "ignoreMissingValueFiles": True}
    web = application("web", chart, {"ref": "values"})
    charts = {"web": "vendor/web"}
    assert "takes values from env/prod.yaml" in repository.render([web], charts=charts).said("unproven")
    repository.add({"env/prod.yaml": {"tolerations": [SPOT]}})
    assert repository.render([web], charts=charts).tolerations == [SPOT]
    assert "helm pull --version=1.0.0 oci://registry.example.com/charts/web" in repository.render([web]).said(
        "unproven"
    )


def test_of_two_sources_with_one_object_the_later_wins(repository):
    repository.add({"a/web.yaml": pod("web"), "b/web.yaml": pod("web", tolerations=[SPOT])})
    assert repository.render([application("web", {"path": "a"}, {"path": "b"})]).tolerations == [SPOT]


def test_an_app_of_apps_that_includes_itself(repository):
    repository.add({"apps/all.yaml": (application("root", path="apps"), application(path="web"))})
    repository.add({"web/pod.yaml": pod("web")})
    assert list(repository.render("apps").pods) == ["web"]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"path": "apps", "plugin": {"name": "cdk8s"}}, "the plugin 'cdk8s'"),
        ({"path": "elsewhere"}, "elsewhere of https://git.example.com/platform.git, which is not in this"),
        ({"path": "apps/${environment}"}, "variables: {environment: …}"),
    ],
)
def test_what_cannot_be_rendered_is_unproven_by_name(repository, source, said):
    repository.add({"apps/web.yaml": pod("web")})
    assert said in repository.render([application(**source)]).said("unproven")


def test_a_values_file_cannot_be_outside_the_root(repository):
    repository.add_chart("web")
    repository.add({"../outside.yaml": {}})
    with pytest.raises(InputError, match="leads outside the root"):
        repository.render([application(path="web", helm={"valueFiles": ["../../outside.yaml"]})])


@pytest.fixture
def generated(repository):
    """Returns the names of the releases that an ApplicationSet gives."""
    repository.add_chart("charts/web")
    repository.add({"teams/Data_1/config.json": '{"pool": {"name": "gpu"}}', "teams/old/config.json": "{}"})

    def render(generator, name, **spec):
        template = {"metadata": {"name": name}, "spec": application(path="charts/web")["spec"]}
        spec = {"generators": [generator], "template": template, **spec}
        return repository.render([thing("ApplicationSet", "set", "argoproj.io/v1alpha1", spec=spec)])

    return render


def listed(*elements):
    return {"list": {"elements": list(elements)}}


TEAMS = {"git": {"directories": [{"path": "teams/*"}, {"path": "teams/old", "exclude": True}]}}
CONFIGS = {"git": {"files": [{"path": "teams/**/config.json"}, {"path": "teams/old/*", "exclude": True}]}}
ITS_CONFIG = {"git": {"files": [{"path": "teams/{{team}}/config.json"}]}}
MERGED = [
    listed({"a": "x", "b": "1"}, {"a": "y", "b": "1"}),
    listed({"a": "y", "b": "2"}, {"a": "z", "b": "2"}),
]


@pytest.mark.parametrize(
    ("generator", "name", "names"),
    [
        (listed({"a": "x", "values": {"b": "y"}}), "{{a}}-{{ values.b }}", ["x-y"]),
        (listed({"a": "x"}, {"a": "z"}) | {"selector": {"matchLabels": {"a": "z"}}}, "{{a}}", ["z"]),
        (TEAMS, "{{path[0]}}-{{path.basenameNormalized}}", ["teams-data-1"]),
        (CONFIGS, "{{pool.name}}", ["gpu"]),
        ({"matrix": {"generators": [listed({"team": "Data_1"}), ITS_CONFIG]}}, "{{pool.name}}", ["gpu"]),
        ({"merge": {"mergeKeys": ["a"], "generators": MERGED}}, "{{a}}{{b}}", ["x1", "y2"]),
    ],
)
def test_generators(generated, generator, name, names):
    assert list(generated(generator, name).pods) == names


def test_go_templates_and_a_template_patch(generated):
    patch = """
        {{- if eq .pool.name "gpu" }}
        spec: {source: {helm: {valuesObject: {tolerations: [{key: spot, operator: Exists}]}}}}
        {{- end }}
    """
    name = '{{ .path.basename | normalize }}-{{ dig "pool" "size" "small" . }}'
    result = generated(CONFIGS, name, goTemplate=True, templatePatch=patch)
    assert list(result.pods) == ["data-1-small"]
    assert result.tolerations == [SPOT]


@pytest.mark.parametrize(
    ("generator", "said"),
    [
        ({"clusters": {}}, "uses the clusters generator"),
        ({"matrix": {"generators": [TEAMS, {"pullRequest": {}}]}}, "uses the pullRequest generator"),
        ({"git": {"directories": [{"path": "elsewhere/*"}]}}, "which is not in this repository"),
        ({"git": {"files": [{"path": "teams/*.toml"}]}}, "matches nothing"),
    ],
)
def test_other_generators_are_unproven_by_name(generated, generator, said):
    assert said in generated(generator, "web").said("unproven")


def test_a_set_may_generate_the_application_that_deploys_it(repository):
    template = {"metadata": {"name": "{{path}}"}, "spec": application(path="{{path}}")["spec"]}
    spec = {"generators": [{"git": {"directories": [{"path": "*"}]}}], "template": template}
    repository.add({"argocd/set.yaml": thing("ApplicationSet", "all", "argoproj.io/v1alpha1", spec=spec)})
    repository.add({"web/pod.yaml": pod("web")})
    assert list(repository.render("argocd").pods) == ["web"]


def test_a_chart_in_another_git_repository_may_be_given(repository):
    repository.add_chart("vendor/web")
    assert list(repository.render([application(path="deploy/web")], charts={"web": "vendor/web"}).pods) == [
        "web"
    ]


@pytest.mark.parametrize("key", ["values: |", "valuesObject:"])
def test_values_that_terraform_fills_in(repository, key):
    repository.add_chart("web")
    text = f"""
        apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {{name: web}}
        spec:
          source:
            path: web
            helm:
              {key}
                ${{indent(8, own_values)}}
    """
    repository.add({"web.yaml": text})
    assert "variables: {own_values: …}" in repository.render("web.yaml").said("unproven")
    given = {"own_values": "replicas: 2\ntolerations:\n- {key: spot, operator: Exists}"}
    assert repository.render({"manifest": "web.yaml", "variables": given}).tolerations == [SPOT]


@pytest.mark.parametrize(
    ("text", "options", "wanted"),
    [
        ("{{ .tier }}", [], "<no value>"),
        ("{{ .pool.tier }}", [], "<no value>"),
        ('{{ $.pool.tier | default "steady" }}', [], "steady"),
        (
            "{{ with .values }}{{ .size }}{{ end }} {{ (semver `1.2.3`).Minor }}",
            ["missingkey=error"],
            "big 2",
        ),
        ('{{ if hasKey . "tier" }}{{ .tier }}{{ end }}{{ .blank }}.a', ["missingkey=error"], ".a"),
        ('{{ "{{ .Release.Name }}" }}', ["missingkey=error"], "{{ .Release.Name }}"),
        ("{{`{{ .a.b }}{{ .c }}`}}{{/* it's .d */}}", ["missingkey=error"], "{{ .a.b }}{{ .c }}"),
        ('{{ $parts := split "_" .app }}{{ $parts._1 }}', ["missingkey=error"], "v1.2"),
        ('{{ $v := semver "1.2.3" }}{{ $v.Minor }}', ["missingkey=error"], "2"),
        ('{{ $t := toDate "2006" "2020" }}{{ $t.Format "06" }}', [], "20"),
        (
            '{{ (toDate "2006" "2020").Format "06" }} {{ (toDate "2006" "2020").Year }}',
            ["missingkey=error"],
            "20 2020",
        ),
        ('{{ (index (list .values) 0).size }} {{ (split "_" .app)._1 }}', ["missingkey=error"], "big v1.2"),
        ("{{ (index (list .values) 0).pool.tier }}", [], "<no value>"),
        ("{{ slugify .app }}", [], "web-shop-v1-2"),
        ("{{ .app | slugify 8 }}", [], "web-shop"),
        ("{{ .app | slugify 7 }}", [], "web"),
        ("{{ slugify 2 .app }}", [], "we"),
        ("{{ .app | slugify 6 false }}", [], "web-sh"),
        ("{{ repeat 51 `a` | slugify | len }}", [], "50"),
    ],
)
def test_go_templates_give_what_they_do_in_argo_cd(repository, text, options, wanted):
    assert values_of(with_value(repository, text, options)) == {"text": wanted}


@pytest.mark.parametrize(
    "text",
    [
        "{{ .tier }}",
        '{{ .values.tier | default "steady" }}',
        "{{ $e := . }}{{ $e.tier }}",
        "{{ (index (list .values) 0).tier }}",
        '{{ ((dict "a)" .values "b" .values).b).tier | default "steady" }}',
    ],
)
def test_a_missing_key_stops_a_strict_template(repository, text):
    assert "have no key tier" in with_value(repository, text, ["missingkey=error"]).said("unproven")


def with_value(repository, text, options):
    """Renders an ApplicationSet that hands a Go template to a chart as its one value."""
    repository.add_chart("web", templates={"pod.yaml": SHOWS_ITS_TEXT})
    template = application(path="web", helm={"valuesObject": {"text": text}})
    generator = listed({"app": "Web Shop_v1.2", "blank": "", "values": {"size": "big"}})
    spec = {"goTemplate": True, "goTemplateOptions": options, "generators": [generator]}
    spec["template"] = {"metadata": {"name": "web"}, "spec": template["spec"]}
    return repository.render([thing("ApplicationSet", "all", "argoproj.io/v1alpha1", spec=spec)])


SHOWS_ITS_TEXT = """
    apiVersion: v1
    kind: Pod
    metadata: {name: web, annotations: {values: '{{ toJson .Values }}'}}
    spec: {containers: [{name: main, image: web}]}
"""


@pytest.mark.parametrize(
    ("folder", "blocks"),
    [
        ("overlay", {"helm": {"valueFiles": [], "values": ""}}),
        ("overlay", {"directory": {"recurse": False, "jsonnet": {"libs": []}}}),
        ("chart", {"kustomize": {}}),
        ("chart", {"kustomize": {"forceCommonLabels": True}, "helm": {}, "plugin": None}),
    ],
)
def test_a_block_of_defaults_chooses_no_tool(repository, folder, blocks):
    repository.add_chart("chart")
    repository.add({"overlay/kustomization.yaml": {"resources": ["../web.yaml"]}, "web.yaml": pod("web")})
    assert list(repository.render([application(path=folder, **blocks)]).pods) == ["web"]


def test_two_tools_are_refused(repository):
    repository.add_chart("web")
    with pytest.raises(InputError, match="refuses more than one tool"):
        repository.render([application(path="web", helm={"releaseName": "a"}, directory={"recurse": True})])


@pytest.mark.parametrize(
    ("helm_hook", "own_hook", "runs"),
    [
        ("pre-rollback", None, False),
        ("post-rollback, test", None, False),
        ("pre-rollback, pre-upgrade", None, True),
        ("post-delete", None, True),
        ("crd-install", None, True),
        ("pre-rollback", "PreSync", True),
        ("pre-install", "Skip", False),
        (None, "presync", False),
    ],
)
def test_only_the_hooks_that_argo_cd_knows_are_run(repository, helm_hook, own_hook, runs):
    hook = pod("hook")
    annotations = {"helm.sh/hook": helm_hook, "argocd.argoproj.io/hook": own_hook}
    hook["metadata"]["annotations"] = {key: value for key, value in annotations.items() if value}
    repository.add({"apps/hook.yaml": hook, "apps/web.yaml": pod("web")})
    assert ("hook" in repository.render([application(path="apps")]).pods) == runs


@pytest.mark.parametrize(
    ("annotations", "counts"),
    [
        ({"argocd.argoproj.io/hook": "PreSync"}, True),
        ({"helm.sh/hook": "pre-upgrade"}, True),
        ({"argocd.argoproj.io/hook": "PostDelete"}, False),
        ({"argocd.argoproj.io/hook": "SyncFail", "helm.sh/hook": "pre-install"}, False),
        (
            {"argocd.argoproj.io/hook": "Sync", "argocd.argoproj.io/hook-delete-policy": "HookSucceeded"},
            False,
        ),
    ],
)
def test_a_guard_that_is_a_hook_counts_only_if_a_sync_leaves_it(repository, annotations, counts):
    repository.add({"apps/guard.yaml": guard(annotations), "apps/web.yaml": pod("web")})
    result = repository.render([application(path="apps")])
    assert bool(result.whole.mutators) == counts
    assert ("is a hook" in result.said("unproven")) != counts
