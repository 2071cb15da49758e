"""smolagents under OpenInference. A managed agent sits directly under its manager's step."""

import re

from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    "smolagents",
    marks=("smolagents.task",),
    agent=(lambda span: span.name.removesuffix(".run"),),
    agent_tools=("smolagents.tools_names",),
    framework_prompt=("smolagents.tools_names",),
    own_input_tokens=(lambda span: span.get("llm.token_count.prompt"),),
    stack=(lambda span: "smolagents",),
    turn_limit=("smolagents.max_steps",),
)

_TEAM_OPENING = "You can also give tasks to team members.\n"
_MEMBER = re.compile(
    r"^- (?P<tool>\w+): .*(?:\n(?!- ).*)*?\n  - Takes inputs: .*\n  - Returns an output of type: .*"
    r'|^def (?P<function>\w+)\(task: str, additional_args.*(?:\n(?!def ).*)*?\n    """$',
    re.MULTILINE,
)


def split_team(instructions: str) -> tuple[str, dict[str, int]]:
    """Cut the list of managed agents out of the instructions. Return the rest, and each entry's size."""
    start = instructions.find(_TEAM_OPENING)
    members = list(_MEMBER.finditer(instructions, start)) if start >= 0 else []
    if not members:
        return instructions, {}
    heading_chars = (members[0].start() - start) // len(members)
    # A member that is called as a tool also has a definition of about its entry's size, which spans lack.
    chars = {
        each["tool"] or each["function"]: heading_chars + len(each[0]) * (2 if each["tool"] else 1)
        for each in members
    }
    return instructions[:start] + instructions[members[-1].end() :], chars
