"""The facts about each agent that come from the description alone.

They let `check` judge an edit to the agents' definitions when there are no traces.
"""

from msgspec import Struct

from reports.audit.findings import Severity


class Definition(Struct, frozen=True, omit_defaults=True):
    agent: str
    model: str | None = None
    tools: list[str] | None = None
    instructions_tokens: int | None = None  # estimated from the text's length, unless counted
    max_turns: int | None = None
    scoped_from: list[str] = []  # the parents under which this agent passes the permission gate
    findings: dict[str, Severity] = {}  # the severity of each finding, by rule id
