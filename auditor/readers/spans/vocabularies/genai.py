"""The OpenTelemetry GenAI conventions, with the names that they have since dropped."""

from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import from_object
from auditor.readers.spans.values import parsed, pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "call_llm"), "model"),
    **dict.fromkeys(("chat.completions", "responses"), "model"),
    **dict.fromkeys(("invoke_workflow", "invoke_swarm", "invoke_graph"), "team"),
    **dict.fromkeys(("agent_handoff", "handoff"), "handoff"),
    **dict.fromkeys(("embeddings", "retrieval", "create_agent", "execute_event_loop_cycle"), "other"),
    "invoke_agent": "agent",
    "execute_tool": "tool",
}
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_DETAILS_EVENT = "gen_ai.client.inference.operation.details"


def _kind(span: RawSpan) -> str | None:
    operation = span.get("gen_ai.operation.name")
    if type(operation) is not str:
        # Older instrumentation names the operation only in the span's name.
        return _KINDS.get(span.name.partition(" ")[0]) if " " in span.name else None
    if operation == "execute_tool" and span.name.endswith("(merged)"):
        return "other"  # Google ADK's summary of parallel tool calls
    return _KINDS.get(operation)  # one of its own making may still show itself a request by its counts


def _label(span: RawSpan) -> str | None:
    operation, _, subject = span.name.partition(" ")
    return subject.strip("[]") if operation in ("invoke_agent", "invoke_workflow", "execute_tool") else None


def _detail(span: RawSpan, key: str) -> Any:
    return next((found[key] for name, found in span.events if name == _DETAILS_EVENT and key in found), None)


def _prompt_in_events(span: RawSpan) -> Any:
    messages = [
        {"role": _MESSAGE_EVENTS[name], "content": parsed(pick(found, "content", "gen_ai.event.content"))}
        for name, found in span.events
        if name in _MESSAGE_EVENTS
    ]
    return (
        messages
        or _detail(span, "gen_ai.input.messages")
        or span.event("gen_ai.content.prompt").get("gen_ai.prompt")
    )


def _reply_in_events(span: RawSpan) -> Any:
    return (
        pick(span.event("gen_ai.choice"), "message", "gen_ai.event.content")
        or _detail(span, "gen_ai.output.messages")
        or span.event("gen_ai.content.completion").get("gen_ai.completion")
    )


def _usage(*names: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.usage.{name}" for name in names)


VOCABULARY = Vocabulary(
    "genai",
    marks=("gen_ai.operation.name",),
    kind=(_kind,),
    label=(_label,),
    agent=("gen_ai.agent.name",),
    agent_tools=("gen_ai.agent.tools",),
    stack=("gen_ai.provider.name", "gen_ai.system"),
    owner=("gen_ai.agent.name",),
    model=("gen_ai.response.model", "gen_ai.request.model"),
    provider=("gen_ai.provider.name", "gen_ai.system"),
    response_id=("gen_ai.response.id",),
    counts={
        "input": _usage("input_tokens", "prompt_tokens"),
        "output": _usage("output_tokens", "completion_tokens"),
        "total": (*_usage("total_tokens"), "llm.usage.total_tokens"),
        "cache_read": _usage(
            "cache_read.input_tokens",
            "cache_read_input_tokens",
            "details.cache_read_tokens",
            "input_tokens.cached",
            "cached_tokens",
            "cache_read_tokens",
        ),
        "cache_write": _usage(
            "cache_write.input_tokens",
            "cache_creation.input_tokens",
            "cache_write_input_tokens",
            "cache_creation_input_tokens",
            "details.cache_write_tokens",
            "input_tokens.cache_write",
        ),
        "reasoning": _usage(
            "reasoning.output_tokens",
            "reasoning_tokens",
            "details.reasoning_tokens",
            "details.thoughts_tokens",
            "experimental.reasoning_tokens",
            "output_tokens.reasoning",
        ),
    },
    usage=(lambda span: from_object(usage) if (usage := span.get("gen_ai.usage")) else None,),
    instructions=("gen_ai.system_instructions", lambda span: _detail(span, "gen_ai.system_instructions")),
    offered_tools=("gen_ai.tool.definitions",),
    prompt=("gen_ai.input.messages", "gen_ai.prompt", _prompt_in_events),
    reply=("gen_ai.output.messages", "gen_ai.completion", "gen_ai.output", _reply_in_events),
    tool=("gen_ai.tool.name",),
    tool_id=("gen_ai.tool.call.id",),
    arguments=("gen_ai.tool.call.arguments", "gen_ai.tool.args"),
    result=("gen_ai.tool.call.result", "gen_ai.output"),
    delegate=("gen_ai.handoff.to_agent",),
)
