"""Check a request's token counts against its own total and its logged prompt."""

import re

from auditor.probes.text import as_text
from auditor.readers.spans.messages import Conversation
from auditor.readers.spans.models import counts_cache_apart, counts_reasoning_apart
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

_ROUNDING_SHARE = 0.01  # a smaller difference from the total is not worth a warning
# No text has more tokens than characters. The margins allow for instructions and tools that were not logged.
_UNLOGGED_TOKENS = 30_000
_UNLOGGED_TOKENS_IF_STREAMED = 5_000
_MOST_TOKENS_PER_CHAR = 3
_SHORTEST_PROMPT_CHARS = 200
_FEWEST_CHUNKS = 20
_EXTRA_CHUNKS = 3  # a stream has a chunk for each output token, and a few for the role and the end
_STREAMED = re.compile(r"""stream(ing)?['"]?: ?[tT]rue""")
# Signs that the provider had input which is not text in the span.
_OTHER_INPUT = re.compile(
    r"previous_response_id|cached_?[cC]ontent|image|audio|video|file_?(id|[dD]ata|[uU]r[il])|inline_?[dD]ata"
    r'|"document"|web_search|google_?[sS]earch|file_search|__REDACTED__'
)


def check_total(usage: SpanUsage, model: str | None) -> None:
    """Compare input plus output tokens with the logged total, and correct `usage` in place where possible.

    Reasoning tokens that were left out or counted twice, and cache tokens that were counted twice, are
    corrected. Any other difference beyond rounding sets `usage.doubt`, which marks the counts as suspect.
    """
    if usage.total_tokens is None or usage.input_tokens is None or usage.output_tokens is None:
        return
    surplus = usage.total_tokens - usage.input_tokens - usage.output_tokens
    if not surplus:
        return
    read, written, reasoning = usage.cache_read_tokens or 0, usage.cache_write_tokens, usage.reasoning_tokens
    if surplus > 0 and not reasoning and counts_reasoning_apart(model):
        usage.output_tokens, usage.reasoning_tokens = usage.output_tokens + surplus, surplus
    elif -surplus == reasoning:
        # Either the output has the reasoning twice, or the total lacks it.
        usage.output_tokens -= reasoning if usage.output_tokens >= 2 * reasoning else 0
    elif -surplus in (read, written, read + written):
        # Likewise for the cache. Anthropic gives no total, so one that is computed often lacks it.
        if not counts_cache_apart(model) and usage.input_tokens + surplus >= read + written:
            usage.input_tokens += surplus
    elif abs(surplus) > _ROUNDING_SHARE * usage.total_tokens:
        cache_is_known = usage.cache_read_tokens is not None and not counts_cache_apart(model)
        if surplus > 0 and not reasoning and cache_is_known:  # so the surplus can only be reasoning
            usage.output_tokens, usage.reasoning_tokens = usage.output_tokens + surplus, surplus
            usage.doubt = "surplus"
        else:
            usage.doubt = "total"


def check_prompt(usage: SpanUsage, span: RawSpan, vocabulary: Vocabulary) -> None:
    """Mark `usage` as suspect, by setting its `doubt`, if its input count is far too large for the prompt.

    The prompt is the one that `span` logs. The count is also corrected if it was summed over the chunks of a
    stream, each of which repeated it.
    """
    input_tokens = usage.input_tokens or 0
    if input_tokens < _UNLOGGED_TOKENS_IF_STREAMED or usage.summed or usage.media:
        return
    # Nearly every request with a logged prompt is cleared here, before anything is parsed.
    if input_tokens < sum([len(value) for value in span.attributes.values() if type(value) is str]):
        return
    if (prompt := first(vocabulary.prompt, span)) is None:
        return
    settings = as_text(first(vocabulary.parameters, span) or "")
    text = as_text([prompt, first(vocabulary.instructions, span), first(vocabulary.offered_tools, span)])
    is_streamed = _STREAMED.search(settings) is not None
    margin = _UNLOGGED_TOKENS_IF_STREAMED if is_streamed else _UNLOGGED_TOKENS
    if input_tokens < margin + _MOST_TOKENS_PER_CHAR * len(text) or _OTHER_INPUT.search(text + settings):
        return
    chars = sum(len(part) for message in Conversation(prompt, "user").messages for part in message.texts)
    if chars < (1 if is_streamed else _SHORTEST_PROMPT_CHARS):
        return  # the exporter did not log message content
    usage.doubt, output_tokens = "above_prompt", usage.output_tokens or 0
    for chunks in range(output_tokens, output_tokens + _EXTRA_CHUNKS + 1):
        per_chunk, rest = divmod(input_tokens, max(chunks, 1))
        if chunks >= _FEWEST_CHUNKS and not rest and len(text) / 8 <= per_chunk <= len(text) / 2:
            usage.input_tokens, usage.total_tokens, usage.doubt = per_chunk, None, "chunks"
            usage.cache_read_tokens = usage.cache_read_tokens and usage.cache_read_tokens // chunks
            usage.cache_write_tokens //= chunks
            usage.cache_write_1h_tokens //= chunks
            return
