"""Identify the framework that made a run, and its version."""

import re
from collections.abc import Iterable
from functools import lru_cache

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Span, Stack
from auditor.readers.spans.values import as_name
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# A pattern for each framework's name in tracers and attributes, in lower case with dots for punctuation.
_SPELLINGS = {
    "claude-code": r"claude\.code|claude\.agent\.sdk",
    "langgraph": "langgraph",
    "langchain": "langchain",
    "pydantic-ai": r"pydantic\.ai",
    "openai-agents": r"openai\.agents",
    "google-adk": r"gcp\.vertex\.agent|adk",
    "crewai": "crewai",
    "strands": "strands",
    "smolagents": "smolagents",
    "microsoft-agent-framework": r"agent\.framework|microsoft\.agents\.ai",
    "autogen": "autogen",
    "beeai": "beeai",
    "llamaindex": r"llama\.?index",
    "mastra": "mastra",
    "agno": "agno",
    "vercel-ai": r"^(gen\.)?ai$|vercel\.ai",
}
# Tracers that are part of their framework, and so share its version. Any other has a version of its own.
_OWN_TRACERS = frozenset({"pydantic-ai", "gcp.vertex.agent", "agent_framework"})
_VERSION = re.compile(r"\d+(\.\d+){1,3}[\w.+-]{0,20}")


def stack_of(span: RawSpan, vocabulary: Vocabulary) -> Stack | None:
    said = (_named(name) for source in vocabulary.stack if (name := as_name(first((source,), span))))
    name = next(filter(None, said), None) or _named(span.tracer)
    if name is None:
        return None
    version = span.tracer_version if span.tracer in _OWN_TRACERS else first(vocabulary.stack_version, span)
    return name, version if type(version) is str and _VERSION.fullmatch(version) else None


@lru_cache(maxsize=256)
def _named(said: str) -> str | None:
    said = re.sub(r"[\W_]+", ".", said.lower())
    return next((name for name, spelt in _SPELLINGS.items() if re.search(rf"\b(?:{spelt})\b", said)), None)


def run_stack(spans: Iterable[Span]) -> tuple[str | None, str | None]:
    """Return the outermost framework and its version, each None if unknown.

    `spans` must list parents before children.
    """
    stacks = list(dict.fromkeys(span.stack for span in spans if span.stack))
    if not stacks:
        return None, None
    name = stacks[0][0]
    if name == "langchain" and any(found == "langgraph" for found, _ in stacks):
        name = "langgraph"  # only the nodes name LangGraph; the graph around them does not
    return name, next((version for found, version in stacks if found == name and version), None)
