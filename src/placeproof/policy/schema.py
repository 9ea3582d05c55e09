"""One JSON Schema for Policy and Cluster files, made from the formats that read them."""

from __future__ import annotations

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from placeproof.data import Json, dig
from placeproof.model.labels import EFFECTS, parse_taint
from placeproof.model.nodesets import parse_node_set
from placeproof.policy import base
from placeproof.policy.base import OrEmpty
from placeproof.policy.cluster import ClusterFile
from placeproof.policy.policy import PolicyFile
from placeproof.policy.rule import ASSERTIONS
from placeproof.policy.scenario import OUTCOMES

FILE_NAME = "placeproof.schema.json"
_TEXT = {"type": "string", "minLength": 1}
# pydantic follows every $ref, so one to a definition that it does not know goes by this key at first.
_LATER = "x-ref"
_INNER = ("NodeSet", "Taint", "Selector", "Requirement")


def _ref(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def _one_or_more(item: Json) -> Json:
    return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}


def _closed(properties: Json, **rest: object) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False, **rest}


# These have parsers of their own, of which pydantic knows nothing.
_PARSED: Json = {
    "NodeSet": {
        "description": "A name, a label selector, {pool}, {labels}, {not}, or a list for the union.",
        "anyOf": [
            _TEXT,
            _closed(
                {"pool": _TEXT, "labels": _TEXT, "not": _ref("NodeSet")}, minProperties=1, maxProperties=1
            ),
            {"type": "array", "items": _ref("NodeSet"), "minItems": 1},
        ],
    },
    "Taint": {
        "anyOf": [
            {"type": "string", "pattern": f":({'|'.join(EFFECTS)})\\s*$"},
            _closed(
                {
                    "key": _TEXT,
                    "value": {"type": ["string", "null"]},
                    "effect": {"enum": list(EFFECTS)},
                    "timeAdded": {},
                },
                required=["key", "effect"],
            ),
        ]
    },
    "AnyCluster": {
        "if": {"type": "object"},
        "then": {
            # As the reader tells them apart: a kind config or a dump has an apiVersion of its own.
            "if": {"properties": {"apiVersion": {"pattern": "placeproof"}}},
            "then": _ref("ClusterFile"),
        },
        "else": _TEXT,
    },
}


class _Generator(GenerateJsonSchema):
    """It describes what users write, where the formats describe what that becomes."""

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        function = dig(schema, "function", "function")
        if function in (parse_node_set, parse_taint):
            return {_LATER: "NodeSet" if function is parse_node_set else "Taint"}
        if function is OrEmpty.func:
            return {"anyOf": [self.generate_inner(schema["schema"]), {"type": "null"}]}
        if function is base.Listed.func:
            listed = self.generate_inner(schema["schema"])
            return {"anyOf": [listed["items"], listed], **self._notes(schema)}
        if function is base.Word.__metadata__[0].func:  # type: ignore[attr-defined]
            return {"type": ["string", "number", "boolean"], "minLength": 1}
        return super().generate_inner(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    @staticmethod
    def _notes(schema: Json) -> Json:
        return dict(dig(schema, "metadata", "pydantic_js_updates") or {})


def build() -> Json:
    _, made = models_json_schema(
        [(PolicyFile, "validation"), (ClusterFile, "validation")],
        ref_template="#/definitions/{model}",
        schema_generator=_Generator,
    )
    # The rest are the parsers' own types, which no file holds.
    known: Json = {name: _tidy(each) for name, each in made["$defs"].items() if name not in _INNER}
    cluster = known["PolicyFile"]["properties"]["cluster"]
    del cluster["type"]
    cluster |= _one_or_more(_ref("AnyCluster"))
    known["PolicyFile"]["anyOf"] = [{"required": ["cluster", "workloads"]}, {"required": ["discover"]}]
    known["Rule"]["anyOf"] = [{"required": [key]} for key in ASSERTIONS]
    known["Expect"]["oneOf"] = [{"required": [key]} for key in OUTCOMES]
    known["TaintChange"]["oneOf"] = [{"required": [key]} for key in ("add", "remove")]
    known["Step"] |= {"minProperties": 1, "maxProperties": 1}
    is_policy = [
        {"required": ["kind"], "properties": {"kind": {"const": "Policy"}}},
        {"required": ["workloads"]},
    ]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",  # the one that every editor reads
        "title": "A placeproof Policy or Cluster",
        "type": "object",
        "if": {"anyOf": is_policy},
        "then": _ref("PolicyFile"),
        "else": _ref("ClusterFile"),
        "definitions": dict(sorted((known | _PARSED).items())),
    }


def text() -> str:
    return json.dumps(build(), indent=2) + "\n"


def _tidy(value: Any) -> Any:
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    if not isinstance(value, dict):
        return value
    # A null default only marks a key as optional; an editor would offer it as a value.
    result = {key: _tidy(child) for key, child in value.items() if (key, child) != ("default", None)}
    if _LATER in result:
        result |= _ref(result.pop(_LATER))
    if "$ref" in result and len(result) > 1:  # draft 7 ignores what stands beside a $ref
        result["allOf"] = [{"$ref": result.pop("$ref")}]
    return result
