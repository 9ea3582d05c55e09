"""A pod's tolerations, selectors and affinity in words, with their origins.

Matching here only points at what lies behind the scheduler's answer. It never gives one.
"""

from __future__ import annotations

from typing import NamedTuple

from placeproof.data import Json, dig, mapping, maps, place
from placeproof.errors import Location
from placeproof.model.cluster import Node
from placeproof.model.labels import Requirement, Taint

_AFFINITY = ("spec", "affinity", "nodeAffinity")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
ADMISSION = Location(note="admission")


class Constraint(NamedTuple):
    kind: str  # toleration, nodeSelector, affinity or preference
    text: str
    origin: str

    def __str__(self) -> str:
        return f"{self.text}, from {self.origin}" if self.origin else self.text


def required_terms(pod: Json) -> list[Json]:
    return maps(pod, *_AFFINITY, REQUIRED, "nodeSelectorTerms")


def preferred_terms(pod: Json) -> list[Json]:
    return maps(pod, *_AFFINITY, PREFERRED)


def expressions(term: Json) -> list[Json]:
    return [*maps(term, "matchExpressions"), *maps(term, "matchFields")]


def constraints(pod: Json) -> list[Constraint]:
    """Everything that a rendered pod says about nodes."""
    return [
        *map(of_toleration, maps(pod, "spec", "tolerations")),
        *of_selector(pod),
        *map(of_term, required_terms(pod)),
        *map(of_preference, preferred_terms(pod)),
    ]


def of_toleration(toleration: Json, at: Location | None = None) -> Constraint:
    key, effect, seconds = (toleration.get(name) for name in ("key", "effect", "tolerationSeconds"))
    operator = toleration.get("operator") or "Equal"
    if not key and operator == "Exists":
        text = f"every {effect} taint" if effect else "every taint"
    else:
        value = {"Exists": "=*", "Equal": f"={toleration['value']}" if toleration.get("value") else ""}
        text = f"{key or ''}{value.get(str(operator), f' {operator} ' + str(toleration.get('value')))}"
        text += f":{effect}" if effect else ""
    text += "" if seconds is None else f" for {seconds}s"
    return Constraint("toleration", text, str(at or place(toleration)))


def of_selector(pod: Json) -> list[Constraint]:
    selector = mapping(pod, "spec", "nodeSelector")
    return [
        Constraint("nodeSelector", f"{key}={selector[key]}", str(place(selector, key))) for key in selector
    ]


def of_term(term: Json) -> Constraint:
    parts = expressions(term)
    origins = dict.fromkeys(str(place(part)) for part in parts or [term])
    text = " and ".join(map(expression_text, parts)) or "an empty term, which matches no node"
    return Constraint("affinity", text, "; ".join(filter(None, origins)))


def of_preference(term: Json) -> Constraint:
    inner = of_term(mapping(term, "preference"))
    return Constraint("preference", f"{inner.text} (weight {term.get('weight')})", inner.origin)


def expression_text(expression: Json) -> str:
    values = expression.get("values")
    listed = f" [{', '.join(map(str, values))}]" if isinstance(values, list) and values else ""
    return f"{expression.get('key')} {expression.get('operator')}{listed}"


def tolerates(toleration: Json, taint: Taint) -> bool:
    return (
        toleration.get("effect") in (None, "", taint.effect)
        and toleration.get("key") in (None, "", taint.key)
        and (toleration.get("operator") == "Exists" or (toleration.get("value") or "") == taint.value)
    )


def toleration_for(taint: Taint, rendered: Json, admitted: Json) -> Constraint | None:
    """The toleration that lets a pod past a taint: its own if it has one, else admission's."""
    for pod, at in ((rendered, None), (admitted, ADMISSION)):
        for toleration in maps(pod, "spec", "tolerations"):
            if tolerates(toleration, taint):
                return of_toleration(toleration, at)
    return None


def holds(expression: Json, node: Node) -> bool:
    requirement = Requirement.of(expression)
    return requirement.matches(
        {"metadata.name": node.name} if requirement.key == "metadata.name" else node.labels
    )


def term_holds(term: Json, node: Node) -> bool:
    return bool(parts := expressions(term)) and all(holds(part, node) for part in parts)


def node_name(pod: Json) -> str:
    return str(dig(pod, "spec", "nodeName") or "")
