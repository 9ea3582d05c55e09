"""Jsonnet as a cluster, as manifests, under Argo CD and in discovery."""

import json

import pytest

from placeproof import limits
from placeproof.discovery.survey import survey
from placeproof.engine.suite import load_cases
from placeproof.errors import InputError
from placeproof.files import jsonnet
from placeproof.files.footprint import Footprint
from placeproof.files.jsonnet import evaluation
from placeproof.model.remarks import doubts_in
from placeproof.pools import read_cluster
from placeproof.report.findings import as_text
from support import CLUSTER, pod, thing
from support.command import call
from support.git import commit, edit
from support.layers import SPOT, application

LIBRARY = """
    { pod(name, spec={}):: {
        apiVersion: 'v1', kind: 'Pod', metadata: { name: name },
        spec: { containers: [{ name: 'main', image: 'app' }] } + spec,
    } }
"""
K = "local k = import 'k.libsonnet';\n"
EKSCTL = """
    function(size='large') {
      apiVersion: 'eksctl.io/v1alpha5', kind: 'ClusterConfig', metadata: { name: 'a', region: 'eu-west-1' },
      managedNodeGroups: [{ name: size, instanceType: 'm6i.' + size }],
    }
"""
ON_SPOT = "{ tolerations: [{ key: 'spot', operator: 'Exists' }] }"
GATE = {"apiVersion": "placeproof/v1", "kind": "Policy", "discover": ".", "rules": [{"never": "spot"}]}


@pytest.fixture(autouse=True)
def library(repository):
    repository.add({"k8s/k.libsonnet": LIBRARY})


def refusal(repository, program):
    repository.add({"k8s/app.jsonnet": program})
    with pytest.raises(InputError) as raised:
        repository.render("k8s/app.jsonnet")
    [problem] = raised.value.problems
    assert problem.at.file.endswith("app.jsonnet")
    assert problem.fix
    return problem


@pytest.mark.parametrize(
    "program",
    [
        "[k.pod('a'), null, [k.pod('b')]]",
        "{ apiVersion: 'v1', kind: 'List', items: [k.pod('a'), k.pod('b')] }",
        "{ web: { one: k.pod('a') }, nodePools: [k.pod('b')], off: null }",
        "{ 'a.yaml': std.manifestYamlDoc(k.pod('a')), b: (import 'k.libsonnet').pod('b') }",
        "std.manifestYamlStream([k.pod('a'), k.pod('b')])",
    ],
)
def test_objects_are_found_in_any_shape(repository, program):
    repository.add({"k8s/app.jsonnet": K + program})
    result = repository.render("k8s")
    assert sorted(result.pods) == ["a", "b"]
    assert doubts_in(result.notes) == []


def test_an_object_keeps_its_file_and_a_line(repository):
    repository.add({"k8s/app.jsonnet": K + f"[\nk.pod('a'),\nk.pod('b',\n{ON_SPOT}),\n]"})
    result = repository.render("k8s/app.jsonnet")
    assert result.origin(result.pods["a"].manifest) == "k8s/app.jsonnet:3"
    assert result.origin(result.pods["b"].manifest["spec"], "tolerations") == "k8s/app.jsonnet:5"


def test_variables_are_external_variables_and_top_level_arguments(repository):
    program = "function(name, spec) k.pod(name + std.extVar('end') + std.extVar('v'), spec)"
    repository.add({"k8s/app.jsonnet": K + program})
    repository.add({"values.yaml": "{name: a, end: '-b', v: 1.30, unused: 1}"})
    variables = ["values.yaml", {"spec": {"tolerations": [SPOT]}}]
    result = repository.render({"manifest": "k8s/app.jsonnet", "variables": variables})
    assert list(result.pods) == ["a-b1.30"]
    assert result.tolerations == [SPOT]


def test_tanka_s_libraries_and_namespace(repository):
    environment = thing("Environment", "prod", "tanka.dev/v1alpha1", spec={"namespace": "shop"})
    repository.add({"tk/jsonnetfile.json": "{}", "tk/prod/spec.json": json.dumps(environment)})
    repository.add({"tk/vendor/k.libsonnet": LIBRARY, "tk/vendor/example.yaml": pod("example")})
    repository.add({"tk/vendor/name.libsonnet": "'theirs'", "tk/lib/name.libsonnet": "'ours'"})
    repository.add({"tk/prod/main.jsonnet": K + "k.pod(import 'name.libsonnet')"})
    assert repository.render("tk").pod["metadata"] == {"name": "ours", "namespace": "shop"}


