"""Tools' results as the next prompt shows them, for traces in which no tool's span has one.

Reading every prompt is slow, so it is done only until such a span turns up.
"""

from collections.abc import Collection
from itertools import takewhile

from auditor.probes import fingerprint
from auditor.probes.phrases import phrases
from auditor.readers.spans.messages import Conversation
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Latest, Span
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first


def has_result(span: Span) -> bool:
    return span.tool is not None and span.tool.call.result_chars is not None


def latest_in(span: RawSpan, words: Vocabulary) -> Latest | None:
    messages = Conversation(first(words.prompt, span), "user").messages
    latest = list(takewhile(lambda message: message.role != "assistant", reversed(messages)))[::-1]
    texts = [text for message in latest for text in message.texts + message.others]
    if not any(texts):
        return None
    results = [
        text for each in latest if each.role == "tool" for text in each.others or ["\n".join(each.texts)]
    ]
    return Latest([(len(text), fingerprint(text)) for text in results], phrases(texts))


def drop_unneeded(spans: Collection[Span]) -> None:
    """How many were read depends on the order of the input, and a run must not."""
    if any(map(has_result, spans)):
        for span in spans:
            if span.request:
                span.request.latest = None
