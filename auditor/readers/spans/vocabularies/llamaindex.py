"""LlamaIndex, whose spans are named after methods. Its agents have no span, only steps that name them."""

import re

from auditor.probes.text import as_text
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.values import pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_INPUTS = ("input.value", "mlflow.spanInputs", "langfuse.observation.input", "traceloop.entity.input")
_KEY = "current_agent_name"
# As in a Python `repr` or in JSON, either of which may be quoted inside JSON.
_NAME = re.compile(_KEY + r"""\\*["']?[=:] ?\\*["']([^"'\\]{1,200})""")


def _turn_of(span: RawSpan) -> str | None:
    text = as_text(pick(span.attributes, *_INPUTS) or "")
    found = _NAME.match(text, max(text.rfind(_KEY), 0))  # an earlier mention is in the conversation
    return found[1] if found else None


VOCABULARY = Vocabulary(
    "llamaindex",
    span_names=r"\w+\.(setup_agent|run_agent_step)(\.task|_\d+)?",
    turn_of=(_turn_of,),
)
