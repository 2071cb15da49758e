"""The OpenTelemetry GenAI conventions, including attribute names that they have since dropped."""

from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.usage import MEDIA_COUNTS, from_object, from_response, model_in
from auditor.readers.spans.values import dollars, parsed, pick, python_object
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "call_llm"), "model"),
    **dict.fromkeys(("chat.completions", "responses"), "model"),
    **dict.fromkeys(("embeddings", "embedding", "embed"), "embedding"),
    **dict.fromkeys(("evaluate", "evaluation"), "evaluator"),
    **dict.fromkeys(("invoke_workflow", "invoke_swarm", "invoke_graph"), "team"),
    **dict.fromkeys(("agent_handoff", "handoff"), "handoff"),
    **dict.fromkeys(("retrieval", "create_agent", "execute_event_loop_cycle"), "other"),
    "invoke_agent": "agent",
    "execute_tool": "tool",
}
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_DETAILS_EVENT = "gen_ai.client.inference.operation.details"
_REQUESTED_TIER = tuple(f"{prefix}.request.service_tier" for prefix in ("openai", "gen_ai.openai", "gen_ai"))
_LOCAL_PORTS = {"11434": "ollama", "1234": "lmstudio"}
_TOTALS = ("gen_ai.usage.total_tokens", "llm.usage.total_tokens")
_FRAMEWORK_KEYS = (
    "traceloop.association.properties.ls_",
    "langsmith.",
    "langfuse.observation.",
    "ai.",
    "mastra.",
    "litellm.",
    "metadata",
)


def _kind(span: RawSpan) -> str | None:
    operation = span.get("gen_ai.operation.name")
    if type(operation) is not str:
        # Older instrumentation names the operation only in the span's name.
        return _KINDS.get(span.name.partition(" ")[0]) if " " in span.name else None
    if operation == "execute_tool" and span.name.endswith("(merged)"):
        return "other"  # Google ADK's summary of parallel tool calls
    return _KINDS.get(operation)  # an unknown operation may still be a request, if it has counts


def _label(span: RawSpan) -> str | None:
    operation, _, subject = span.name.partition(" ")
    if operation == "invoke_agent" and subject == span.get("gen_ai.request.model"):
        return operation  # how AI SDK 7 names an agent that has no name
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


def _media(name: str) -> tuple[str, ...]:
    """Return the span attribute keys that may hold the media token count `name`, such as `input_audio`.

    They are those of the OpenTelemetry GenAI conventions and of Pydantic AI.
    """
    side, medium = name.split("_")
    if side == "cached":
        return _usage(f"{medium}.cache_read.input_tokens", f"details.cache_{medium}_read_tokens")
    older = "prompt" if side == "input" else "candidates"
    return _usage(
        f"{medium}.{side}_tokens",
        f"{side}_tokens.{medium}",
        f"{side}_{medium}_tokens",
        f"{medium}_{side}_tokens",
        f"details.{side}_{medium}_tokens",
        f"details.{medium}_{older}_tokens",
    )


def _whole_usage(span: RawSpan) -> SpanUsage | None:
    if usage := span.get("gen_ai.usage"):
        return from_object(usage)
    if type(details := span.get("gen_ai.usage.input_token_details")) is not str:
        return None
    counts = {key: span.get(f"gen_ai.usage.{key}") for key in ("input_tokens", "output_tokens")}
    return from_object(counts | {"input_token_details": python_object(details) or parsed(details)})


def _is_bedrocks_own(span: RawSpan) -> bool | None:
    """Return True if the input count is Bedrock's own, which excludes the cache, or else None.

    OpenLLMetry passes that count on unchanged.
    """
    provider = str(span.get("gen_ai.provider.name") or span.get("gen_ai.system")).lower()
    if provider not in ("aws.bedrock", "aws") or not any(key in span.attributes for key in _TOTALS):
        return None
    is_frameworks = any(key.startswith(_FRAMEWORK_KEYS) for key in span.attributes)
    return span.tracer.endswith(".bedrock") or not (is_frameworks or "." in span.tracer) or None


def _cost_in_halves(span: RawSpan) -> float | None:
    halves = [dollars(span.get(key)) for key in _usage("input_cost", "output_cost")]
    return sum(filter(None, halves)) if all(halves) else None


VOCABULARY = Vocabulary(
    "genai",
    marks=("gen_ai.operation.name",),
    kind=(_kind,),
    label=(_label,),
    agent=("gen_ai.agent.name",),
    agent_id=("gen_ai.agent.id",),
    agent_tools=("gen_ai.agent.tools",),
    stack=("gen_ai.provider.name", "gen_ai.system"),
    owner=("gen_ai.agent.name",),
    model=("gen_ai.response.model", "gen_ai.request.model"),
    served_model=("gen_ai.response.model", lambda span: model_in(span.mapping("gen_ai.completion"))),
    # A local server that speaks OpenAI's protocol is logged as OpenAI.
    provider=(
        lambda span: _LOCAL_PORTS.get(str(span.get("server.port"))),
        "gen_ai.provider.name",
        "gen_ai.system",
    ),
    response_id=("gen_ai.response.id",),
    counts={
        "input": _usage("input_tokens", "prompt_tokens"),
        "output": _usage("output_tokens", "completion_tokens"),
        "total": _TOTALS,
        "cache_read": _usage(
            "cache_read.input_tokens",
            "cache_read_input_tokens",
            "details.cache_read_tokens",
            "details.cache_read_input_tokens",
            "details.cached_tokens",
            "details.cached_content_tokens",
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
            "details.cache_creation_input_tokens",
            "input_tokens.cache_write",
        ),
        "cache_write_1h": _usage(
            "cache_creation.ephemeral_1h_input_tokens",
            "cache_creation.1h_input_tokens",
            "details.ephemeral_1h_input_tokens",
        ),
        "reasoning": _usage(
            "reasoning.output_tokens",
            "reasoning_tokens",
            "details.reasoning_tokens",
            "details.thoughts_tokens",
            "experimental.reasoning_tokens",
            "output_tokens.reasoning",
        ),
        **{name: _media(name) for name in MEDIA_COUNTS},
    },
    usage=(_whole_usage, lambda span: from_response(span.get("gen_ai.completion"))),
    cache_apart=(_is_bedrocks_own,),
    tier=(
        "openai.response.service_tier",
        "gen_ai.openai.response.service_tier",
        "gen_ai.response.service_tier",
    ),
    parameters=(
        lambda span: {"service_tier": tier} if (tier := pick(span.attributes, *_REQUESTED_TIER)) else None,
    ),
    cost=(*_usage("cost", "total_cost"), "gen_ai.cost.total_cost", "operation.cost", _cost_in_halves),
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
