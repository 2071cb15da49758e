"""Build each crossing: when it was asked for and returned, and what went in and out."""

from bisect import bisect_left
from collections import Counter

from msgspec.structs import replace

from auditor.model import Answer, Brief, Crossing, ModelCall, ToolCall
from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.boundaries import SLACK_S


def find_crossings(agents: list[TracedAgent], threads: list[TracedAgent]) -> list[Crossing]:
    """Return a run's crossings, in order of start: one for each agent that has a parent.

    A child that left no spans gets one too, from the tool call that started it. `agents` are all the run's
    agents. `threads` are those that have a thread, in the order of the run's threads.
    """
    finder = _Finder(agents, threads)
    found = [finder.into(agent, agent.parent) for agent in agents if agent.parent]
    used = {id(agent.asked[1]) for agent in agents if agent.asked}
    for agent in threads:
        for span in agent.tools:
            if span.tool and span.tool.delegate and id(agent.askers[id(span)][1]) not in used:
                found.append(finder.without_log(agent, span))
                used.add(id(agent.askers[id(span)][1]))
    return sorted(found, key=lambda crossing: crossing.start_s or 0.0)


class _Finder:
    def __init__(self, agents: list[TracedAgent], threads: list[TracedAgent]) -> None:
        self._threads = {agent: index for index, agent in enumerate(threads)}
        self._calls = {id(call): index for agent in threads for index, call in enumerate(agent.calls)}
        self._children_of_tool = Counter(id(agent.tool) for agent in agents)
        self._held_chars: dict[TracedAgent, int | None] = {}

    def into(self, agent: TracedAgent, parent: TracedAgent) -> Crossing:
        """Return the crossing from `parent` into `agent`."""
        span = agent.span
        crossing = Crossing(
            self._threads[parent], agent.name, self._threads.get(agent), agent.kind, agent.outcome
        )
        crossing.file, crossing.line = span.file, span.line
        crossing.start_s, crossing.end_s = span.start_s, max(span.finish, agent.worked_until_s) or None
        crossing.brief = agent.prompt.brief if agent.prompt else None
        if agent.kind == "stage":
            self._held_chars[agent] = held_chars = self._passed_on_chars(parent)
            crossing.brief = _at_most(crossing.brief, held_chars)
            crossing.answer = _answer(agent) if agent.followed else None
            return crossing
        if agent.asked:
            self._ask(crossing, *agent.asked)
        self._return(crossing, parent, agent.worked_until_s)
        if agent.kind == "handoff" and crossing.returned_at is None:
            crossing.brief = None
            return crossing
        if agent.kind == "handoff":  # but the sender goes on afterwards
            crossing.kind = "call" if agent.prompt and agent.prompt.has_history is False else "fork"
        elif _inherits(agent, parent):
            crossing.kind = "fork"
        crossing.answer = _answer(agent)
        if agent.asked:
            crossing.brief = _at_most(crossing.brief, agent.asked[1].arguments_chars)
        if agent.tool and self._children_of_tool[id(agent.tool)] == 1:
            self._as_its_tool_shows(crossing, agent.tool, parent, agent.worked_until_s)
        elif agent.asked and agent.tool is None and agent.kind == "call":
            agent.asked[1].outcome = crossing.outcome
        return crossing

    def without_log(self, parent: TracedAgent, span: Span) -> Crossing:
        """Return the crossing for `span`, a tool call by `parent` that started a child with no spans."""
        assert span.tool
        crossing = Crossing(self._threads[parent], span.tool.delegate or "", file=span.file, line=span.line)
        self._ask(crossing, *parent.askers[id(span)])
        self._return(crossing, parent, span.finish)
        self._as_its_tool_shows(crossing, span, parent, span.finish)
        return crossing

    def _passed_on_chars(self, stage: TracedAgent) -> int | None:
        """Return the most characters that `stage`, an agent in a pipeline, can pass to the next agent.

        That is the pipeline's task plus every answer so far. Return None if one of those answers was not
        logged.
        """
        task, answer = stage.prompt.brief if stage.prompt else None, _answer(stage)
        before = self._held_chars.get(stage, task.chars if task else 0)
        return None if before is None or answer is None else before + answer.chars

    def _ask(self, crossing: Crossing, asker: ModelCall | None, call: ToolCall) -> None:
        call.role = "delegate"
        if asker:
            crossing.asked_at = self._calls[id(asker)]
            crossing.tool_at = next(index for index, tool in enumerate(asker.tools) if tool is call)

    def _return(self, crossing: Crossing, parent: TracedAgent, end_s: float) -> None:
        """Record on `crossing` when `parent` got the result of a child that finished at `end_s`.

        `returned_at` becomes the index of the parent's first model call after that, or None if it made none.
        `background` becomes whether the parent made calls while the child ran.
        """
        earliest = 0 if crossing.asked_at is None else crossing.asked_at + 1
        after = bisect_left(parent.requests, end_s - SLACK_S, earliest, key=lambda span: span.begin)
        crossing.returned_at = after if after < len(parent.requests) else None
        crossing.background = after > earliest and parent.requests[after - 1].begin > (
            crossing.start_s or end_s
        )

    def _as_its_tool_shows(
        self, crossing: Crossing, span: Span, parent: TracedAgent, worked_until_s: float
    ) -> None:
        """Update `crossing` from `span`, the tool call with which `parent` ran the child.

        That span shows what the parent really sent and received. It gives the brief (the child's task),
        answer, outcome and times. If the span ended before `worked_until_s`, when the child finished, it only
        launched the child, and only the brief is set.
        """
        use, call = span.tool, parent.askers[id(span)][1]
        assert use
        crossing.brief = use.brief or crossing.brief
        if crossing.brief is None and call.arguments_chars and call.arguments_print is not None:
            crossing.brief = Brief(call.arguments_chars, call.arguments_print)
        if span.finish + SLACK_S < worked_until_s:
            return  # the tool only launched the child, which ran on in the background
        crossing.start_s, crossing.end_s = span.start_s, span.end_s
        if crossing.outcome in ("ok", "unfinished"):
            crossing.outcome = call.outcome
        call.outcome = crossing.outcome
        if use.answer:
            crossing.answer = use.answer
        elif call.result_chars is not None and call.result_print is not None and not use.hands_off:
            received = Answer(call.result_chars, call.result_print)
            written = crossing.answer if crossing.outcome == "ok" else None
            crossing.answer = replace(written, chars=received.chars) if written else received


