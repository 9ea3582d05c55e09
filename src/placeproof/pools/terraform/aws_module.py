"""The module terraform-aws-modules/eks, from version 18, as its arguments describe the node groups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from placeproof.data import Map, place
from placeproof.errors import Location
from placeproof.files.unknown import Unknown, entry, flag, unknown_in
from placeproof.model.cluster import OS
from placeproof.model.codes import Code
from placeproof.model.remarks import Note
from placeproof.pools import bootstrap, fargate
from placeproof.pools.draft import PoolDraft, first_count
from placeproof.pools.reading import Pools, Reading
from placeproof.pools.terraform import aws
from placeproof.pools.terraform.parts import exists, items_of, known_text, line_of
from placeproof.terraform import evidence
from placeproof.terraform.values import BlockInstance

_BEFORE_18 = ("node_groups", "worker_groups", "worker_groups_launch_template")
_SCRIPTS = (
    *("bootstrap_extra_args", "cloudinit_pre_nodeadm", "cloudinit_post_nodeadm"),
    *("pre_bootstrap_user_data", "post_bootstrap_user_data"),
)
CLUSTER_FIELDS = frozenset(
    {
        *("create", "name", "cluster_name", "compute_config", "cluster_compute_config", "fargate_profiles"),
        *("remote_network_config", "cluster_remote_network_config"),
        *("eks_managed_node_groups", "eks_managed_node_group_defaults"),
        *("self_managed_node_groups", "self_managed_node_group_defaults", *_BEFORE_18),
    }
)
GROUP_FIELDS = frozenset(
    {
        *(
            "create",
            "name",
            "use_name_prefix",
            "capacity_type",
            "instance_types",
            "instance_type",
            "ami_type",
        ),
        *(
            "labels",
            "taints",
            "desired_size",
            "min_size",
            "platform",
            "enable_bootstrap_user_data",
            *_SCRIPTS,
        ),
        *("user_data_template_path", "create_launch_template", "use_custom_launch_template"),
        *("instance_market_options", "use_mixed_instances_policy", "mixed_instances_policy"),
        *("instance_requirements", "availability_zones"),
    }
)


def cluster(instance: BlockInstance, reading: Reading) -> Pools:
    values = instance.values
    created = flag(entry(values, "create", default=True))
    if not created:
        return Pools()
    instance.may_not_exist = instance.may_not_exist or unknown_in(created)
    pools = aws.auto_mode(
        values.get("compute_config") or values.get("cluster_compute_config"), instance, reading
    )
    for prefix, read in (("eks_managed", _managed), ("self_managed", _self_managed)):
        defaults = values.get(f"{prefix}_node_group_defaults")
        for key, group, at in _entries(instance, f"{prefix}_node_groups"):
            name = known_text(entry(group, "name")) or key
            if not reading.ignores("NodeGroup", name, at):
                pools.extend(
                    read(PoolDraft(name, at, "eks", "node group"), _with_defaults(group, defaults), instance)
                )
    for key, profile, at in _entries(instance, "fargate_profiles"):
        if flag(entry(profile, "create", default=True)):
            pools.extend(fargate.profile(key, entry(profile, "selectors"), at, reading))
    aws.hybrid_nodes(instance, reading)
    if any(values.get(key) for key in _BEFORE_18):
        cause = (
            f"module.{instance.label} is older than version 18, and placeproof cannot read its node groups"
        )
        reading.unread("module", instance.label, instance.at, cause)
    return pools


def managed_group(instance: BlockInstance, _: Reading) -> Pools:
    return _managed(_draft(instance), instance.values, instance)


def self_managed_group(instance: BlockInstance, _: Reading) -> Pools:
    return _self_managed(_draft(instance), instance.values, instance)


def _draft(instance: BlockInstance) -> PoolDraft:
    return PoolDraft(
        known_text(instance.values.get("name")) or instance.fallback_name, instance.at, "eks", "node group"
    )


def _entries(instance: BlockInstance, field: str) -> Iterator[tuple[str, Any, Location]]:
    """Yield the entries of a map. If it is unknown as a whole, one unknown entry stands for them."""
    given = instance.values.get(field)
    if isinstance(given, dict):
        yield from ((key, value, place(given, key)) for key, value in given.items())
    elif given:
        for value in items_of(given):
            yield instance.label, value, place(instance.values, field)


def _with_defaults(group: Any, defaults: Any) -> Any:
    """Return a group with the defaults of versions up to 20. One fills a missing key, and is never merged."""
    if not isinstance(group, dict) or not defaults:
        return group
    filled = Map(at=place(group))
    for key in GROUP_FIELDS:
        source = group if key in group else defaults
        filled[key] = entry(source, key)
        filled.places[key] = place(source, key)
    return filled


def _managed(draft: PoolDraft, group: Any, instance: BlockInstance) -> Pools:
    if not exists(draft, flag(entry(group, "create", default=True))):
        return Pools()
    uses_prefix = flag(entry(group, "use_name_prefix", default=True))
    if unknown_in(entry(group, "name")) or isinstance(uses_prefix, Unknown):
        draft.add_name_label(aws.POOL_LABEL, "")
    elif uses_prefix:
        draft.add_name_label(aws.POOL_LABEL, f"{draft.name}-")
    else:
        draft.add_provider_labels({aws.POOL_LABEL: draft.name})
    aws.add_managed_settings(draft, group, "taints")
    # On Amazon Linux 2, EKS runs its own bootstrap command unless the group asks for the module's.
    is_bottlerocket = "bottlerocket" in f"{entry(group, 'ami_type')} {entry(group, 'platform')}".lower()
    uses_arguments = is_bottlerocket or flag(entry(group, "enable_bootstrap_user_data")) is True
    _add_scripts(draft, group, instance, uses_arguments=uses_arguments)
    named = entry(group, "instance_types")
    if _has_foreign_template(draft, group):
        named = named or aws.foreign_template(draft.name, "instanceTypes: [TYPE]")
    draft.set_machines(named or aws.DEFAULT_MACHINE, line_of(group, "instance_types", draft.at))
    spot = flag(entry(group, "capacity_type"), ["spot"])
    return draft.pools(spot, count=_count(group), name_is_prefix=bool(uses_prefix))


def _self_managed(draft: PoolDraft, group: Any, instance: BlockInstance) -> Pools:
    if not exists(draft, flag(entry(group, "create", default=True))):
        return Pools()
    if "windows" in f"{entry(group, 'ami_type')} {entry(group, 'platform')}".lower():
        draft.labels[OS] = "windows"
    for key in ("taints", "labels"):
        if isinstance(entry(group, key), dict | list):
            text = f"the module gives a self-managed group no {key}; only the kubelet's flags do"
            draft.notes.append(Note(Code.DROPPED_TAINTS, text, line_of(group, key, draft.at)))
    _add_scripts(draft, group, instance, uses_arguments=True)
    draft.set_zones(entry(group, "availability_zones"))
    is_mixed = flag(entry(group, "use_mixed_instances_policy"))
    policy = entry(group, "mixed_instances_policy") if is_mixed else None
    overrides = entry(policy, "override") or entry(policy, "launch_template", "override")
    own = entry(group, "instance_type", default="m6i.large")
    if entry(group, "instance_requirements") or _has_foreign_template(draft, group):
        own = aws.foreign_template(draft.name, "instanceTypes: [TYPE]")
    by_attributes = Unknown(
        "instance_requirements", f"State it: pools: {{{draft.name}: {{instanceTypes: [TYPE]}}}}"
    )
    named = [entry(item, "instance_type", default=by_attributes) for item in items_of(overrides)]
    draft.set_machines(named or own, line_of(group, "instance_type", draft.at))
    pools = Pools()
    for spot in [is_mixed] if isinstance(is_mixed, Unknown) else _capacity_types(group, policy):
        pools.extend(draft.pools(spot, labelled=False, count=_count(group)))
    return pools


def _capacity_types(group: Any, policy: Any) -> list[bool | Unknown]:
    """Return whether a self-managed group's nodes are spot. A group may have both kinds."""
    if not policy:
        return [flag(entry(group, "instance_market_options", "market_type"), ["spot"])]
    base = entry(policy, "instances_distribution", "on_demand_base_capacity", default=0)
    share = entry(policy, "instances_distribution", "on_demand_percentage_above_base_capacity", default=100)
    return bootstrap.mixed_capacity(base, share)


