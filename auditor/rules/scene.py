"""One run, indexed for the rules' `watch` functions."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from auditor.evidence.waste import Waste
from auditor.model import Crossing, ModelCall, Run, Thread, ToolCall
from auditor.probes.answers import REFUSALS, status_word
from auditor.rules.observation import Spend
from auditor.rules.timeline import Timeline
from auditor.system.effects import Effects
from auditor.system.model import Agent, System
from reports.audit.findings import Evidence


class Scene:
    """A run with lookups by thread index.

    `into` maps a thread to the crossing that started it, `out_of` to the crossings that it starts, and `work`
    to its tool calls, other than those that delegate, poll or answer.
    """

    def __init__(self, run: Run, system: System) -> None:
        self.run, self.system = run, system
        self.effects = Effects(system)
        self.threads = _judged_threads(run)
        self.crossings = [crossing for crossing in run.crossings if crossing.parent in self.threads]
        self.into = {crossing.child: crossing for crossing in self.crossings if crossing.child is not None}
        self.out_of: dict[int, list[Crossing]] = {}
        for crossing in self.crossings:
            self.out_of.setdefault(crossing.parent, []).append(crossing)
        self._waves: dict[int, list[list[Crossing]]] = {}
        self.work = {
            index: [tool for tool in thread.tool_calls() if tool.role == "work"]
            for index, thread in self.threads.items()
        }

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.run)

    def waves(self, parent: int) -> list[list[Crossing]]:
        """Group the crossings that thread `parent` starts, with concurrent children in the same list."""
        if parent not in self._waves:
            waves: list[list[Crossing]] = []
            for crossing in self.out_of.get(parent, ()):
                if waves and _joins(crossing, waves[-1][-1]):
                    waves[-1].append(crossing)
                elif crossing.kind != "handoff":
                    waves.append([crossing])
            self._waves[parent] = waves
        return self._waves[parent]

    def described(self) -> Iterator[tuple[int, Thread, Agent]]:
        """Yield (index, thread, description entry) for each thread whose agent is described."""
        for index, thread in self.threads.items():
            if agent := self.system.agents.get(thread.agent):
                yield index, thread, agent

    def parent(self, crossing: Crossing) -> Thread:
        return self.run.threads[crossing.parent]

    def child(self, crossing: Crossing) -> Thread | None:
        """Return the thread of the crossing's child, or `None` if the child left no log."""
        thread = None if crossing.child is None else self.threads.get(crossing.child)
        return thread if thread and (thread.calls or thread.loose_tools or thread.failed_requests) else None

    def work_of(self, crossing: Crossing) -> Waste | None:
        """Return a `Waste` that marks all the child's model calls, or `None` if it has no thread."""
        return None if crossing.child is None else Waste(threads=(crossing.child,))

    def place(self, of: Crossing | ModelCall | ToolCall | Thread) -> Evidence:
        if isinstance(of, Thread):
            steps: Sequence[ModelCall | ToolCall] = of.calls or of.loose_tools
            file, line = (steps[0].file, steps[0].line) if steps else (0, 0)
        else:
            file, line = of.file, of.line
        return Evidence(self.run.files[file] if file < len(self.run.files) else "", line, self.run.id)

    def refusal(self, crossing: Crossing) -> str | None:
        """Return the status in the child's answer if it says that the task was not done, or else `None`.

        Such a status is "partial", "blocked", "unknown", or one of the `refusals` in the agent's description.
        """
        status = crossing.answer.status if crossing.answer else None
        if status is None or status in REFUSALS:
            return status
        agent = self.system.agents.get(crossing.agent)
        return status if agent and status in map(status_word, agent.refusals) else None


def _joins(crossing: Crossing, before: Crossing) -> bool:
    """Whether `crossing` ran at the same time as `before`, the previous crossing of the same parent."""
    if crossing.asked_at is not None and crossing.asked_at == before.asked_at:
        return True
    # A child that was resumed later has a late end, although its parent already had the first result.
    returned = before.returned_at is not None and before.returned_at <= (crossing.asked_at or -1)
    if (returned and not before.background) or crossing.start_s is None or before.end_s is None:
        return False
    return crossing.start_s < before.end_s


def _judged_threads(run: Run) -> dict[int, Thread]:
    """Return the threads that the rules judge, by index.

    That leaves out a coding agent's own background work, such as a warm-up or a compaction. It also leaves
    out stray threads of an agent that was started but left no log, which would look idle.
    """
    unlogged = {crossing.agent for crossing in run.crossings if crossing.child is None}
    linked = {0, *(crossing.child for crossing in run.crossings)}
    return {
        index: thread
        for index, thread in enumerate(run.threads)
        if not thread.housekeeping and (index in linked or thread.agent not in unlogged)
    }


def spend_of(calls: Sequence[ModelCall], loose_tools: Sequence[ToolCall], failed_requests: int) -> Spend:
    tools = [*loose_tools, *(tool for call in calls for tool in call.tools)]
    counted = [c.input_tokens + (c.output_tokens or 0) for c in calls if c.input_tokens is not None]
    seconds = None
    if calls and (start_s := calls[0].start_s) is not None and (end_s := calls[-1].end_s) is not None:
        end_s = max([end_s, *(tool.end_s for tool in calls[-1].tools if tool.end_s is not None)])
        seconds = max(0.0, end_s - start_s - sum([call.waited_s for call in calls[1:]]))
    turns_shown = (calls or failed_requests) and not any(call.aggregate for call in calls)
    return Spend(
        turns=len(calls) + failed_requests if turns_shown else None,
        tool_calls=sum([tool.role != "control" for tool in tools]),
        tokens=sum(counted) if calls and len(counted) == len(calls) else None,
        seconds=seconds,
        errors=failed_requests + sum([tool.outcome == "error" for tool in tools]),
    )
