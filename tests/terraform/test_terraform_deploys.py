"""What Terraform deploys: releases, manifests and typed resources, with values that are not all known."""

import json

import pytest

from placeproof import InputError
from placeproof.report.findings import as_text
from support import pod, render_whole, thing, write
from support.admission import kyverno, merge
from support.terraform import CHART, POOLS, release, typed_pod

ANY = "tolerations: [{operator: Exists}]"
UNKNOWN = "aws_s3_bucket.b.id"
TOLERATION = 'toleration { operator = "Exists" }'


@pytest.fixture
def status(findings, tmp_path):
    """Writes a root module with a tainted spot pool, and returns the status of one rule about its pods."""

    def run(source, files=None, rule=None, workload=None, cluster="infra", **keys):
        for name, text in {
            "infra/pools.tf": POOLS,
            "infra/main.tf": source,
            **CHART,
            **(files or {}),
        }.items():
            write(tmp_path / name, text)
        workloads = {"w": workload or {"terraform": "infra"}}
        [finding] = findings(cluster=cluster, workloads=workloads, rules=[rule or {"never": "spot"}], **keys)
        run.said = as_text(finding)
        print(run.said)
        return finding.status

    return run


def rendered(folder, source, files=None):
    for name, text in {"infra/main.tf": source, **CHART, **(files or {})}.items():
        write(folder / name, text)
    return render_whole(folder, {"terraform": "infra"})


def manifest(body, more="", label="m"):
    return f'resource "kubectl_manifest" "{label}" {{\n{more}\nyaml_body = <<-Y\n{body}\nY\n}}\n'


def pod_text(spec="", image="app"):
    header = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}"
    return f"{header}\nspec:\n  containers: [{{name: a, image: {image}}}]\n  {spec}"


@pytest.mark.parametrize(
    "body",
    [
        f'values = ["{ANY}"]',
        'values = [yamlencode({ tolerations = [{ operator = "Exists" }] })]',
        f'values = [yamlencode({{ mode = "cheap", bucket = {{ a = [{UNKNOWN}] }} }})]',
        f"values = [<<-Y\n  bucket: [${{{UNKNOWN}}}]\n  {ANY}\n  Y\n]",
        f'values = [templatefile("v.yaml", {{ bucket = {UNKNOWN}, cheap = true }})]',
        f'values = [yamlencode(yamldecode(templatefile("v.yaml", {{ bucket = {UNKNOWN}, cheap = true }})))]',
        f'values = ["tolerations: []", "", "{ANY}"]',
        'set {\nname = "tolerations[0].operator"\nvalue = "Exists"\n}',
        'dynamic "set" {\nfor_each = { mode = "cheap" }\ncontent {\nname = set.key\nvalue = set.value\n}\n}',
        'set = [{ name = "mode", value = "calm", type = "string" }, { name = "mode", value = "cheap" }]',
        'values = ["mode: calm"]\nset = [{ name = "mode", value = "cheap" }]',
        f'values = ["mode: cheap"]\nset = [{{ name = "bucket", value = {UNKNOWN} }}]',
        'set_sensitive = [{ name = "tolerations[0].operator", value = "Exists" }]',
        f'count = length({UNKNOWN})\nvalues = ["{ANY}"]',
    ],
)
def test_each_way_of_giving_values_is_read(status, body):
    template = f"bucket: s3://${{bucket}}/x\n%{{ if cheap ~}}\n{ANY}\n%{{ endif ~}}\n"
    assert status(release(body), {"infra/v.yaml": template}) == "failed"


