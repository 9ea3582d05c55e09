"""A file in scope that no reader takes is a doubt, if it speaks of placement or of node pools."""

import pytest

from placeproof.engine.suite import load_cases
from placeproof.model.remarks import Effect, doubts_in
from placeproof.pools import read_cluster
from placeproof.report.findings import as_text
from support import CLUSTER, pod, policy, render_whole, thing, write

POOL = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: burst}\n"
SPOT = "{key: karpenter.sh/capacity-type, operator: In, values: [spot]}"
POOL_SPEC = "spec: {template: {spec: {requirements: [" + SPOT + "]}}}"
MAKE_POOLS = {
    "pool.yaml.tpl": POOL,
    "pool.j2": POOL,
    "cluster.jsonnet": "{ managedNodeGroups: [ { name: 'a' } ] }",
    "index.ts": 'new eks.ManagedNodeGroup("cheap", { capacityType: "SPOT" });',
    "stack.py": 'cluster.add_nodegroup_capacity("cheap")',
    "main.go": 'container.NewNodePool(ctx, "cheap", nil)',
    "main.bicep": "resource pool 'Microsoft.ContainerService/managedClusters/agentPools@2024-01-01' = {}",
    "unit/terragrunt.hcl": "inputs = { eks_managed_node_groups = { cheap = {} } }",
    "license-server.sh": "eksctl create cluster --spot",
    "up.sh": "gcloud container node-pools create cheap --spot",
}
MAKE_PODS = {
    "job.yaml.tpl": "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - image: {{ image }}",
    "helmfile.yaml": "releases: [{name: a, chart: b/c}]",
    "helmfile.yaml.gotmpl": "releases:\n  - name: {{ .Values.a }}",
    "values.yaml": "worker: {tolerations: [{operator: Exists}]}",
    "patch.yaml": "[{op: add, path: /spec/template/spec/tolerations, value: []}]",
    "app.libsonnet": "{ spec: { nodeSelector: { a: 'b' } } }",
    "test-runner.jsonnet": "{ tolerations+: [{ operator: 'Exists' }] }",
    "launch.py": "V1PodSpec(node_selector={'a': 'b'})",
    "long.sh": "jq '\n  .spec\n  | {nodeSelector: .x}\n' a.json | kubectl apply -f -",
    "comment.sh": "jq -r .a f.json # don't\nkubectl apply -f - <<EOF\nnodeSelector: {a: b}\nEOF\necho 'a'",
    "named.sh": "P=$(jq -n '{nodeSelector: $ARGS.named}' --arg a b)",
    "edit.sh": 'grep -v "nodeSelector:" a.yaml > out.yaml',
    "piped.sh": "jq '{tolerations: .t}' a.json | # and so\n kubectl apply -f -",
    "kept.sh": "P=$(jq -c '{nodeSelector: .sel}' env.json)",
    "saved.sh": "jq '{tolerations: .t}' a.json > $out",
    "built.sh": "jq --argjson t $T '{tolerations: $t}' a.json",
    "runner.toml": "[runners.kubernetes.node_tolerations]",
    "release.tf": 'resource "helm_release" "a" { chart = "a" }',
    "job.tf": 'resource "kustomization_resource" "a" {}',
}
HARMLESS = {
    "README.md": POOL,
    "docs/pool.tpl": POOL,
    "tests/pool.tpl": POOL,
    "vendor/lib/pool.libsonnet": "{ nodePools: [ {} ] }",
    "node_modules/a/index.js": "new NodePool(name)",
    "stack_test.go": "NewNodePool(ctx)",
    "comment.py": "# tolerations: [a]\nprint()",
    "empty.yaml": "nodeSelector: {}\ntolerations: []",
    "cleanup.sh": "kubectl delete nodepool a\nkubectl delete mutatingwebhookconfiguration a",
    "drain.sh": "drain_nodepools() {\n}",
    "dashboard.json": '{"expr": "sum(karpenter_nodes{nodepool=\\"$pool\\"})"}',
    "show.sh": "kubectl get pods -o json | jq '{nodeSelector: .spec.nodeSelector}'",
    "each.sh": "jq '.items[] as $p | {nodeSelector: $p.spec.nodeSelector}' pods.json",
    "many.sh": "jq --argjson n 2 '.items[] | select((.tolerations|length) > $n) | {tolerations: .t}' a.json",
    "long.sh": "kubectl get pods -o json | jq '\n  .items[]\n  | {nodeSelector: .spec.nodeSelector}\n'",
    "watch.sh": 'watch -n 5 "kubectl get pods -o custom-columns=nodeSelector:.spec.nodeSelector"',
    "alerts.rules": "expr: kube_pod_tolerations{key='a'}",
    "bucket.tf": 'resource "aws_s3_bucket" "a" {}',
    "crds.tf": 'resource "helm_release" "a" { chart = "kserve-crd" }',
}


