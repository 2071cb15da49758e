"""Compact a long context at a smaller size than the harness would."""

from collections.abc import Iterator
from statistics import median_high
from typing import ClassVar, Self

from auditor.changes.change import Change, whole_number
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.replay.calibration import Calibration
from auditor.replay.edit.compaction import compacted
from auditor.replay.script import SUMMARY_TOKENS, Script, ThreadScript, Window
from reports.audit.change import ChangeSpec
from reports.audit.real_trials import EvidenceName
from reports.numbers import count, tokens

_POINTS_TOKENS = (50_000, 75_000, 100_000, 125_000, 150_000, 200_000, 300_000, 500_000)
_LEAST_ROOM_TOKENS = 40_000  # for work between two summaries; with less, the agent would do little but reread


class Compact(Change, frozen=True):
    kind: ClassVar[str] = "compact"
    order_title: ClassVar[str] = "Compact {agents} at {value} tokens"
    order_result: ClassVar[str] = "the prompts of {agents} staying under about {value} tokens"
    takes_one_value: ClassVar[bool] = True

    tokens: int

    def apply(self, script: Script, calibration: Calibration) -> Script:
        long = ((at, thread) for at, thread in script.of(self.agents) if self._is_long(thread))
        return script.with_threads({at: self._compacted(thread, calibration) for at, thread in long})

    def _is_long(self, thread: ThreadScript) -> bool:
        return max(thread.prompt_sizes()) > self.tokens

    def _compacted(self, thread: ThreadScript, calibration: Calibration) -> ThreadScript:
        window = Window(self.tokens, True, thread.window.left_tokens if thread.window else SUMMARY_TOKENS)
        return compacted(
            thread, window, is_planned=True, reread_tokens=calibration.fits.windows.reread_tokens
        )

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        return [cls(context.checked_agents(spec.agents), whole_number(spec.value, cls.kind, "100000"))]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        sizes = {
            agent: [thread.prompt_sizes() for thread in threads] for agent, threads in context.threads.items()
        }
        long = [agent for agent, by_thread in sizes.items() if max(map(max, by_thread)) > _POINTS_TOKENS[0]]
        for agents in context.settable(cls.kind, long, str(_POINTS_TOKENS[2])):
            threads = [thread for agent in agents for thread in context.threads[agent]]
            restart_tokens = median_high(
                thread.prompt_sizes()[0] + (thread.window.left_tokens if thread.window else SUMMARY_TOKENS)
                for thread in threads
                if max(thread.prompt_sizes()) > _POINTS_TOKENS[0]
            )
            largest = max(max(thread_sizes) for agent in agents for thread_sizes in sizes[agent])
            points = (
                point for point in _POINTS_TOKENS if restart_tokens + _LEAST_ROOM_TOKENS <= point < largest
            )
            yield tuple(
                cls(agents, point)
                for point in points
                if context.setting(cls.kind, agents, str(point)).possible
            )

    @property
    def value(self) -> str:
        return str(self.tokens)

    def evidence(self, context: ChangeContext) -> EvidenceName:
        return "compaction"

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        return True

    def title(self, context: ChangeContext) -> str:
        return f"Compact {context.named(self.agents)} at {self.tokens:,} tokens"

    @property
    def detail_has_counts(self) -> bool:
        return True

    def detail(self, context: ChangeContext) -> str:
        windows = context.calibration.fits.windows
        peaks = [max(thread.prompt_sizes()) for thread in self._threads(context)]
        source = "public sessions" if windows.own_reread_tokens is None else "the compactions in these logs"
        return (
            f"{count(sum(peak > self.tokens for peak in peaks), 'context')} grew beyond that, up to "
            f"{tokens(max(peaks, default=0))} tokens. Each summary is paid for, with a cold cache after it. "
            f"The agent then reads about {tokens(windows.reread_tokens)} tokens again, as in {source}, "
            "or more if it edits more."
        )

    def caveat(self, context: ChangeContext) -> str:
        collapse, calibration = Collapse.of(context.collapsed), context.calibration
        scripts = (self.apply(collapse.apply(script, calibration), calibration) for script in context.scripts)
        by_run = [
            sum(
                step.compacts == "as planned" for _, thread in script.of(self.agents) for step in thread.steps
            )
            for script in scripts
        ]
        if not (times := list(filter(None, by_run))):
            return ""
        usual, most = median_high(times), max(times)
        at_most = f" and at most {_times(most)}" if most > usual else ""
        runs = f"{len(times):,} of {count(len(by_run), 'run')}"
        return (
            f"Compacting would replace the history by a summary in {runs} examined, "
            f"typically {_times(usual)}{at_most}."
        )

    def _threads(self, context: ChangeContext) -> list[ThreadScript]:
        return [thread for agent in self.agents for thread in context.threads.get(agent, ())]


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")
