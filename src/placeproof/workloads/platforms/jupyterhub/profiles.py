"""Every choice that a user can make on a hub's form: a profile, and one choice for each of its options."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from placeproof import limits
from placeproof.data import Json, Map, copy, mapping, place, put
from placeproof.errors import Location, input_error
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.placement import is_placement_key
from placeproof.model.remarks import Caution, Doubt, Ledger, Remark
from placeproof.model.shapes import child
from placeproof.workloads.kinds import fields
from placeproof.workloads.platforms.jupyterhub import settings as traits

_OVERRIDE = "kubespawner_override"


@dataclass(frozen=True)
class ProfileChoice:
    slug: str  # the profile's; empty if the hub has no profiles
    options: tuple[str, ...]  # what was chosen for each option
    settings: Json
    at: Location
    notes: tuple[Remark, ...] = ()


class _Layer(NamedTuple):
    """The settings that a profile or one choice of an option overrides."""

    name: str
    settings: Json
    ledger: Ledger


def choices(settings: Json, at: Location, account: Account) -> Iterator[ProfileChoice]:
    profiles = listed(settings, "profile_list")
    account.gives_way(
        mapping(settings, "profile_list"), *filter(is_placement_key, mapping(settings, "profile_list"))
    )
    base = copy(settings)
    base.pop("profile_list", None)
    if not profiles:
        yield ProfileChoice("", (), base, at)
    slugs = set()
    total = 0
    for profile in profiles:
        slug = _slug(profile)
        if slug in slugs:
            cause = f"an earlier profile has the slug {slug!r}, so users who choose this one get that one"
            account.add(Caution(Code.UNUSED_PROFILE, cause, place(profile), "Give each its own slug."))
            account.gives_way(profile, *profile)
            continue
        slugs.add(slug)
        own = _layer(slug, profile, "a profile", account)
        options = fields.map_at(profile, "profile_options")
        layers_by_option = [_option_layers(options, name, account) for name in options]
        total += math.prod(map(len, layers_by_option))
        if total > limits.VARIANTS:
            cause = f"the profiles have over {limits.VARIANTS:,} choices"
            raise input_error(place(profile), cause, "Leave out the options that only choose an image.")
        for chosen in itertools.product(*layers_by_option):
            overridden = copy(base)
            for layer in (own, *chosen):
                account.gives_way(overridden, *layer.settings)
                _override(overridden, layer.settings)
            remarks = tuple(note for layer in (own, *chosen) for note in layer.ledger)
            yield ProfileChoice(
                slug, tuple(layer.name for layer in chosen), overridden, place(profile), remarks
            )


def listed(settings: Json, name: str) -> list[Json]:
    """Return a setting that is a list. KubeSpawner also takes a map, and sorts it by its keys."""
    value = settings.get(name)
    if isinstance(value, dict):
        return [child(value, key) for key in sorted(value) if value[key] is not None]
    return fields.maps_at(settings, name)


def _slug(profile: Json) -> str:
    display_name = fields.text_at(profile, "display_name")
    if not display_name:
        raise input_error(place(profile), "this profile has no display_name", "KubeSpawner needs one.")
    letters = unicodedata.normalize("NFKD", display_name.lower())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    without_commas = re.sub(r"(?<=\d),(?=\d)", "", unaccented)
    derived = re.sub(r"[\W_]+", "-", without_commas).strip("-")
    return fields.text_at(profile, "slug", derived or "profile")


def _layer(name: str, owner: Json, subject: str, account: Account) -> _Layer:
    fields.check_keys(owner, (_OVERRIDE, "profile_options"), subject, _OVERRIDE)
    for key in owner:
        if key in traits.MODELLED:
            raise input_error(place(owner, key), f"{subject} has no {key}", f"Move it under {_OVERRIDE}.")
    ledger = Ledger()
    return _Layer(name, traits.known(fields.map_at(owner, _OVERRIDE), account, ledger), ledger)


def _option_layers(options: Json, name: str, account: Account) -> list[_Layer]:
    option = fields.map_at(options, name)
    if _OVERRIDE in option:
        cause = f"an option has no {_OVERRIDE}"
        raise input_error(place(option, _OVERRIDE), cause, "Move it into each of its choices.")
    written = fields.map_at(option, "choices")
    layers = [_layer(key, fields.map_at(written, key), "a choice", account) for key in written]
    unlisted = fields.map_at(option, "unlisted_choice")
    account.gives_way(option, "unlisted_choice")  # it may be off, or hold what a user types
    for parent, key in ((options, name), *((written, key) for key in written)):
        if is_placement_key(key):  # only a name, such as gpu-affinity
            account.gives_way(parent, key)
    if unlisted.get("enabled"):
        layers.append(_typed_in(unlisted, account))
    if not layers:
        raise input_error(
            place(options, name), f"the option {name!r} has no choices", "Add one, or remove it."
        )
    return layers


def _typed_in(unlisted: Json, account: Account) -> _Layer:
    """Return the layer of a value that a user types. It can be judged if it only names an image."""
    layer = _layer("unlisted-choice", unlisted, "a choice", account)
    for key in [key for key, value in layer.settings.items() if "{value}" in str(value)]:
        if key != "image":
            cause = f"a user may type any value for {key}"
            fix = "Offer a list of choices in place of unlisted_choice."
            layer.ledger.add(Doubt(Code.UNLISTED_CHOICE, cause, place(layer.settings, key), fix))
        del layer.settings[key]
    return layer


def _override(settings: Json, overrides: Json) -> None:
    """Apply a layer. A map is merged into a map; anything else, a list too, replaces what was there."""
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(settings.get(key, {}), dict):
            _merge(settings.setdefault(key, Map(at=place(value))), value)
        else:
            put(settings, overrides, key)


def _merge(target: Json, new: Json) -> None:
    for key, value in new.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            _merge(child(target, key), value)
        else:
            put(target, new, key)
