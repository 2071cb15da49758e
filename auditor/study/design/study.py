"""The study that the input calls for: of traces, of a design, or of traces with an addition."""

from collections.abc import Sequence
from dataclasses import replace as replace_fields
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from auditor.rules import check_ignores
from auditor.study import Choices, Study
from auditor.study.choices import chosen
from auditor.study.design.headline import decide_on_design
from auditor.study.design.labels import as_design, labelled, widened
from auditor.study.design.loads import sketch_of
from auditor.study.design.measure import NEAR_SHARE, measure_workloads
from auditor.study.design.scenario import Scenario, Scenarios
from auditor.study.design.section import assumed_section
from auditor.study.design.turning import corners, keys_of, saving_range
from auditor.study.study import Tools
from auditor.system.model import Agent, System, Workload
from auditor.workers import Workers
from reports.audit.assumed import Assumed
from reports.audit.document import Audit
from reports.audit.savings import Savings
from reports.numbers import rounded, usd

_NEVER = Workload(per_run=(0, 0))
_ASKED_LATE = (
    "Today's agents are taken at their means in the traces. A parent asks a new agent in one more turn, "
    "just before it answers. What the new agent's answer makes others do is not priced."
)


def open_study(traces: Sequence[str | Path], system: System, workers: Workers) -> Study:
    workloads = [each.workload for each in system.agents.values() if each.workload]
    if traces and workloads:
        return _WithAddition.from_traces(traces, system, workers)
    if workloads and not any(each.unconfirmed for each in workloads):
        check_ignores(system)
        if (design := _Design(system)).made:
            return design
    return Study.from_traces(traces, system, workers)


class _Design(Scenario):
    def __init__(self, system: System) -> None:
        tools: Tools = {}, {}
        self._scenarios = Scenarios(sketch_of(system), system, tools)
        super().__init__(self._scenarios.sketch, {}, system, tools)

    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        audit, scenarios = super().audit(choices), self._scenarios
        audit = replace(audit, boundaries=[labelled(each, len(self.made)) for each in audit.boundaries])
        names = [name for group in scenarios.sketch.groups() for name in group]
        assumed = assumed_section(scenarios, names, audit.boundaries, audit.thresholds, audit.runs_per_month)
        collapsed = frozenset((each.parent, each.child) for each in audit.plan.collapse)
        if changes := chosen(choices or Choices(), collapsed, self.context).changes:

            def saved(scenario: Scenario) -> Savings:
                return scenario.savings(changes)

            touched = {agent for each in changes for agent in each.agents}.union(*collapsed)
            assumed = replace(
                assumed,
                plan_saving_per_run_usd=audit.plan.savings.cost_per_run_usd,
                plan_saving_range_usd=saving_range(
                    scenarios, corners(scenarios, keys_of(scenarios, touched), saved), saved
                ),
            )
        audit = as_design(self._with_ranges(replace(audit, warnings=self.system.warnings)), assumed)
        return replace(audit, decision=decide_on_design(audit, assumed))

    def _with_ranges(self, audit: Audit) -> Audit:
        """Each action and step is priced for the cheapest and the dearest workloads too."""
        steps, done = [], list[str]()
        for step in audit.roadmap.steps:
            steps.append(replace(step, savings=self._ranged(step.savings, step.change, done)))
            done.append(step.change)
        actions = [
            replace(each, savings=self._ranged(each.savings, each.change, [])) for each in audit.actions
        ]
        return replace(audit, actions=actions, roadmap=replace(audit.roadmap, steps=steps))

    def _ranged(self, savings: Savings, spec: str | None, before: list[str]) -> Savings:
        if not spec or not self._scenarios.sketch.open_keys:
            return savings
        base, changes = (
            chosen(Choices(frozenset(), changes=tuple(specs)), frozenset(), self.context).changes
            for specs in (before, [*before, spec])
        )
        span = saving_range(
            self._scenarios, self._scenarios.extremes, lambda scenario: scenario.savings(changes, base)
        )
        return widened(savings, span, len(self.made))


class _WithAddition(Study):
    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        audit = super().audit(choices, workers)
        return replace(audit, assumed=self._addition(audit)) if self._added else audit

    @cached_property
    def _added(self) -> list[str]:
        return [
            name
            for name, agent in self.system.agents.items()
            if name not in self.traced_agents
            and agent.workload
            and agent.workload.per_run != _NEVER.per_run
            and not agent.workload.unconfirmed
        ]

    @cached_property
    def _scenarios(self) -> tuple[Scenarios, Scenario]:
        """With the addition, and without it. Both are made of assumed runs, so that only it differs."""
        measured = measure_workloads(self.context.scripts, self.context.calibration)
        described, added = self.system.agents, frozenset(self._added)
        agents = {name: replace(described.get(name, Agent()), workload=its) for name, its in measured.items()}
        system = replace(self.system, agents=agents | {name: described[name] for name in self._added})
        sketch = sketch_of(system, frozenset(measured))
        edges = {edge: kind for edge, kind in sketch.edges.items() if not added.isdisjoint(edge)}
        for edge, crossings in self.context.crossings.items():
            if edge[0] != edge[1] and {*edge} <= measured.keys():
                edges[edge] = "call" if crossings.kind == "fork" else crossings.kind
        sketch = replace_fields(sketch, edges=edges, late=added).with_inherited_models()
        tools = self.context.tools_used, self.context.tools_offered
        return Scenarios(sketch, self.system, tools), Scenario(sketch.without(added), {}, self.system, tools)

    def _addition(self, audit: Audit) -> Assumed:
        scenarios, without = self._scenarios
        edges = [edge for edge in scenarios.sketch.edges if not set(self._added).isdisjoint(edge)]
        scored = [
            labelled(scenarios.at({}).boundary(edge, audit.thresholds), len(scenarios.at({}).made))
            for edge in sorted(edges)
        ]
        found = assumed_section(
            scenarios, self._added, scored, audit.thresholds, audit.runs_per_month, without
        )
        added_usd, today_usd = found.cost_per_run_usd, audit.plan.before.cost_per_run_usd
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
