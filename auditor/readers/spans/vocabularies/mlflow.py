"""MLflow Tracing. It encodes every value as JSON, plain strings included."""

from collections.abc import Callable
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import from_object, from_response, model_in
from auditor.readers.spans.values import parsed
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, kind_by

_KINDS = {
    "chat_model": "model",
    "llm": "model",
    "tool": "tool",
    "agent": "agent",
    "embedding": "embedding",
    "evaluator": "evaluator",
}


def _value(key: str) -> Callable[[RawSpan], Any]:
    return lambda span: None if (value := span.get(key)) == "null" else parsed(value)


VOCABULARY = Vocabulary(
    "mlflow",
    marks=("mlflow.spanType",),
    kind=(kind_by("mlflow.spanType", _KINDS),),
    stack=("mlflow.message.format",),
    model=(
        _value("mlflow.llm.model"),
        _value("model"),
        lambda span: span.mapping("mlflow.spanInputs").get("model"),
        lambda span: span.mapping("invocation_params").get("model"),
    ),
    served_model=(lambda span: model_in(span.mapping("mlflow.spanOutputs")),),
    provider=(_value("mlflow.llm.provider"),),
    usage=(
        lambda span: from_object(span.get("mlflow.chat.tokenUsage"), cache_inside=True),
        lambda span: from_object(span.get("usage")),
        lambda span: from_response(span.get("mlflow.spanOutputs")),
    ),
    parameters=(lambda span: span.mapping("invocation_params") or None, "mlflow.spanInputs"),
    cost=(lambda span: span.mapping("mlflow.llm.cost").get("total_cost"),),
    offered_tools=(_value("mlflow.chat.tools"),),
    prompt=(_value("mlflow.spanInputs"),),
    reply=(_value("mlflow.spanOutputs"),),
    arguments=(_value("mlflow.spanInputs"),),
    result=(_value("mlflow.spanOutputs"),),
)
