"""Mastra's span attributes.

Until September 2026 its `chat` span covered an agent's whole loop, which only the step spans inside it
reveal.
"""

from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_KINDS = {"model_step": "model", "scorer_run": "evaluator", "rag_embedding": "embedding"}

VOCABULARY = Vocabulary(
    "mastra",
    marks=("mastra.span.type",),
    kind=(lambda span: _KINDS.get(str(span.get("mastra.span.type"))),),
    stack=(lambda span: "mastra",),
)
