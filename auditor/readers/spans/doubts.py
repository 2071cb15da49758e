"""Find signs that a run's spans are incomplete or say too little, to be reported as gaps."""

from collections.abc import Iterator
from itertools import pairwise

from auditor.model import GapKind
from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.tree import NO_PARENT, Tree

CIRCLE = "the parent links of some spans form a circle, which was cut; check what wrote or edited the ids"
NO_CALLS = (
    "a run has agents but no span of a model call, so its tokens and cost are missing; "
    "instrument the model's client as well"
)
FEWER_CALLS = (
    "an agent's span reports more input tokens than its model calls have, so some of their spans are missing "
    "and the totals are too low; export whole traces"
)
NO_PARENTS = "model calls whose parent spans are missing cannot be tied to a boundary; export whole traces"
CLOCKS = (
    "an agent's span lies far outside the span that started it, so the run's time is unknown; "
    "check the clocks and time zones of the services"
)
MAYBE_TWICE = (
    "an agent's span has a sum of tokens and no model calls; if it streamed, they are in traces of their own "
    "and count twice. Run the agent inside a span of your own"
)
_MAF = "microsoft-agent-framework"
NO_NAMES = (
    "Claude Code left out the names of its subagents, so they all count as one; "
    "record with OTEL_LOG_TOOL_DETAILS=1, or pass the session logs instead"
)
NO_AGENTS = (
    "model calls with no agent span around them do not form one growing conversation; "
    "if they belong to several agents, name their spans in `traces.agent_spans`"
)


def doubts(tree: Tree, agents: list[TracedAgent]) -> Iterator[tuple[GapKind, Span, str]]:
    for span in tree.cut:
        yield "doubtful_records", span, CIRCLE
    if agents and not any(agent.requests or agent.failures for agent in agents):
        yield "doubtful_records", agents[0].span, NO_CALLS
    # One root without its parent is usual: the caller was another service.
    several_tops = tree.parents.count(NO_PARENT) > 1
    several_origins = (
        len({agent.missing_parent for agent in agents if not agent.host and not agent.aside}) > 1
    )
    for agent in agents:
        sizes = [usage.input_tokens or 0 for span in agent.requests if (usage := span.usage)]
        claimed = agent.span.notes.own_input_tokens if agent.span.notes else None
        if claimed and claimed > sum(sizes) and len(sizes) == len(agent.requests):
            yield "doubtful_records", agent.span, FEWER_CALLS
        if agent.name in ("Agent", "Task") and agent.tool and agent.tool.name == "claude_code.tool":
            yield "doubtful_records", agent.span, NO_NAMES
        if agent.clock_is_off:
            yield "doubtful_records", agent.span, CLOCKS
        if (
            agent.span.usage
            and agent.requests == [agent.span]
            and agent.span.stack
            and agent.span.stack[0] == _MAF
        ):
            yield "doubtful_records", agent.span, MAYBE_TWICE
        if agent.missing_parent and (several_tops if agent.unmarked else several_origins):
            yield "unlinked_threads", agent.span, NO_PARENTS
        elif agent.unmarked and any(0 < after < before for before, after in pairwise(sizes)):
            yield "doubtful_records", agent.span, NO_AGENTS
