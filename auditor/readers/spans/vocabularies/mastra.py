"""Mastra. Until September 2026 its `chat` span was a whole loop, and only the steps in it show that."""

from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_KINDS = {"model_step": "model", "scorer_run": "evaluator", "rag_embedding": "embedding"}

VOCABULARY = Vocabulary(
    "mastra",
    marks=("mastra.span.type",),
    kind=(lambda span: _KINDS.get(str(span.get("mastra.span.type"))),),
    stack=(lambda span: "mastra",),
)