@pytest.mark.parametrize(
    "body",
    [
        "",
        f"values = [yamlencode({{ bucket = {UNKNOWN} }})]",
        f'values = [templatefile("v.yaml", {{ bucket = {UNKNOWN}, cheap = false }})]',
        'values = [templatefile("v.yaml", { bucket = var.secret, cheap = false })]',
        f'set_list = [{{ name = "bucket", value = ["a", {UNKNOWN}] }}]',
        f'values = ["{ANY}", "tolerations: []"]',
        "namespace = kubernetes_namespace.n.metadata[0].name",
        'namespace = kubernetes_namespace.each["a"].id',
        "namespace = kubectl_manifest.n.name",
    ],
)
def test_an_unknown_value_with_no_bearing_stops_nothing(status, body):
    more = """
        variable "secret" { sensitive = true }
        resource "kubernetes_namespace" "n" {
          metadata { name = "shop" }
        }
        resource "kubectl_manifest" "n" {
          yaml_body = <<-Y
            apiVersion: v1
            kind: Namespace
            metadata: {name: other, annotations: {owner: ${aws_s3_bucket.b.id}}}
          Y
        }
        resource "kubernetes_namespace" "each" {
          for_each = toset(["a"])
          metadata { name = each.key }
        }
    """
    template = f"bucket: ${{jsonencode(bucket)}} $${{kept}}\n%{{ if cheap }}\n{ANY}\n%{{ endif }}\n"
    assert status(release(body), {"infra/v.yaml": template, "infra/more.tf": more}) == "passed"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"values = [yamlencode({{ tolerations = [{{ key = {UNKNOWN} }}] }})]", "web.tolerations.0.key"),
        (f"values = [yamlencode({{ mode = {UNKNOWN} }})]", "helm_release.web.mode"),
        (f'set = [{{ name = "mode", value = {UNKNOWN} }}]', "helm_release.web.mode"),
        (f'set = [{{ name = {UNKNOWN}, value = "cheap" }}]', "nothing fills"),
        ('set_sensitive = [{ name = "mode", value = "cheap" }]', "helm_release.web.mode"),
        ("values = [yamlencode({ mode = var.mode })]", "variables: {mode: …}"),
        (f'values = [templatefile("v.yaml", {{ id = {UNKNOWN} }})]', "helm_release.web.values"),
        (f'values = [yamldecode(jsonencode({{ a = {UNKNOWN} }})).a == "x" ? "{ANY}" : ""]', "web.values"),
        (f"values = [<<-Y\n  bucket: a\n  ${{{UNKNOWN}}}\n  Y\n]", "helm_release.web.values"),
        (f'values = [templatefile("v.yaml", {{ id = jsonencode({UNKNOWN}) }})]', "web.values"),
        (f'values = [jsonencode({UNKNOWN}) == "[]" ? "{ANY}" : ""]', "web.values"),
        (f'values = [strcontains(jsonencode({UNKNOWN}), "a") ? "{ANY}" : ""]', "web.values"),
        (f"values = [{UNKNOWN}]", "helm_release.web.values"),
        ('postrender { binary_path = "./patch.sh" }', "never runs that"),
    ],
)
def test_an_unknown_value_that_could_decide_is_a_doubt(status, body, cause):
    template = f'%{{ if id == "x" }}\n{ANY}\n%{{ endif }}\n'
    source = release(body) + typed_pod() + 'variable "mode" {}'
    assert status(source, {"infra/v.yaml": template}) == "unproven"
    assert cause in status.said


@pytest.mark.parametrize(("value", "wanted"), [("calm", "passed"), ("cheap", "failed")])
def test_the_line_that_a_doubt_shows_settles_it(status, value, wanted):
    workload = {"terraform": "infra", "variables": {"helm_release.web.mode": value}}
    assert status(release(f"values = [yamlencode({{ mode = {UNKNOWN} }})]"), workload=workload) == wanted


def test_a_file_of_variables_that_is_not_loaded_counts_where_it_could_decide(status):
    declared = 'variable "mode" { default = "calm" }\nvariable "bucket" { default = "a" }\n'
    source = (
        declared + typed_pod() + release("values = [yamlencode({ mode = var.mode, bucket = var.bucket })]")
    )
    assert status(source, {"infra/prod.tfvars": 'bucket = "b"'}) == "passed"
    assert status(source, {"infra/prod.tfvars": 'mode = "cheap"'}) == "unproven"
    assert status(source, cluster={"nodes": "infra", "variables": "infra/prod.tfvars"}) == "failed"


def test_a_published_chart_is_a_doubt_until_the_policy_gives_it(status):
    source = typed_pod() + release(f'repository = "https://charts.invalid"\nvalues = ["{ANY}"]')
    source = source.replace("../chart", "web")
    assert status(source) == "unproven"
    assert "needs the chart web from https://charts.invalid" in status.said
    assert status(source, charts={"web": "chart"}) == "failed"
    assert status(source, ignore=[{"kind": "helm_release", "name": "web", "because": "x"}]) == "passed"


def test_a_value_keeps_its_file_and_line(tmp_path):
    values = 'values = [file("v.yaml"), yamlencode({\nnodeSelector = {\nteam = "a"\n}\n})]'
    [made] = rendered(tmp_path, release(values), {"infra/v.yaml": f"# why\n{ANY}\n"}).pods
    spec = made.manifest["spec"]
    assert str(spec["tolerations"][0].at).endswith("v.yaml:2")
    assert str(spec["nodeSelector"].places["team"]).endswith("main.tf:6")


