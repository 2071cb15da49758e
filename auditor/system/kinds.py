"""The types of value in a description. Each has a parser, a merge rule and a JSON Schema."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

from auditor.system.grants import split_entries
from auditor.system.nodes import CURLY_QUOTES, Node, as_number
from auditor.system.problems import Problems, did_you_mean, nearest, quoted

Schema = dict[str, Any]

_LARGEST = 1e15
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Place:
    """A position in a description (its file and dotted key path), at which problems can be reported."""

    file: str
    problems: Problems
    path: str = ""

    def at(self, key: str) -> "Place":
        shown = key if re.fullmatch(r"[\w:*-]{1,60}", key) else quoted(key)
        return replace(self, path=f"{self.path}.{shown}" if self.path else shown)

    def error(self, line: int, message: str) -> None:
        self.problems.error(self.file, line, f"{self.path}: {message}" if self.path else message)

    def warn(self, line: int, message: str) -> None:
        self.problems.warn(self.file, line, f"{self.path}: {message}")

    def expected(self, node: Node, wanted: str, remedy: str = "") -> None:
        if isinstance(node.value, str):
            found = "nothing" if node.is_null else quoted(node.value)
        else:
            found = "a list" if isinstance(node.value, list) else "a mapping"
        self.error(node.line, f"expected {wanted}, but found {found}. {remedy}".rstrip())


class Kind(ABC):
    @abstractmethod
    def read(self, node: Node, place: Place) -> Any:
        """Validate a YAML node of a description as this type of value, and return it as plain data.

        If it is invalid, report that to `place` and return `None`.
        """

    @abstractmethod
    def schema(self) -> Schema: ...

    def merge(self, weaker: Any, stronger: Any) -> Any:
        """Combine the values that two files give for one key. By default, `stronger` replaces `weaker`."""
        return stronger


class Text(Kind):
    def read(self, node: Node, place: Place) -> str | None:
        if isinstance(node.value, str) and not node.is_null and node.value.strip():
            return node.value
        remedy = "Fill it in or remove it." if isinstance(node.value, str) else "Put the text in quotes."
        place.expected(node, "text", remedy)
        return None

    def schema(self) -> Schema:
        return {"type": "string", "minLength": 1}


class Name(Text):
    """A description value that is a name. Curly quotes are an error, since it must match a name elsewhere."""

    def read(self, node: Node, place: Place) -> str | None:
        name = super().read(node, place)
        if name and node.plain and name[0] in CURLY_QUOTES:
            place.error(node.line, f"{quoted(name)} is in curly quotes. Use straight ones, or none.")
            return None
        return name


@dataclass
class Choice(Text):
    options: tuple[str, ...]

    def read(self, node: Node, place: Place) -> str | None:
        text = super().read(node, place)
        if text is None or text in self.options:
            return text
        hint = did_you_mean(text, self.options, "")
        place.error(node.line, f"{quoted(text)} is not one of {', '.join(self.options)}. {hint}".rstrip())
        return None

    def schema(self) -> Schema:
        return {"enum": list(self.options)}


class Flag(Kind):
    def read(self, node: Node, place: Place) -> bool | None:
        flag = _FLAGS.get(node.value.lower()) if isinstance(node.value, str) else None
        if flag is None:
            place.expected(node, "true or false")
        return flag

    def schema(self) -> Schema:
        return {"type": "boolean"}


@dataclass
class Number(Kind):
    least: float = 0
    whole: bool = False
    above: bool = False  # `least` itself is not allowed

    def read(self, node: Node, place: Place) -> float | None:
        number = as_number(node.value.strip()) if isinstance(node.value, str) else None
        wanted = "a whole number" if self.whole else "a number"
        if number is None or (self.whole and number != int(number)):
            place.expected(node, wanted, "Write digits only, with no unit, and a point for decimals.")
        elif number < self.least or (self.above and number == self.least):
            place.expected(node, f"{wanted} {'above' if self.above else 'of at least'} {self.least:g}")
        elif number > _LARGEST:
            place.expected(node, f"{wanted} below {_LARGEST:g}")
        elif re.fullmatch(r"[1-9]\d{0,2}\.000", str(node.value)):
            place.expected(node, wanted, f"Write {number:g} or {number * 1000:g}, whichever is meant.")
        else:
            return int(number) if self.whole else float(number)
        return None

    def schema(self) -> Schema:
        bound = "exclusiveMinimum" if self.above else "minimum"
        return {"type": "integer" if self.whole else "number", bound: self.least}


@dataclass
class Between(Kind):
    """A description value that is a range, written as one number or as `[low, high]`."""

    number: Number

    def read(self, node: Node, place: Place) -> list[float] | None:
        ends = node.value if isinstance(node.value, list) else [node, node]
        if len(ends) != 2 or re.fullmatch(r"[\d.]+ ?(-|–|to|\.\.) ?[\d.]+", str(node.value)):
            place.expected(node, "a number or [low, high]", "Write no comma inside a number.")
            return None
        low, high = (self.number.read(end, place) for end in ends)
        if low is None or high is None:
            return None
        if low > high or re.fullmatch(r"0\d\d", str(ends[1].value)):
            place.error(node.line, "expected [low, high], in that order. Write no comma inside a number.")
            return None
        return [low, high]

    def schema(self) -> Schema:
        one = self.number.schema()
        return {"anyOf": [one, {"type": "array", "items": one, "minItems": 2, "maxItems": 2}]}


@dataclass
class Share(Kind):
    """A description value that is a fraction, `10%` or `0.1`. A bare `10` is ambiguous and is refused."""

    of_a_whole: bool = False  # above 0 and at most 100%

    def read(self, node: Node, place: Place) -> float | None:
        text = node.value.strip() if isinstance(node.value, str) else ""
        number = as_number(text.removesuffix("%").rstrip())
        if number is None or number < 0:
            place.expected(node, "a share of 0 or more, such as 10% or 0.1")
        elif number >= 1 and not text.endswith("%"):
            place.error(node.line, f"{text} could mean {number:g}% or {number * 100:g}%. Write the % sign.")
        elif self.of_a_whole and not 0 < number <= 100:
            place.expected(node, "a share above 0 and at most 100%")
        else:
            return number / 100 if text.endswith("%") else float(number)
        return None

    def schema(self) -> Schema:
        bound = "exclusiveMinimum" if self.of_a_whole else "minimum"
        return {"type": ["number", "string"], bound: 0, "exclusiveMaximum": 1, "pattern": r"^[0-9.]+ ?%$"}


@dataclass
class ListOf(Kind):
    item: Kind
    adds_up: bool = False  # the lists of several sources are joined, instead of the last one winning

    def read(self, node: Node, place: Place) -> list[Any] | None:
        items = node.value
        if isinstance(items, str) and isinstance(self.item, Text):
            if node.plain and (items.lower() in ("none", "all", "no", "false") or items.startswith("-")):
                place.expected(node, "a list", "Write [a, b], or [] for none.")
                return None
            items = [Node(node.line, entry, node.plain) for entry in split_entries(items, ",\n")]
        if not isinstance(items, list):
            place.expected(node, "a list", "Write [a, b], or start each entry with `- `.")
            return None
        return _unique([value for item in items if (value := self.item.read(item, place)) is not None])

    def schema(self) -> Schema:
        return {"type": "array", "items": self.item.schema()}

    def merge(self, weaker: list[Any], stronger: list[Any]) -> list[Any]:
        return _unique(weaker + stronger) if self.adds_up else stronger


@dataclass
class MapOf(Kind):
    """A mapping in a description whose keys the user chooses, and whose values are all of one kind."""

    value: Kind

    def read(self, node: Node, place: Place) -> dict[str, Any] | None:
        if not isinstance(node.value, dict):
            place.expected(node, "a mapping", "Write one `name: ...` a line, with no dash.")
            return None
        found = {}
        for name, child in node.value.items():
            if child.is_null and not isinstance(self.value, Section):
                place.error(child.key_line, f"{quoted(name)} has no value. {_STRAY_KEY}")
            elif (value := self.value.read(child, place.at(name))) is not None:
                found[name] = value
        return found

    def schema(self) -> Schema:
        return {"type": ["object", "null"], "additionalProperties": self.value.schema()}

    def merge(self, weaker: dict[str, Any], stronger: dict[str, Any]) -> dict[str, Any]:
        both = {name: self.value.merge(weaker[name], stronger[name]) for name in weaker.keys() & stronger}
        # The keys of higher precedence come first, since in some maps the first matching pattern wins.
        return stronger | weaker | both


_STRAY_KEY = "Put a space after each colon, and no comma inside a number."


@dataclass
class Section(Kind):
    """A mapping in a description with a fixed set of keys. An empty value is the same as a missing key."""

    keys: dict[str, tuple[Kind, str]]  # each key's kind, and the help text that an editor shows
    required: tuple[str, ...] = ()
    renamed: dict[str, str] = field(default_factory=dict)  # maps a common wrong key to the right one

    def read(self, node: Node, place: Place) -> dict[str, Any] | None:
        given = {} if node.is_null else node.value
        if not isinstance(given, dict):
            place.expected(node, "a mapping", f"Write `key: value`, with keys from {', '.join(self.keys)}.")
            return None
        found = {}
        for key, child in given.items():
            if key not in self.keys:
                place.error(child.key_line, f"unknown key {quoted(key)}. {self._remedy(key, child)}")
            elif not child.is_null and (value := self.keys[key][0].read(child, place.at(key))) is not None:
                found[key] = value
        for key in self.required:
            if key not in given or given[key].is_null:
                place.error(node.line, f"`{key}` is missing. Add it: {self.keys[key][1]}")
        return found

    def _remedy(self, key: str, value: Node) -> str:
        if value.is_null and (":" in key or key.isdigit()):
            return _STRAY_KEY
        for section, (kind, _) in self.keys.items():
            inner = kind.value if isinstance(kind, MapOf) else kind
            if isinstance(inner, Section) and key in inner.keys:
                return f"It belongs under `{section}`: check the indentation."
        if match := self.renamed.get(key) or nearest(key, self.keys):
            return f"Did you mean {quoted(match)}?"
        return f"Check its indentation. The keys here are {', '.join(self.keys)}."

    def schema(self) -> Schema:
        properties = {
            key: {"description": words, **kind.schema()} for key, (kind, words) in self.keys.items()
        }
        if self.required:
            start: Schema = {"type": "object", "required": list(self.required)}
        else:
            start = {"type": ["object", "null"]}
        return {**start, "properties": properties, "additionalProperties": False}

    def merge(self, weaker: dict[str, Any], stronger: dict[str, Any]) -> dict[str, Any]:
        shared = weaker.keys() & stronger.keys() & self.keys.keys()
        return (
            weaker | stronger | {key: self.keys[key][0].merge(weaker[key], stronger[key]) for key in shared}
        )


def _unique(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