def test_an_inline_environment_is_opened_and_two_are_refused(repository):
    environment = thing("Environment", "prod", "tanka.dev/v1alpha1", spec={"namespace": "shop"})
    environment["data"] = {"web": pod("a")}
    repository.add({"k8s/app.jsonnet": json.dumps(environment)})
    assert repository.render("k8s").pod["metadata"]["namespace"] == "shop"
    assert "several of Tanka's environments" in refusal(repository, json.dumps([environment] * 2)).cause


def test_an_imported_program_counts_only_if_it_gives_more(repository):
    repository.add({"k8s/base.jsonnet": K + "k.pod('a')", "k8s/other.jsonnet": K + "k.pod('b')"})
    changed = f"(import 'base.jsonnet') + {{ spec+: {ON_SPOT} }}"
    renamed = "(import 'other.jsonnet') + { metadata: { name: 'c' } }"
    repository.add({"k8s/main.jsonnet": f"[{changed}, {renamed}]"})
    pods = repository.render("k8s").pods
    assert sorted(pods) == ["a", "b", "c"]
    assert pods["a"].manifest["spec"]["tolerations"] == [SPOT]


def test_output_that_is_committed_counts_once(repository):
    repository.add({"k8s/app.jsonnet": json.dumps(pod("a")), "k8s/out/app.yaml": pod("a")})
    assert list(repository.render("k8s").pods) == ["a"]


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("{ title: 'Nodes', panels: [] }", ""),
        ("local g = import 'grafonnet/main.libsonnet'; g.dashboard.new('a')", ""),
        ("{ title: std.extVar('title') }", ""),
        ("{ worker: { ['node' + 'Selector']: { a: 'b' } } }", "not a Kubernetes object"),
        (K + f"{{ extra: [k.pod('b')], worker: {ON_SPOT} }}", "not a Kubernetes object"),
        (f"function(on=false) if on then {ON_SPOT} else {{}}", "says where pods go"),
        ("import 'absent.libsonnet'", "jb install"),
        ("std.native('helmTemplate')('a')", "name its output in its place"),
        (K + "k.pod(std.extVar('name'))", "variables: {name: …}"),
        ("assert false; import 'k.libsonnet'", "cannot be evaluated"),
    ],
)
def test_other_jsonnet_is_a_doubt_only_if_it_could_bear_on_placement(repository, program, said):
    repository.add({"k8s/web.jsonnet": K + "k.pod('a')", "k8s/other.jsonnet": program})
    unproven = repository.render("k8s").said("unproven")
    assert said in unproven
    assert unproven.startswith("k8s/other.jsonnet") == bool(said)


@pytest.mark.parametrize("keyword", ["import", "importstr", "importbin"])
@pytest.mark.parametrize("reference", ["../../outside.json", "{outside}", "link.json", "up/outside.json"])
def test_an_import_cannot_leave_the_repository(repository, tmp_path, keyword, reference):
    outside = tmp_path / "outside.json"
    outside.write_text('"private"')
    (repository.root / "k8s/link.json").symlink_to(outside)
    (repository.root / "k8s/up").symlink_to(tmp_path)
    problem = refusal(repository, f"local a = 1;\nerror {keyword} '{reference.format(outside=outside)}'")
    assert problem.at.line == 2
    assert "leads outside the repository" in problem.cause
    assert "private" not in problem.cause


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("local f(n) = f(n) + 1; f(1)", "max stack frames"),
        ("local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(99)", "did not end in 1 s"),
        ("local f(s, n) = if n == 0 then s else f(s + s, n - 1); f('abcdefgh', 40)", "200 MiB of memory"),
        ("local f(s, n) = if n == 0 then s else f(s + s, n - 1); f('abcdefgh', 18)", "gives more than 1 MiB"),
        ("std.foldl(function(a, n) [a], std.range(1, 120), [])", "nested more than 100"),
        ("{ a: ", "Unexpected end of file"),
        ("function(size) size", "needs the variable size"),
        ("{ title: 'Nodes' }", "not a Kubernetes object"),
        ("{ web: { kind: 'Pod', metadata: {} } }", "needs apiVersion and kind"),
    ],
)
def test_a_named_program_that_fails_or_passes_a_limit_is_refused(repository, monkeypatch, program, cause):
    if "did not end" in cause:
        monkeypatch.setenv("PLACEPROOF_TIMEOUT", "4")
    monkeypatch.setattr(limits, "JSONNET_MEMORY_BYTES", 200 * 2**20)
    monkeypatch.setattr(limits, "JSONNET_OUTPUT_BYTES", 2**20)
    assert cause in refusal(repository, program).cause


