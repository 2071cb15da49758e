"""Format values as one line of YAML. Names come from traces, so they are quoted and escaped as needed."""

import re
from typing import Any

from msgspec import Struct, structs

from auditor.system.kinds import Between, Kind, ListOf, MapOf, Section, Share

# Editors and other tools still read YAML 1.1, in which these words are booleans or null.
_RESERVED = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_PLAIN = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_LONGEST_KEY_CHARS = 1000  # YAML allows 1,024


def spelt(value: Any) -> str:
    """Return the value as one line of flow-style YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spelt(key)}: {spelt(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(spelt, value)) + "]"
    if isinstance(value, str):
        plain = _PLAIN.fullmatch(value) and value.lower() not in _RESERVED
        return value if plain else '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "null" if value is None else str(value).lower()


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    if character.isprintable():
        return character
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"


def can_be_written(name: str) -> bool:
    """Whether the name can be written as a YAML key and read back unchanged."""
    surrogates = re.search("[\ud800-\udfff]", name)
    return bool(name.strip()) and not surrogates and len(spelt(name)) <= _LONGEST_KEY_CHARS


def given(value: Any, kind: Kind) -> Any:
    """Convert a part of a loaded `System` back to plain data for a description file, leaving out defaults.

    `kind` is the schema of that part.
    """
    if isinstance(kind, Section) and isinstance(value, Struct):
        defaults = {
            field.name: field.default_factory() if callable(field.default_factory) else field.default
            for field in structs.fields(value)
        }
        return {
            key: given(getattr(value, key), inner)
            for key, (inner, _) in kind.keys.items()
            if key in defaults and getattr(value, key) != defaults[key]
        }
    if isinstance(kind, MapOf):
        return {name: given(item, kind.value) for name, item in value.items()}
    if isinstance(kind, ListOf):
        return [given(item, kind.item) for item in value]
    if isinstance(kind, Between):
        return value[0] if value[0] == value[1] else list(value)
    return f"{value * 100:.12g}%" if isinstance(kind, Share) else value
