"""Claude Code's own spans: https://code.claude.com/docs/en/monitoring-usage#traces-beta

A subagent has no span. Its requests and tools lie under the tool that started it, and carry its id.
"""

import re
from collections.abc import Callable
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.usage import settle
from auditor.readers.spans.values import count
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_KINDS = {
    "claude_code.interaction": "agent",
    "claude_code.llm_request": "model",
    "claude_code.tool": "tool",
    "claude_code.tool.execution": "phase",
    "claude_code.tool.blocked_on_user": "phase",
}
_COUNTS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_tokens",
    "cache_write": "cache_creation_tokens",
    "cache_write_1h": "cache_creation_1h_tokens",
}
_NAMED_SOURCE = re.compile(r"agent[:.](?:builtin|custom|plugin)[:.](.+)")
_LOOP_SOURCES = ("sdk", "repl_main_thread", "main", "agent", "subagent")
_CHILD_SIDE_SOURCES = ("compact", "agent_summary", "web_fetch", "web_search", "hook")


def _attribute(key: str) -> Callable[[RawSpan], Any]:
    """Return a function that reads the attribute `key` from a span.

    A key that a `Vocabulary` lists directly marks a span as Claude Code's, and `key` is too generic for that.
    """
    return lambda span: span.get(key)


def _source(span: RawSpan) -> str:
    return str(span.get("query_source") or span.get("query_source_safe") or "")


def _owner(span: RawSpan) -> str | None:
    if not span.get("agent_id") or _is_aside(span):
        return None
    if named := _NAMED_SOURCE.fullmatch(source := _source(span)):
        return named[1]
    return None if re.match(r"(sub)?agent\b", source) else source


def _is_aside(span: RawSpan) -> bool:
    """Whether the harness made this request for itself, as for a title or a compaction."""
    if span.get("agent_id"):
        return _source(span).startswith(_CHILD_SIDE_SOURCES)
    return bool(_source(span)) and not _source(span).startswith(_LOOP_SOURCES)


def _usage(span: RawSpan) -> SpanUsage | None:
    counts = {name: figure for name, key in _COUNTS.items() if (figure := count(span.get(key))) is not None}
    return settle(counts, cache_apart=True)


def _outcome(span: RawSpan) -> str | None:
    if span.get("decision") == "reject":
        return "interrupted" if _asked_a_person(span) else "error"
    return "error" if span.get("success") in (False, "false") else None


def _asked_a_person(span: RawSpan) -> bool:
    return str(span.get("source")).startswith("user") or span.get("tool_name") == "AskUserQuestion"


VOCABULARY = Vocabulary(
    "claude-code",
    span_names=r"claude_code\..+",
    kind=(lambda span: _KINDS.get(span.name, "other"),),
    agent=(lambda span: "main",),
    instance=(_attribute("agent_id"),),
    session=(_attribute("session.id"),),
    stack=(lambda span: "claude-code",),
    stack_version=(lambda span: span.get("app.version") or span.resource.get("service.version"),),
    outcome=(_outcome,),
    waits=(_asked_a_person,),
    task=(lambda span: None if (task := span.get("user_prompt")) == "<REDACTED>" else task,),
    owner=(_owner,),
    aside=(_is_aside,),
    model=(_attribute("model"),),
    usage=(_usage,),
    tier=(_attribute("speed"),),
    cost=(_attribute("cost_usd"),),
    tool=(_attribute("tool_name"),),
    tool_id=(_attribute("tool_use_id"),),
    arguments=(lambda span: span.event("tool.output").get("tool_input") or span.get("tool_input"),),
    path=(_attribute("file_path"),),
    delegate=(_attribute("subagent_type"),),
)
