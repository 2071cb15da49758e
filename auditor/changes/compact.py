"""Compacting a long context sooner."""

from collections.abc import Iterator
from statistics import median_high
from typing import ClassVar, Self

from auditor.changes.change import LESS_CONTEXT, Change, Trials, whole_number
from auditor.changes.known import Known
from auditor.replay.calibration import Calibration
from auditor.replay.edit.compaction import compacted
from auditor.replay.script import SUMMARY_TOKENS, Script, Window
from reports.numbers import count, tokens

_POINTS_TOKENS = (50_000, 75_000, 100_000, 125_000, 150_000, 200_000, 300_000, 500_000)
_LEAST_ROOM_TOKENS = 40_000  # for work between two summaries; with less, the agent would do little but reread


class Compact(Change, frozen=True):
    kind: ClassVar[str] = "compact"
    takes_one_value: ClassVar[bool] = True

    tokens: int

    def apply(self, script: Script, learnt: Calibration) -> Script:
        changed = {}
        for index, thread in script.of(self.agents):
            if max(thread.prompt_sizes()) > self.tokens:
                left_tokens = thread.window.left_tokens if thread.window else SUMMARY_TOKENS
                changed[index] = compacted(thread, Window(self.tokens, True, left_tokens), is_planned=True)
        return script.with_threads(changed)

    @classmethod
    def parse(cls, names: str, value: str | None, known: Known) -> list[Self]:
        return [cls(known.agents_named(names), whole_number(value, "compact:AGENT=100000"))]

    @classmethod
    def propose(cls, known: Known) -> Iterator[tuple[Self, ...]]:
        sizes = {agent: [each.prompt_sizes() for each in its] for agent, its in known.threads.items()}
        long = [agent for agent, its in sizes.items() if max(map(max, its)) > _POINTS_TOKENS[0]]
        for agents in known.settable(cls.kind, long, str(_POINTS_TOKENS[2])):
            threads = [thread for agent in agents for thread in known.threads[agent]]
            restart_tokens = median_high(
                thread.prompt_sizes()[0] + (thread.window.left_tokens if thread.window else SUMMARY_TOKENS)
                for thread in threads
                if max(thread.prompt_sizes()) > _POINTS_TOKENS[0]
            )
            largest = max(max(each) for agent in agents for each in sizes[agent])
            points = (
                each for each in _POINTS_TOKENS if restart_tokens + _LEAST_ROOM_TOKENS <= each < largest
            )
            yield tuple(
                cls(agents, each) for each in points if known.setting(cls.kind, agents, str(each)).possible
            )

    @property
    def value(self) -> str:
        return str(self.tokens)

    @property
    def trials(self) -> Trials:
        return LESS_CONTEXT

    def suits_a_roadmap(self, known: Known) -> bool:
        return True

    def title(self, known: Known) -> str:
        return f"Compact {known.named(self.agents)} at {self.tokens:,} tokens"

    def detail(self, known: Known) -> str:
        peaks = [max(each.prompt_sizes()) for agent in self.agents for each in known.threads.get(agent, ())]
        return (
            f"{count(sum(peak > self.tokens for peak in peaks), 'context')} grew beyond that, up to "
            f"{tokens(max(peaks, default=0))} tokens. Each summary is paid for, with a cold cache after it, "
            "and reading again the files that are then edited."
        )
