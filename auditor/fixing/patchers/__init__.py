"""For each kind of file, the changes that it can express."""

from collections.abc import Iterator

from auditor.fixing.client import CLAUDE_CODE, CODEX, CREWAI, Client
from auditor.fixing.job import Patcher
from auditor.fixing.patchers import claude, codex, crewai, python

_BY_STACK = {CLAUDE_CODE: claude.PATCHERS, CODEX: codex.PATCHERS, CREWAI: crewai.PATCHERS}


def patcher_for(client: Client, kind: str, agent: str) -> Patcher | None:
    return next((table[kind] for table in _tables(client, agent) if kind in table), None)


def _tables(client: Client, agent: str) -> Iterator[dict[str, Patcher]]:
    origin = client.origin(agent)
    if origin.code:  # an argument in code outranks the same key in a file
        yield python.patchers_for(origin.code)
    yield _BY_STACK.get(client.stack_name(agent) or "", {})
