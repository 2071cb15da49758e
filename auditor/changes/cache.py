"""Turn prompt caching on, or change how long the cache lasts."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import ClassVar, Literal, Self, get_args

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.replay.caching import continues, with_cache
from auditor.replay.calibration import Calibration
from auditor.replay.script import Script, ThreadScript
from reports.audit.change import ChangeSpec

Mode = Literal["on", "5m", "1h"]
_TITLES = {
    "on": "Turn on caching for {}",
    "5m": "Cache for five minutes in {}",
    "1h": "Cache for an hour in {}",
}
_DETAILS = {
    "on": "Its calls repeat the prompt before, and none of that is served from a cache.",
    "5m": "An hour's cache costs more to write, and its calls seldom wait longer than five minutes.",
    "1h": "Its cache often expires during a wait, and the whole prompt is then written again.",
}
_NO_SWITCH = (
    " Caching should be automatic here, so look for a gateway or setting that turns it off, or for text "
    "at the start of the prompt that changes with each call. This is the most that mending it can save."
)
_FEW_SHARE = 0.1


class SetCache(Change, frozen=True):
    kind: ClassVar[str] = "cache"
    order_title: ClassVar[str] = "Set the cache of {agents} to {value}"
    order_result: ClassVar[str] = "it in the cache counts of {agents}, under `runs` in its JSON"
    takes_one_value: ClassVar[bool] = True

    mode: Mode
    starts_cold: bool = False  # assume that other runs do not keep the first prompt cached

    def apply(self, script: Script, calibration: Calibration) -> Script:
        return script.with_threads({index: self._set(thread) for index, thread in script.of(self.agents)})

    def _set(self, thread: ThreadScript) -> ThreadScript:
        changed = with_cache(thread, None if self.mode == "on" else self.mode)
        if not self.starts_cold or changed is thread:
            return changed
        steps = [replace(changed.steps[0], miss_read_tokens=0), *changed.steps[1:]]
        return replace(changed, steps=steps, cache=replace(changed.cache, warm_tokens=0))

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        for mode in get_args(Mode):
            if mode == spec.value:
                return [cls(context.checked_agents(spec.agents), mode)]
        raise ChangeError("it needs =on, =5m or =1h.")

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        """Propose turning caching on for agents without it, and a cache lifetime for those that write to one.

        The lifetimes, five minutes and an hour, are alternatives, and are only proposed for agents on Claude.
        """
        timed = {
            agent: threads
            for agent, threads in context.threads.items()
            if all(map(_shows_its_waits, threads))
        }
        caches = {agent: [thread.cache for thread in threads] for agent, threads in timed.items()}
        uncached = [
            agent
            for agent, agent_caches in caches.items()
            if all(c.is_known and not c.on for c in agent_caches)
        ]
        uncached = [agent for agent in uncached if _holds_conversations(context.threads[agent])]
        writing = [
            agent
            for agent, agent_caches in caches.items()
            if any(c.writes for c in agent_caches) and _is_claude(agent, context)
        ]
        yield from ((cls(agents, "on"),) for agents in context.settable(cls.kind, uncached, "on"))
        for agents in context.settable(cls.kind, writing, "1h"):
            yield cls(agents, "5m"), cls(agents, "1h")

    @property
    def value(self) -> str:
        return self.mode

    def variants(self, context: ChangeContext) -> Mapping[str, Change]:
        cold = replace(self, starts_cold=True)
        return {"other runs no longer keep the first prompt cached": cold} if self.mode == "5m" else {}

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        return self.mode != "on" or self._has_a_switch(context)

    def _has_a_switch(self, context: ChangeContext) -> bool:
        """Whether a setting can turn caching on: the agents all use Claude, and not through a coding agent.

        Providers other than Anthropic cache automatically, and coding agents always request caching.
        """
        return not context.stack.built_in_agents and all(_is_claude(agent, context) for agent in self.agents)

    def title(self, context: ChangeContext) -> str:
        return _TITLES[self.mode].format(context.named(self.agents))

    def detail(self, context: ChangeContext) -> str:
        lacks_switch = self.mode == "on" and not self._has_a_switch(context)
        return _DETAILS[self.mode] + (_NO_SWITCH if lacks_switch else "")


class IdealCache(Change, frozen=True):
    """An internal change that assumes caching in threads whose logs have no cache counts.

    It only widens the range of a saving. A user cannot ask for it.
    """

    kind: ClassVar[str] = "ideal-cache"

    def acts_on(self, script: Script) -> bool:
        return any(thread and thread.sized and not thread.cache.is_known for thread in script.threads)

    def apply(self, script: Script, calibration: Calibration) -> Script:
        unknown = ((at, pair) for at, pair in script.of(script.by_agent) if not pair.cache.is_known)
        return script.with_threads({at: with_cache(thread) for at, thread in unknown})


def _shows_its_waits(thread: ThreadScript) -> bool:
    """Whether the time between the thread's calls is logged, or it has only one call."""
    return len(thread.steps) == 1 or any(step.since_s for step in thread.steps)


def _holds_conversations(threads: list[ThreadScript]) -> bool:
    """Whether nearly every prompt in the threads extends the previous one, judging by their sizes."""
    pairs = [pair for thread in threads for pair in pairwise(thread.steps) if not pair[1].call.compacted]
    return sum(not continues(step, before) for before, step in pairs) < _FEW_SHARE * len(pairs)


def _is_claude(agent: str, context: ChangeContext) -> bool:
    """Whether the agent runs on Claude, the only model family with a choice of cache lifetimes."""
    return "claude" in (context.usual_model(agent) or "")
