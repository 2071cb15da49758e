"""What the description alone says. With it, `check` can gate an edit to definitions that has no traces."""

from msgspec import Struct

from reports.audit.findings import Severity


class Definition(Struct, frozen=True, omit_defaults=True):
    agent: str
    model: str | None = None
    tools: list[str] | None = None
    instructions_tokens: int | None = None  # estimated from their length, unless they were counted
    max_turns: int | None = None
    scoped_from: list[str] = []  # the parents under which it passes gate 2
    findings: dict[str, Severity] = {}  # by rule
