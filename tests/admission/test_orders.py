"""Which orders of policies are tried. These are Gatekeeper's, which need no other program."""

import itertools
import random

import pytest

from placeproof.admission import orders
from placeproof.admission.gatekeeper import mutations
from placeproof.admission.request import AdmissionRequest
from placeproof.data import fingerprint
from support import pod
from support.admission import doubts, gatekeeper


def select(name, key, value, **keys):
    """Its location is quoted, as a JSON patch or a merge patch would name the key."""
    return mutations.of(
        gatekeeper("Assign", name, f'spec.nodeSelector."{key}"', assign={"value": value}, **keys)
    )


def label(name, key, **keys):
    location = f'metadata.labels."{key}"'
    return mutations.of(gatekeeper("AssignMetadata", name, location, assign={"value": "x"}, **keys))


def needs(**operators):
    parts = [{"key": key, "operator": operator} for key, operator in operators.items()]
    return {"labelSelector": {"matchExpressions": parts}}


class Runner:
    def __init__(self):
        self.calls = 0

    def __call__(self, order, requests):
        self.calls += 1
        done = list(requests)
        for policy in order:
            done = [
                own.edited(policy, policy.applied(own.body)) if policy.selects(own.body) else own
                for own in done
            ]
        return done


def every_result(policies, run=None):
    given = tuple(policies)
    return orders.in_every_order(run or Runner(), given, [AdmissionRequest(index=0, body=pod())], [given])


def selectors(results):
    return {fingerprint(result.body["spec"].get("nodeSelector")) for result in results}


def test_policies_that_do_not_meet_run_once():
    run = Runner()
    [result] = every_result([select(f"p{number}", f"key{number}", "x") for number in range(10)], run)
    assert run.calls == 1
    assert result.case == ""


def test_each_of_three_writers_can_come_last():
    assert len(every_result([select(name, "pool", name) for name in "abc"])) == 3


def test_a_policy_that_acts_only_between_two_others_is_found():
    between = select("between", "pool", "x", match=needs(early="Exists", late="DoesNotExist"))
    assert len(selectors(every_result([between, label("a", "early"), label("b", "late")]))) == 2


def test_too_many_orders_are_unproven():
    results = every_result([select(name, "pool", name) for name in "abcde"])
    assert "can run in over 24 orders" in doubts(results[0])


@pytest.mark.parametrize("seed", range(40))
def test_no_result_of_any_order_is_missed(seed):
    chance = random.Random(seed)

    def policy(name):
        tests = {
            key: chance.choice(["Exists", "DoesNotExist"])
            for key in chance.sample(["k1", "k2"], chance.randrange(3))
        }
        if chance.random() < 0.5:
            return label(name, chance.choice(["k1", "k2"]), match=needs(**tests))
        return select(name, chance.choice(["pool", "zone"]), chance.choice("xy"), match=needs(**tests))

    policies = [policy(name) for name in "abcd"]
    start = [AdmissionRequest(index=0, body=pod())]
    exhaustive = [Runner()(order, start)[0] for order in itertools.permutations(policies)]
    assert selectors(every_result(policies)) == selectors(exhaustive)