def test_a_secret_never_reaches_an_object(tmp_path):
    source = 'variable "s" {\nsensitive = true\ndefault = "hunter2"\n}\n'
    source += release("values = [yamlencode({ bucket = var.s })]")
    source += release('set_sensitive = [{ name = "bucket", value = "hunter2" }]', "other")
    whole = rendered(tmp_path, source)
    assert len(whole.pods) == 2
    assert "hunter2" not in json.dumps([own.manifest for own in whole.pods]) + str(whole.remarks)


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (manifest(pod_text(ANY, f"${{{UNKNOWN}}}")), "failed"),
        (manifest(pod_text(image=f"${{{UNKNOWN}}}")), "passed"),
        (manifest(pod_text(ANY), "count = 0") + typed_pod(), "passed"),
        (manifest(pod_text(f"tolerations: ${{{UNKNOWN}}}")) + typed_pod(), "unproven"),
        (
            f'resource "kubernetes_manifest" "m" {{ manifest = yamldecode({json.dumps(pod_text(ANY))}) }}',
            "failed",
        ),
        (f'resource "kubectl_manifest" "m" {{ yaml_body = {UNKNOWN} }}\n' + typed_pod(), "unproven"),
        (typed_pod(TOLERATION), "failed"),
        (
            typed_pod(f'dynamic "toleration" {{\nfor_each = {UNKNOWN}\ncontent {{ key = "a" }}\n}}')
            + typed_pod(label="q"),
            "unproven",
        ),
        (typed_pod() + 'resource "null_resource" "n" { triggers = { a = "tolerations: [a]" } }', "unproven"),
    ],
)
@pytest.mark.parametrize("key", ["terraform", "manifest"])
def test_manifests_and_typed_resources_are_judged(status, source, wanted, key):
    assert status(source, workload={key: "infra"}) == wanted


def test_blocks_become_the_object_that_the_provider_would_send(tmp_path):
    source = """
        resource "kubernetes_cron_job_v1" "j" {
          metadata { name = "j" }
          wait_for_completion = false
          spec {
            schedule = "* * * * *"
            job_template {
              metadata {}
              spec {
                template {
                  metadata { labels = { shard = 1 } }
                  spec {
                    node_selector = { gpu = true }
                    toleration {
                      key                = "a"
                      effect             = "NoExecute"
                      toleration_seconds = "0"
                    }
                    affinity {
                      node_affinity {
                        required_during_scheduling_ignored_during_execution {
                          node_selector_term {
                            match_expressions {
                              key      = "size"
                              operator = "In"
                              values   = [2]
                            }
                          }
                        }
                      }
                    }
                    topology_spread_constraint {
                      topology_key = "zone"
                      label_selector {}
                    }
                    volume {
                      name = "v"
                      empty_dir {}
                    }
                    container {
                      name  = "main"
                      image = "app"
                      args  = aws_s3_bucket.b.tags
                      port { container_port = "80" }
                      resources { limits = { "nvidia.com/gpu" = 1 } }
                    }
                  }
                }
              }
            }
          }
          lifecycle { ignore_changes = [metadata] }
        }
    """
    [made] = rendered(tmp_path, source).pods
    term = {"matchExpressions": [{"key": "size", "operator": "In", "values": ["2"]}]}
    spread = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
    container = {"name": "main", "image": "app", "ports": [{"containerPort": 80}]}
    assert made.manifest["metadata"]["labels"]["shard"] == "1"
    assert made.manifest["spec"] == {
        "restartPolicy": "Never",
        "nodeSelector": {"gpu": "true"},
        "tolerations": [{"key": "a", "effect": "NoExecute", "tolerationSeconds": 0}],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        },
        "topologySpreadConstraints": [spread],
        "volumes": [{"name": "v", "emptyDir": {}}],
        "containers": [container | {"resources": {"limits": {"nvidia.com/gpu": "1"}}}],
    }
    assert made.manifest["spec"]["tolerations"][0].at.line == 14


DEFAULTS = json.dumps(json.dumps([{"operator": "Exists"}]))
NAMESPACE = f"""
resource "kubernetes_namespace" "n" {{
  COUNT
  metadata {{
    name        = "shop"
    annotations = {{ "scheduler.alpha.kubernetes.io/defaultTolerations" = {DEFAULTS} }}
  }}
}}"""
CLASS = 'resource "kubernetes_priority_class" "c" {\nmetadata { name = "urgent" }\nvalue = 10\n}\n'
QUOTA = """resource "kubernetes_resource_quota" "q" {
  metadata { name = "q" }
  spec { hard = { "requests.cpu" = "1m" } }
}"""
NODE_POOL = """
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: open}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]
"""


def test_what_a_clusters_own_root_applies_counts_for_other_workloads(status):
    urgent = {"manifest": pod(priorityClassName="urgent")}
    assert status("", workload=urgent, rule={"can": "steady"}) == "failed"
    assert status(CLASS, workload=urgent, rule={"can": "steady"}) == "passed"
    assert status(CLASS + QUOTA, workload=urgent, rule={"can": "steady"}) == "failed"
    in_shop = {"manifest": pod(namespace="shop")}
    cluster = {"nodes": "infra", "admission": ["PodTolerationRestriction"]}
    assert status(NAMESPACE.replace("COUNT", ""), workload=in_shop, cluster=cluster) == "failed"
    maybe = NAMESPACE.replace("COUNT", f"count = length({UNKNOWN})")
    assert status(maybe, workload=in_shop, cluster=cluster) == "unproven"


