"""Chooses the ServingRuntime or ClusterServingRuntime of a predictor's model, as KServe does."""

from __future__ import annotations

from placeproof.data import Json, copy, place, spelling
from placeproof.errors import input_error
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.objects import name_of
from placeproof.model.placement import POD_FIELDS
from placeproof.model.remarks import Doubt, Ledger, Remark
from placeproof.model.shapes import count
from placeproof.workloads.kinds import fields, references

GROUP = "serving.kserve.io"
_KINDS = ("ServingRuntime", "ClusterServingRuntime")  # in the order in which KServe looks
# The older way to give a model is a key named for its format.
_FORMATS = (
    *("sklearn", "xgboost", "tensorflow", "pytorch", "triton"),
    *("onnx", "huggingface", "pmml", "lightgbm", "paddle"),
)
_SPEAK_V2 = ("triton", "vLLM")
_PROTOCOLS = ("v1", "v2", "grpc-v1", "grpc-v2")


def model_of(predictor: Json) -> Json:
    """Return a predictor's model, or an empty map if it has only containers."""
    for name in _FORMATS:
        if predictor.get(name) is not None:
            model = copy(fields.map_at(predictor, name))
            model["modelFormat"] = {"name": name}
            if name == "onnx":
                model.setdefault("protocolVersion", "v2")
            return model
    return fields.map_at(predictor, "model")


def choose(item: Json, predictor: Json, model: Json, context: Context, ledger: Ledger) -> Json | Remark:
    """Return the model's runtime, or a note that none is given."""
    if fields.text_at(model, "runtime"):
        return _named(item, model, context)
    model_format = fields.text_at(fields.required(model, "modelFormat"), "name")
    protocol = fields.text_at(model, "protocolVersion", "v2" if model_format in _SPEAK_V2 else "v1")
    is_multi_node = predictor.get("workerSpec") is not None
    for kind in _KINDS:
        suitable = []
        for runtime in references.visible_to(context, GROUP, kind, item):
            spec = fields.required(runtime, "spec")
            context.mark_used(runtime)
            formats = [entry for entry in _formats(spec, model) if entry.get("autoSelect")]
            is_usable = not spec.get("disabled") and not spec.get("multiModel")
            has_workers = spec.get("workerSpec") is not None
            if formats and is_usable and _speaks(spec, protocol) and has_workers == is_multi_node:
                suitable.append((_rank(spec, formats[0]), name_of(runtime), runtime))
        if suitable:
            suitable.sort(key=lambda entry: entry[:2])
            _note_ties(model, [runtime for rank, _, runtime in suitable if rank == suitable[0][0]], ledger)
            return suitable[0][2]
    cause = f"pods come from a serving runtime for {model_format} ({protocol}), and none is given"
    fix = "Add the runtimes to the workload's manifests, or to the cluster's objects."
    return Doubt(Code.UNREAD_OBJECT, cause, place(model), fix)


def _named(item: Json, model: Json, context: Context) -> Json | Remark:
    name = fields.text_at(model, "runtime")
    at = place(model, "runtime")
    for kind in _KINDS:
        runtime = references.find(context, GROUP, kind, name, item)
        if runtime is None:
            continue
        spec = fields.required(runtime, "spec")
        protocol = fields.text_at(model, "protocolVersion")
        if spec.get("disabled"):
            raise input_error(at, f"the runtime {name!r} is disabled", "Enable it, or name another.")
        if not _formats(spec, model) or (protocol and not _speaks(spec, protocol)):
            cause = f"the runtime {name!r} does not support this model's format or protocol"
            raise input_error(at, cause, "Check its supportedModelFormats and protocolVersions.")
        return runtime
    return references.missing(context, GROUP, "ClusterServingRuntime", name, at)


def _formats(runtime_spec: Json, model: Json) -> list[Json]:
    """Return the entries of a runtime's supportedModelFormats that fit a model."""
    wanted = fields.required(model, "modelFormat")
    entries = fields.maps_at(runtime_spec, "supportedModelFormats")
    entries = [entry for entry in entries if entry.get("name") == wanted.get("name")]
    if wanted.get("version") is None:
        return entries
    version = spelling(wanted, "version")
    return [entry for entry in entries if "version" in entry and spelling(entry, "version") == version]


def _protocols(runtime_spec: Json) -> list[str]:
    protocols = runtime_spec.get("protocolVersions")
    return [str(protocol) for protocol in protocols] if isinstance(protocols, list) else []


def _speaks(runtime_spec: Json, protocol: str) -> bool:
    return not _protocols(runtime_spec) or protocol in _protocols(runtime_spec)


def _rank(runtime_spec: Json, model_format: Json) -> tuple[int, int]:
    """Return a key that sorts runtimes by priority, and then by the oldest protocol that each speaks."""
    spoken = [index for index, protocol in enumerate(_PROTOCOLS) if protocol in _protocols(runtime_spec)]
    return -count(model_format, "priority", 0), min(spoken, default=len(_PROTOCOLS))


def _note_ties(model: Json, best: list[Json], ledger: Ledger) -> None:
    """Add a doubt if the best runtimes place pods differently. KServe takes the one created last."""
    for runtime in best[1:]:
        if any(runtime["spec"].get(key) != best[0]["spec"].get(key) for key in POD_FIELDS):
            cause = f"KServe may choose the runtime {name_of(best[0])!r} or {name_of(runtime)!r}"
            fix = "Name one as the model's runtime, or give one a higher priority."
            ledger.add(Doubt(Code.ASSUMED_RUNTIME, cause, place(model), fix))
            return
