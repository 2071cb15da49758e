"""The keys and types of a JSON value, without the values, and without keys that may be data."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from auditor.model.observed import Shape

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
_FIELD_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}\d{0,2}").fullmatch
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_USUAL = """
    action amount analysis answer approved assumption body category change check citation claim code column
    comment confidence content context count coverage data date decision description detail error evidence
    explanation fact file finding fix id impact issue item key kind label level limitation line link location
    message name next note number ok outcome output passed path plan priority problem query question quote
    rating rationale reason reasoning recommendation reference report response result risk rule score severity
    snippet source state status step success suggestion summary tag task test text title topic total type url
    value verdict version warning
"""
_USUAL_WORDS = frozenset(word + ending for word in _USUAL.split() for ending in ("", "s"))
_MAX_DEPTH = 3
_MAX_FIELDS = 30
_MAX_ITEMS = 20


def shape_of(value: object) -> Shape:
    return sorted(set(_walk(value, "", 0)))


def _walk(value: object, place: str, depth: int) -> Iterator[tuple[str, str]]:
    yield place, _TYPES.get(type(value), "null")
    if depth == _MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value[:_MAX_ITEMS]:
            yield from _walk(item, f"{place}.[]", depth + 1)
    elif isinstance(value, dict):
        for key in _fields(value):
            yield from _walk(value[key], f"{place}.{key}", depth + 1)


def _fields(value: dict[Any, Any]) -> list[str]:
    """A map's keys, such as people's names, are data. Its values are of one type; a record's seldom are."""
    if len(value) > _MAX_FIELDS or not all(isinstance(key, str) and _FIELD_NAME(key) for key in value):
        return []
    types = {float if type(item) is int else type(item) for item in value.values() if item is not None}
    is_record = len(types) > 1 and any(map(_is_usual, value))
    return [key for key in value if _is_usual(key) or (is_record and key[0].islower())]


@lru_cache(maxsize=1024)
def _is_usual(key: str) -> bool:
    words = _WORD.findall(key)
    return bool(words) and all(word.lower() in _USUAL_WORDS for word in words)