def test_the_command_shows_the_file_the_cause_and_the_fix(repository):
    repository.add({"k8s/app.jsonnet": "local f(n) = f(n) + 1;\nf(1)"})
    repository.policy("k8s/app.jsonnet", rules=[{"never": "spot"}])
    result = call("render", "a.policy.yaml", cwd=repository.root)
    assert result.returncode == 2
    assert "k8s/app.jsonnet:1: this Jsonnet cannot be evaluated: max stack frames" in result.stderr
    assert "calls itself without end" in result.stderr
    assert "Traceback" not in result.stderr


def test_without_the_evaluator_it_says_what_to_install(repository, monkeypatch):
    monkeypatch.setattr(evaluation, "find_spec", lambda name: None)
    assert "pip install gojsonnet" in str(refusal(repository, "{}").fix)


def test_a_file_is_evaluated_again_only_when_an_import_changes(repository, monkeypatch):
    runs = []
    run = evaluation._run
    monkeypatch.setattr(evaluation, "_run", lambda program: runs.append(program) or run(program))
    repository.add({"k8s/app.jsonnet": K + "k.pod('a')"})
    path = repository.root / "k8s/app.jsonnet"
    jsonnet.read(path, {}, repository.root)
    footprint = Footprint()
    with footprint.recording():
        jsonnet.read(path, {}, repository.root)
    assert len(runs) == 1
    assert not footprint.has_changed()
    edit(repository.root / "k8s/k.libsonnet", "'app'", "'other'")
    assert footprint.has_changed()
    assert jsonnet.read(path, {}, repository.root).value["spec"]["containers"][0]["image"] == "other"


@pytest.mark.parametrize(
    ("program", "entry", "pools"),
    [
        (EKSCTL, "infra/main.jsonnet", ["large"]),
        (EKSCTL, "infra", ["large"]),
        (EKSCTL, {"nodes": "infra/main.jsonnet", "variables": {"size": "xlarge"}}, ["xlarge"]),
        (json.dumps(CLUSTER | {"objects": [thing("Namespace")]}), "infra/main.jsonnet", CLUSTER["pools"]),
    ],
)
def test_a_cluster(repository, monkeypatch, program, entry, pools):
    repository.add({"infra/main.jsonnet": "import 'a.libsonnet'", "infra/a.libsonnet": program})
    monkeypatch.chdir(repository.root)
    cluster = read_cluster(entry)
    assert sorted(cluster.pools) == sorted(pools)
    assert doubts_in(cluster.remarks) == []


def test_argo_cd_gives_variables_arguments_and_libraries(repository):
    program = "function(spec) [k.pod(std.extVar('app') + (import 'end.libsonnet'), spec)]"
    repository.add({"apps/main.jsonnet": K + program, "apps/none.jsonnet": "[]"})
    repository.add({"k8s/end.libsonnet": "'-first'", "last/end.libsonnet": "'-last'"})
    settings = {
        "extVars": [{"name": "app", "value": "$ARGOCD_APP_NAME"}],
        "tlas": [{"name": "spec", "value": ON_SPOT, "code": True}],
        "libs": ["k8s", "last"],
    }
    result = repository.render([application("site", path="apps", directory={"jsonnet": settings})])
    assert list(result.pods) == ["site-last"]
    assert result.tolerations == [SPOT]
    assert result.pod["metadata"]["namespace"] == "shop"


@pytest.mark.parametrize(
    ("program", "settings", "said"),
    [
        ("[]", {"libs": ["../up"]}, "leads outside the root"),
        ("std.extVar('a')", {}, "Give it in directory.jsonnet"),
        ("function() []", {"tlas": [{"name": "a", "value": "b"}]}, "has no parameter a"),
        (json.dumps({"web": pod()}), {}, "not a Kubernetes object"),
    ],
)
def test_what_argo_cd_refuses_is_refused(repository, program, settings, said):
    repository.add({"apps/main.jsonnet": program})
    with pytest.raises(InputError, match=said):
        repository.render([application(path="apps", directory={"jsonnet": settings})])


def test_a_value_that_only_argo_cd_knows_is_a_doubt(repository):
    repository.add({"apps/main.jsonnet": "[]"})
    settings = {"extVars": [{"name": "a", "value": "$KUBE_VERSION"}]}
    result = repository.render([application(path="apps", directory={"jsonnet": settings})])
    assert "whose value only Argo CD knows" in result.said("unproven")


