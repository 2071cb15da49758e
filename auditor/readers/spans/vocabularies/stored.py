"""The attributes of the spans that `databases/` makes, beyond those of the GenAI conventions."""

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

STACK = "stored.stack"
SESSION = "stored.session"
TASK = "stored.task"
USAGE = "stored.usage"  # a `SpanUsage`
OWN_INPUT_TOKENS = "stored.own_input_tokens"
ASIDE = "stored.aside"
DELEGATE = "stored.delegate"


def _usage(span: RawSpan) -> SpanUsage | None:
    return usage if isinstance(usage := span.get(USAGE), SpanUsage) else None


VOCABULARY = Vocabulary(
    "stored",
    stack=(STACK,),
    session=(SESSION,),
    task=(TASK,),
    usage=(_usage,),
    own_input_tokens=(OWN_INPUT_TOKENS,),
    aside=(ASIDE,),
    delegate=(DELEGATE,),
)
