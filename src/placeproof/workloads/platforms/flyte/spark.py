"""The SparkApplication that Flyte's Spark plugin makes from a task. Its driver is never interruptible."""

from __future__ import annotations

import re
from dataclasses import replace

from placeproof.data import Json, Map, copy, mapping, maps, place, spelling
from placeproof.model.codes import Code
from placeproof.model.placement import POD_FIELDS
from placeproof.model.remarks import Note
from placeproof.workloads.kinds import fields
from placeproof.workloads.platforms.flyte import schema, specs
from placeproof.workloads.platforms.flyte import task as tasks
from placeproof.workloads.platforms.flyte.accelerators import NamedAccelerator
from placeproof.workloads.platforms.flyte.config import Config
from placeproof.workloads.platforms.flyte.loader import UNRENDERED, Loader, refuse_template
from placeproof.workloads.platforms.flyte.task import Task

_FEATURE = re.compile(r"spark\.flyte(?:org)?\.(.+)\.enabled")
_TYPED_FIELDS = ("affinity", "tolerations", "nodeSelector", "schedulerName", "hostNetwork")


def job_spec(task: Task, accelerator: NamedAccelerator | None) -> Json:
    spark = mapping(task.raw, "spark")
    loader = Loader(task.config.version, task.config.ledger)
    settings = loader.decode(task.config.spark, schema.SPARK, task.at, "plugins.spark")
    loader.problems.check()
    conf = _spark_conf(settings, mapping(spark, "sparkConf"))
    spec = Map({"type": "Python", "sparkConf": conf}, task.at)
    has_templates = task.config.version >= (2, 0, 39) and settings.get("enable-pod-template", True)
    for role, role_task in (("driver", replace(task, interruptible=False)), ("executor", task)):
        spec[role] = _role(role_task, accelerator, mapping(spark, role), role, has_templates)
    if "spark.batchScheduler" in conf:
        fields.put_as(spec, "batchScheduler", conf, "spark.batchScheduler")
    return spec


def _spark_conf(settings: Json, own: Json) -> Json:
    """Return the platform's Spark settings, with the task's over them."""
    conf = copy(mapping(settings, "spark-config-default") or Map(), note="spark-config-default")
    features = {feature.get("name"): feature for feature in maps(settings, "features")}
    for key in own:
        feature = _FEATURE.fullmatch(key)
        if feature and feature[1] in features and spelling(own, key).lower() == "true":
            fields.put_all(conf, mapping(features[feature[1]], "spark-config"))
        else:
            fields.put_as(conf, key, own, key)
    for key, value in conf.items():
        if ".node.selector." in key:
            refuse_template("{{ … }}" if value == UNRENDERED else str(value), place(conf, key), key)
    for role in ("driver", "executor"):
        limit = f"spark.kubernetes.{role}.limit.cores"
        for request in (f"spark.kubernetes.{role}.request.cores", f"spark.{role}.cores"):
            if conf.get(request) and not conf.get(limit):
                fields.put_as(conf, limit, conf, request)
    return conf


def _role(
    task: Task, accelerator: NamedAccelerator | None, own: Json, role: str, has_templates: bool
) -> Json:
    config = task.config
    version = config.version
    pod = tasks.build_for_plugin(task, accelerator)
    spec = pod["spec"]
    overlay = specs.own(own["podSpec"], f"the {role}'s podSpec") if own.get("podSpec") else None
    specs.draw_on(mapping(own, "podSpec"), config.ledger)
    for written in (spec, overlay or {}):
        config.ledger.gives_way(written, *POD_FIELDS)  # which of them reach Spark depends on the version
    if overlay and (1, 15) <= version < (2, 0, 41):
        spec = specs.under_overlay(spec, overlay)
    elif overlay and not has_templates:
        cause = f"Flyte {version} ignores the {role}'s podSpec"
        config.note(Code.IGNORED_SETTING, cause, place(own, "podSpec"))
    if version >= (2, 0, 24):
        tasks.constrain_again(spec, task)
    result = _typed_fields(spec, pod["metadata"], task)
    if not has_templates:
        _note_lost_fields(spec, result, task)
        return result
    if version >= (2, 0, 41):
        # Flyte always sends an affinity, and the webhook then replaces the template's with it.
        result.setdefault("affinity", Map(at=task.at))
        tasks.primary_of(spec)["name"] = f"spark-kubernetes-{role}"
        spec = overlay or spec
    result["template"] = Map({"spec": spec}, task.at)
    _note_assumed_template(spec, task)
    return result


def _typed_fields(spec: Json, metadata: Json, task: Task) -> Json:
    """Return the part of a pod that Flyte writes into a role's own fields, which need the webhook."""
    config = task.config
    result = Map({"image": tasks.PLACEHOLDER_IMAGE}, task.at)
    fields.put_all(result, spec, _TYPED_FIELDS)
    if spec.get("securityContext") is not None:
        fields.put_as(result, "podSecurityContext", spec, "securityContext")
    if _is_late_flyte_1(config, patch=7):
        fields.put_all(result, tasks.primary_of(spec), ["securityContext"])
    if _is_late_flyte_1(config, patch=8):
        fields.put_all(result, spec, ["priorityClassName"])
    else:
        defaults = Map()
        tasks.add_metadata(defaults, config)
        metadata = defaults["metadata"]
    fields.put_all(result, metadata, ("labels", "annotations"))
    return result


def _is_late_flyte_1(config: Config, patch: int) -> bool:
    return config.version.v1 and config.version >= (1, 16, patch)


def _note_lost_fields(spec: Json, typed: Json, task: Task) -> None:
    config = task.config
    for key in POD_FIELDS:
        if spec.get(key) and key not in typed:
            cause = f"Flyte {config.version} does not pass {key} on to Spark's pods"
            config.note(Code.IGNORED_SETTING, cause, place(spec, key))
    if task.raw.get("gpu"):
        cause = f"in Flyte {config.version} the task's gpu does not reach Spark's pods; ask in sparkConf"
        config.note(Code.IGNORED_SETTING, cause, place(task.raw, "gpu"))


def _note_assumed_template(spec: Json, task: Task) -> None:
    """Say so if something reaches the pods only as a template, which an old Spark operator does not have."""
    spark = mapping(task.raw, "spark")
    has_own_spec = any(mapping(spark, role).get("podSpec") for role in ("driver", "executor"))
    has_other_fields = any(spec.get(key) for key in POD_FIELDS if key not in _TYPED_FIELDS)
    is_stated = "enable-pod-template" in task.config.spark
    if (has_own_spec or has_other_fields or task.raw.get("gpu")) and not is_stated:
        cause = "the Spark operator is taken to support pod templates, as it does from 2.1"
        fix = "Say whether it does, as plugins.spark.enable-pod-template in the values."
        task.config.ledger.add(Note(Code.USUAL_VERSION, cause, place(task.raw, "spark"), fix))
