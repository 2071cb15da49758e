"""Parse configuration files into abstract values that know their locations."""

import json
import re
import tomllib
from typing import Any

import yaml

from auditor.system.source.python.values import UNKNOWN, Const, Map, Place, Seq, Value

_JSONC_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse_data(file: str, text: str) -> Value:
    """Parse YAML, JSON or TOML, by the file's suffix, into the `Map`, `Seq` and `Const` of static analysis.

    Return `UNKNOWN` if it does not parse.
    """
    try:
        if file.endswith(".toml"):
            return _plain(tomllib.loads(text), Place(file, 0))
        if file.endswith((".json", ".jsonc")):
            # JSON is valid YAML once tabs and comments are blanked, and the YAML parser keeps locations.
            text = _JSONC_EXTRAS.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
            text = text.replace("\t", " ")
        root = yaml.compose(text, yaml.SafeLoader)
        return _composed(root, file, {}) if root else UNKNOWN
    except (yaml.YAMLError, json.JSONDecodeError, tomllib.TOMLDecodeError, RecursionError):
        return UNKNOWN


def _plain(data: Any, at: Place) -> Value:
    """Convert parsed data to the `Map`, `Seq` and `Const` of static analysis, with `at` as every location."""
    if isinstance(data, dict):
        return Map({key: _plain(value, at) for key, value in data.items()}, at=at)
    if isinstance(data, list):
        return Seq([_plain(value, at) for value in data])
    return Const(data, at, literal=False) if isinstance(data, str | int | float) else UNKNOWN


def _composed(node: yaml.Node, file: str, done: dict[int, Value]) -> Value:
    """Convert a YAML node to the `Map`, `Seq` or `Const` of static analysis, with its location in `file`.

    `done` caches the results by node id, so that aliases cannot multiply the work.
    """
    if id(node) in done:
        return done[id(node)]
    done[id(node)] = UNKNOWN
    start, end = node.start_mark, node.end_mark
    at = Place(file, start.line + 1, start.column, end.line + 1, end.column)
    found: Value
    if isinstance(node, yaml.SequenceNode):
        found = Seq([_composed(child, file, done) for child in node.value])
    elif isinstance(node, yaml.MappingNode):
        found = Map(at=at)
        for key, child in node.value:
            value = _composed(child, file, done)
            if key.value == "<<" and isinstance(value, Map):
                found.items = value.items | found.items
            elif isinstance(key.value, str):
                found.items[key.value] = value
                if isinstance(value, Map) and value.name is None:
                    value.name, value.at = key.value, Place(file, key.start_mark.line + 1)
    else:
        is_one_line = start.line == end.line
        found = Const(_scalar(node), at, literal=is_one_line)
    done[id(node)] = found
    return found


def _scalar(node: yaml.Node) -> str | int | bool | None:
    kind, raw = node.tag.rpartition(":")[2], str(node.value)
    if kind == "int" and re.fullmatch(r"-?\d{1,18}", raw):
        return int(raw)
    if kind == "bool":
        return _FLAGS.get(raw.lower())
    return None if kind == "null" else raw
