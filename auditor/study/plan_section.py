"""Build the report's plan, roadmap and next trial, with the totals and the graph before and after."""

from dataclasses import dataclass
from dataclasses import replace as replace_fields
from functools import cached_property

from msgspec.structs import replace

from auditor.changes import Change, Changes
from auditor.changes.collapse import Collapse, collapsed_by
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.replay.bill import Ledger
from auditor.savings.actions import detail
from auditor.savings.estimate import Estimator
from auditor.savings.plan import unsafe
from auditor.savings.price import Question
from auditor.savings.search import CollapseSet
from auditor.savings.spending import Spending
from auditor.savings.trial_size import RunNoise, trial_size
from auditor.study.choices import Choices, ResolvedPlan
from auditor.study.graph_after import graph_after
from auditor.study.read import Intake
from auditor.study.totals import estimated_totals
from reports.audit.change import UNSEEN_KINDS
from reports.audit.document import Edge, NextTrial, Plan, Roadmap, RoadmapStep, Totals
from reports.audit.savings import Savings, TrialSize
from reports.audit.stakes import WORTH_A_TRIAL_SHARE, Stake
from reports.numbers import count, rounded


def plan_question(chosen: ResolvedPlan, context: ChangeContext) -> Question:
    """Return the request to price the plan's changes, without collapses that no run can replay."""
    changes = (
        type(change).of(change.edges & context.replayable) if isinstance(change, Collapse) else change
        for change in chosen.changes
    )
    return Question(tuple(change for change in changes if change.agents), in_detail=True)