def _count(group: Any) -> int | Unknown:
    return first_count(entry(group, "desired_size"), default=1)


def _has_foreign_template(draft: PoolDraft, group: Any) -> bool:
    """Return whether a group uses a launch template that the module does not make, and record the doubt."""
    is_custom = flag(entry(group, "use_custom_launch_template", default=True))
    if not is_custom or flag(entry(group, "create_launch_template", default=True)):
        return False
    unknown = aws.foreign_template(draft.name, "taints: [TAINT]")
    draft.guess(
        "its taints depend", unknown, line_of(group, "create_launch_template", draft.at), about_taints=True
    )
    return True


def _add_scripts(draft: PoolDraft, group: Any, instance: BlockInstance, *, uses_arguments: bool) -> None:
    """Add the kubelet's flags from the group's user data, or the guesses about them."""
    for key in _SCRIPTS:
        value = entry(group, key)
        at = line_of(group, key, draft.at)
        is_followed = key == "cloudinit_pre_nodeadm" or (key == "bootstrap_extra_args" and uses_arguments)
        for part in items_of(value):
            script = entry(part, "content") if isinstance(part, dict) else part
            if isinstance(script, Unknown):
                bootstrap.add_guesses(draft, evidence.joined(instance.texts()), at)
            elif is_followed and script:
                bootstrap.add_flags(draft, str(script), at._replace(line=at.line + ("\n" in str(script))))
            else:
                bootstrap.add_guesses(draft, str(script), at)
    if entry(group, "user_data_template_path"):
        at = line_of(group, "user_data_template_path", draft.at)
        bootstrap.add_guesses(draft, evidence.joined(instance.texts()), at)
