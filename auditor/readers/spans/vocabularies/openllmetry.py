"""OpenLLMetry (Traceloop), and the AGNTCY Observe SDK that is built on it."""

from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.values import dig, parsed
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, flattened, kind_by

_KINDS = {"agent": "agent", "tool": "tool", "workflow": "team"}
# A request of any other type is a model call if it has a model and both counts.
_REQUEST_KINDS = {"chat": "model", "completion": "model", "embedding": "embedding", "rerank": "other"}
_SDKS = ("traceloop", "ioa_observe")
_functions = flattened("llm.request.functions")


def _keys(suffix: str) -> tuple[str, ...]:
    return tuple(f"{sdk}.{suffix}" for sdk in _SDKS)


def _label(span: RawSpan) -> str | None:
    name, _, kind = span.name.rpartition(".")
    return name if kind in ("task", "workflow", "agent", "tool") else None


def _offered_tools(span: RawSpan) -> list[Any] | None:
    functions = [function for function in _functions(span) or () if type(function) is dict]
    return [{key: parsed(value) for key, value in function.items()} for function in functions] or None


def _arguments(span: RawSpan) -> Any:
    logged = span.mapping("traceloop.entity.input")
    return logged.get("inputs") or logged.get("input_str") or logged.get("kwargs") or None


VOCABULARY = Vocabulary(
    "openllmetry",
    marks=(*_keys("span.kind"), "llm.request.type", "gen_ai.prompt.0.role", "gen_ai.prompt.0.content"),
    kind=(
        *(kind_by(key, _KINDS) for key in _keys("span.kind")),
        lambda span: _REQUEST_KINDS.get(str(span.get("llm.request.type")).lower()),
        lambda span: "model" if span.name.endswith(".chat") else None,
    ),
    label=(*_keys("entity.name"), _label),
    node=_keys("association.properties.langgraph_node"),
    owner=_keys("association.properties.lc_agent_name"),
    provider=_keys("association.properties.ls_provider"),
    offered_tools=(_offered_tools,),
    prompt=(flattened("gen_ai.prompt"),),
    reply=(flattened("gen_ai.completion"),),
    arguments=(_arguments, *_keys("entity.input")),
    result=(lambda span: dig(span.mapping("traceloop.entity.output"), "output"), *_keys("entity.output")),
)
