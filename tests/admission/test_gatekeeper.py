"""Gatekeeper's mutations: first on plain objects, and then on their way to the real scheduler."""

import pytest

from placeproof.admission.gatekeeper import Gatekeeper, paths, run
from placeproof.admission.matching import Namespaces
from placeproof.admission.request import AdmissionRequest
from placeproof.errors import Invalid
from placeproof.model.mutator_kinds import unapplied
from placeproof.model.remarks import Effect
from support import SPOT_TAINT, pod, thing
from support.admission import POD_RULE, POOL, beside, cluster, controller, doubts, gatekeeper, program

LABELS = {"kubernetes.io/metadata.name": "ml", "tier": "batch"}
OTHER = {"key": "other", "operator": "Exists"}
SELECTOR = f'spec.nodeSelector."{POOL}"'


def assign(location, value, name="a", **keys):
    return gatekeeper("Assign", name, location, assign={"value": value}, **keys)


def tolerate(name="t", **keys):
    return gatekeeper("ModifySet", name, "spec.tolerations", values={"fromList": [SPOT_TAINT]}, **keys)


def mutated(*mutations, labels=LABELS, **pod_keys):
    namespaces = Namespaces({("Namespace", "", "ml"): {"metadata": {"labels": labels}}})
    request = AdmissionRequest(index=0, body=pod(namespace="ml", **pod_keys))
    return run(Gatekeeper(mutations), namespaces, request)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("spec.hostname", ("spec", "hostname")),
        ('spec.nodeSelector."a.b/c"', ("spec", "nodeSelector", "a.b/c")),
        ("spec.containers[name: *].image", ("spec", "containers", paths.KeyedStep("name", None), "image")),
        ("spec.containers[name:'*']", ("spec", "containers", paths.KeyedStep("name", "*"))),
        ("ports[port: 80].name", ("ports", paths.KeyedStep("port", 80), "name")),
    ],
)
def test_a_location_is_parsed(text, steps):
    assert paths.parse(text) == steps


@pytest.mark.parametrize("text", ["", "spec.", ".spec", "spec.a/b", "spec[name]", "spec.1", "a[b: c][d: e]"])
def test_a_bad_location_is_refused(text):
    with pytest.raises(Invalid):
        paths.parse(text)


@pytest.mark.parametrize(
    ("mutation", "before", "after"),
    [
        (assign("spec.tolerations", [SPOT_TAINT]), [OTHER], [SPOT_TAINT]),
        (assign("spec.tolerations[key: spot]", SPOT_TAINT), [OTHER], [OTHER, SPOT_TAINT]),
        (assign("spec.tolerations[key: spot]", SPOT_TAINT), [{"key": "spot"}], [SPOT_TAINT]),
        (assign("spec.tolerations[key: *].effect", "X"), [OTHER], [OTHER | {"effect": "X"}]),
        (tolerate(), [OTHER], [OTHER, SPOT_TAINT]),
        (tolerate(), [SPOT_TAINT], [SPOT_TAINT]),
        (tolerate(operation="prune"), [SPOT_TAINT, OTHER], [OTHER]),
    ],
)
def test_a_list_is_changed(mutation, before, after):
    assert mutated(mutation, tolerations=before).body["spec"]["tolerations"] == after


@pytest.mark.parametrize(
    ("condition", "own", "pool"),
    [
        ("MustNotExist", {}, "new"),
        ("MustNotExist", {"nodeSelector": {POOL: "old"}}, "old"),
        ("MustExist", {}, None),
        ("MustExist", {"nodeSelector": {POOL: "old"}}, "new"),
    ],
)
def test_a_path_test_decides(condition, own, pool):
    mutation = assign(SELECTOR, "new", pathTests=[{"subPath": "spec.nodeSelector", "condition": condition}])
    assert mutated(mutation, **own).body["spec"].get("nodeSelector", {}).get(POOL) == pool


def test_a_value_can_come_from_the_metadata():
    mutation = gatekeeper("Assign", "a", SELECTOR, assign={"fromMetadata": {"field": "namespace"}})
    assert mutated(mutation).body["spec"]["nodeSelector"] == {POOL: "ml"}


