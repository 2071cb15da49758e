"""LangSmith's span attributes.

It has no span kind for agents, so agents are found from LangGraph's nodes or from the description.
"""

from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import from_object, from_response, model_in
from auditor.readers.spans.values import dig
from auditor.readers.spans.vocabularies.langchain import metadata
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, kind_by


def _sole_member(value: dict[str, Any], key: str) -> Any:
    """Return `value[key]` if that is its only member, or else `value`, or None if it is empty.

    LangSmith wraps a plain value in an object, since inputs and outputs must be objects.
    """
    return value[key] if value.keys() == {key} else value or None


def _outputs(span: RawSpan) -> dict[str, Any]:
    return span.mapping("langsmith.outputs")


VOCABULARY = Vocabulary(
    "langsmith",
    marks=("langsmith.span.kind",),
    kind=(kind_by("langsmith.span.kind", {"llm": "model", "tool": "tool", "embedding": "embedding"}),),
    node=("langsmith.metadata.langgraph_node",),
    model=(
        lambda span: dig(_outputs(span), "llm_output", "model_name") or _outputs(span).get("model"),
        lambda span: span.mapping("langsmith.invocation_params").get("model"),
        lambda span: span.mapping("langsmith.inputs").get("model"),
    ),
    served_model=(lambda span: model_in(_outputs(span)),),
    usage=(
        lambda span: from_response(_outputs(span)),
        lambda span: from_object(metadata(span, "usage_metadata")),
        lambda span: from_object(span.get("langsmith.usage")),
    ),
    parameters=("langsmith.invocation_params",),
    cost=("langsmith.total_cost",),
    offered_tools=(lambda span: span.mapping("langsmith.invocation_params").get("tools"),),
    prompt=("langsmith.inputs",),
    reply=("langsmith.outputs",),
    arguments=(
        lambda span: _sole_member(span.mapping("langsmith.inputs"), "input"),
        lambda span: span.get("gen_ai.prompt"),
    ),
    result=(lambda span: _sole_member(_outputs(span), "output"), lambda span: span.get("gen_ai.completion")),
)
