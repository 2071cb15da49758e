"""CrewAI under OpenInference.

The `token_usage` in a crew's output is left unread. It counts a model once for every agent that shares it,
and goes on counting from one kickoff to the next: https://github.com/crewAIInc/crewAI/issues/7259
"""

import re
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.values import as_mapping, pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_ROLE = re.compile(r"""\brole=(['"])(.{1,300}?)\1(?:,? \w+=|\)|$)""")


def _role(span: RawSpan) -> Any:
    """Return a CrewAI agent's role from the output or input of its `_execute_core` span.

    Old instrumentation does not name the agent in an attribute. Return None if this span does, if it is
    another kind of span, or if no role is found.
    """
    if "graph.node.id" in span.attributes or not span.name.endswith("_execute_core"):
        return None
    given, returned = (
        as_mapping(pick(span.attributes, f"{side}.value", f"langfuse.observation.{side}")).get("agent")
        for side in ("input", "output")
    )
    if role := returned or as_mapping(given).get("role"):
        return role
    found = _ROLE.search(str(given))
    return found[2].replace("\\n", " ") if found else None


VOCABULARY = Vocabulary(
    "crewai",
    marks=("crew_key", "crew_id"),
    kind=(lambda span: "team" if span.name.endswith((".kickoff", ".kickoff_async")) else None,),
    agent=(_role,),
    stack=(lambda span: "crewai",),
    stack_version=("crewai_version",),
)
