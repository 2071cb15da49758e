"""What spans say of how a thread and a run ended."""

from typing import Literal

from auditor.model import Outcome
from auditor.readers.spans.structure.agent import Agent
from auditor.readers.spans.structure.tree import NO_PARENT, Tree


def thread_ending(agent: Agent) -> Outcome | Literal["closed"] | None:
    if agent.unmarked:
        return None
    return "closed" if agent.outcome == "ok" else agent.outcome


def run_ending(tree: Tree, agents: list[Agent]) -> Outcome | None:
    """The failure of a span round the last agent: a graph's limit, or a fault in the code between agents."""
    tops = [agent.span for agent in agents if agent.host is None and not agent.aside]
    last = max(tops, key=lambda span: span.finish, default=None)
    index = next((index for index, span in enumerate(tree.spans) if span is last), NO_PARENT)
    while index != NO_PARENT and (index := tree.parents[index]) != NO_PARENT:
        if tree.spans[index].outcome in ("error", "limit", "interrupted"):
            return tree.spans[index].outcome
    return None