def _answer(agent: TracedAgent) -> Answer | None:
    request = agent.requests[-1].request if agent.requests else None
    if request is None or request.reply is None:
        return None
    # Structured output is often a tool call that nothing runs.
    for call in agent.calls[-1].tools if request.reply.answer is None else ():
        if call.role == "control" and call.arguments_chars and call.arguments_print is not None:
            return Answer(call.arguments_chars, call.arguments_print)
    return request.reply.answer


def _at_most(brief: Brief | None, written_chars: int | None) -> Brief | None:
    """Return `brief`, the summary of a child's task, with its size capped at `written_chars`.

    That is how much the parent's model wrote; code loaded the rest of the child's first message. If either
    argument is None, `brief` is returned as it is.
    """
    if brief and written_chars is not None and written_chars < brief.chars:
        return replace(brief, chars=written_chars)
    return brief


def _inherits(agent: TracedAgent, parent: TracedAgent) -> bool:
    """Whether the agent starts from its parent's history: it has replies, and the same first message."""
    child_prompt, parent_prompt = agent.prompt, parent.prompt
    if (
        not child_prompt
        or not parent_prompt
        or not child_prompt.has_history
        or child_prompt.first_message_print is None
    ):
        return False
    return child_prompt.first_message_print == parent_prompt.first_message_print
