"""The `metadata` that LangChain and LangGraph attach to a span, whichever tool records it."""

from collections.abc import Callable
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.values import dig, parsed, pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_PREFIXES = ("langsmith.metadata.", "langfuse.observation.metadata.")
_RUNTIME = "langsmith.runtime"


def metadata(span: RawSpan, key: str) -> Any:
    """Return the value of `key` in the span's LangChain metadata, or None if it is absent.

    Exporters keep the metadata as one object, or as an attribute for each key.
    """
    if said := span.mapping("metadata"):
        return said.get(key)
    return parsed(pick(span.attributes, *(prefix + key for prefix in _PREFIXES)))


def _metadata(key: str) -> Callable[[RawSpan], Any]:
    return lambda span: metadata(span, key)


def _kind(span: RawSpan) -> str | None:
    if span.name == "model" and metadata(span, "ls_integration") == "langchain_create_agent":
        return "step"
    # LangChain passes `color` only to the callbacks of tools.
    said = span.mapping("metadata")
    return "tool" if "color" in said and "tags" in said else None


def _stack(span: RawSpan) -> str | None:
    if metadata(span, "langgraph_node"):
        return "langgraph"
    return (
        "langchain"
        if metadata(span, "lc_versions") or span.mapping(_RUNTIME).get("langchain_version")
        else None
    )


def _version(span: RawSpan) -> Any:
    stack = _stack(span) or ""
    stated = dig(metadata(span, "lc_versions"), stack) or metadata(span, f"{stack}_version")
    return stated or span.mapping(_RUNTIME).get(f"{stack}_version")


VOCABULARY = Vocabulary(
    "langchain",
    marks=(
        "metadata",
        *(prefix + key for prefix in _PREFIXES for key in ("ls_provider", "langgraph_node", "cache_hit")),
    ),
    kind=(_kind,),
    node=(_metadata("langgraph_node"),),
    stack=(_stack,),
    stack_version=(_version,),
    owner=(_metadata("lc_agent_name"),),
    model=(_metadata("ls_model_name"),),
    provider=(_metadata("ls_provider"),),
    cache_hit=(_metadata("cache_hit"), _metadata("ls_cache_hit")),
    tool_id=(_metadata("lc_tool_call_id"),),
)
