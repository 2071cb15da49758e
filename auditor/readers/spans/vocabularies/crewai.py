"""CrewAI under OpenInference.

The `token_usage` in a crew's output is left unread. It counts a model once for every agent that shares it,
and goes on counting from one kickoff to the next: https://github.com/crewAIInc/crewAI/issues/7259
"""

from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    "crewai",
    marks=("crew_key", "crew_id"),
    kind=(lambda span: "team" if span.name.endswith((".kickoff", ".kickoff_async")) else None,),
    stack=(lambda span: "crewai",),
    stack_version=("crewai_version",),
)
