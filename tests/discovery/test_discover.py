"""A policy with `discover`: what it finds, where that is judged, and what an unknown does to it."""

import json

import pytest

from placeproof import InputError
from placeproof.engine.suite import load_cases
from placeproof.files.footprint import Footprint
from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, thing, write
from support.admission import kyverno, merge
from support.audit import SPOT, cluster, controller, node_pool
from support.command import call
from support.git import commit, edit, git

OPEN_SPOT = cluster(cheap={"spot": True})
ON_DEMAND = {"eks.amazonaws.com/capacityType": "ON_DEMAND"}
PINNING = kyverno("pin", resources={}, mutate=merge(nodeSelector=ON_DEMAND))
DENYING = kyverno("deny", resources={}, validate={"failureAction": "Enforce", "deny": {}})
TOLERANT = {"tolerations": [SPOT_TAINT]}


def save(folder, files, rule=None, **keys):
    for name, content in ({"infra/cluster.yaml": cluster(cheap=SPOT)} | files).items():
        if content is not None:
            write(folder / name, content)
    rules = [rule or {"never": "spot"}]
    document = {"apiVersion": "placeproof/v1", "kind": "Policy", "discover": ".", "rules": rules, **keys}
    return write(folder / "gate.policy.yaml", document)


@pytest.fixture
def gate(engine, tmp_path):
    """Writes files and a policy that discovers them, and returns the status of its rule on each cluster."""

    def run(files, rule=None, *, strict=False, **keys):
        cases = load_cases(save(tmp_path, files, rule, **keys))
        run.findings = [engine.run(case, strict=strict) for case in cases]
        print(*map(as_text, run.findings), sep="\n")
        return [finding.status for finding in run.findings]

    return run


def test_a_stated_cluster_replaces_those_that_are_found(gate):
    assert gate({"web.yaml": pod()}, cluster=OPEN_SPOT) == ["failed"]


def test_a_listed_workload_replaces_what_is_found_at_its_path(gate):
    files = {"app/web.yaml": pod("web", nodeSelector={"${KEY}": "ON_DEMAND"}), "other/a.yaml": pod("a")}
    assert gate(files) == ["unproven"]
    listed = {"mine": {"manifest": "app", "variables": {"KEY": next(iter(ON_DEMAND))}}}
    assert gate(files, workloads=listed) == ["passed"]
    assert gate.findings[0].pods == ["mine/web", "other/a"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"discover": "absent"}, "is not a folder"),
        ({"discover": "app"}, "no cluster was found"),
        ({"discover": {"path": ".", "clusters": {"absent": "infra/cluster.yaml"}}}, "absent does not exist"),
        ({"discover": {"pth": "."}}, "Did you mean 'path'"),
    ],
)
def test_a_bad_discover_says_what_to_do(gate, keys, message):
    with pytest.raises(InputError, match=message):
        gate({"app/web.yaml": pod()}, **keys)


def test_a_pool_or_a_policy_in_another_folder_counts_for_every_workload(gate):
    files = {"app/web.yaml": pod(), "pools/cheap.yaml": node_pool("more", "m6i", capacity=["spot"])}
    assert gate(files) == ["failed"]
    assert gate({"guards/pin.yaml": PINNING}) == ["passed"]


def test_a_policy_among_tests_guards_nothing_else(gate):
    assert gate({"app/web.yaml": pod(**TOLERANT), "tests/pin.yaml": PINNING}) == ["failed"]


def test_a_pod_whose_cluster_is_not_known_fails_only_if_it_does_on_each(gate):
    files = {"infra/cluster.yaml": None, "infra/a.yaml": OPEN_SPOT, "infra/b.yaml": cluster(cheap=SPOT)}
    assert gate(files | {"app/web.yaml": pod()}) == ["unproven", "passed"]
    for name, statuses in (("a", ["failed"]), ("b", ["passed"])):
        assert gate(files, discover={"path": ".", "clusters": {"app": f"infra/{name}.yaml"}}) == statuses
    assert gate(files | {"infra/b.yaml": OPEN_SPOT}) == ["failed", "failed"]


def test_a_guard_whose_cluster_is_not_known_proves_nothing(gate):
    files = {"infra/cluster.yaml": None, "infra/prod.yaml": OPEN_SPOT, "infra/dev.yaml": OPEN_SPOT}
    assert gate(files | {"prod/web.yaml": pod(), "guards/pin.yaml": PINNING}) == ["unproven"]


