"""The span attributes that Anthropic's SDK and API add to the GenAI conventions."""

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SideCall, SpanUsage
from auditor.readers.spans.values import count
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_COMPACTION = "anthropic.usage.compaction."


def _compaction(span: RawSpan) -> list[SideCall] | None:
    """Return a list of one request for the server-side compaction that the span logs, or None if it has none.

    The span's own token counts leave that request out.
    """
    given, written = (count(span.get(_COMPACTION + key)) for key in ("input_tokens", "output_tokens"))
    return [SideCall("compact", None, SpanUsage(given, written))] if given else None


VOCABULARY = Vocabulary(
    "anthropic",
    marks=("anthropic.message.stop_reason", _COMPACTION + "input_tokens"),
    counts={"cache_write_1h": ("anthropic.usage.cache_creation.ephemeral_1h_input_tokens",)},
    tier=("anthropic.response.service_tier",),
    side_calls=(_compaction,),
)
