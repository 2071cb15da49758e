"""Probe a child's result: the status that it states, its JSON shape, and whether it fits the schemas."""

import json
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from auditor.model import Answer
from auditor.model.observed import Shape
from auditor.probes.schemas import SchemaCheck
from auditor.probes.text import Content, as_text, decoded, fingerprint
from auditor.system.model import System

_STATUSES = {
    "partial": ("partial", "incomplete", "partially_complete", "partial_success"),
    "blocked": ("blocked", "refused", "needs_context", "needs_input", "cannot_complete"),
    "unknown": ("unknown", "i_do_not_know", "i_don_t_know", "dont_know", "insufficient_evidence"),
    "failed": ("failed", "failure", "error"),
}
REFUSALS = ("partial", "blocked", "unknown")
STATUS_KEYS = ("status", "state", "outcome")

# In prose, only a line of its own counts: "Status: blocked", or an opening "BLOCKED:".
_STATUS_LINE = re.compile(r"^[ #*_]*(?i:status)[*_]*:[ *_`]*([\w' -]+?)[*_`]*\s?(?:$|[.,;:(—]|- )", re.M)
_OPENING_WORD = re.compile(r"[\s#*]*([A-Z_]{4,})\**(?:$|[:.\n]| [-—] )")
_HEAD_CHARS = 300
_FENCE = re.compile(r"^```(?:json)?[ \t]*\r?\n(?=\s*[{\[])", re.M)
_WRAPPERS = ("result", "output", "response")


_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
_FIELD_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}\d{0,2}").fullmatch
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_COMMON_FIELD_TEXT = """
    action amount analysis answer approved assumption body category change check citation claim code column
    comment confidence content context count coverage data date decision description detail error evidence
    explanation fact file finding fix id impact issue item key kind label level limitation line link location
    message name next note number ok outcome output passed path plan priority problem query question quote
    rating rationale reason reasoning recommendation reference report response result risk rule score severity
    snippet source state status step success suggestion summary tag task test text title topic total type url
    value verdict version warning
"""
_COMMON_FIELD_WORDS = frozenset(word + ending for word in _COMMON_FIELD_TEXT.split() for ending in ("", "s"))
_MAX_DEPTH = 3
_MAX_FIELDS = 30
_MAX_ITEMS = 20


def status_word(text: str) -> str:
    """Normalise a status to lower-case words joined by underscores, such as `needs_input`."""
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


def is_refusal_word(word: str) -> bool:
    return any(word in _STATUSES[status] for status in REFUSALS)


class AnswerProbe:
    """A callable that reduces a child agent's result to an `Answer`, which holds none of its text.

    That has the result's size, hash, stated status and JSON structure, and how it breaks the description's
    return schemas. If a schema cannot be applied, the reason is added to the constructor's set `doubts`.
    """

    def __init__(self, system: System, doubts: set[str]) -> None:
        self._doubts = doubts
        self._schemas = {name: agent.returns for name, agent in system.agents.items() if agent.returns}
        self._statuses = {word: status for status, words in _STATUSES.items() for word in words}
        for agent in system.agents.values():
            self._statuses |= {word: word for word in map(status_word, agent.refusals)}
        self._codes = {code for schema in self._schemas.values() for code in _listed_values(schema)}

    @cached_property
    def _checks(self) -> dict[str, SchemaCheck]:
        return {name: SchemaCheck(schema, self._doubts) for name, schema in self._schemas.items()}

    def __call__(self, content: Content) -> Answer:
        text = as_text(content)
        answer = Answer(len(text), fingerprint(text))
        received = decoded(content) if isinstance(content, str) else content
        value = _unwrapped(received)
        forms: list[object] = [received, value]
        if isinstance(value, str) and (embedded := _embedded_json(value)):
            forms.append(embedded[0])
            if 2 * embedded[1] >= len(value):  # otherwise it is a quotation in a report
                value = embedded[0]
        if not isinstance(value, str):
            answer.shape = _shape_of(value)
        answer.status = self._statuses.get(status_word(_stated_status(value)))
        if answer.status and isinstance(value, dict):
            codes = {v for k, v in value.items() if "reason" in str(k).lower() and isinstance(v, str)}
            answer.reason = min(codes & self._codes, default=None)
        # JSON that breaks off may have been cut by the exporter, so it is not held against the child.
        if self._schemas and not (isinstance(value, str) and value.startswith('{"') and value[-1] != "}"):
            answer.schema_faults = self._faults(forms)
        return answer

    def _faults(self, forms: list[object]) -> dict[str, str]:
        """Map the name of each agent with a return schema to how the answer breaks it, or to "" if it fits.

        `forms` are the answer as received, without its framework's wrapper, and as any JSON embedded in its
        text. It fits if any of them does. Every schema is tried, since readers learn only later whose answer
        it is. A schema that cannot be applied is left out.
        """
        found = {}
        for name, check in self._checks.items():
            fault = check.fault(forms[-1])
            if fault and any(form is not forms[-1] and check.fault(form) == "" for form in forms):
                fault = ""
            if fault is not None:
                found[name] = "it is not JSON" if fault and isinstance(forms[-1], str) else fault
        return found


