"""What `discover`, `audit` and `diff` make of Helmfiles."""

import json

import pytest

from placeproof.engine.suite import load_cases
from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, write
from support.admission import kyverno, merge
from support.audit import SPOT, cluster
from support.command import call
from support.git import commit, edit, git

ON_DEMAND = {"eks.amazonaws.com/capacityType": "ON_DEMAND"}
PINNING = kyverno("pin", resources={}, mutate=merge(nodeSelector=ON_DEMAND))
STAGES = """
    environments: {prod: {}, staging: {}}
    ---
    releases:
      - {name: web, chart: ./chart, values: [values.yaml.gotmpl]}
"""
TOLERATE = f"tolerations: [{json.dumps(SPOT_TAINT)}]"
IN_STAGING = f'{{{{ if eq .Environment.Name "staging" }}}}{TOLERATE}{{{{ end }}}}'


@pytest.fixture
def gate(engine, repository):
    """Returns the finding of `never: spot` on each cluster of some files."""
    repository.add_chart("chart")

    def run(files):
        repository.add(files)
        policy = {
            "apiVersion": "placeproof/v1",
            "kind": "Policy",
            "discover": ".",
            "rules": [{"never": "spot"}],
        }
        found = [engine.run(case) for case in load_cases(write(repository.root / "a.policy.yaml", policy))]
        print(*map(as_text, found), sep="\n")
        return [finding.status for finding in found]

    return run


def audit(repository):
    return json.loads(call("audit", "--json", cwd=repository.root).stdout)


def test_each_environment_is_judged_on_its_own_cluster(gate):
    clusters = {f"clusters/{name}.yaml": cluster(cheap=SPOT) for name in ("prod", "staging")}
    files = {"helmfile.yaml": STAGES, "values.yaml.gotmpl": IN_STAGING, **clusters}
    assert gate(files) == ["passed", "failed"]


@pytest.mark.parametrize(
    ("installed", "status"), [("true", "passed"), ('eq .Environment.Name "prod"', "failed")]
)
def test_one_environment_does_not_guard_another_on_the_same_cluster(gate, installed, status):
    guard = f"  - {{name: guard, chart: ./guard, installed: {{{{ {installed} }}}} }}"
    files = {
        "helmfile.yaml": f"{STAGES}    {guard}",
        "values.yaml.gotmpl": IN_STAGING,
        "guard/pin.yaml": PINNING,
    }
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


def test_two_environments_may_give_an_object_of_one_name(gate):
    template = "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: a}\n"
    template += "value: {{ .Values.v }}"
    files = {"helmfile.yaml": STAGES, "values.yaml.gotmpl": "v: {{ len .Environment.Name }}"}
    assert gate(files | {"chart/templates/class.yaml": template, "cluster.yaml": cluster(cheap=SPOT)}) == [
        "passed"
    ]


def test_a_chart_is_judged_only_with_its_release_s_values(gate):
    release = {"name": "web", "chart": "chart", "values": [{"tolerations": []}]}
    files = {"helmfile.yaml": {"releases": [release]}, "chart/values.yaml": TOLERATE}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == ["passed"]


@pytest.mark.parametrize(("folder", "status"), [("kind", "failed"), ("deploy", "passed")])
def test_a_trial_s_helmfile_does_not_hide_a_chart_s_own_values(gate, folder, status):
    release = {"name": "web", "chart": "../chart", "values": [{"tolerations": []}]}
    files = {f"{folder}/helmfile.yaml": {"releases": [release]}, "chart/values.yaml": TOLERATE}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


def test_a_nested_file_that_lacks_the_environment_is_judged_by_itself(gate):
    release = {"name": "other", "chart": "../chart", "values": [{"tolerations": [SPOT_TAINT]}]}
    files = {
        "helmfile.yaml": {"environments": {"prod": {}}, "helmfiles": ["a/helmfile.yaml"]},
        "a/helmfile.yaml": {"releases": [release]},
    }
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == ["failed"]


