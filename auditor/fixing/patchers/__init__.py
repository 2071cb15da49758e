"""Look up the function that patches a kind of change, by the agent's stack and how it is defined."""

from collections.abc import Iterator

from auditor.fixing.context import CLAUDE_CODE, CODEX, CREWAI, FixContext
from auditor.fixing.job import Patcher
from auditor.fixing.patchers import claude, codex, crewai, python

_BY_STACK = {CLAUDE_CODE: claude.PATCHERS, CODEX: codex.PATCHERS, CREWAI: crewai.PATCHERS}


def patcher_for(context: FixContext, kind: str, agent: str) -> Patcher | None:
    return next((table[kind] for table in _tables(context, agent) if kind in table), None)


def _tables(context: FixContext, agent: str) -> Iterator[dict[str, Patcher]]:
    origin = context.origin(agent)
    if origin.code:  # an argument in code outranks the same key in a file
        yield python.patchers_for(origin.code)
    yield _BY_STACK.get(context.stack_name(agent) or "", {})
