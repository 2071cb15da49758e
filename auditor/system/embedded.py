"""Validate the JSON Schemas inside a description, so that later code never meets a broken one."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from auditor.system.kinds import Kind, Place, Schema
from auditor.system.nodes import Node
from auditor.system.problems import did_you_mean, quoted

_ANNOTATIONS = """
    $anchor $comment $defs $dynamicAnchor $id $schema contentEncoding contentMediaType default definitions
    deprecated description else examples maxContains minContains readOnly then title writeOnly
"""
_HOLD_ONE = "additionalItems additionalProperties contains else if items not propertyNames then"
_HOLD_A_LIST = "allOf anyOf items oneOf prefixItems"
_HOLD_A_MAP = "$defs definitions dependentSchemas patternProperties properties"


class EmbeddedSchema(Kind):
    def read(self, node: Node, place: Place) -> Schema | None:
        if not isinstance(node.value, dict):
            place.expected(
                node, "a JSON Schema", "Write it in place, such as {type: object, required: [status]}."
            )
            return None
        schema: Schema = node.data()
        for path, fault in faults(schema):
            place.error(_line(node, path), fault)
        for path, doubt in _unknown_keywords(schema):
            place.warn(_line(node, path), doubt)
        return schema

    def schema(self) -> Schema:
        return {"type": "object"}


Located = tuple[list[str | int], str]  # the path to a value in a schema, and a message about it


def faults(schema: Schema) -> list[Located]:
    from jsonschema.exceptions import best_match

    dialect = _dialect(schema)
    checker = dialect(dialect.META_SCHEMA, format_checker=dialect.FORMAT_CHECKER)
    found: list[Located] = []
    for error in checker.iter_errors(schema):
        cause = best_match([error])
        path = list(cause.absolute_path)
        remedy = "Correct the schema."
        if path[-1:] == ["type"]:
            remedy = 'The types are object, array, string, number, integer, boolean and "null".'
        found.append(
            (path, f"not a valid JSON Schema at {quoted(_dotted(path))}: {cause.message[:160]}. {remedy}")
        )
    return found or list(_broken_references(schema))


def _dialect(schema: Schema) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    try:
        return validator_for(schema, default=Draft202012Validator)
    except (AttributeError, TypeError, ValueError):  # `$schema` is not a URI
        return Draft202012Validator


def _broken_references(root: Schema) -> Iterator[Located]:
    parts = list(_subschemas(root, []))
    anchors = {f"#{part['$anchor']}": part for _, part in parts if "$anchor" in part}
    for path, part in parts:
        reference = part.get("$ref")
        if not isinstance(reference, str):
            continue
        if not reference.startswith("#"):
            fault = "is outside this schema, and nothing is fetched. Copy it in under $defs."
        elif _target(root, anchors, reference) is None:
            fault = "points at nothing. Add it under $defs, or correct the reference."
        elif _leads_back(root, anchors, part):
            fault = "leads back to itself without going into the value. Remove the cycle."
        else:
            continue
        yield [*path, "$ref"], f"{quoted(reference)} {fault}"


def _target(root: Schema, anchors: dict[str, Schema], reference: str) -> Schema | bool | None:
    if reference != "#" and not reference.startswith("#/"):
        return anchors.get(reference)
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
    return found if isinstance(found, dict | bool) else None


def _leads_back(root: Schema, anchors: dict[str, Schema], start: Schema) -> bool:
    """Whether the `$ref` in `start` leads back to `start` without descending into the validated value.

    `start` is a part of the JSON Schema `root`. `anchors` maps `#name` to the part with that `$anchor`.
    """
    waiting, seen = [start], set()
    while waiting:
        part = waiting.pop()
        same_value = [part.get(key) for key in ("not", "if", "then", "else")]
        for key in ("allOf", "anyOf", "oneOf"):
            same_value += part[key] if isinstance(part.get(key), list) else []
        if isinstance(part.get("$ref"), str):
            same_value.append(_target(root, anchors, part["$ref"]))
        for subschema in same_value:
            if subschema is start:
                return True
            if isinstance(subschema, dict) and id(subschema) not in seen:
                seen.add(id(subschema))
                waiting.append(subschema)
    return False


def _unknown_keywords(root: Schema) -> Iterator[Located]:
    """Yield the path and a message for each key that is not a JSON Schema keyword.

    A validator ignores such keys, so a misspelt keyword would let everything pass.
    """
    known = {*_dialect(root).VALIDATORS, *_ANNOTATIONS.split()}
    for path, part in _subschemas(root, []):
        for key in part:
            if key not in known and not key.startswith("x-"):
                remedy = did_you_mean(key, known, "If it is a field, put it under `properties`.")
                yield [*path, key], f"{quoted(key)} is no JSON Schema keyword, so it checks nothing. {remedy}"


def _subschemas(schema: Any, path: list[str | int]) -> Iterator[tuple[list[str | int], Schema]]:
    if not isinstance(schema, dict):
        return
    yield path, schema
    for key, value in schema.items():
        inner: Iterable[tuple[Any, Any]] = ()
        if isinstance(value, list) and key in _HOLD_A_LIST.split():
            inner = enumerate(value)
        elif isinstance(value, dict) and key in _HOLD_A_MAP.split():
            inner = value.items()
        elif key in _HOLD_ONE.split():
            yield from _subschemas(value, [*path, key])
        for step, subschema in inner:
            yield from _subschemas(subschema, [*path, key, step])


def _dotted(path: list[str | int]) -> str:
    return ".".join(map(str, path))


def _line(node: Node, path: list[str | int]) -> int:
    for step in path:
        if isinstance(node.value, dict):
            node = node.value[str(step)]
        elif isinstance(node.value, list):
            node = node.value[int(step)]
    return node.key_line or node.line