def test_one_of_several_clusters_may_lack_a_rule_s_pods_or_nodes_but_not_all(gate):
    files = {"infra/cluster.yaml": None, "infra/prod.yaml": cluster(cheap=SPOT), "infra/dev.yaml": cluster()}
    files |= {"prod/web.yaml": pod("web"), "dev/tool.yaml": pod("tool")}
    assert gate(files) == ["passed", "passed"]
    assert gate(files, {"pods": {"name": "web"}, "only": "onDemand"}) == ["passed"]
    assert gate(files, {"pods": {"name": "tool"}, "only": "spot"}) == ["failed"]
    assert gate(files, {"pods": {"critical": True}, "never": "spot"}) == ["error", "error"]
    with pytest.raises(InputError, match="matches no node"):
        gate(files, {"never": "gpu"})


def test_an_exception_that_one_cluster_needs_is_no_warning_on_another(gate):
    files = {"infra/cluster.yaml": None, "infra/prod.yaml": OPEN_SPOT, "infra/dev.yaml": cluster(cheap=SPOT)}
    rule = {"never": "spot", "allowEmpty": True, "except": [{"pods": {"name": "web"}, "because": "a"}]}
    assert gate(files | {"app/web.yaml": pod("web")}, rule, strict=True) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("spec", "more", "status"),
    [
        ({}, {"guards/deny.yaml": DENYING}, "failed"),
        ({"priorityClassName": "absent"}, {}, "failed"),
        ({"schedulingGates": [{"name": "wait"}]}, {}, "failed"),
        ({"runtimeClassName": "absent"}, {}, "unproven"),
        ({"resourceClaims": [{"name": "a", "resourceClaimName": "absent"}]}, {}, "unproven"),
        ({"restartPolicy": "<your policy>"}, {}, "unproven"),
    ],
)
def test_what_stops_a_pod_only_here_does_not_uphold_a_never(gate, spec, more, status):
    assert gate({"app/web.yaml": pod(**spec, **TOLERANT), **more}) == [status]


@pytest.mark.parametrize("spec", [{"nodeSelector": {"a": "b"}}, {"restartPolicy": "Sometimes"}])
def test_a_pod_that_cannot_run_breaks_no_never_and_gets_a_warning(gate, spec):
    files = {"app/web.yaml": pod(**spec, **TOLERANT)}
    assert gate(files) == ["passed"]
    assert gate(files, strict=True) == ["unproven"]
    assert gate(files, {"can": "all"}) == ["failed"]


