"""The audit of a system that has no traces, only a workload for each agent."""

from collections.abc import Sequence
from dataclasses import replace as replace_fields
from typing import Self

from msgspec.structs import replace

from auditor.changes import Changes
from auditor.study.advise import Advice
from auditor.study.assemble import assemble
from auditor.study.choices import Choices, ResolvedPlan, resolve_plan
from auditor.study.design.labels import as_assumed, with_range
from auditor.study.design.loads import sketch_of
from auditor.study.design.scenario import Scenario, Scenarios
from auditor.study.design.section import assumed_section
from auditor.study.design.turning import corners, keys_of, saving_range
from auditor.study.read import ToolSets
from auditor.system.model import System
from gates.verdict import Caveat
from reports.audit.assumed import AssumedBoundary
from reports.audit.change import ChangeSpec
from reports.audit.design import Definition
from reports.audit.document import AgentTotals, AuditFacts, Backtest, Coverage, Totals
from reports.audit.outcomes import Outcomes
from reports.audit.savings import Bounds, Savings
from reports.audit.verdicts import ScoredBoundary


class Design:
    """A system without traces, audited on runs generated from its assumed workloads.

    The main figures have every assumption at the middle of its range. Other scenarios give the ranges.
    """

    @classmethod
    def of(cls, system: System) -> Self | None:
        """Return a `Design` that generates runs from the `workload` entries of the description.

        Return `None` if there are no such entries, if any has unconfirmed guesses, or if they generate no
        run.
        """
        workloads = [agent.workload for agent in system.agents.values() if agent.workload]
        if not workloads or any(workload.unconfirmed for workload in workloads):
            return None
        scenarios = Scenarios(sketch_of(system), system, ToolSets({}, {}))
        return cls(scenarios) if scenarios.at({}).runs else None

    def __init__(self, scenarios: Scenarios) -> None:
        self._scenarios, self._runs = scenarios, scenarios.at({}).run_count
        self.measured = scenarios.measure_every_run()

    def assemble(
        self, advice: Advice, choices: Choices, plan: ResolvedPlan, definitions: Sequence[Definition]
    ) -> AuditFacts:
        """Build the audit's sections from the generated runs, leaving empty those that need real runs.

        It adds a section on what was assumed, and gives savings a range over the assumed values. The
        arguments are passed on to `assemble` in `study/assemble.py`.
        """
        names = [name for group in self._scenarios.sketch.groups for name in group]
        scored = [as_assumed(boundary, self._runs) for boundary in advice.boundaries]
        assumed = assumed_section(
            self._scenarios, names, scored, advice.thresholds, advice.estimator.runs_per_month
        )
        ranged = [self._with_range(*pair) for pair in zip(scored, assumed.boundaries, strict=True)]
        facts = assemble(self.measured, replace_fields(advice, boundaries=ranged), choices, plan, definitions)
        plan_range = self._plan_range(plan) if plan.changes else None
        if plan.changes:
            saved_usd = facts.plan.savings.cost_per_run_usd
            assumed = replace(assumed, plan_saving_per_run_usd=saved_usd, plan_saving_range_usd=plan_range)
        steps = [
            replace(step, savings=self._ranged(step.savings, advice.steps[: at + 1], advice.steps[:at]))
            for at, step in enumerate(facts.roadmap.steps)
        ]
        actions = [
            replace(
                action,
                savings=self._ranged(action.savings, self._resolved(facts.parse_change(action.change))),
            )
            for action in facts.actions
            if action.change
        ]
        return replace(
            facts,
            assumed=assumed,
            agents=[AgentTotals(agent.name) for agent in assumed.agents],
            plan=replace(facts.plan, savings=with_range(facts.plan.savings, plan_range, self._runs)),
            roadmap=replace(facts.roadmap, steps=steps),
            actions=actions,
            warnings=self.measured.intake.system.warnings,
            totals=Totals(),
            backtest=Backtest(),
            coverage=Coverage(),
            outcomes=Outcomes(),
            runs=[],
        )

    def _with_range(self, boundary: ScoredBoundary, assumed: AssumedBoundary) -> ScoredBoundary:
        turning = [] if assumed.is_firm else [Caveat("turns_in_range")]
        savings = with_range(boundary.savings, assumed.saving_range_usd, self._runs)
        return replace(boundary, savings=savings, caveats=[*boundary.caveats, *turning])

    def _plan_range(self, plan: ResolvedPlan) -> Bounds | None:
        def saved(scenario: Scenario) -> Savings:
            return scenario.savings(plan.changes)

        touched = {agent for change in plan.changes for agent in change.agents}.union(*plan.collapsed)
        assumption_sets = corners(self._scenarios, keys_of(self._scenarios, touched), saved)
        return saving_range(self._scenarios, assumption_sets, saved)

    def _resolved(self, spec: ChangeSpec) -> Changes:
        return resolve_plan(
            Choices((spec,), follows_advice=False), frozenset(), self.measured.context
        ).changes

    def _ranged(self, savings: Savings, changes: Changes, base: Changes = ()) -> Savings:
        """Return `savings` with a range that covers the cheapest and the most expensive assumed values.

        `savings` is the cost after the changes `base` less the cost after `changes`, which include `base`. It
        is returned as it is if the description assumes no ranges.
        """
        if not self._scenarios.sketch.open_keys:
            return savings
        assumption_sets = self._scenarios.extremes
        bounds = saving_range(
            self._scenarios, assumption_sets, lambda scenario: scenario.savings(changes, base)
        )
        return with_range(savings, bounds, self._runs)