@dataclass(frozen=True)
class Sections:
    """Builds the report's sections for the plan, the roadmap and the next trial."""

    intake: Intake
    spending: Spending
    estimator: Estimator

    def plan(self, chosen: ResolvedPlan, recommended: CollapseSet, choices: Choices) -> Plan:
        """Price the `chosen` changes together, and return the plan with any objections to it.

        `recommended` is the result of the search for the best collapse, and says why other boundaries were
        left out. `choices` tells whether the plan is that recommendation or the user's own.
        """
        estimator = self.estimator
        context = replace_fields(estimator.context, collapsed=chosen.collapsed)
        question = plan_question(chosen, context)
        total, savings = estimator.total(question), estimator.savings(question, collapsed=chosen.collapsed)
        swaps = [change for change in chosen.changes if isinstance(change, ChangeModel)]
        models = dict(sorted({agent: swap.model for swap in swaps for agent in swap.agents}.items()))
        uncounted = [agent for agent in models if not self.spending.by_agent.get(agent, Ledger()).tokens]
        is_seen = any(agent not in uncounted for change in question.changes for agent in change.agents)
        if not self.intake.entries or (chosen.changes and not is_seen):
            savings = estimator.unknown("There is nothing to replay.", chosen.collapsed)
        moot = [f"{agent} has no token counts, so another model for it is not priced." for agent in uncounted]
        savings = replace(savings, notes=[*savings.notes, *chosen.notes, *moot])
        objections = unsafe(context.permissions, chosen.collapsed)
        objections += [why for change in chosen.changes for why in change.objections(context)]
        if total.broken:
            objections.append(f"{count(len(total.broken), 'run')} would overflow the context window.")
        barred = recommended.left_out | {chosen.spared: "It was given a change of its own."}
        return Plan(
            collapse=[Edge(*edge) for edge in sorted(chosen.collapsed)],
            before=self._before,
            after=self._after(question, savings, is_changed=bool(chosen.changes)),
            savings=savings,
            models=models,
            search="given" if choices.give_a_plan else recommended.search,
            unsafe=objections,
            left_out=sorted(
                f"{edge[0]} → {edge[1]}: {why}"
                for unit, why in barred.items()
                for edge in unit
                if choices.follows_advice and edge not in chosen.collapsed
            ),
            graph=graph_after(context.graph, chosen.changes, self._ledgers_after(question)),
            changes=[str(change.spec(context)) for change in chosen.changes],
            titles=[change.title(context) for change in chosen.changes],
            trial=self._trial(chosen.changes, savings),
            caveats=[text for change in chosen.changes if (text := change.caveat(context))],
        )

    def roadmap(self, steps: Changes) -> Roadmap:
        if not steps:
            return Roadmap()
        context = replace_fields(self.estimator.context, collapsed=collapsed_by(steps))
        estimator = replace_fields(self.estimator, context=context)
        rows = [self._step(steps[: at + 1], estimator) for at in range(len(steps))]
        savings = estimator.savings(Question(steps, in_detail=True))
        safe_usd = sum(row.saves_usd or 0.0 for row in rows if not row.needs_eval)
        graph = graph_after(
            estimator.context.graph, steps, self._ledgers_after(Question(steps, in_detail=True))
        )
        return Roadmap(rows, savings, None if savings.cost_usd is None else rounded(safe_usd), graph)

    def _step(self, chain: Changes, estimator: Estimator) -> RoadmapStep:
        """Return the roadmap's entry for the last change of `chain`, priced on top of the earlier ones."""
        context, change = estimator.context, chain[-1]
        whole, savings = Question(chain, in_detail=True), estimator.savings(Question(chain, chain[:-1]))
        spec = change.spec(context)
        return RoadmapStep(
            change=str(spec),
            needs_eval=spec.needs_eval,
            saves_usd=savings.cost_usd,
            after=self._after(whole, estimator.savings(whole, explained=False), is_changed=True),
            kind=change.kind,
            agents=list(change.agents),
            title=change.title(context),
            detail=detail(change, estimator),
            setting=_setting(change, context),
            savings=savings,
            basis="estimated" if spec.needs_eval else "counted",
            trial=self._trial((change,), savings),
            caveat=change.caveat(context),
        )

    def next_trial(self, plan: Plan, roadmap: Roadmap, stake: Stake) -> NextTrial | None:
        """Return the change to try first in a trial, or `None` if none is safe and large enough to test.

        `stake` is the best group of boundaries to collapse that no gate forbids, with its saving.
        """
        if plan.search == "given":
            if plan.trial is None or plan.unsafe:
                return None
            return NextTrial(plan.changes, plan.titles, plan.savings, plan.trial)
        steps = [
            NextTrial([step.change], [step.title], step.savings, step.trial, step.kind == "collapse")
            for step in sorted(roadmap.steps, key=lambda step: (step.kind != "collapse", -step.savings.worth))
            if step.trial
        ]
        change, context = Collapse.of(stake.edges), self.estimator.context
        if stake.edges and (size := self._trial((change,), stake.savings)):
            staked = NextTrial(
                [str(change.spec(context))], [change.title(context)], stake.savings, size, True
            )
            # A collapse that is likely to lose comes last: only a trial can show that the estimate is wrong.
            has_collapse = any(step.is_collapse for step in steps)
            if stake.savings.share >= WORTH_A_TRIAL_SHARE:
                steps.insert(int(has_collapse), staked)
            elif stake.savings.worth < 0 and not stake.savings.is_settled:
                steps.append(staked)
        return next((trial for trial in steps if not trial.size.too_small_to_test), None)

    def _trial(self, changes: Changes, savings: Savings) -> TrialSize | None:
        """Return the runs and cost of a trial of the changes, or `None` if none is needed or can be sized."""
        if all(change.kind in UNSEEN_KINDS for change in changes) or self.intake.is_assumed:
            return None
        return trial_size(savings, self._before, self._noise)

    @cached_property
    def _before(self) -> Totals:
        return self._totals(self.estimator.before, self.intake.walls_s)

    @cached_property
    def _noise(self) -> RunNoise:
        is_priced = self.estimator.is_priced
        return RunNoise.of(
            (entry.record.case_key, (run.cost_usd or 0.0) if is_priced else entry.input_tokens)
            for entry, run in zip(self.intake.entries, self.spending.runs, strict=True)
        )

    def _after(self, question: Question, savings: Savings, *, is_changed: bool) -> Totals:
        """Return the totals of all runs once the changes in `question` are made. `savings` is what they save.

        `is_changed` says that the plan or roadmap has some change. The times are then unknown, unless
        `savings` includes a time.
        """
        total, before = self.estimator.prices.of_all(question), self.estimator.before
        ledger = Ledger.of(self._ledgers_after(question).values())
        if savings.cost_usd is not None and total.cost_usd.unknown:
            # The runs that the saving leaves out stay at their known cost, so that the two totals compare.
            cost_usd = before.cost_usd - total.cost_usd.total
            ledger = replace(ledger, cost_usd=cost_usd, unpriced_calls=before.unpriced_calls)
        untimed = savings.wall_s is None and is_changed
        walls_s = [
            None if untimed or wall_s is None else wall_s - total.saved_s.get(run, 0.0)
            for run, wall_s in enumerate(self.intake.walls_s)
        ]
        return self._totals(ledger, walls_s)

    def _totals(self, ledger: Ledger, walls_s: list[float | None]) -> Totals:
        return estimated_totals(ledger, self.intake.logged, walls_s, self.estimator.runs_per_month)

    def _ledgers_after(self, question: Question) -> dict[str, Ledger]:
        """Map each agent that still has a thread after the changes to its total calls, tokens and cost."""
        both = self.spending.by_agent, self.estimator.prices.of_all(question).by_agent
        ledgers = {
            agent: Ledger.of(part[agent] for part in both if agent in part)
            for agent in sorted({*both[0], *both[1]})
        }
        return {agent: ledger for agent, ledger in ledgers.items() if ledger.threads}


def _setting(change: Change, context: ChangeContext) -> str:
    """Return advice on what to configure for the change: a sentence for each group of agents set together."""
    if isinstance(change, Collapse):  # the agents of a cycle are each other's children
        change = replace(change, agents=change.guests(context))
    groups = context.settable(change.kind, change.agents, change.value)
    if change.kind == "parallel" or not groups:
        groups = [change.agents]
    return " ".join(context.setting(change.kind, agents, change.value).sentence for agents in groups)
