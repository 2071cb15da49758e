"""OpenInference, as Phoenix and Arize use it."""

from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import from_response, model_in
from auditor.readers.spans.values import dig
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, flattened

_KINDS = {
    "LLM": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    "EMBEDDING": "embedding",
    "EVALUATOR": "evaluator",
}
_HANDOFF = "handoff to "
_MEDIA = ("audio", "image", "video")


def _kind(span: RawSpan) -> str | None:
    said = span.get("openinference.span.kind")
    if type(said) is not str or said == "UNKNOWN":
        return None
    kind = _KINDS.get(said.upper(), "other")
    if kind == "tool" and "(merged" in span.name:
        return "other"
    return "handoff" if kind == "tool" and span.name.startswith(_HANDOFF) else kind


def _label(span: RawSpan) -> str | None:
    return span.name[len("agent_run [") : -1] if span.name.startswith("agent_run [") else None


def _result(span: RawSpan) -> Any:
    """Return a tool span's output, without the Claude Agent SDK's wrapper around a subagent's answer."""
    value = span.get("output.value")
    if type(value) is str and '"agentId"' in value:
        return dig(span.mapping("output.value"), "content", 0, "text") or value
    return value


def _count(name: str) -> tuple[str]:
    return (f"llm.token_count.{name}",)


VOCABULARY = Vocabulary(
    "openinference",
    marks=("openinference.span.kind", "output.value"),
    kind=(_kind,),
    label=(_label,),
    agent=("agent.name",),
    agent_id=("agno.agent.id", "agno.team.id", "graph.node.id", "graph.node.name"),
    model=("llm.model_name", "embedding.model_name"),
    served_model=(lambda span: model_in(span.mapping("output.value")),),
    owner=("agent.name",),
    provider=("llm.provider", "llm.system"),
    counts={
        "input": _count("prompt"),
        "output": _count("completion"),
        "total": _count("total"),
        "cache_read": _count("prompt_details.cache_read"),
        "cache_write": _count("prompt_details.cache_write"),
        "reasoning": _count("completion_details.reasoning"),
        **{f"input_{medium}": _count(f"prompt_details.{medium}") for medium in _MEDIA},
        **{f"output_{medium}": _count(f"completion_details.{medium}") for medium in _MEDIA},
    },
    usage=(lambda span: from_response(span.get("output.value")),),
    parameters=("llm.invocation_parameters",),
    cost=("llm.cost.total",),
    offered_tools=(flattened("llm.tools"),),
    prompt=(flattened("llm.input_messages"), "llm.prompts", "input.value"),
    reply=(flattened("llm.output_messages"), "output.value"),
    tool=("tool.name",),
    tool_id=("tool.id", "tool_call.id"),
    arguments=("input.value",),
    result=(_result,),
    delegate=(lambda span: span.name[len(_HANDOFF) :] if span.name.startswith(_HANDOFF) else None,),
)