def test_a_root_that_is_both_the_cluster_and_a_workload_applies_each_object_once(status):
    source = CLASS + typed_pod("priority_class_name = kubernetes_priority_class.c.metadata.0.name")
    assert status(source, rule={"can": "steady"}) == "passed"
    assert status(source, rule={"can": "steady"}, cluster={"pools": {"steady": {}, "other": {}}}) == "passed"


@pytest.mark.parametrize("workload", [{"manifest": pod()}, {"terraform": "infra"}])
def test_the_pools_of_a_release_count_for_its_cluster(status, workload):
    assert status(release(), {"chart/templates/pool.yaml": NODE_POOL}, workload=workload) == "failed"
    assert "open" in status.said


def test_a_guard_of_one_provider_is_not_sure_for_the_pods_of_another(status):
    source = (
        NAMESPACE.replace("COUNT", "provider = kubernetes.east")
        + "\n"
        + typed_pod(metadata='namespace = "shop"')
    )
    assert status(source) == "unproven"
    assert "several providers" in status.said


def test_a_dynamic_block_of_a_release_in_json_is_read(status):
    setter = {"for_each": {"mode": "cheap"}, "content": {"name": "${set.key}", "value": "${set.value}"}}
    web = {"name": "web", "chart": "../chart", "dynamic": {"set": setter}}
    assert (
        status("", {"infra/web.tf.json": json.dumps({"resource": {"helm_release": {"w": web}}})}) == "failed"
    )


def state(*resources):
    """A state file. Each resource is a type, its provider's alias, its attributes and its sensitive paths."""
    items = []
    for kind, alias, attributes, *paths in resources:
        provider = f'provider["registry.terraform.io/hashicorp/kubernetes"]{alias}'
        instances = [{"attributes": attributes, "sensitive_attributes": paths}]
        items.append(
            {"mode": "managed", "type": kind, "name": "a", "provider": provider, "instances": instances}
        )
    return {"a.tfstate": json.dumps({"version": 4, "terraform_version": "1.9.0", "resources": items})}


def test_a_state_file_gives_a_manifest_and_hides_only_its_secrets(tmp_path):
    item = pod()
    item["spec"]["containers"][0]["args"] = ["plain", "hunter2"]
    keys = ("spec", "containers", 0, "args", 1)
    path = [{"value": "manifest"}, *({"type": "index", "value": {"value": key}} for key in keys)]
    files = state(("kubernetes_manifest", "", {"manifest": {"value": item, "type": ["object", {}]}}, path))
    write(tmp_path / "a.tfstate", files["a.tfstate"])
    text = json.dumps([own.manifest for own in render_whole(tmp_path, {"terraform": "a.tfstate"}).pods])
    assert "plain" in text
    assert "hunter2" not in text


@pytest.mark.parametrize(("alias", "wanted"), [("", "passed"), (".east", "unproven")])
@pytest.mark.parametrize("is_plan", [False, True])
def test_a_stored_guard_of_another_provider_is_not_sure(status, alias, wanted, is_plan):
    selector = {"scheduler.alpha.kubernetes.io/node-selector": "eks.amazonaws.com/capacityType=ON_DEMAND"}
    namespace = {"metadata": [{"name": "shop", "annotations": selector}]}
    web = {"name": "web", "namespace": "shop", "chart": "./chart"}
    resources = [("kubernetes_namespace", alias, namespace), ("helm_release", "", web)]
    files = state(*resources)
    if is_plan:
        changes = [{"type": kind, "name": "a", "change": {"after": after}} for kind, _, after in resources]
        configured = [{"type": kind, "provider_config_key": f"p{own}"} for kind, own, _ in resources]
        module = {"module_calls": {"m": {"module": {"resources": configured}}}}
        plan = {"resource_changes": changes, "configuration": {"root_module": module}}
        files = {"a.json": json.dumps(plan | {"terraform_version": "1.9.0"})}
    assert status("", files, workload={"terraform": next(iter(files))}) == wanted


def planned(kind, after, **masks):
    change = {"actions": ["create"], "after": after, **masks}
    resource = {"address": f"{kind}.a", "mode": "managed", "type": kind, "name": "a", "change": change}
    configured = {"mode": "managed", "type": kind, "name": "a", "expressions": {"spec": [{}]}}
    configuration = {"root_module": {"resources": [configured]}}
    plan = {"terraform_version": "1.9.0", "resource_changes": [resource], "configuration": configuration}
    return {"plan.json": json.dumps(plan)}


