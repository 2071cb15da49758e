"""Run an agent on another model."""

from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, Self

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.changes.smaller_model import one_step_down, price_share, shown_name
from auditor.replay.calibration import Calibration
from auditor.replay.edit.model import on_model
from auditor.replay.script import Script
from reports.audit.change import ChangeSpec
from reports.audit.real_trials import EvidenceName

_FAILING = "A model that gives up early looks like a saving, so compare scores as well as cost."


class ChangeModel(Change, frozen=True):
    kind: ClassVar[str] = "model"
    order_title: ClassVar[str] = "Run {agents} on {value}"
    order_result: ClassVar[str] = "only {value} among the models of {agents}"
    takes_one_value: ClassVar[bool] = True

    model: str

    def apply(self, script: Script, calibration: Calibration) -> Script:
        indices = (index for agent in self.agents for index in script.by_agent.get(agent, ()))
        threads = {index: thread for index in indices if (thread := script.threads[index])}
        return script.with_threads(
            {
                at: on_model(thread, self.model, script.run, calibration.engines)
                for at, thread in threads.items()
            }
        )

    def can_replay(self, script: Script) -> bool:
        return True

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        if not spec.value:
            raise ChangeError("it needs a model", example=ChangeSpec(cls.kind, ("AGENT",), "gpt-4.1-mini"))
        agents = context.checked_agents(spec.agents)
        if context.calibration.engines.pricer.rates(spec.value) is None:
            raise ChangeError(
                f"{spec.value!r} has no price. Use the model's full public name, "
                "or give its prices under `models` in the description.",
                starts_with_name=True,
            )
        return [cls(agents, spec.value)]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        """Propose the next smaller model, separately for subagents that report back and for other agents."""
        pricer = context.calibration.engines.pricer
        seen = {
            step.engine.name
            for threads in context.threads.values()
            for thread in threads
            for step in thread.steps
        }
        agents_by_move: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
        forks = {edge[1] for edge, crossings in context.crossings.items() if crossings.kind == "fork"}
        for agent in sorted(context.threads.keys() - forks):  # a fork has its parent's model
            current = context.usual_model(agent)
            if current and (cheaper := one_step_down(current, sorted(filter(None, seen)), pricer)):
                agents_by_move[not _is_helper(agent, context), pricer.listed_name(current), cheaper].append(
                    agent
                )
        for (_, _, cheaper), agents in sorted(agents_by_move.items()):
            yield from ((cls(group, cheaper),) for group in context.settable(cls.kind, agents, cheaper))

    @property
    def value(self) -> str:
        return self.model

    def evidence(self, context: ChangeContext) -> EvidenceName:
        pricer = context.calibration.engines.pricer
        today = filter(None, map(context.usual_model, self.agents))
        is_cheaper = any(price_share(self.model, model, pricer) < 1 for model in today)
        return "cheaper_model" if is_cheaper else "other_model"

    def title(self, context: ChangeContext) -> str:
        name = shown_name(self.model, context.calibration.engines.pricer)
        return f"Run {context.named(self.agents)} on {name}"

    def detail(self, context: ChangeContext) -> str:
        current = shown_name(context.usual_model(self.agents[0]), context.calibration.engines.pricer)
        return f"In place of {current}."

    def notes(self, context: ChangeContext) -> list[str]:
        notes = ["Another model is assumed to take the same steps and count the same tokens.", _FAILING]
        if not self.is_timed(context):
            notes.append(f"The time is unknown: the traces do not show how fast {self.model} is.")
        return notes

    def is_timed(self, context: ChangeContext) -> bool:
        return self.model in context.calibration.fits.latency

    @property
    def action_kind(self) -> str:
        return "change_model"


def _is_helper(agent: str, context: ChangeContext) -> bool:
    """Whether the agent reports to another agent, which can catch its mistakes."""
    graph = context.graph
    return agent not in graph.roots and graph.onward.isdisjoint(graph.into.get(agent, ()))
