"""The study that the input calls for: of traces, of a design, or of traces with an addition."""

from collections.abc import Sequence
from dataclasses import replace as replace_fields
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from auditor.design.headline import decide_on_design
from auditor.design.labels import as_design, labelled
from auditor.design.loads import sketch_of
from auditor.design.measure import measure_workloads
from auditor.design.section import assumed_section
from auditor.design.trial import Trial, Trials
from auditor.design.turning import corners, keys_of, saving_range
from auditor.rules import check_ignores
from auditor.study import Choices, Study
from auditor.study.choices import chosen
from auditor.study.study import Tools
from auditor.system.model import Agent, System, Workload
from auditor.workers import Workers
from reports.audit.assumed import Assumed
from reports.audit.document import Audit
from reports.audit.savings import Savings
from reports.numbers import rounded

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


class _Design(Trial):
    def __init__(self, system: System) -> None:
        tools: Tools = {}, {}
        self._trials = Trials(sketch_of(system), system, tools)
        super().__init__(self._trials.sketch, {}, system, tools)

    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        audit, trials = super().audit(choices), self._trials
        audit = replace(audit, boundaries=[labelled(each) for each in audit.boundaries])
        names = [name for group in trials.sketch.groups() for name in group]
        assumed = assumed_section(trials, names, audit.boundaries, audit.thresholds, audit.runs_per_month)
        collapsed = frozenset((each.parent, each.child) for each in audit.plan.collapse)
        if changes := chosen(choices or Choices(), collapsed, self.known).changes:

            def saved(trial: Trial) -> Savings:
                return trial.savings(changes)

            touched = {agent for each in changes for agent in each.agents}.union(*collapsed)
            assumed = replace(
                assumed,
                plan_saving_per_run_usd=audit.plan.savings.cost_per_run_usd,
                plan_saving_range_usd=saving_range(
                    trials, corners(trials, keys_of(trials, touched), saved), saved
                ),
            )
        audit = as_design(replace(audit, warnings=self.system.warnings), assumed)
        return replace(audit, decision=decide_on_design(audit, assumed))


class _WithAddition(Study):
    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        audit = super().audit(choices, workers)
        return replace(audit, assumed=self._addition(audit)) if self._added else audit

    @cached_property
    def _added(self) -> list[str]:
        return [
            name
            for name, agent in self.system.agents.items()
            if name not in self.known.agents
            and agent.workload
            and agent.workload.per_run != _NEVER.per_run
            and not agent.workload.unconfirmed
        ]

    @cached_property
    def _trials(self) -> tuple[Trials, Trial]:
        """With the addition, and without it. Both are made of assumed runs, so that only it differs."""
        measured = measure_workloads(self.known.scripts, self.known.learnt)
        described, added = self.system.agents, frozenset(self._added)
        agents = {name: replace(described.get(name, Agent()), workload=its) for name, its in measured.items()}
        system = replace(self.system, agents=agents | {name: described[name] for name in self._added})
        sketch = sketch_of(system, frozenset(measured))
        edges = {edge: kind for edge, kind in sketch.edges.items() if not added.isdisjoint(edge)}
        for edge, crossings in self.known.crossings.items():
            if edge[0] != edge[1] and {*edge} <= measured.keys():
                edges[edge] = "call" if crossings.kind == "fork" else crossings.kind
        sketch = replace_fields(sketch, edges=edges, late=added).with_inherited_models()
        tools = self.known.tools_used, self.known.tools_offered
        return Trials(sketch, self.system, tools), Trial(sketch.without(added), {}, self.system, tools)

    def _addition(self, audit: Audit) -> Assumed:
        trials, without = self._trials
        edges = [edge for edge in trials.sketch.edges if not set(self._added).isdisjoint(edge)]
        scored = [labelled(trials.at({}).boundary(edge, audit.thresholds)) for edge in sorted(edges)]
        found = assumed_section(trials, self._added, scored, audit.thresholds, audit.runs_per_month, without)
        added_usd, today_usd = found.cost_per_run_usd, audit.plan.before.cost_per_run_usd
        share = rounded(added_usd.value / today_usd) if added_usd and today_usd else None
        return replace(found, cost_share=share, notes=[*found.notes, _ASKED_LATE])
