"""The span attributes of Google's Agent Development Kit, in its first schema."""

from collections.abc import Callable
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import from_response, model_in
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_PREFIX = "gcp.vertex.agent."


def _content(name: str, logged_with: str | None = None) -> Callable[[RawSpan], Any]:
    """Return a getter for the ADK attribute `name`, which holds a request, a response or tool arguments.

    The getter gives None if content was not logged, in which case ADK writes "{}". Where "{}" may be a real
    value, `logged_with` names another attribute to test for it instead.
    """
    key, witness = _PREFIX + name, _PREFIX + (logged_with or name)
    return lambda span: None if span.get(witness) in ("{}", {}) else span.get(key)


VOCABULARY = Vocabulary(
    "adk",
    marks=(_PREFIX + "llm_request", _PREFIX + "tool_call_args"),
    kind=(lambda span: "model" if span.name == "call_llm" else None,),
    stack=(lambda span: "adk",),
    served_model=(lambda span: model_in(span.mapping(_PREFIX + "llm_response")),),
    usage=(lambda span: from_response(span.get(_PREFIX + "llm_response")),),
    prompt=(_content("llm_request"),),
    reply=(_content("llm_response"),),
    arguments=(_content("tool_call_args", logged_with="tool_response"),),
    result=(_content("tool_response"),),
)
