"""What a child's result says of itself, and whether it keeps to the declared schemas."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

from auditor.model import Answer
from auditor.probes.schemas import SchemaCheck
from auditor.probes.shape import shape_of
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


def status_word(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


def is_refusal_word(word: str) -> bool:
    return any(word in _STATUSES[status] for status in REFUSALS)


class AnswerProbe:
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
            answer.shape = shape_of(value)
        answer.status = self._statuses.get(status_word(_stated_status(value)))
        if answer.status and isinstance(value, dict):
            codes = {v for k, v in value.items() if "reason" in str(k).lower() and isinstance(v, str)}
            answer.reason = min(codes & self._codes, default=None)
        # JSON that breaks off may have been cut by the exporter, so it is not held against the child.
        if self._schemas and not (isinstance(value, str) and value.startswith('{"') and value[-1] != "}"):
            answer.schema_faults = self._faults(forms)
        return answer

    def _faults(self, forms: list[object]) -> dict[str, str]:
        """Readers learn whose answer it is later, so it is tried against every agent's schema."""
        found = {}
        for name, check in self._checks.items():
            fault = check.fault(forms[-1])
            if fault and any(form is not forms[-1] and check.fault(form) == "" for form in forms):
                fault = ""
            if fault is not None:
                found[name] = "it is not JSON" if fault and isinstance(forms[-1], str) else fault
        return found


def _unwrapped(value: Content) -> Content:
    """Without the envelope that a framework puts round a tool's result."""
    inner: object = None
    if isinstance(value, dict) and len(value) == 1:
        inner = next((value[key] for key in _WRAPPERS if key in value), None)
    elif isinstance(value, list) and all(isinstance(v, dict) and v.get("type") == "text" for v in value):
        inner = "\n".join(str(block.get("text", "")) for block in value) or None
    if isinstance(inner, str):
        return decoded(inner)
    return inner if isinstance(inner, dict) else value


def _embedded_json(text: str) -> tuple[Content, int] | None:
    """The object that opens the text, or else its last fenced one, with its length."""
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
    if isinstance(value, dict):
        return next((value[key][:_HEAD_CHARS] for key in STATUS_KEYS if isinstance(value.get(key), str)), "")
    if isinstance(value, str):
        head = value[:_HEAD_CHARS]
        if found := _OPENING_WORD.match(head) or _STATUS_LINE.search(head):
            return found[1]
    return ""


def _listed_values(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(listed := schema.get("enum"), list):
            yield from (value for value in listed if isinstance(value, str))
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _listed_values(part)