DEPLOYMENT = """
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      namespace: shop
    spec:
      replicas: 2
      selector: {matchLabels: {app: front}}
      template:
        metadata: {labels: {app: front}}
        spec:
          nodeSelector:
            kubernetes.io/os: linux
          containers:
            - name: main
              image: app
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name: web", "name: ${NAME}-web"),
        ("name: web", "name: {{ app.name }}"),
        ("name: web", "name: APP_NAME"),
        ("shop", "$NAMESPACE"),
        ("front", "<your-app>"),
        ("replicas: 2", "replicas: ${COUNT}"),
        ("image: app", "image: {{ images.web }}:1"),
        ("image: app", "args: []"),
    ],
)
def test_a_pod_is_judged_in_spite_of_an_unknown_that_cannot_move_it(gate, old, new):
    files = {"app/web.yaml": DEPLOYMENT.replace(old, new)}
    assert gate(files, strict=True) == ["passed"]
    assert gate(files | {"infra/cluster.yaml": OPEN_SPOT}) == ["failed"]


@pytest.mark.parametrize("value", ["{{ os }}", '"{{ os }}"', "$OS", "<os>"])
def test_an_unknown_that_can_move_it_stays_a_doubt(gate, value):
    assert gate({"app/web.yaml": DEPLOYMENT.replace("linux", value)}) == ["unproven"]


def test_an_unknown_name_or_namespace_keeps_no_pod_out_of_a_rule(gate):
    files = {"app/web.yaml": DEPLOYMENT.replace("shop", "${NAMESPACE}")}
    rule = {"pods": {"namespace": "shop"}, "never": "spot", "allowEmpty": True}
    assert gate(files | {"infra/cluster.yaml": OPEN_SPOT}, rule) == ["failed"]
    opening = thing("Namespace", "batch")
    opening["metadata"]["annotations"] = {"scheduler.alpha.kubernetes.io/defaultTolerations": "[]"}
    assert gate(files | {"base/namespace.yaml": opening}) == ["unproven"]


@pytest.mark.parametrize(
    ("field", "status"), [("containers.0.image", "passed"), ("nodeSelector.[kubernetes.io/os]", "unproven")]
)
def test_a_generated_env_file_matters_only_where_it_is_copied_to(gate, field, status):
    source = {"kind": "ConfigMap", "name": "settings", "fieldPath": "data.VALUE"}
    target = {"select": {"kind": "Deployment"}, "fieldPaths": [f"spec.template.spec.{field}"]}
    kustomization = {
        "resources": ["web.yaml"],
        "configMapGenerator": [{"name": "settings", "envs": ["settings.env"]}],
        "replacements": [{"source": source, "targets": [target]}],
    }
    assert gate({"app/web.yaml": DEPLOYMENT, "app/kustomization.yaml": kustomization}) == [status]


def test_a_release_finds_its_values_in_another_folder(gate):
    source = {"kind": "GitRepository", "name": "flux-system"}
    spec = {
        "chart": {"spec": {"chart": "chart", "sourceRef": source}},
        "valuesFrom": [{"kind": "Secret", "name": "x"}],
    }
    files = {
        "chart/Chart.yaml": {"apiVersion": "v2", "name": "app", "version": "1.0.0"},
        "chart/templates/web.yaml": DEPLOYMENT + "          tolerations: {{ toJson .Values.tolerations }}\n",
        "flux/release.yaml": thing("HelmRelease", version="helm.toolkit.fluxcd.io/v2", spec=spec),
    }
    assert gate(files) == ["unproven"]
    assert gate.findings[0].pods == ["flux/web"]
    assert gate({"secrets/x.yaml": thing("Secret", stringData={"values.yaml": json.dumps(TOLERANT)})}) == [
        "failed"
    ]


def test_overlays_of_one_base_are_alternatives_however_much_they_differ(gate):
    files = {"base/web.yaml": pod("web"), "other/tool.yaml": pod("tool")}
    for overlay in ("a", "b"):
        classes = [
            thing("PriorityClass", f"c{n}", "scheduling.k8s.io/v1", value=5, globalDefault=False)
            for n in range(9)
        ]
        files[f"{overlay}/classes.yaml"] = tuple(item | {"description": overlay} for item in classes)
        files[f"{overlay}/kustomization.yaml"] = {"resources": ["../base/web.yaml", "classes.yaml"]}
    assert gate(files, {"can": "all"}, strict=True) == ["passed"]


def test_a_new_folder_is_a_change_for_a_watch(tmp_path):
    path = save(tmp_path, {"apps/web/web.yaml": pod()})
    footprint = Footprint()
    with footprint.recording():
        load_cases(path)
    assert not footprint.has_changed()
    write(tmp_path / "apps" / "new" / "pod.yaml", pod())
    assert footprint.has_changed()


def test_diff_needs_no_policy(tmp_path):
    save(tmp_path, {"app/web.yaml": pod("web")}).unlink()
    commit(tmp_path)
    assert call("diff", "HEAD", "--check", cwd=tmp_path).returncode == 0
    write(tmp_path / "app" / "web.yaml", pod("web", **TOLERANT))
    result = call("diff", "HEAD", "--check", cwd=tmp_path)
    assert result.returncode == 1
    assert "gains cheap (spot)" in result.stdout


def test_diff_lists_a_changed_placement_field_of_what_is_ignored(tmp_path):
    hidden = thing("Mystery", "m", "example.com/v1", spec={"size": "small", "nodeSelector": {"pool": "old"}})
    save(tmp_path, {"app/all.yaml": (pod(), hidden)}, ignore=[{"kind": "Mystery", "because": "a"}])
    commit(tmp_path)
    edit(tmp_path / "app" / "all.yaml", "small", "large")
    assert call("diff", "HEAD", "--check", cwd=tmp_path).returncode == 0
    edit(tmp_path / "app" / "all.yaml", "old", "new")
    assert "the Mystery 'm' in app/all.yaml changed nodeSelector" in call("diff", "HEAD", cwd=tmp_path).stdout


def test_diff_and_mutate_follow_a_gate_s_rules(tmp_path):
    rule = {"name": "safe", "pods": {"critical": True}, "never": "spot", "allowEmpty": True}
    files = {"app/web.yaml": controller("Deployment", "web", **TOLERANT)}
    save(tmp_path, files | {"app/db.yaml": pod("db", priorityClassName="system-cluster-critical")}, rule)
    commit(tmp_path)
    assert json.loads(call("mutate", "--json", cwd=tmp_path).stdout)["summary"]["caught"] == 3
    write(tmp_path / "app" / "db.yaml", pod("db", priorityClassName="system-cluster-critical", **TOLERANT))
    [changed] = json.loads(call("diff", "HEAD", "--json", cwd=tmp_path).stdout)["rules"]
    assert (changed["before"], changed["after"]) == ("passed", "failed")


def test_a_committed_file_counts_even_if_gitignore_names_it(gate, tmp_path):
    files = {".gitignore": "out/\n", "app/web.yaml": pod("web"), "out/mine.yaml": pod("mine", **TOLERANT)}
    save(tmp_path, files)
    commit(tmp_path)
    assert gate({}) == ["passed"]
    write(tmp_path / "out" / "kept.yaml", pod("kept", **TOLERANT))
    git(tmp_path, "add", "--force", "out/kept.yaml")
    assert gate({}) == ["failed"]
    assert gate.findings[0].pods == ["app/web", "out/kept"]


@pytest.mark.parametrize(
    ("names", "statuses"),
    [
        (["dev-portal"], ["passed", "unproven"]),
        (["web-dev", "web-prod"], ["passed", "failed"]),
        (["overlays/eu-dev"], ["passed"]),
    ],
)
def test_a_word_inside_a_name_pairs_only_among_alternatives(gate, names, statuses):
    files = {"infra/cluster.yaml": None, "infra/prod.yaml": OPEN_SPOT, "infra/dev.yaml": cluster(cheap=SPOT)}
    assert gate(files | {f"apps/{name}/web.yaml": pod() for name in names}) == statuses


def test_eksctl_files_of_one_name_are_one_cluster(gate):
    def config(**group):
        metadata = {"name": "shop", "region": "eu-west-1"}
        groups = [{"instanceType": "m6i.xlarge", **group}]
        return thing(
            "ClusterConfig", version="eksctl.io/v1alpha5", metadata=metadata, managedNodeGroups=groups
        )

    files = {
        "infra/cluster.yaml": config(name="main"),
        "more/groups/cheap.yaml": config(name="cheap", spot=True),
    }
    assert gate(files | {"infra/app/web.yaml": pod()}) == ["failed"]


def test_a_script_that_creates_another_cluster_makes_the_pairing_unsure(gate):
    files = {
        "infra/cluster.yaml": OPEN_SPOT,
        "demo/app/web.yaml": pod(),
        "demo/up.sh": "eksctl create cluster\n",
    }
    assert gate(files) == ["unproven"]
    assert "nothing shows whether it runs there" in gate.findings[0].detail


@pytest.mark.parametrize(("spec", "wanted"), [({}, "passed"), (TOLERANT, "failed")])
def test_a_field_that_the_api_server_would_drop_hides_no_pod(gate, spec, wanted):
    web = controller("Deployment", "web", stray=1, **spec)
    web["spec"]["stray"] = 1
    assert gate({"web.yaml": web}) == [wanted]
    assert "has the unknown field stray" in "".join(map(str, gate.findings[0].notes))


def test_a_written_exception_for_one_cluster_does_not_excuse_the_pod_on_another(tmp_path):
    write(tmp_path / "infra/dev.yaml", OPEN_SPOT)
    production = write(tmp_path / "infra/prod.yaml", cluster(cheap=SPOT))
    write(tmp_path / "apps/db.yaml", pod("db", priorityClassName="system-cluster-critical"))
    call("audit", "--write", "gate", cwd=tmp_path)
    assert "cluster: [infra/dev.yaml]" in (tmp_path / "gate/placement.policy.yaml").read_text()
    assert call("test", "gate", cwd=tmp_path).returncode == 0
    write(production, OPEN_SPOT)
    assert call("test", "gate", cwd=tmp_path).returncode != 0


def test_an_exception_s_clusters_must_be_there_and_need_it(gate):
    files = {"infra/cluster.yaml": None, "infra/dev.yaml": OPEN_SPOT, "infra/prod.yaml": cluster(cheap=SPOT)}

    def warnings(*names):
        entries = [{"pods": {"name": "db"}, "cluster": own, "because": "it is a trial"} for own in names]
        pods = {"apps/db.yaml": pod("db"), "apps/web.yaml": pod("web", nodeSelector=ON_DEMAND)}
        gate(files | pods, {"never": "spot", "except": entries})
        return "".join(str(note) for finding in gate.findings for note in finding.notes)

    assert "exception is for" not in warnings("infra/dev.yaml")
    assert "exception is for the cluster 'dev'" in warnings("dev")
    assert "no pod that this exception leaves out" in warnings("infra/dev.yaml", "infra/prod.yaml")
    assert "break the rule on infra/prod.yaml" in warnings(["infra/dev.yaml", "infra/prod.yaml"])
    with pytest.raises(InputError, match="cluster"):
        warnings([])


def test_a_stale_exception_is_reported_even_if_its_cluster_has_no_pod(gate):
    files = {"infra/cluster.yaml": None, "infra/dev.yaml": OPEN_SPOT, "infra/prod.yaml": cluster(cheap=SPOT)}
    entry = {"pods": {"name": "db"}, "cluster": "infra/dev.yaml", "because": "it is a trial"}
    rule = {"never": "spot", "except": [entry]}
    assert gate(files | {"apps/prod/web.yaml": pod("web")}, rule, strict=True) == ["unproven"]


def test_a_written_exception_does_not_cover_a_cluster_that_is_added(tmp_path):
    write(tmp_path / "infra/otter.yaml", OPEN_SPOT)
    write(tmp_path / "apps/db.yaml", pod("db", priorityClassName="system-cluster-critical"))
    call("audit", "--write", "gate", cwd=tmp_path)
    assert call("test", "--strict", cwd=tmp_path / "gate").returncode == 0
    write(tmp_path / "infra/heron.yaml", OPEN_SPOT)
    assert call("test", "gate", cwd=tmp_path).returncode != 0


def test_an_exception_may_cover_all_pods_on_some_listed_clusters(engine, tmp_path):
    write(tmp_path / "dev.yaml", OPEN_SPOT)
    write(tmp_path / "prod.yaml", cluster(cheap=SPOT))
    write(tmp_path / "db.yaml", pod("db"))

    def statuses(*names):
        entry = {"pods": {"name": "db"}, "cluster": list(names), "because": "it is a trial"}
        policy = {"apiVersion": "placeproof/v1", "kind": "Policy", "cluster": ["dev.yaml", "prod.yaml"]}
        policy |= {
            "workloads": {"w": {"manifest": "db.yaml"}},
            "rules": [{"never": "spot", "except": [entry]}],
        }
        cases = load_cases(write(tmp_path / "a.policy.yaml", policy))
        return [engine.run(case, strict=True).status for case in cases]

    assert statuses("dev.yaml") == ["passed", "passed"]
    with pytest.raises(InputError, match="no pod on any cluster"):
        statuses("dev.yaml", "prod.yaml")


@pytest.mark.parametrize(("clusters", "status"), [(["a", "open"], "passed"), (["a", "b"], "unproven")])
def test_an_exception_is_in_use_if_one_listed_cluster_needs_it(engine, tmp_path, clusters, status):
    write(tmp_path / "open.yaml", OPEN_SPOT)
    write(tmp_path / "a.yaml", cluster(cheap=SPOT))
    write(tmp_path / "b.yaml", cluster(cheap=SPOT))
    write(tmp_path / "pods/db.yaml", pod("db"))
    write(tmp_path / "pods/web.yaml", pod("web", nodeSelector=ON_DEMAND))
    rule = {"never": "spot", "except": [{"pods": {"name": "db"}, "because": "it is a trial"}]}
    policy = {"apiVersion": "placeproof/v1", "kind": "Policy", "cluster": [f"{own}.yaml" for own in clusters]}
    policy |= {"workloads": {"w": {"manifest": "pods"}}, "rules": [rule]}
    cases = load_cases(write(tmp_path / "a.policy.yaml", policy))
    assert [engine.run(case, strict=True).status for case in cases] == [status, status]


@pytest.mark.parametrize(
    ("flag", "status"),
    [
        ("-e '(import \"a.jsonnet\").more'", "unproven"),
        ("a.jsonnet", "passed"),
        ("a.jsonnet # not -e with a.jsonnet", "passed"),
    ],
)
def test_a_script_may_deploy_a_hidden_field_of_jsonnet(gate, flag, status):
    text = f"{{web: {json.dumps(pod())}, more:: {json.dumps(pod('more', **TOLERANT))}}}"
    assert gate({"a.jsonnet": text, "deploy.sh": f"jsonnet {flag} | kubectl apply -f -"}) == [status]