@pytest.mark.parametrize(("tolerations", "wanted"), [([], "passed"), ([{"operator": "Exists"}], "failed")])
def test_a_plan_gives_its_releases_and_its_typed_resources(status, tolerations, wanted):
    workload = {"terraform": "plan.json"}
    values = [json.dumps({"tolerations": tolerations})]
    after = {"name": "web", "chart": "./chart", "values": values, "set": [], "postrender": []}
    assert (
        status("", planned("helm_release", after, after_unknown={"version": True}), workload=workload)
        == wanted
    )
    spec = {
        "container": [{"name": "a", "image": "a"}],
        "toleration": tolerations,
        "active_deadline_seconds": 0,
    }
    after = {"metadata": [{"name": "p", "generate_name": None}], "spec": [spec], "timeouts": None}
    unknown = {"id": True, "metadata": [{"uid": True}], "spec": [{"node_name": True}]}
    assert status("", planned("kubernetes_pod", after, after_unknown=unknown), workload=workload) == wanted


@pytest.mark.parametrize(
    ("files", "named", "message"),
    [
        ({}, "nowhere", "does not exist"),
        ({}, "chart", "holds neither"),
        ({"a.json": "{}"}, "a.json", "neither Terraform's source nor a plan"),
        ({"infra/main.tf": release('values = ["a: [b"]')}, "infra", r"main.tf:4: .*not a map in YAML"),
    ],
)
def test_bad_input_gets_its_cause(status, files, named, message):
    with pytest.raises(InputError, match=message):
        status("", files, workload={"terraform": named})


def test_a_decoded_manifest_keeps_its_lines_and_loses_the_fields_that_its_kind_lacks(tmp_path):
    text = pod_text(f"{ANY}\n  nodeSelectors: {{a: b}}\n  nodeSelector: {{gpu: true}}")
    source = 'resource "kubernetes_manifest" "m" { manifest = yamldecode(file("p.yaml")) }'
    [made] = rendered(tmp_path, source, {"infra/p.yaml": text}).pods
    spec = made.manifest["spec"]
    assert sorted(spec) == ["containers", "nodeSelector", "tolerations"]
    assert spec["nodeSelector"] == {"gpu": "true"}
    assert str(spec["tolerations"][0].at).endswith("p.yaml:6")
    assert "p.yaml:7: kubernetes_manifest.m drops nodeSelectors" in "".join(map(str, made.notes))


def test_a_post_renderer_with_no_program_is_none(status):
    assert status(release('postrender { binary_path = "" }')) == "passed"


def test_the_manifests_beside_a_root_are_judged_too(status):
    files = {"infra/open.yaml": pod("open", tolerations=[{"operator": "Exists"}])}
    assert status(typed_pod(), files, workload={"manifest": "infra"}) == "failed"


def test_a_pool_in_a_folder_of_manifests_stays_a_doubt_until_the_cluster_reads_it(status):
    by_hand = {"pools": {"steady": {}, "cheap": {"spot": True, "taints": ["a=b:NoSchedule"]}}}
    assert status(typed_pod(), workload={"manifest": "infra"}, cluster=by_hand) == "unproven"
    assert status(typed_pod(), workload={"manifest": "infra"}) == "passed"


ON_DEMAND = {"eks.amazonaws.com/capacityType": "ON_DEMAND"}
GUARD = {"chart/templates/guard.yaml": kyverno("pin", resources={}, mutate=merge(nodeSelector=ON_DEMAND))}


@pytest.mark.parametrize("workload", [{"manifest": pod()}, {"terraform": "infra"}])
def test_a_guard_in_a_release_of_another_provider_is_not_sure_either(status, workload):
    assert status(release("provider = helm.tools") + typed_pod(), GUARD, workload=workload) == "unproven"
    assert "several providers" in status.said


@pytest.mark.parametrize(
    "item",
    [
        thing("Application", version="argoproj.io/v1alpha1", spec={}),
        pod(
            "applies", initContainers=[{"name": "a", "image": "a", "args": [f"kubectl apply <<E{NODE_POOL}"]}]
        ),
    ],
)
def test_a_release_that_speaks_of_pools_and_has_them_deployed_by_another_is_a_doubt(status, item):
    source = release("values = [yamlencode({ nodePools = [1] })]")
    assert status(source, {"chart/templates/more.yaml": item}, workload={"manifest": pod()}) == "unproven"
    assert "helm_release.web may make nodes" in status.said


def test_the_kind_of_an_unknown_manifest_is_trusted_unless_a_variable_may_bring_another(status):
    secret = f'format("apiVersion: v1\\nkind: Secret\\ndata: %s", {UNKNOWN})'
    assert status(typed_pod() + f'resource "kubectl_manifest" "s" {{ yaml_body = {secret} }}') == "passed"
    source = """
        variable "more" {}
        locals { all = concat([{ apiVersion = "v1", kind = "ServiceAccount" }], var.more) }
        resource "kubernetes_manifest" "all" {
          count    = length(local.all)
          manifest = local.all[count.index]
        }
    """
    assert status(typed_pod(), {"infra/more.tf": source}) == "unproven"