@pytest.mark.parametrize(("above", "status"), [(["prod"], "failed"), (["prod", "staging"], "passed")])
def test_a_nested_file_is_judged_by_itself_only_in_an_environment_of_its_own(gate, above, status):
    nested = {"path": "helmfile-a.yaml", "values": [{"isNested": True}]}
    files = {
        "helmfile.yaml": {"environments": dict.fromkeys(above), "helmfiles": [nested]},
        "helmfile-a.yaml": STAGES,
        "values.yaml.gotmpl": f'{{{{ if not (get "isNested" false .Values) }}}}{IN_STAGING}{{{{ end }}}}',
    }
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


@pytest.mark.parametrize(("context", "is_passed"), [("here", True), ("there", False)])
def test_a_release_for_another_context_is_no_guard(gate, context, is_passed):
    web = {"name": "web", "chart": "chart", "kubeContext": "here", "values": [{"tolerations": [SPOT_TAINT]}]}
    guard = {"name": "guard", "chart": "./guard", "kubeContext": context}
    files = {"helmfile.yaml": {"releases": [web, guard]}, "guard/pin.yaml": PINNING}
    assert (gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == ["passed"]) == is_passed


def test_a_helmfile_that_takes_any_environment_does_not_pass_on_the_default_alone(gate):
    helmfile = STAGES.replace("{prod: {}, staging: {}}", "{ {{ .Environment.Name }}: {} }")
    files = {"helmfile.yaml.gotmpl": helmfile, "values.yaml.gotmpl": IN_STAGING}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == ["unproven"]


@pytest.mark.parametrize(
    "helmfile", ["releases: [{chart: ./chart}]", "releases: [{chart: ./chart}]\n{{ no }}"]
)
def test_the_chart_of_a_broken_helmfile_is_not_judged_with_its_own_values(gate, helmfile):
    files = {"helmfile.yaml.gotmpl": helmfile, "chart/values.yaml": TOLERATE, "app/pod.yaml": pod()}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == ["unproven"]


def test_a_broken_release_does_not_hide_the_others(repository):
    repository.add_chart("chart")
    releases = [{"name": name, "chart": "chart", "values": [f"{name}.yaml.gotmpl"]} for name in "abc"]
    repository.add({"helmfile.yaml": {"releases": releases}, "cluster.yaml": cluster()})
    repository.add(
        {"a.yaml.gotmpl": "a: {{ nothing }}", "b.yaml.gotmpl": "nodeSelector: {team: {{ 'a' | quote }} }"}
    )
    report = audit(repository)
    assert sorted(own["name"] for own in report["notJudged"]) == ["a", "c"]
    assert len(report["pods"]) == 1


def test_a_chart_that_is_not_at_hand_may_make_a_priority_class(repository):
    releases = [{"name": "classes", "chart": "public/priority-class"}, {"name": "web", "chart": "./web"}]
    repository.add({"helmfile.yaml": {"releases": releases}, "cluster.yaml": cluster()})
    repository.add({"web/pod.yaml": pod(priorityClassName="urgent")})
    report = audit(repository)
    assert report["findings"] == []
    assert "rejected" in [finding["check"] for finding in report["possible"]]


def test_diff_sees_a_change_in_an_environment(repository):
    repository.add_chart("chart")
    repository.add(
        {"helmfile.yaml": STAGES, "values.yaml.gotmpl": IN_STAGING, "cluster.yaml": cluster(cheap=SPOT)}
    )
    policy = {"apiVersion": "placeproof/v1", "kind": "Policy", "discover": ".", "rules": [{"never": "spot"}]}
    write(repository.root / "a.policy.yaml", policy)
    git(repository.root, "init")
    commit(repository.root)
    edit(repository.root / "values.yaml.gotmpl", "staging", "prod")
    result = call("diff", "HEAD", "--check", cwd=repository.root)
    assert result.returncode == 1
    assert "helmfile[prod]/web" in result.stdout


@pytest.mark.parametrize(
    ("default", "values", "installed", "status"),
    [
        ("", "a: {{ .Values.a }}", "true", "passed"),
        ("", 'a: {{ .Values | get "a" }}', "true", "passed"),
        ("", "a: 1", "{{ .Values.a }}", "passed"),
        ("", f'{{{{ if not (get "a" false .Values) }}}}{TOLERATE}{{{{ end }}}}', "true", "failed"),
        ("{values: [{b: 1}]}", "a: {{ .Values.a }}", "true", "unproven"),
    ],
)
def test_an_empty_default_environment_counts_only_if_it_can_be_deployed(
    gate, default, values, installed, status
):
    helmfile = STAGES.replace("prod: {}, staging: {}", f"prod: {{values: [a: true]}}, default: {default}")
    helmfile = helmfile.replace("name: web", f"installed: {installed} , name: web")
    files = {"helmfile.yaml.gotmpl": helmfile, "values.yaml.gotmpl": values}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


