"""Start agents together that now run one after another."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.replay.calibration import Calibration
from auditor.replay.edit.chain import Chain
from auditor.replay.reads import is_read
from auditor.replay.script import CrossingScript, Script, Step, ThreadScript
from auditor.system.effects import Effects
from reports.audit.change import ChangeSpec

_DEPENDS = "{1} receives the answer of {0}, so they cannot start together."
_LONGEST_GROUP = 50  # every pair is compared


class Parallel(Change, frozen=True):
    kind: ClassVar[str] = "parallel"
    order_title: ClassVar[str] = "Start {agents} together"
    order_result: ClassVar[str] = "that {agents} overlap on the timeline of a run"

    def apply(self, script: Script, calibration: Calibration) -> Script:
        parents = sorted(
            {crossing.logged.parent for crossing in script.crossings if crossing.edge[1] in self.agents}
        )
        longest_s: dict[
            int | None, float
        ] = {}  # by a stage's thread, the longest earlier stage that it overlaps
        changed = {}
        for index in parents:
            if thread := script.threads[index]:
                changed[index] = self._started_together(self._beside_next(thread, index, script, longest_s))
        return script.with_threads(changed)

    def _beside_next(
        self, thread: ThreadScript, index: int, script: Script, longest_s: dict[int | None, float]
    ) -> ThreadScript:
        """Return the thread at `index`, changed so that the agent which code runs next starts alongside it.

        Both must be among this change's agents. `longest_s` maps a thread's index to the seconds of the
        longest earlier thread that it overlaps, and gets an entry for the thread that now starts early.
        """
        if thread.agent not in self.agents or not thread.steps:
            return thread
        last, starts = thread.steps[-1], []
        before_s = max(longest_s.get(index, 0.0), _own_s(thread))
        for crossing in last.starts:
            child = None if crossing.child is None else script.threads[crossing.child]
            if crossing.logged.kind == "stage" and child and child.agent in set(self.agents) - {thread.agent}:
                longest_s[crossing.child] = before_s
                crossing = replace(crossing, overhead_s=-min(before_s, _own_s(child)))
            starts.append(crossing)
        if tuple(starts) == last.starts:
            return thread
        return replace(thread, steps=[*thread.steps[:-1], replace(last, starts=tuple(starts))])

    def _started_together(self, thread: ThreadScript) -> ThreadScript:
        """Return a parent's thread, changed so that it starts this change's agents at the same time.

        Consecutive model calls that do nothing but start those agents are merged into one.
        """
        if sum(crossing.returns and crossing.edge[1] in self.agents for crossing in thread.started()) < 2:
            return thread
        chain = Chain()
        for step in thread.steps:
            if chain.steps and self._only_asks(step) and self._only_asks(last := chain.steps[-1]):
                output_tokens = last.output_tokens + step.output_tokens
                starts = self._at_once(last.starts + step.starts)
                chain.steps[-1] = replace(last, output_tokens=output_tokens, starts=starts)
                chain.skip(step)
            else:
                chain.make(replace(step, starts=self._at_once(step.starts)) if step.starts else step)
        return replace(thread, steps=chain.finish(), opening=self._at_once(thread.opening))

    def _only_asks(self, step: Step) -> bool:
        named = all(crossing.returns and crossing.edge[1] in self.agents for crossing in step.starts)
        return bool(step.starts) and named and not step.uses and not step.call.prompted

    def _at_once(self, crossings: tuple[CrossingScript, ...]) -> tuple[CrossingScript, ...]:
        """Return the crossings in starting order, with those into this change's agents started together."""
        named = [crossing for crossing in crossings if crossing.edge[1] in self.agents]
        moved = [
            replace(crossing, wave=named[0].wave) if crossing in named else crossing for crossing in crossings
        ]
        return tuple(sorted(moved, key=lambda crossing: crossing.wave))

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        (change,) = super().from_spec(spec, context)
        if len(change.agents) < 2:
            raise ChangeError("it needs two agents or more", example=ChangeSpec(cls.kind, ("A", "B")))
        return [change]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        groups = Counter(
            group for script in context.scripts for group in _independent(script, context.calibration.effects)
        )
        taken: set[str] = set()
        for group in sorted(groups, key=lambda group: (-groups[group], group)):
            # A stage that can be followed by several others decides which of them runs.
            decides = any(len(context.graph.out_of[agent]) > 1 for agent in group[:-1])
            always = groups[group] == sum(
                len(script.by_agent.get(group[0], ())) for script in context.scripts
            )
            if always and not decides and taken.isdisjoint(group) and not cls(group).objections(context):
                taken.update(group)
                yield (cls(group),)

    def objections(self, context: ChangeContext) -> list[str]:
        """Return an objection if one of the agents may need another's answer.

        Agents that a boundary links are checked in every run, and other pairs only in the sample.
        """
        for edge in (edge for agent in self.agents for edge in context.graph.out_of.get(agent, ())):
            if edge[1] in self.agents and any(
                crossed.saw_parents_answer for crossed in context.crossings[edge].records
            ):
                return [_DEPENDS.format(*edge)]
        for script in context.scripts:
            threads = [index for agent in self.agents for index in script.by_agent.get(agent, ())]
            for first, second in combinations(sorted(threads)[:_LONGEST_GROUP], 2):
                names = script.agent_of(first), script.agent_of(second)
                if names[0] != names[1] and _needs(second, first, script):
                    return [_DEPENDS.format(*names)]
        return []

    def notes(self, context: ChangeContext) -> list[str]:
        threads = (
            thread
            for script in context.scripts
            for thread in script.run.threads
            if thread.agent in self.agents
        )
        if any(thread.saw_answers_of is None for thread in threads):
            return ["The traces do not show that these agents can do without each other's answers."]
        return []

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        return True

    def title(self, context: ChangeContext) -> str:
        return f"Run {context.named(self.agents)} at once"

    def detail(self, context: ChangeContext) -> str:
        return (
            "They run in turn, none receives another's answer, and their tools appear only to read. "
            "It saves time, and no money."
        )


def _own_s(thread: ThreadScript) -> float:
    """Return the seconds from the start of the thread's first call to the end of its last."""
    if not thread.steps:
        return 0.0
    return sum(step.since_s - step.waited_s for step in thread.steps[1:]) + thread.steps[-1].duration_s


def _needs(later: int, earlier: int, script: Script) -> bool:
    """Whether either of the two threads, given by index, saw the other's answer."""
    threads = script.run.threads
    return earlier in (threads[later].saw_answers_of or ()) or later in (
        threads[earlier].saw_answers_of or ()
    )


def _independent(script: Script, effects: Effects) -> Iterator[tuple[str, ...]]:
    """Yield the agents' names, in order, for each sequence of threads that code runs and that could overlap.

    The threads must only read, must not see each other's answers, and must belong to different agents.
    """

    def is_free(index: int) -> bool:
        thread = script.run.threads[index]
        tools = (tool for tool in thread.tool_calls() if tool.role == "work")
        return thread.saw_answers_of is not None and all(is_read(tool, effects) for tool in tools)

    groups: dict[int, list[int]] = {}  # by their last stage
    for crossing in script.crossings:
        parent, child = crossing.logged.parent, crossing.child
        if crossing.logged.kind == "stage" and child is not None and is_free(parent) and is_free(child):
            group = groups.get(parent, [parent])
            if len(group) < _LONGEST_GROUP and not any(_needs(child, member, script) for member in group):
                groups.pop(parent, None)
                groups[child] = [*group, child]
    for group in groups.values():
        agents = tuple(map(script.agent_of, group))
        if len(set(agents)) == len(agents):
            yield agents
