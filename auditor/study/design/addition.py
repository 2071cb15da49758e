"""Price the addition of agents, described by their workloads, to a system that has traces."""

from dataclasses import replace as replace_fields
from typing import Self

from msgspec.structs import replace

from auditor.study.advise import Advice
from auditor.study.design.labels import as_assumed
from auditor.study.design.loads import sketch_of
from auditor.study.design.measure import NEAR_SHARE, measure_workloads
from auditor.study.design.scenario import Scenarios
from auditor.study.design.section import assumed_section
from auditor.study.measure import Measured
from auditor.system.model import Agent
from reports.audit.assumed import Assumed
from reports.numbers import rounded, usd

_ASKED_LATE = (
    "Today's agents are taken at their means in the traces. A parent asks a new agent in one more turn, "
    "just before it answers. What the new agent's answer makes others do is not priced."
)


class Addition:
    """Estimates the cost of agents that the description adds to a system whose other agents have traces.

    It generates runs with and without the new agents, so that nothing else differs.
    """

    @classmethod
    def of(cls, measured: Measured) -> Self | None:
        """Return an `Addition` for the agents that have no traces, but have a `workload` in the description.

        A workload does not count if it has unconfirmed guesses, or if its `per_run` is 0. Return `None` if
        there are no such agents, or if no agent has traces.
        """
        traced = measured.traced_agents
        added = [
            name
            for name, agent in measured.intake.system.agents.items()
            if name not in traced
            and agent.workload
            and agent.workload.per_run != (0, 0)
            and not agent.workload.unconfirmed
        ]
        return cls(measured, added) if traced and added else None

    def __init__(self, measured: Measured, added: list[str]) -> None:
        context, system, tools = measured.context, measured.intake.system, measured.intake.real_tools
        workloads = measure_workloads(context.scripts, context.calibration)
        agents = {
            name: replace(system.agents.get(name, Agent()), workload=workload)
            for name, workload in workloads.items()
        }
        agents |= {name: system.agents[name] for name in added}
        sketch, new = sketch_of(replace(system, agents=agents), frozenset(workloads)), frozenset(added)
        edges = {edge: kind for edge, kind in sketch.edges.items() if not new.isdisjoint(edge)}
        for edge, crossings in context.crossings.items():
            if edge[0] != edge[1] and {*edge} <= workloads.keys():
                edges[edge] = "call" if crossings.kind == "fork" else crossings.kind
        sketch = replace_fields(sketch, edges=edges, late=new).with_inherited_models()
        self._added, self._scenarios = added, Scenarios(sketch, system, tools)
        self._without = Scenarios(sketch.without(new), system, tools).at({})
        today_usd = measured.spending.total.known_cost_usd
        self._today_usd = today_usd and today_usd / len(measured.intake.entries)  # per run

    def section(self, advice: Advice) -> Assumed:
        scenarios, without, today_usd = self._scenarios, self._without, self._today_usd
        edges = [edge for edge in scenarios.sketch.edges if not set(self._added).isdisjoint(edge)]
        middle, runs_per_month = scenarios.at({}), advice.estimator.runs_per_month
        scored = [
            as_assumed(middle.boundary(edge, advice.thresholds), middle.run_count) for edge in sorted(edges)
        ]
        found = assumed_section(scenarios, self._added, scored, advice.thresholds, runs_per_month, without)
        added_usd = found.cost_per_run_usd
        share = rounded(added_usd.value / today_usd) if added_usd and today_usd else None
        linked = {name for edge in edges for name in edge}
        notes = [
            f"Nothing leads to {name}, so it is priced alone. Add it to `delegates`, or give it `after`."
            for name in self._added
            if name not in linked
        ]
        if without.cost_usd and today_usd and abs(without.cost_usd / today_usd - 1) > NEAR_SHARE:
            notes.append(
                f"Today's means give {usd(without.cost_usd)} a run against a real {usd(today_usd)}, "
                "so what the addition makes its parent spend is as rough."
            )
        return replace(found, cost_share=share, notes=[*found.notes, *notes, _ASKED_LATE])
