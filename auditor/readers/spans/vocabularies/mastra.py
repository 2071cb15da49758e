"""Mastra. Until September 2026 its `chat` span was a whole loop, and only the steps in it show that."""

from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    "mastra",
    marks=("mastra.span.type",),
    kind=(lambda span: "model" if span.get("mastra.span.type") == "model_step" else None,),
    stack=(lambda span: "mastra",),
)