@pytest.mark.parametrize(
    ("program", "said"),
    [
        (K + "k.pod('b')", "1 passed"),
        ("{ title: 'Nodes' }", "1 passed"),
        ("{ kind: 'Dashboard', metadata: { name: 'nodes' }, spec: {} }", "1 passed"),
        (K + f"k.pod('b', {ON_SPOT})", "1 failed"),
        (K + "k.pod(std.extVar('name'))", "needs the variable name"),
    ],
)
def test_a_gate_finds_clusters_and_manifests(engine, repository, program, said):

    repository.add({"cluster.jsonnet": json.dumps(CLUSTER), "gate.policy.yaml": GATE})
    repository.add({"k8s/web.jsonnet": K + "k.pod('a')", "k8s/other.jsonnet": program})
    [finding] = map(engine.run, load_cases(repository.root / "gate.policy.yaml"))
    assert said in f"1 {finding.status} {as_text(finding)}"
    assert (finding.status == "passed") == (said == "1 passed")


@pytest.mark.parametrize(
    ("script", "flag", "variables", "status"),
    [
        ("Makefile", "--tla-str stage=prod", None, "unproven"),
        (".github/workflows/deploy.yml", '-A "stage=$STAGE"', None, "unproven"),
        ("Makefile", "--tla-str stage=prod", {"stage": "prod"}, "failed"),
        ("Makefile", "--tla-str other=prod", None, "passed"),
    ],
)
def test_a_default_is_a_doubt_if_a_script_passes_the_argument(
    engine, repository, script, flag, variables, status
):
    program = (
        f"function(\n  size=(1),\n  stage='dev',\n) k.pod('a', if stage == 'dev' then {{}} else {ON_SPOT})"
    )
    gate = GATE | {"discover": {"path": ".", "variables": variables or {}}}
    repository.add({"cluster.yaml": CLUSTER, "gate.policy.yaml": gate, "k8s/web.jsonnet": K + program})
    repository.add({script: f"run: jsonnet {flag} k8s/web.jsonnet"})
    [finding] = map(engine.run, load_cases(repository.root / "gate.policy.yaml"))
    assert finding.status == status, as_text(finding)


@pytest.mark.parametrize(("name", "count"), [("base", 1), ("staging", 2)])
def test_discovery_judges_an_imported_file_only_if_it_is_a_stage(repository, name, count):
    repository.add({f"k8s/{name}.jsonnet": K + "k.pod('a')", "k8s/prod.jsonnet": f"import '{name}.jsonnet'"})
    assert len(survey(sorted(repository.root.rglob("*sonnet")), {}).manifests) == count


@pytest.mark.parametrize(
    ("imported", "importer", "is_judged"),
    [
        ("app/web", "tests/web", True),
        ("base/web", "tests/web", True),
        ("app/web", "app/kind", True),
        ("us/main", "eu/main", True),
        ("default/main", "prod/main", True),
        ("base/main", "eu/main", False),
        ("app/web", "app/prod", False),
        ("app/web", "main", False),
    ],
)
def test_a_program_that_another_changes_is_judged_unless_it_is_its_base(
    repository, imported, importer, is_judged
):
    path = repository.root / f"{imported}.jsonnet"
    program = f"(import '{path}') + {{ spec+: {{ tolerations: [] }} }}"
    repository.add({path: json.dumps(pod("a", tolerations=[SPOT])), f"{importer}.jsonnet": program})
    assert (path in survey(sorted(repository.root.rglob("*.jsonnet")), {}).manifests) == is_judged


def test_a_folder_does_not_take_a_trial_for_the_program_that_it_changes(repository):
    trial = "(import 'prod.jsonnet') + { spec+: { tolerations: [] } }"
    repository.add({"k8s/prod.jsonnet": K + f"k.pod('a', {ON_SPOT})", "k8s/dev.jsonnet": trial})
    with pytest.raises(InputError, match="gives the pod w/a twice"):
        repository.render("k8s")


@pytest.mark.parametrize(("folder", "count"), [("k8s/out", 1), ("k8s/tests", 2), ("elsewhere", 2)])
def test_discovery_counts_output_once_if_it_is_committed_below_its_source(repository, folder, count):
    repository.add({"k8s/app.jsonnet": json.dumps(pod("a")), f"{folder}/app.yaml": pod("a")})
    assert len(survey(sorted(repository.root.rglob("app.*")), {}).manifests) == count


def test_diff_sees_a_change_in_a_library(repository):
    repository.add({"cluster.yaml": CLUSTER, "gate.policy.yaml": GATE, "k8s/web.jsonnet": K + "k.pod('a')"})
    commit(repository.root)
    assert "No placement changed" in call("diff", "HEAD", cwd=repository.root).stdout
    edit(repository.root / "k8s/k.libsonnet", "spec={}", f"spec={ON_SPOT}")
    assert "Placement changed for 1 pod" in call("diff", "HEAD", cwd=repository.root).stdout