def _unwrapped(value: Content) -> Content:
    """Remove a framework's wrapper, such as `{"result": ...}` or a list of text blocks, from a result."""
    inner: object = None
    if isinstance(value, dict) and len(value) == 1:
        inner = next((value[key] for key in _WRAPPERS if key in value), None)
    elif isinstance(value, list) and all(isinstance(v, dict) and v.get("type") == "text" for v in value):
        inner = "\n".join(str(block.get("text", "")) for block in value) or None
    if isinstance(inner, str):
        return decoded(inner)
    return inner if isinstance(inner, dict) else value


def _embedded_json(text: str) -> tuple[Content, int] | None:
    """Parse the JSON object that opens the text, or else its last fenced JSON block.

    Return the value and its length in characters, or `None` if there is no such JSON.
    """
    text = text.lstrip()
    if not text.startswith("{"):
        fences = list(_FENCE.finditer(text)) if "```" in text else []
        if not fences:
            return None
        text = text[fences[-1].end() :].lstrip()
    try:
        return json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None


def _stated_status(value: Content) -> str:
    """Return the status that an answer states in a JSON field or near the start of its text, or ""."""
    if isinstance(value, dict):
        return next((value[key][:_HEAD_CHARS] for key in STATUS_KEYS if isinstance(value.get(key), str)), "")
    if isinstance(value, str):
        head = value[:_HEAD_CHARS]
        if found := _OPENING_WORD.match(head) or _STATUS_LINE.search(head):
            return found[1]
    return ""


def _listed_values(schema: object) -> Iterator[str]:
    """Yield every string that an `enum` anywhere in the JSON Schema lists."""
    if isinstance(schema, dict):
        if isinstance(listed := schema.get("enum"), list):
            yield from (value for value in listed if isinstance(value, str))
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _listed_values(part)


def _shape_of(value: object) -> Shape:
    """Return sorted `(path, type)` pairs for a JSON value, without its values or keys that may be data."""
    return sorted(set(_walk(value, "", 0)))


def _walk(value: object, place: str, depth: int) -> Iterator[tuple[str, str]]:
    yield place, _TYPES.get(type(value), "null")
    if depth == _MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value[:_MAX_ITEMS]:
            yield from _walk(item, f"{place}.[]", depth + 1)
    elif isinstance(value, dict):
        for key in _field_names(value):
            yield from _walk(value[key], f"{place}.{key}", depth + 1)


def _field_names(value: dict[Any, Any]) -> list[str]:
    """Return the keys that are surely field names, and not data such as people's names in a map.

    A map's values are all of one type, and a record's seldom are.
    """
    if len(value) > _MAX_FIELDS or not all(isinstance(key, str) and _FIELD_NAME(key) for key in value):
        return []
    types = {float if type(item) is int else type(item) for item in value.values() if item is not None}
    is_record = len(types) > 1 and any(map(_is_common_field, value))
    return [key for key in value if _is_common_field(key) or (is_record and key[0].islower())]


@lru_cache(maxsize=1024)
def _is_common_field(key: str) -> bool:
    words = _WORD.findall(key)
    return bool(words) and all(word.lower() in _COMMON_FIELD_WORDS for word in words)
