"""The `metadata` that LangChain and LangGraph attach to a span, whichever tool records it."""

from collections.abc import Callable
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.values import dig
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_RUNTIME = "langsmith.runtime"


def _metadata(key: str) -> Callable[[RawSpan], Any]:
    return lambda span: span.mapping("metadata").get(key)


def _kind(span: RawSpan) -> str | None:
    said = span.mapping("metadata")
    if span.name == "model" and said.get("ls_integration") == "langchain_create_agent":
        return "step"
    # Of all LangChain's callbacks, only a tool's is told a colour.
    return "tool" if "color" in said and "tags" in said else None


def _stack(span: RawSpan) -> str | None:
    said = span.mapping("metadata")
    if "langgraph_node" in said:
        return "langgraph"
    return "langchain" if "lc_versions" in said or "langchain_version" in span.mapping(_RUNTIME) else None


def _version(span: RawSpan) -> Any:
    stack, said = _stack(span), span.mapping("metadata")
    stated = dig(said, "lc_versions", stack or "") or said.get(f"{stack}_version")
    return stated or span.mapping(_RUNTIME).get(f"{stack}_version")


VOCABULARY = Vocabulary(
    "langchain",
    marks=("metadata",),
    kind=(_kind,),
    node=(_metadata("langgraph_node"),),
    stack=(_stack,),
    stack_version=(_version,),
    owner=(_metadata("lc_agent_name"),),
    model=(_metadata("ls_model_name"),),
    provider=(_metadata("ls_provider"),),
    tool_id=(_metadata("lc_tool_call_id"),),
)
