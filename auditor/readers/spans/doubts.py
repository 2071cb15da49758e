"""Find signs that a run's spans are incomplete or say too little, to be reported as gaps."""

from collections.abc import Iterator
from itertools import pairwise

from auditor.model import GapKind
from auditor.model.gaps import GapCode
from auditor.readers.spans.models import is_for_media
from auditor.readers.spans.span import CountDoubt, Span
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.extent import IDLE_S
from auditor.readers.spans.structure.names import is_transfer
from auditor.readers.spans.structure.tree import NO_PARENT, Tree, by_start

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
NO_HANDOFF = (
    "a tool hands off, but no span marks an agent, so several agents may be read as one; "
    "log the spans' inputs, or name the agents' spans in `traces.agent_spans`"
)
LATE = (
    "spans start well after all those before them ended, and are read as a part of the same run; "
    "if these are several runs, start a trace for each"
)
NO_LINKS = (
    "AutoGen starts a trace for each message, and these have no span links, so each agent's turn is read as "
    "a run with no boundary; export the links too, or run the team inside a span of your own"
)
OVERWRITTEN = (
    "LiteLLM wrote its requests over its caller's span, so only the last of them has counts and the totals "
    "may be too low; record with USE_OTEL_LITELLM_REQUEST_SPAN=true"
)
CACHED = (
    "a response cache answered these requests, so they are left out of the calls and the cost; "
    "turn it off to measure the system"
)
UNCOUNTED_EMBEDDINGS = "embedding requests have no token count, so the cost leaves them out"
JUDGE_INSIDE = "an evaluator runs inside an agent, so its model calls are billed to the system"
MEDIA = (
    "the model handles audio or images, but the span does not count those tokens apart, so they are priced "
    "as text and the cost may be several times too low"
)
_COUNTS: dict[CountDoubt, str] = {
    "cache": "the counts do not settle whether the input includes the cache; the likelier reading is "
    "assumed, so compare the bill with the provider's",
    "surplus": "a call's total is above its input and output, and the surplus is billed as reasoning",
    "total": "a call's input and output do not add up to its own total; they are billed as logged, so "
    "compare the bill with the provider's",
    "chunks": "a call's input count was summed over the chunks of its stream, so it is divided by their "
    "number; update the instrumentation",
    "above_prompt": "a call's input count is far larger than its prompt as logged, and is billed as it "
    "stands; either a part of the prompt is not logged, or the count was summed over a stream's chunks",
}
# The gap code for each reason that a later check looks for.
CODES: dict[str, GapCode] = {_COUNTS["total"]: "counts_disagree"}


def doubts(tree: Tree, agents: list[TracedAgent]) -> Iterator[tuple[GapKind, Span, str]]:
    """Yield (gap kind, span, reason) for each sign that the trace is incomplete or misleading."""
    for span in tree.cut:
        yield "doubtful_records", span, CIRCLE
    yield from (("doubtful_records", span, reason) for span, reason in _span_doubts(tree))
    lacks_calls = agents and not any(agent.requests or agent.failures for agent in agents)
    if lacks_calls and all(span.kind != "cached" for span in tree.spans):
        yield "doubtful_records", agents[0].span, NO_CALLS
    if (late := _after_a_pause(tree)) and not any(agent.clock_is_off for agent in agents):
        yield "doubtful_records", late, LATE
    if len(agents) == 1 and _lost_its_link(tree.spans[0]):
        yield "doubtful_records", tree.spans[0], NO_LINKS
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
        if len(agents) == 1 and agent.unmarked and _hands_off(agent):
            yield "doubtful_records", agent.span, NO_HANDOFF
        if agent.missing_parent and (several_tops if agent.unmarked else several_origins):
            yield "unlinked_threads", agent.span, NO_PARENTS
        elif agent.unmarked and any(0 < after < before for before, after in pairwise(sizes)):
            yield "doubtful_records", agent.span, NO_AGENTS


def _span_doubts(tree: Tree) -> Iterator[tuple[Span, str]]:
    in_evaluator = set()
    for index, (span, parent) in enumerate(zip(tree.spans, tree.parents, strict=True)):
        if parent in in_evaluator or (span.notes and span.notes.eval_part == "evaluator"):
            in_evaluator.add(index)
        if span.kind == "model" and span.request and (usage := span.request.usage):
            if usage.doubt:
                yield span, _COUNTS[usage.doubt]
            if usage.media is None and is_for_media(span.request.model):
                yield span, MEDIA
            if index in in_evaluator:
                yield span, JUDGE_INSIDE
        elif span.kind == "cached":
            yield span, CACHED
        elif span.kind == "embedding" and span.usage is None and span.outcome == "ok":
            yield span, UNCOUNTED_EMBEDDINGS
        if span.notes and span.notes.overwritten and not _has_every_request(span, tree):
            yield span, OVERWRITTEN


def _lost_its_link(root: Span) -> bool:
    """Whether the root span delivers an AutoGen message but has no parent or link to the sender."""
    is_delivery = root.name.startswith(("autogen publish ", "autogen send "))
    return is_delivery and not root.parent and not (root.notes and root.notes.link)


def _has_every_request(caller: Span, tree: Tree) -> bool:
    requests = [span for span in tree.spans if span.parent == caller.id and span.kind == "model"]
    return bool(requests) and all(span.usage for span in requests)


def _hands_off(agent: TracedAgent) -> bool:
    """Whether the agent made another model call after a tool whose name suggests a handoff."""
    last_s = max((span.begin for span in agent.requests), default=0.0)
    return any(span.tool and is_transfer(span.tool.call.name) and span.begin < last_s for span in agent.tools)


def _after_a_pause(tree: Tree) -> Span | None:
    """Return the first span that begins after the trace's root has ended and nothing has run for `IDLE_S`.

    Return None if there is no such span, if neither it nor a later span is a model call, or if the trace has
    several roots or a root with no duration.
    """
    root = tree.spans[0]
    if root.finish == root.begin or (tree.end_s or 0.0) < root.finish + IDLE_S:
        return None
    if tree.parents.count(NO_PARENT) > 1:
        return None
    busy_s, last_call_s = root.finish, max((s.begin for s in tree.spans if s.kind == "model"), default=0.0)
    for span in sorted(tree.spans, key=by_start):
        if busy_s + IDLE_S < span.begin <= last_call_s:
            return span
        busy_s = max(busy_s, span.finish)
    return None