@pytest.mark.parametrize(
    ("test", "inside", "wanted"),
    [
        ("if .Values.role", "serviceAccountName: {{ .Values.role | quote }}", "passed"),
        ("if .Values.role", "enableServiceLinks: false", "passed"),
        ("if not .Values.role", ANY, "unproven"),
        ('if eq .Values.role "a"', ANY, "unproven"),
    ],
)
def test_a_value_that_a_chart_tests_counts_only_if_it_could_move_a_pod(status, test, inside, wanted):
    files = {
        "chart/templates/other.yaml": pod_text(f"{{{{- {test} }}}}\n  {inside}\n  {{{{- end }}}}"),
        "chart/values.schema.json": '{"properties": {"role": {"type": "integer"}}}',
    }
    assert status(release(f'set = [{{ name = "role", value = {UNKNOWN} }}]'), files) == wanted


@pytest.mark.parametrize(
    "template",
    [
        '{{- range .Values.modes }}{{ if eq . "cheap" }}\n  ANY{{ end }}{{ end }}',
        '{{- if eq (index .Values.modes .Release.Name) "cheap" }}\n  ANY{{ end }}',
        '{{ tpl (.Files.Get "more.txt") . }}',
    ],
)
def test_an_unknown_that_is_compared_without_being_named_in_a_template_is_a_doubt(status, template):
    files = {
        "chart/templates/other.yaml": pod_text(template.replace("ANY", ANY)),
        "chart/more.txt": f'{{{{ if eq .Values.modes.web "cheap" }}}}{ANY}{{{{ end }}}}'
        * ("Files" in template),
    }
    source = release(f"values = [yamlencode({{ modes = {{ web = {UNKNOWN} }} }})]") + typed_pod(label="q")
    assert status(source, files) == "unproven"


ENCODED = f"jsonencode({UNKNOWN})"
DOCUMENT = f'yamlencode({{ bucket = {UNKNOWN}, mode = "calm" }})'


@pytest.mark.parametrize(
    "test",
    [
        f"length({ENCODED}) < 5",
        f'substr({ENCODED}, 0, 1) == "["',
        f'upper({ENCODED}) == "[]"',
        f'replace({ENCODED}, "-", "_") == "[]"',
        f'md5({ENCODED}) == "a"',
        f'length(split(",", {ENCODED})) > 1',
        f'contains([{ENCODED}], "[]")',
        f'strcontains({DOCUMENT}, "spot")',
        f'{DOCUMENT} == yamlencode({{ bucket = "a", mode = "calm" }})',
        f'templatefile("t.txt", {{ a = {{ b = {ENCODED} }} }}) == "yes"',
    ],
)
def test_no_function_takes_the_mark_of_an_unknown_for_its_value(status, test):
    files = {"infra/t.txt": '%{ if a.b == "[]" }yes%{ endif }'}
    assert status(release(f'values = [{test} ? "{ANY}" : ""]') + typed_pod(), files) == "unproven"


@pytest.mark.parametrize(
    "values",
    [
        f'compact(concat([trimspace({DOCUMENT})], [""]))',
        f'[replace({DOCUMENT}, "\\"", "")]',
        f'[for text in split("---", {DOCUMENT}) : text if length(trimspace(text)) > 0 && text != ""]',
        f'[lookup({{ a = {DOCUMENT} }}, "a", "")]',
        f'[yamlencode({{ bucket = sha256({DOCUMENT}), mode = substr("calmer", 0, max([4, 1]...)) }})]',
    ],
)
def test_a_document_that_is_only_handed_on_stays_known(status, values):
    assert status(release(f"values = {values}")) == "passed"


def documents(kind, arguments, each="DATA.manifests"):
    each = each.replace("DATA", f"data.kubectl_{kind}_documents.d")
    resource = f'resource "kubectl_manifest" "m" {{\nfor_each = {each}\nyaml_body = each.value\n}}\n'
    return f'data "kubectl_{kind}_documents" "d" {{\n{arguments}\n}}\n{resource}' + typed_pod(label="q")


