"""Holds one real node against a node that its pool would give."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from decimal import Decimal

from placeproof.commands.verify.model import Mismatch
from placeproof.commands.verify.uses import Uses
from placeproof.model import providers, quantity
from placeproof.model.cluster import INSTANCE_TYPE, Node
from placeproof.model.guess import ANY_DEVICE, SizeGuess
from placeproof.model.labels import Taint

# People write a machine's size, and the kubelet keeps a part of that from pods.
NEAR = Decimal("0.1")
_MACHINE = ("cpu", "memory")


@dataclass
class Comparison:
    model: Node
    mismatches: list[Mismatch] = field(default_factory=list)
    # What the real node shows of each guess. A label that it lacks is None.
    labels: dict[str, str | None] = field(default_factory=dict)
    sizes: dict[str, str] = field(default_factory=dict)
    taints: tuple[str, ...] | None = None
    marks: set[Taint | str | None] = field(default_factory=set)  # what the mismatches are about

    def add(self, text: str, mark: Taint | str | None = None) -> None:
        self.marks.add(mark)
        self.mismatches.append(Mismatch(text, self.model.origin(mark) if mark else self.model.at))


def compare(real: Node, model: Node, uses: Uses) -> Comparison:
    result = Comparison(model)
    starting = model.spec.startup_taints if model.spec else frozenset()
    if any(taint.key in starting for taint in real.taints):
        real = replace(real, startup_taints=starting, size_guesses={ANY_DEVICE: SizeGuess()}).at_rest()
    _compare_taints(real, model, result)
    machine = real.labels.get(INSTANCE_TYPE)
    is_chosen = model.spec and model.spec.suits_pods and not model.label_guess(INSTANCE_TYPE)
    if is_chosen and machine and machine != model.labels.get(INSTANCE_TYPE, machine):
        # Its size and many of its labels follow from that.
        result.add(
            f"the cluster has the machine type {machine}, which the repository does not allow", INSTANCE_TYPE
        )
        return result
    _compare_labels(real, model, uses, result)
    _compare_capacity_type(real, model, result)
    _compare_sizes(real, model, uses, result)
    return result


def _compare_taints(real: Node, model: Node, result: Comparison) -> None:
    may_have_more = any(guess.is_about_taints for guess in model.guesses)
    may_lack = {guess.unsure_taint for guess in model.guesses if guess.unsure_taint}
    if any(guess.may_lack_taints for guess in model.guesses):
        may_lack.update(model.taints)
    for taint in model.taints:
        if taint not in real.taints and taint not in may_lack:
            result.add(f"the repository has the taint {taint}, and the cluster does not", taint)
    for taint in real.taints:
        if taint not in model.taints and not may_have_more:
            result.add(f"the cluster has the taint {taint}, and the repository does not")
    if may_have_more or may_lack:
        result.taints = tuple(sorted(map(str, real.taints)))


def _compare_labels(real: Node, model: Node, uses: Uses, result: Comparison) -> None:
    for key in uses.labels:
        seen = real.labels.get(key)
        given = model.labels.get(key)
        guess = model.label_guess(key)
        if guess and guess.allows(seen):
            result.labels[key] = seen
        elif seen is None and given is not None:
            result.add(f"the repository has the label {key}={given}, and the cluster does not", key)
        elif seen is not None and given is None:
            if uses.tells_from_absent(key, seen):
                result.add(f"the cluster has the label {key}={seen}, and the repository does not", key)
        elif seen != given and key in uses.by_value:
            result.add(f"the label {key} is {seen!r} on the cluster, and {given!r} in the repository", key)


def _compare_capacity_type(real: Node, model: Node, result: Comparison) -> None:
    keys = [key for key in providers.SPOT_LABELS if key in real.labels or key in model.labels]
    guessed = {key: real.labels.get(key) for key in keys if model.label_guess(key)}
    settled = replace(model, labels=model.labels | {key: value or "" for key, value in guessed.items()})
    is_spot = providers.is_spot(real)
    result.labels |= guessed
    if is_spot == providers.is_spot(settled):
        return
    # A node of EKS, or of no cloud, may be spot and have no label that says so.
    is_labelled = providers.recognise([real]) in ("gke", "aks") or not real.labels.keys().isdisjoint(keys)
    if is_labelled and result.marks.isdisjoint(keys):
        sides = (
            ("on the cluster", "in the repository") if is_spot else ("in the repository", "on the cluster")
        )
        mark = next((key for key in keys if key in model.origins), None)
        result.add(f"it is spot {sides[0]}, and not {sides[1]}", mark)


def _compare_sizes(real: Node, model: Node, uses: Uses, result: Comparison) -> None:
    before = len(result.mismatches)
    for name in sorted({*real.allocatable, *model.allocatable, *uses.requests}):
        if not (name in _MACHINE or name in uses.requests or providers.is_accelerator_resource(name)):
            continue
        if name not in real.allocatable and "/" not in name and not name.startswith("hugepages-"):
            continue  # the dump does not say
        seen = quantity.amount(real.allocatable.get(name))
        given = quantity.amount(model.allocatable.get(name))
        if not seen and real.size_guess(name):
            continue  # the node is still starting
        guess = model.size_guess(name)
        if guess and not guess.is_derived:
            result.sizes[name] = real.allocatable.get(name, "0")
            continue
        if guess:
            given = min(max(seen, quantity.amount(guess.least)), quantity.amount(guess.upper_bound(name)))
        if uses.has_request_between(name, seen, given) or not _is_near(name, given, real):
            offered = f"{real.allocatable.get(name, 'no')} {name}"
            result.add(
                f"the cluster offers {offered}, and the repository {model.allocatable.get(name, 'none')}"
            )
    is_dear = providers.is_accelerator(real)
    is_guessed = ANY_DEVICE in {*model.size_guesses, *real.size_guesses} or any(
        "/" in name for name in result.sizes
    )
    if is_dear != providers.is_accelerator(model) and not is_guessed and len(result.mismatches) == before:
        sides = (
            ("on the cluster", "in the repository") if is_dear else ("in the repository", "on the cluster")
        )
        result.add(f"it has an accelerator {sides[0]}, and not {sides[1]}")


def _is_near(name: str, given: Decimal, real: Node) -> bool:
    seen = quantity.amount(real.allocatable.get(name))
    if name not in _MACHINE:
        return given == seen or "/" not in name
    whole = max(seen, quantity.amount(real.capacity.get(name)))
    return seen * (1 - NEAR) <= given <= whole * (1 + NEAR if real.capacity else 1 + 3 * NEAR)