def doubts_about(tmp_path, files):
    for name, text in {"web.yaml": pod(), **files}.items():
        write(tmp_path / "k8s" / name, text)
    return doubts_in(render_whole(tmp_path, {"manifest": "k8s"}).remarks)


@pytest.mark.parametrize("name", [*MAKE_POOLS, *MAKE_PODS])
def test_a_file_among_manifests_is_a_doubt_with_its_line(tmp_path, name):
    [doubt] = doubts_about(tmp_path, {name: (MAKE_POOLS | MAKE_PODS)[name]})
    assert doubt.at.file.endswith(name)
    assert doubt.at.line >= 1
    assert doubt.could is (Effect.ADD_NODES if name in MAKE_POOLS else Effect.ADD_PODS)


def test_prose_tests_vendored_code_and_idle_words_are_not(tmp_path):
    (tmp_path / "k8s").mkdir()
    (tmp_path / "k8s/logo.png").write_bytes(b"\x89PNG\xff\xfe tolerations: [a]")
    assert doubts_about(tmp_path, HARMLESS) == []


@pytest.mark.parametrize("name", [*MAKE_POOLS, "launch.py", "release.tf"])
@pytest.mark.parametrize("base", ["pool.yaml", "main.tf"])
def test_a_cluster_s_folder_is_searched_only_for_pools_and_policies(tmp_path, base, name):
    pool = POOL.replace("burst", "own") + POOL_SPEC
    group = 'resource "aws_eks_node_group" "a" { instance_types = ["m6i.large"] }'
    write(tmp_path / "infra" / base, pool if base == "pool.yaml" else group)
    write(tmp_path / "infra/more" / name, (MAKE_POOLS | MAKE_PODS)[name])
    cluster = read_cluster(str(tmp_path / "infra"))
    assert len(doubts_in(cluster.remarks)) == (name in MAKE_POOLS)


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({}, "unproven"),
        ({"ignore": [{"file": "k8s/values.yaml", "because": "it is a sample"}]}, "passed"),
        ({"workloads": {"hub": {"jupyterhub": {"values": "k8s/values.yaml"}}}}, "passed"),
    ],
    ids=["nothing reads it", "it is ignored", "another workload reads it"],
)
def test_the_doubt_goes_once_the_file_is_read_or_ignored(engine, tmp_path, keys, status):
    write(tmp_path / "k8s/web.yaml", pod())
    write(tmp_path / "k8s/values.yaml", {"singleuser": {"nodeSelector": {"placeproof/pool": "general"}}})
    document = policy(CLUSTER, pods={"w": "k8s"}, rules=[{"never": "spot"}], **keys)
    [case] = load_cases(write(tmp_path / "a.policy.yaml", document))
    finding = engine.run(case)
    assert finding.status == status, as_text(finding)


@pytest.mark.parametrize(
    ("item", "could"),
    [
        (thing("Bucket", version="example.com/v1", spec={"versioning": True}), None),
        (thing("Backup", version="example.com/v1", spec={"resources": ["pods"]}), None),
        (thing("Cache", version="example.com/v1", spec={"image": {"tag": "1"}}), Effect.ADD_PODS),
        (
            thing("Cache", version="example.com/v1", spec={"resources": {"limits": {"cpu": 1}}}),
            Effect.ADD_PODS,
        ),
        (thing("CloudNodeGroup", version="example.com/v1", spec={"size": "large"}), Effect.ADD_NODES),
        (thing("ConfigMap", data={"set-node-taints": "true", "a": "node_name: x"}), None),
        (thing("ConfigMap", data={"a.cfg": "spark.kubernetes.node.selector.pool cheap"}), Effect.ADD_PODS),
    ],
)
def test_an_object_that_nothing_reads_counts_by_what_it_holds(tmp_path, item, could):
    assert [doubt.could for doubt in doubts_about(tmp_path, {"item.yaml": item})] == (
        [could] if could else []
    )
