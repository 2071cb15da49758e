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
    """Cut smolagents' list of managed agents out of the instructions.

    Return the remaining instructions, and a map from each managed agent's name to the characters that it adds
    to the prompt.
    """
    start = instructions.find(_TEAM_OPENING)
    members = list(_MEMBER.finditer(instructions, start)) if start >= 0 else []
    if not members:
        return instructions, {}
    heading_chars = (members[0].start() - start) // len(members)
    # A member that is called as a tool also has a definition of about its entry's size, which spans lack.
    chars = {
        member["tool"] or member["function"]: heading_chars + len(member[0]) * (2 if member["tool"] else 1)
        for member in members
    }
    return instructions[:start] + instructions[members[-1].end() :], chars
