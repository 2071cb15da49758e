"""Monocle, which describes a span by its entities and keeps usage and content in events."""

from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import from_object
from auditor.readers.spans.values import as_list, as_mapping, dig, parsed, pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_KINDS = {
    **dict.fromkeys(("inference", "inference.framework", "inference.modelapi"), "model"),
    "agentic.invocation": "agent",
    "agentic.tool.invocation": "tool",
    "agentic.delegation": "handoff",
}


def _entity(span: RawSpan, number: int, key: str) -> Any:
    return span.get(f"entity.{number}.{key}") or dig(parsed(span.get("entity")), number - 1, key)


def _kind(span: RawSpan) -> str | None:
    return _KINDS.get(str(span.get("span.type")))


def _provider(span: RawSpan) -> str | None:
    kind = str(_entity(span, 1, "type"))
    return kind.removeprefix("inference.") if kind.startswith("inference.") else None


def _message(value: Any) -> Any:
    """Convert Monocle's `{role: content}` into a message with `role` and `content` keys."""
    if len(message := as_mapping(value)) != 1:
        return value
    [(role, content)] = message.items()
    return {"role": role, "content": content}


def _input(span: RawSpan) -> Any:
    return pick(span.event("data.input"), "input", "query")


def _output(span: RawSpan) -> Any:
    return pick(span.event("data.output"), "response", "output")


def _reply(span: RawSpan) -> Any:
    reply = _message(_output(span))
    if str(_entity(span, 3, "type")).startswith("tool"):
        # The entity names the tool that was asked for, where the response may not.
        calls = [{"name": _entity(span, 3, "name")}]
        return {**as_mapping(reply), "role": "assistant", "tool_calls": calls}
    return reply


VOCABULARY = Vocabulary(
    "monocle",
    marks=("monocle_apptrace.version", "entity.count", "entity.1.type", "scope.agentic.invocation"),
    kind=(_kind,),
    agent=(lambda span: _entity(span, 1, "name"),),
    stack=(lambda span: _entity(span, 1, "type"),),
    model=(lambda span: _entity(span, 2, "name"),),
    provider=(_provider,),
    usage=(lambda span: from_object(span.event("metadata")),),
    prompt=(lambda span: [_message(item) for item in as_list(_input(span))] or _input(span),),
    reply=(_reply,),
    tool=(lambda span: _entity(span, 1, "name"),),
    arguments=(_input,),
    result=(_output,),
    delegate=(lambda span: _entity(span, 1, "to_agent"),),
)
