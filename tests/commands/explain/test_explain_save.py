"""`--save` writes a policy that passes, stands alone, and notices when the case changes."""

from copy import deepcopy
from dataclasses import replace

import pytest

from placeproof.commands.explain import run as explain
from placeproof.commands.explain import save
from placeproof.engine import world
from placeproof.engine.suite import load_cases
from placeproof.errors import InputError
from placeproof.files import documents
from placeproof.model.guess import LabelGuess, SizeGuess
from support import CLUSTER, DATA, SPOT_TAINT, pod, policy, thing, write
from support.explain import dumped, explained, given, node


def saved(engine, found, folder):
    path = folder / "elsewhere" / "case.policy.yaml"
    save.check(path, [found])
    save.save(engine, path, explained(engine, found))
    return path


def statuses(engine, path):
    return [engine.run(case).status for case in load_cases(path)]


def test_each_outcome_becomes_a_rule(engine, tmp_path):
    pods = (
        pod("placed"),
        pod("nowhere", nodeSelector={"no": "such"}),
        pod("refused", nodeSelectors={}),
        pod("pinned", nodeName="general-1"),
        pod("gated", schedulingGates=[{"name": "example.com/wait"}]),
    )
    path = saved(engine, given(tmp_path, *pods), tmp_path)
    for name in ("cluster.yaml", "pods.yaml"):
        (tmp_path / name).unlink()
    assert str(tmp_path) not in path.read_text()
    assert statuses(engine, path) == ["passed"] * 4 + ["xfailed"]
    path.write_text(path.read_text().replace("NoSchedule", "PreferNoSchedule"))
    assert statuses(engine, path)[0] == "failed"


def test_a_policy_s_pod_is_saved_as_rendered(engine, tmp_path):
    found = explain.narrowed(
        world.from_policy(DATA / "example" / "union.policy.yaml")[0], ["task[thrifty,gpu]"]
    )
    [written] = documents.load(saved(engine, found, tmp_path))
    assert written["rules"][0]["only"] == [{"pool": "cheap-accel"}]


def test_a_case_that_needs_running_pods_is_a_scenario_without_their_secrets(engine, tmp_path):
    pods = dumped("hog", "a", cpu="3"), dumped("late", cpu="3")
    for each in pods:
        each["metadata"]["annotations"] = {"note": "hunter2"}
        each["spec"]["containers"][0] |= {"env": [{"name": "KEY", "value": "hunter2"}], "image": "hunter2"}
    path = saved(
        engine, explain.from_dump(str(write(tmp_path / "dump.yaml", (node("a"), *pods))), ()), tmp_path
    )
    [written] = documents.load(path)
    assert "hunter2" not in path.read_text()
    assert written["scenarios"][0]["steps"][1]["expect"]["pending"] is True
    assert "rules" not in written


def test_a_pod_that_preempts_is_saved_as_doing_so(engine, tmp_path):
    urgent = dumped("urgent", cpu="3", priorityClassName="system-cluster-critical")
    dump = write(tmp_path / "dump.yaml", (node("a"), dumped("low", "a", cpu="3"), urgent))
    [written] = documents.load(saved(engine, explain.from_dump(str(dump), ()), tmp_path))
    assert written["scenarios"][0]["steps"][1]["expect"]["placedOn"] == [{"pool": "a"}]


def test_running_pods_that_do_not_matter_are_left_out(engine, tmp_path):
    dump = write(tmp_path / "dump.yaml", (node("a"), dumped("bystander", "a"), dumped("mine", "a")))
    assert "bystander" not in saved(engine, explain.from_dump(str(dump), ["mine"]), tmp_path).read_text()


def test_what_cannot_be_saved_is_refused_early(tmp_path):
    found, taken = given(tmp_path, pod()), write(tmp_path / "taken.policy.yaml", "mine")
    two = world.from_policy(write(tmp_path / "two.policy.yaml", policy([CLUSTER, CLUSTER], {"p": pod()})))
    for path, these, phrase in [
        (taken, [found], "is never overwritten"),
        (tmp_path / "case.yaml", [found], "Name it case.policy.yaml"),
        (tmp_path / "case.policy.yaml", two, "Choose one with --cluster"),
    ]:
        with pytest.raises(InputError, match=phrase):
            save.check(path, these)
    assert taken.read_text() == "mine"


def test_a_pool_with_no_node_is_kept_for_later_rules(engine, tmp_path):
    cluster = deepcopy(CLUSTER)
    cluster["pools"]["cheap"]["count"] = 0
    path = saved(engine, given(tmp_path, pod(tolerations=[SPOT_TAINT]), cluster=cluster), tmp_path)
    assert statuses(engine, path) == ["passed"]
    [written] = documents.load(path)
    assert statuses(engine, write(path, {**written, "rules": [{"never": "spot"}]})) == ["failed", "passed"]


def test_a_listing_s_guesses_are_not_saved_as_facts(tmp_path):
    found = given(tmp_path, pod(), cluster="NAME STATUS LABELS\na Ready site=a\n")
    with pytest.raises(InputError, match="guessed taints and sizes"):
        save.check(tmp_path / "case.policy.yaml", [found])


def test_a_case_says_what_was_guessed_or_not_read(engine, tmp_path, capsys):
    kafka = thing("Kafka", "line\nbreak", "example.com/v1", spec={"tolerations": [SPOT_TAINT]})
    case = given(tmp_path, pod(), kafka, cluster=node("a", site="x"))
    guessed = replace(
        case.cluster.nodes[0],
        size_guesses={"cpu": SizeGuess()},
        label_guesses={"site": LabelGuess(), "rack": LabelGuess()},
    )
    path = saved(engine, replace(case, cluster=replace(case.cluster, nodes=(guessed,))), tmp_path)
    assert "#   guessed for the pool a: cpu=4, the label site=x, no label rack\n" in path.read_text()
    assert "#   this does not matter: the Kafka" in path.read_text()
    assert "states as fact what was guessed" in capsys.readouterr().err
    assert statuses(engine, path) == ["passed"]


def test_a_case_of_stated_facts_has_no_such_comment(engine, tmp_path):
    assert "as fact" not in saved(engine, given(tmp_path, pod(), cluster=node("a")), tmp_path).read_text()
