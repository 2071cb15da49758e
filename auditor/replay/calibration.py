"""The parameters of the replay, which are measured on a sample of the runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.model import Run
from auditor.pricing import Pricer
from auditor.replay.learn.agent_prompts import AgentPrompts, measure_agent_prompts
from auditor.replay.learn.engines import Engines
from auditor.replay.learn.fits import Fits, fit
from auditor.replay.prepare.run import prepare
from auditor.replay.script import Script
from auditor.system.effects import Effects
from auditor.system.model import System


@dataclass(frozen=True)
class Calibration:
    """Everything that a worker needs to replay any run.

    It holds the system's description and what was measured on a sample: tokens per character, latency,
    context windows and each agent's prompt.
    """

    system: System
    fits: Fits
    agent_prompts: AgentPrompts

    @cached_property
    def engines(self) -> Engines:
        return Engines(Pricer(self.system.models), self.fits)

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.system)

    def added_tokens(self, host: str, guests: frozenset[str]) -> int:
        """Return how much the first prompt of `host` grows when the agents `guests` are collapsed into it."""
        if (host, guests) not in self._added_tokens:
            self._added_tokens[host, guests] = self.agent_prompts.added_tokens(host, guests) if guests else 0
        return self._added_tokens[host, guests]

    @cached_property
    def _added_tokens(self) -> dict[tuple[str, frozenset[str]], int]:
        return {}

    def __reduce__(self) -> tuple[type["Calibration"], tuple[System, Fits, AgentPrompts]]:
        return Calibration, (self.system, self.fits, self.agent_prompts)  # omits the caches


def calibrate(runs: Sequence[Run], system: System) -> tuple[Calibration, list[Script]]:
    """Return a calibration measured on `runs`, and the runs' scripts, which it has to build anyway."""
    fits = fit(runs)
    engines = Engines(Pricer(system.models), fits)
    effects = Effects(system)
    scripts = [prepare(run, engines, effects) for run in runs]
    return Calibration(system, fits, measure_agent_prompts(scripts, fits, system)), scripts