@pytest.mark.parametrize(("tolerations", "status"), [([], "passed"), ([SPOT_TAINT], "failed")])
def test_a_file_with_no_environments_is_judged_beside_one_that_has_some(gate, tolerations, status):
    release = {"name": "web", "chart": "../chart"}
    files = {
        "helmfile.d/a.yaml": {"environments": {"prod": {}}, "releases": [release]},
        "helmfile.d/b.yaml": {
            "releases": [release | {"name": "b", "values": [{"tolerations": tolerations}]}]
        },
    }
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


@pytest.mark.parametrize(
    ("installed", "status"), [("false", "failed"), ('eq .Environment.Name "prod"', "passed")]
)
def test_a_release_that_is_never_installed_does_not_hide_its_chart(gate, installed, status):
    files = {
        "helmfile.yaml.gotmpl": STAGES.replace("name: web", f"installed: {{{{ {installed} }}}} , name: web"),
        "values.yaml.gotmpl": "tolerations: []",
        "chart/values.yaml": TOLERATE,
        "app/pod.yaml": pod(),
    }
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


IF_CHEAP = f'{{{{ if get "a.cheap" false .Values }}}}{TOLERATE}{{{{ end }}}}'
IF_NO_KEY = f'{{{{ if not (hasKey .Values "calm") }}}}{TOLERATE}{{{{ end }}}}'


@pytest.mark.parametrize(
    ("flags", "values", "status"),
    [
        ("--state-values-set b=1,a.cheap=true", IF_CHEAP, "unproven"),
        ('--state-values-set "$ALL"', IF_CHEAP, "unproven"),
        ("--state-values-file ci/$NAME.yaml", IF_CHEAP, "unproven"),
        ("--state-values-file missing.yaml", IF_CHEAP, "unproven"),
        ("--state-values-set calm=1", IF_NO_KEY, "unproven"),
        ("-e other --state-values-set a.cheap=true", IF_CHEAP, "passed"),
        ("--state-values-set tag=$TAG", "tag: {{ .Values.tag }}", "passed"),
    ],
)
def test_a_value_that_a_script_gives_is_unknown(gate, flags, values, status):
    files = {"helmfile.yaml": STAGES, "values.yaml.gotmpl": values, "ci/more.yaml": {"a": {"cheap": True}}}
    files |= {"deploy.sh": f"helmfile {flags} apply", "app/pod.yaml": pod()}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("helmfile -l name=web apply", "unproven"),
        ("helmfile apply --state-values-set a=1", "failed"),
        ("helmfile apply -e prod", "passed"),
    ],
)
def test_an_empty_default_environment_counts_if_a_script_deploys_it(gate, command, status):
    helmfile = STAGES.replace("prod: {}, staging: {}", "prod: {values: [a: true]}, default: {}")
    values = "a: {{ .Values.a }}\n" + IN_STAGING.replace("staging", "default")
    files = {"helmfile.yaml": helmfile, "values.yaml.gotmpl": values, "deploy.sh": command}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ('set .Values "a" (dict "cheap" true)', "unproven"),
        ('merge .StateValues (dict "a" (dict "cheap" true))', "unproven"),
        ('set (deepCopy .Values) "a" (dict "cheap" true)', "passed"),
        ('set .Values "b" 1', "passed"),
    ],
)
def test_a_template_may_change_the_values_that_another_sees(gate, change, status):
    release = {"name": "web", "chart": "chart", "values": ["a.yaml.gotmpl", "b.yaml.gotmpl"]}
    files = {"a.yaml.gotmpl": f"{{{{ $_ := {change} }}}}a: 1", "b.yaml.gotmpl": IF_CHEAP}
    files |= {"helmfile.yaml": {"releases": [release]}, "app/pod.yaml": pod()}
    assert gate(files | {"cluster.yaml": cluster(cheap=SPOT)}) == [status]