OPEN_POD = pod("open", tolerations=[{"operator": "Exists"}])
IN_FILE = 'content = file("open.txt")'


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (documents("file", IN_FILE), json.dumps(OPEN_POD)),
        (documents("file", 'content = yamlencode(jsondecode(file("open.txt")))'), json.dumps(OPEN_POD)),
        (
            documents("file", IN_FILE, '{ for k, v in DATA.manifests : k => v if k == "/api/v1/pods/p" }'),
            f"--- # one\n# nothing\n---\n{pod_text(ANY)}",
        ),
        (
            documents("path", 'pattern = "*.txt"\nvars = { cheap = true }'),
            pod_text(f'%{{ if cheap == "true" }}{ANY}%{{ endif }}'),
        ),
        (
            documents("path", f'pattern = "*.txt"\nvars = {{ image = {UNKNOWN} }}'),
            pod_text(ANY, "${image}"),
        ),
        (documents("path", 'pattern = "*.txt"\ndisable_template = !false'), pod_text(ANY) + " # %{ if }"),
        (
            'resource "kubernetes_manifest" "m" {\nfor_each = { for i, v in '
            'provider::kubernetes::manifest_decode_multi(file("open.txt")) : i => v }\n'
            "manifest = each.value\n}\n" + typed_pod(),
            json.dumps(OPEN_POD),
        ),
    ],
)
def test_documents_are_parted_and_named_as_the_provider_does(status, source, text):
    assert status(source, {"infra/open.txt": text}) == "failed"


def test_a_reference_to_a_manifests_namespace_sees_its_override(tmp_path):
    body = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a, namespace: written}"
    source = manifest(body, 'override_namespace = "shop"')
    [made] = rendered(tmp_path, source + release("namespace = kubectl_manifest.m.namespace")).pods
    assert made.manifest["metadata"]["namespace"] == "shop"


def test_a_field_that_a_plan_hides_is_unknown(status):
    body = pod_text("nodeSelector: {kubernetes.io/os: (sensitive value)}")
    files = planned("kubectl_manifest", {"yaml_body": "", "yaml_body_parsed": body})
    assert status("", files, workload={"terraform": "plan.json"}) == "unproven"
    assert "nothing fills" in status.said


@pytest.mark.parametrize(("kind", "wanted"), [("ClusterPolicy", "unproven"), ("Secret", "passed")])
def test_a_plan_that_knows_only_the_kind_of_a_manifest_is_judged_by_that(status, kind, wanted):
    files = planned("kubectl_manifest", {"kind": kind}, after_unknown={"yaml_body": True})
    assert (
        status("", files, workload={"manifest": pod()}, cluster={"nodes": ["infra", "plan.json"]}) == wanted
    )


def ignoring(changes):
    return f"lifecycle {{\nignore_changes = {changes}\n}}\n"


def typed_pod_ignoring(changes):
    return typed_pod()[:-2] + ignoring(changes) + "}\n"


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (release("reuse_values = true"), "unproven"),
        (release("reuse_values = true\nreset_values = true"), "passed"),
        (release("reuse_values = false"), "passed"),
        (release(ignoring("all")), "unproven"),
        (release(ignoring("[metadata, values]")), "unproven"),
        (release(ignoring("[\nrepository_password, # not values\n]")), "passed"),
        (typed_pod_ignoring("[spec[0].toleration]"), "unproven"),
        (typed_pod_ignoring("[spec]"), "unproven"),
        (typed_pod_ignoring('[metadata[0].annotations["a/b"], spec[0].container[0].image]'), "passed"),
        (typed_pod_ignoring("[spec[0].container[0].resources]"), "passed"),
        (manifest(pod_text(), ignoring("[yaml_body]")), "unproven"),
        (
            typed_pod()
            + 'resource "kubernetes_namespace" "n" {\nmetadata { name = "default" }\n'
            + ignoring("all")
            + "}",
            "passed",
        ),
    ],
)
def test_what_keeps_its_old_values_is_a_doubt_if_those_could_place_a_pod(status, source, wanted):
    assert status(source) == wanted
    if wanted == "unproven":
        entry = {"kind": "IgnoredChanges"} if "lifecycle" in source else {"doubt": "missing-values"}
        assert next(iter(entry.values())) in status.said
        assert status(source, ignore=[entry | {"because": "it is as it is written"}]) == "passed"


def test_a_guard_whose_changes_are_ignored_may_be_otherwise(status):
    source = manifest(json.dumps(GUARD["chart/templates/guard.yaml"]), "MORE")
    anywhere = {"manifest": OPEN_POD}
    assert status(source.replace("MORE", ""), workload=anywhere) == "passed"
    assert status(source.replace("MORE", ignoring("all")), workload=anywhere) == "unproven"


@pytest.mark.parametrize(("revision", "wanted"), [(None, "passed"), (1, "unproven")])
def test_a_plan_lacks_the_write_only_values_of_a_release(status, revision, wanted):
    after = {"name": "web", "chart": "./chart", "set_wo": None, "set_wo_revision": revision}
    assert status("", planned("helm_release", after), workload={"terraform": "plan.json"}) == wanted


@pytest.mark.parametrize(("rule", "wanted"), [({"can": "steady"}, "unproven"), ({"never": "spot"}, "passed")])
def test_a_release_of_quotas_that_does_not_render_could_keep_a_pod_off(status, rule, wanted):
    quota = 'apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: {{ required "a name" .Values.name }}}'
    files = {"chart/templates/web.yaml": quota}
    assert status(release(), files, rule, workload={"manifest": pod()}) == wanted