@pytest.mark.parametrize(
    ("match", "is_matched"),
    [
        ({"namespaces": ["m*"]}, True),
        ({"namespaces": ["web"]}, False),
        ({"excludedNamespaces": ["*l"]}, False),
        ({"namespaceSelector": {"matchLabels": {"tier": "batch"}}}, True),
        ({"namespaceSelector": {"matchLabels": {"tier": "web"}}}, False),
        ({"labelSelector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}, False),
        ({"kinds": [{"apiGroups": ["*"], "kinds": ["Pod"]}]}, True),
        ({"kinds": [{"apiGroups": ["apps"], "kinds": ["*"]}]}, False),
        ({"name": "p*"}, True),
        ({"name": "q"}, False),
        ({"scope": "Cluster"}, False),
        ({"source": "Generated"}, False),
    ],
)
def test_a_match_decides(match, is_matched):
    assert bool(mutated(tolerate(match=match)).edits) == is_matched


def test_an_exempt_namespace_is_left_alone():
    entry = {"excludedNamespaces": ["ml"], "processes": ["mutation-webhook"]}
    config = thing("Config", "config", "config.gatekeeper.sh/v1alpha1", spec={"match": [entry]})
    assert not mutated(tolerate(), config).edits
    assert not mutated(tolerate(), labels=LABELS | {"admission.gatekeeper.sh/ignore": "no"}).edits


def test_mutations_run_until_nothing_changes():
    selecting = assign(SELECTOR, "cheap", match={"labelSelector": {"matchLabels": {"team": "a"}}})
    labelling = gatekeeper("AssignMetadata", "z", "metadata.labels.team", assign={"value": "a"})
    assert mutated(selecting, labelling).body["spec"]["nodeSelector"] == {POOL: "cheap"}


def test_a_label_that_is_there_stays():
    labelling = gatekeeper("AssignMetadata", "z", "metadata.labels.team", assign={"value": "a"})
    request = AdmissionRequest(index=0, body=pod(labels={"team": "b"}))
    assert not run(Gatekeeper([labelling]), Namespaces({}), request).edits


def test_the_last_name_wins():
    done = mutated(assign(SELECTOR, "second", "b"), assign(SELECTOR, "first", "a"))
    assert done.body["spec"]["nodeSelector"] == {POOL: "second"}


@pytest.mark.parametrize(
    ("mutation", "words"),
    [
        (gatekeeper("Assign", "a", SELECTOR, assign={"externalData": {"provider": "p"}}), "external data"),
        (assign("spec.nodeSelector.a/b", "x"), "is not a Gatekeeper location"),
        (assign(SELECTOR, "x", match={"namespace": "ml"}), "the unknown key namespace"),
        (assign("spec.containers.name", "x"), "fails on a Pod"),
    ],
)
def test_a_mutation_that_cannot_be_applied_is_unproven(mutation, words):
    assert words in doubts(mutated(mutation))


def test_a_rego_constraint_could_only_keep_a_pod_off():
    constraint = thing("K8sRequiredLabels", "c", "constraints.gatekeeper.sh/v1beta1", spec={})
    [record] = unapplied([constraint, constraint | {"spec": {"enforcementAction": "dryrun"}}])
    assert record.could is Effect.KEEP_OFF
    assert unapplied([constraint | {"spec": {"match": {"kinds": [{"kinds": ["Service"]}]}}}]) == []


def test_mutations_reach_the_scheduler(where):
    on_template = assign("spec.template." + SELECTOR, "cheap", kinds=["Deployment"])
    plain, deployed = where(pod(), controller(), cluster=cluster(tolerate(), on_template))
    assert plain.likely_pools == ["cheap", "general"]
    assert deployed.likely_pools == ["cheap"]


def test_a_change_to_a_template_keeps_what_the_controller_adds(where):
    location = "spec.template.spec.containers[name: main].resources.limits.memory"
    mutations = [
        assign(location, "1Gi", kinds=["DaemonSet"]),
        assign("spec.template.spec.tolerations", [SPOT_TAINT], "b", kinds=["DaemonSet"]),
    ]
    [verdict] = where(controller("DaemonSet", tolerations=[OTHER]), cluster=cluster(*mutations))
    keys = [toleration["key"] for toleration in verdict.admitted["spec"]["tolerations"]]
    assert "other" not in keys
    assert "node.kubernetes.io/disk-pressure" in keys
    assert verdict.admitted["spec"]["containers"][0]["resources"]["limits"] == {"memory": "1Gi"}
    assert verdict.likely_pools == ["cheap", "general"]


@pytest.mark.parametrize(("resource", "severities"), [("pods", ["unproven"]), ("certificaterequests", [])])
def test_another_webhook_matters_only_if_it_sees_pods(resource, severities):
    webhook = {"name": "w.example.com", "rules": [POD_RULE | {"resources": [resource]}]}
    item = thing("MutatingWebhookConfiguration", "w", "admissionregistration.k8s.io/v1", webhooks=[webhook])
    assert [record.lead for record in unapplied([item])] == severities


def webhook(**keys):
    own = {"name": "mutation.gatekeeper.sh", "rules": [POD_RULE], **keys}
    return thing("MutatingWebhookConfiguration", "g", "admissionregistration.k8s.io/v1", webhooks=[own])


def config(name):
    entry = {"excludedNamespaces": ["default"], "processes": ["*"]}
    return thing("Config", name, "config.gatekeeper.sh/v1alpha1", spec={"match": [entry]})


# Each row has the objects, whether a Deployment's pod gets the toleration, and words of a doubt.
REACH = {
    "a prefix of its name": ([tolerate(match={"name": "app-*"})], True, ""),
    "the end of a name that it lacks": ([tolerate(match={"name": "*-"})], False, ""),
    "the webhook as it ships": ([tolerate(), webhook()], True, ""),
    "its namespaces": ([tolerate(), webhook(namespaceSelector={"matchLabels": {"a": "b"}})], False, ""),
    "its objects": ([tolerate(), webhook(objectSelector={"matchLabels": {"a": "b"}})], False, ""),
    "its rules": ([tolerate(), webhook(rules=[POD_RULE | {"operations": ["UPDATE"]}])], False, ""),
    "its conditions": (
        [tolerate(), webhook(matchConditions=[{"expression": "false"}])],
        True,
        "are taken to",
    ),
    "mutation is off": ([tolerate(), program("gatekeeper", "--operation=webhook")], False, ""),
    "a Config of another name": ([tolerate(), config("mine")], True, ""),
    "a set and a keyed list": ([tolerate(), assign("spec.tolerations[key: other]", OTHER)], False, "neither"),
    "a set and a whole value": ([tolerate(), assign("spec.tolerations", [SPOT_TAINT])], True, ""),
}


@pytest.mark.parametrize("case", REACH)
def test_gatekeeper_acts_only_where_its_settings_let_it(where, case):
    objects, acts, doubt = REACH[case]
    verdict = beside(where, controller(), *objects)
    assert ("cheap" in verdict.likely_pools) == acts
    assert doubt in doubts(verdict)
    assert bool(doubt) == bool(doubts(verdict))
