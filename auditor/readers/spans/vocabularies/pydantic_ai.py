"""The span attributes that Pydantic AI adds to the GenAI conventions."""

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary


def _kind(span: RawSpan) -> str | None:
    """Return "tool" or "agent" for such a span from instrumentation before version 3, and otherwise None.

    Those versions gave agents and tools no `gen_ai.operation.name`. A span that has one gives None.
    """
    if "gen_ai.operation.name" in span.attributes:
        return None
    return "tool" if "gen_ai.tool.name" in span.attributes else "agent" if span.get("agent_name") else None


VOCABULARY = Vocabulary(
    "pydantic-ai",
    marks=("model_request_parameters", "logfire.json_schema"),
    kind=(_kind,),
    agent=(lambda span: span.get("agent_name"),),
    own_input_tokens=("gen_ai.aggregated_usage.input_tokens",),
    stack=(lambda span: "pydantic-ai" if "model_request_parameters" in span.attributes else None,),
    omits_zeros=True,
    offered_tools=(lambda span: span.mapping("model_request_parameters").get("function_tools"),),
    arguments=("tool_arguments",),
    result=("tool_response",),
)
