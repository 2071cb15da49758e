"""Recover tool results from the next prompt, for traces whose tool spans hold no results.

Parsing every prompt is slow, so this stops for a trace as soon as a tool span with a result is seen.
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


def latest_in(span: RawSpan, vocabulary: Vocabulary) -> Latest | None:
    """Return sizes and hashes of the messages that follow the model's last reply in a request's prompt.

    Those are tool results and new input. Return None if they hold no text, or if there are none.
    """
    messages = Conversation(first(vocabulary.prompt, span), "user").messages
    latest = list(takewhile(lambda message: message.role != "assistant", reversed(messages)))[::-1]
    texts = [text for message in latest for text in message.texts + message.others]
    if not any(texts):
        return None
    results = [
        text
        for message in latest
        if message.role == "tool"
        for text in message.others or ["\n".join(message.texts)]
    ]
    return Latest([(len(text), fingerprint(text)) for text in results], phrases(texts))


def drop_unneeded(spans: Collection[Span]) -> None:
    """Clear `latest` on every request among a trace's `spans`, if any tool span logs a result of its own.

    `latest` holds the tool results that were recovered from the request's prompt. How many were recovered
    depends on the input's order, and a run must not.
    """
    if any(map(has_result, spans)):
        for span in spans:
            if span.request:
                span.request.latest = None