def namespace(name, labels, more=""):
    return f'resource "kubernetes_namespace" "n" {{\nmetadata {{\nname = {name}\n{labels}\n}}\n{more}\n}}\n'


@pytest.mark.parametrize(
    ("name", "more", "wanted"),
    [
        ('"shop"', "", "passed"),
        (UNKNOWN, "", "unproven"),
        ('"shop"', f"count = length({UNKNOWN})", "unproven"),
        ('"shop"', ignoring("[metadata[0].labels]"), "unproven"),
    ],
)
def test_a_policy_does_not_rest_on_the_labels_of_a_namespace_that_is_not_sure(status, name, more, wanted):
    selected = {"namespaceSelector": {"matchLabels": {"tier": "cheap"}}}
    opener = kyverno("open", resources=selected, mutate=merge(tolerations=[{"operator": "Exists"}]))
    source = manifest(json.dumps(opener)) + namespace(name, 'labels = { tier = "steady" }', more)
    assert status(source, workload={"manifest": pod(namespace="shop")}) == wanted


@pytest.mark.parametrize(("level", "wanted"), [("restricted", "unproven"), ("privileged", "passed")])
def test_a_namespace_with_an_unknown_name_may_refuse_a_pod(status, level, wanted):
    source = namespace(UNKNOWN, f'labels = {{ "pod-security.kubernetes.io/enforce" = "{level}" }}')
    assert status(source, rule={"can": "steady"}, workload={"manifest": pod(namespace="shop")}) == wanted


@pytest.mark.parametrize("workload", [{"manifest": OPEN_POD}, {"terraform": "infra"}])
@pytest.mark.parametrize("body", ["reuse_values = true", ignoring("[values]")])
def test_a_guard_in_a_release_with_unseen_values_is_not_sure(status, body, workload):
    assert status(release(body), GUARD, workload=workload) == "unproven"
    ignore = [{"doubt": "missing-values", "because": "it is as it is written"}]
    assert status(release(body), GUARD, workload=workload, ignore=ignore) == "passed"


def test_what_goes_through_an_ignored_alias_is_left_out(status):
    source = release(f'provider = helm.tools\nvalues = ["{ANY}"]') + typed_pod()
    assert status(source) == "failed"
    assert "ProviderAlias" in status.said
    ignore = [{"kind": "ProviderAlias", "name": "tools", "because": "it is another cluster"}]
    assert status(source, {"chart/templates/pool.yaml": NODE_POOL}, ignore=ignore) == "passed"


def test_a_cluster_takes_a_published_chart_of_pools_from_the_policy(status):
    source = release('repository = "https://charts.invalid"').replace("../chart", "node-pools")
    files = {"chart/templates/web.yaml": NODE_POOL}
    assert status(source, files, workload={"manifest": pod()}) == "unproven"
    assert status(source, files, workload={"manifest": pod()}, charts={"node-pools": "chart"}) == "failed"


@pytest.mark.parametrize(("revision", "wanted"), [("null", "failed"), (1, "passed")])
def test_write_only_values_count_only_with_a_revision(status, revision, wanted):
    pin = '{ name = "nodeSelector.eks\\\\.amazonaws\\\\.com/capacityType", value = "ON_DEMAND" }'
    assert status(release(f'values = ["{ANY}"]\nset_wo = [{pin}]\nset_wo_revision = {revision}')) == wanted


def test_a_size_whose_changes_are_ignored_may_not_fit(status):
    assert (
        status(typed_pod_ignoring("[spec[0].container[0].resources]"), rule={"can": "steady"}) == "unproven"
    )


def test_a_state_shows_which_alias_deploys_a_release(status):
    web = {"name": "web", "chart": "./chart"}
    files = state(("helm_release", "", web), ("helm_release", ".east", web | {"name": "b", "values": [ANY]}))
    workload = {"terraform": "a.tfstate"}
    assert status("", files, workload=workload) == "failed"
    ignore = [{"kind": "ProviderAlias", "name": "east", "because": "it is another cluster"}]
    assert status("", files, workload=workload, ignore=ignore) == "passed"


def test_one_text_that_is_applied_twice_gives_two_objects(tmp_path):
    source = manifest(pod_text(), 'for_each = toset(["a", "b"])\noverride_namespace = each.key')
    assert [own.manifest["metadata"]["namespace"] for own in rendered(tmp_path, source).pods] == ["a", "b"]


def test_no_pod_counts_on_a_pool_whose_changes_are_ignored(status):
    assert status(manifest(NODE_POOL), rule={"can": "open"}, workload={"manifest": pod()}) == "passed"
    source = manifest(NODE_POOL, ignoring("all"))
    assert status(source, rule={"can": "open"}, workload={"manifest": pod()}) == "unproven"
