"""Every tracing convention (a `Vocabulary`). A span may mix several; for each fact, the first listed wins."""

import re
from functools import lru_cache
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.vocabularies import (
    adk,
    anthropic,
    beeai,
    claude_code,
    crewai,
    genai,
    langchain,
    langfuse,
    langsmith,
    litellm,
    llamaindex,
    mastra,
    mlflow,
    monocle,
    openinference,
    openllmetry,
    pydantic_ai,
    smolagents,
    stored,
    strands,
    vercel,
)
from auditor.readers.spans.vocabularies.vocabulary import Sources, Vocabulary

VOCABULARIES = (
    claude_code.VOCABULARY,
    stored.VOCABULARY,
    beeai.VOCABULARY,
    vercel.VOCABULARY,
    mastra.VOCABULARY,
    monocle.VOCABULARY,
    crewai.VOCABULARY,
    smolagents.VOCABULARY,
    llamaindex.VOCABULARY,
    openinference.VOCABULARY,
    litellm.VOCABULARY,
    genai.VOCABULARY,
    anthropic.VOCABULARY,
    pydantic_ai.VOCABULARY,
    strands.VOCABULARY,
    adk.VOCABULARY,
    openllmetry.VOCABULARY,
    mlflow.VOCABULARY,
    langsmith.VOCABULARY,
    langfuse.VOCABULARY,
    langchain.VOCABULARY,
)

_FACTS = [
    name
    for name in Vocabulary.__struct_fields__
    if name not in ("name", "marks", "span_names", "counts", "omits_zeros")
]


def _keys(vocabulary: Vocabulary) -> frozenset[str]:
    facts = [*(getattr(vocabulary, fact) for fact in _FACTS), *vocabulary.counts.values(), vocabulary.marks]
    return frozenset(source for sources in facts for source in sources if isinstance(source, str))


_KEYS = [(vocabulary, _keys(vocabulary)) for vocabulary in VOCABULARIES]
_KNOWN_KEYS = frozenset(key for _, keys in _KEYS for key in keys)
_SPAN_NAMES = [re.compile(vocabulary.span_names) for vocabulary in VOCABULARIES if vocabulary.span_names]


def vocabulary_of(span: RawSpan) -> Vocabulary:
    """Return one `Vocabulary` that combines all the tracing conventions that the span follows."""
    return _combined(_KNOWN_KEYS.intersection(span.attributes), _pattern_of(span.name))


@lru_cache(maxsize=1024)
def _pattern_of(name: str) -> str | None:
    return next((pattern.pattern for pattern in _SPAN_NAMES if pattern.fullmatch(name)), None)


@lru_cache(maxsize=1024)
def _combined(present: frozenset[str], pattern: str | None) -> Vocabulary:
    """Merge the tracing conventions that apply to a span into one `Vocabulary`.

    `present` holds the span's attribute keys that some convention lists, and any other key is left out of the
    result. `pattern` is the conventions' `span_names` pattern that the span's name matches, or None if it
    matches none.
    """
    followed = [
        vocabulary
        for vocabulary, keys in _KEYS
        if vocabulary.span_names == pattern or not keys.isdisjoint(present)
    ]

    def usable(groups: list[Sources]) -> Sources:
        return tuple(
            source for sources in groups for source in sources if callable(source) or source in present
        )

    facts: dict[str, Any] = {
        fact: usable([getattr(vocabulary, fact) for vocabulary in followed]) for fact in _FACTS
    }
    names = {name: None for vocabulary in followed for name in vocabulary.counts}
    counts = {name: usable([vocabulary.counts.get(name, ()) for vocabulary in followed]) for name in names}
    return Vocabulary(
        "+".join(vocabulary.name for vocabulary in followed),
        span_names=pattern or "",
        counts={name: sources for name, sources in counts.items() if sources},
        omits_zeros=any(vocabulary.omits_zeros for vocabulary in followed),
        **facts,
    )
