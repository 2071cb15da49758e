"""Traces that were read once, and the audits that can be made of them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from auditor.errors import NothingToAuditError
from auditor.evidence.permission import Permissions
from auditor.pricing import table_name
from auditor.remedies import Ground, Proposal
from auditor.replay.script import Edges
from auditor.rules import Review, check_ignores, review
from auditor.study.actions import as_actions, by_worth, collapse_action, price_remedies
from auditor.study.backtest import backtest
from auditor.study.boundaries import score_boundary
from auditor.study.choices import Choices, check_models
from auditor.study.coverage import coverage, warnings, why_no_run
from auditor.study.decision import decide
from auditor.study.intake import take_in
from auditor.study.plan import make_plan
from auditor.study.recommend import recommend
from auditor.study.replays import Replays
from auditor.study.savings import Scale, rounded
from auditor.study.search import Found
from auditor.study.stage import Stage
from auditor.study.tally import Tally
from auditor.study.totals import agent_totals, logged_totals
from auditor.system.model import System
from auditor.workers import Workers
from gates.thresholds import Thresholds
from reports.audit.document import AgentTotals, Audit, Backtest, Boundary, Decision
from reports.audit.savings import Savings

_UNDESCRIBED = "There is no description, so no credentials, denials or limits are assumed."


class Study:
    def __init__(self, traces: Sequence[str | Path], system: System, workers: Workers) -> None:
        """With no traces, it reviews the description alone."""
        check_ignores(system)
        self._intake = take_in(traces, system, workers)
        self.system = system = self._intake.system
        self.entries = self._intake.entries
        if traces and not self.entries:
            raise NothingToAuditError(why_no_run(self._intake))
        kinds = self._intake.kinds()
        declared = {(name, child) for name, agent in system.agents.items() for child in agent.delegates}
        self.edges = sorted(kinds if traces else declared)
        self.stage = Stage(self.entries, system)
        onward = {edge for edge, its in kinds.items() if its & {"handoff", "stage"}}
        self.replays = Replays(self.stage, self.edges, onward, workers)
        coded = {edge for edge, its in kinds.items() if its == {"stage"}}
        logged = self._intake.logged
        self._permissions = Permissions(system, logged.used(), logged.offered(), self.edges, coded)
        self._judged: dict[tuple[Thresholds, float | None], tuple[list[Boundary], Review]] = {}
        self._recommended: dict[Edges, Found] = {}

    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        """Without workers it replays in this process, and keeps the runs prepared for the next choice."""
        choices, system, intake, replays = choices or Choices(), self.system, self._intake, self.replays
        check_models(choices.models, intake.logged.agents, self.stage.kit.engines.pricer)
        thresholds = choices.thresholds or system.gates
        scale = self._scale(choices.runs_per_month or system.runs_per_month)
        boundaries, reviewed = self._judge(thresholds, scale.runs_per_month)
        found = self._recommend(boundaries, workers)
        actions = as_actions(self._remedies, scale)
        if found.edges:
            actions.append(
                collapse_action(found.edges, replays.of_change(replays.change(found.edges), scale, workers))
            )
        covered = coverage(intake, replays.alone, len(self.stage.sample))
        undescribed = [_UNDESCRIBED] if boundaries and not system.sources else []
        starts_s = [entry.start_s for entry in self.entries if entry.start_s]
        audit = Audit(
            name=system.name,
            decision=Decision(""),
            totals=logged_totals(intake.logged, intake.walls_s, scale.runs_per_month),
            agents=agent_totals(intake.logged) or [AgentTotals(name) for name in sorted(system.agents)],
            boundaries=boundaries,
            plan=make_plan(found, choices, intake, replays, self._permissions, scale, workers),
            actions=by_worth(actions),
            findings=reviewed.findings,
            rules=reviewed.rules,
            routes=reviewed.routes,
            token_multiple=_token_multiple(replays.of_sample(frozenset(self.edges), scale)),
            backtest=self._backtest,
            outcomes=intake.logged.endings.section(),
            coverage=covered,
            warnings=[*warnings(covered, intake), *system.warnings, *undescribed],
            first_day=_day(min(starts_s)) if starts_s else None,
            last_day=_day(max(starts_s)) if starts_s else None,
            described=bool(system.sources),
            description_file=next(iter(system.sources), None),
            runs_per_month=scale.runs_per_month,
            thresholds=thresholds,
            price_table=table_name(),
            runs=sorted(
                (each.record for each in self.entries), key=lambda run: (run.case or run.prompt or "", run.id)
            ),
        )
        return replace(audit, decision=decide(audit, partial(replays.of_sample, scale=scale)))

    def _scale(self, runs_per_month: float | None) -> Scale:
        known_s = [wall_s for wall_s in self._intake.walls_s if wall_s is not None]
        wall_s = sum(known_s) if known_s else None
        return Scale(
            len(self.entries), self.replays.alone.before, wall_s, runs_per_month, self.stage.is_whole
        )

    def _judge(self, thresholds: Thresholds, runs_per_month: float | None) -> tuple[list[Boundary], Review]:
        key = (thresholds, runs_per_month)
        if key not in self._judged:
            scored = self._score(self._scale(runs_per_month), thresholds)
            observations = [entry.observation for entry in self.entries]
            reviewed = review(observations, replace(self.system, gates=thresholds), scored, self._permissions)
            reviews = [reviewed.boundaries.get((each.parent, each.child), each.review) for each in scored]
            self._judged[key] = (
                [replace(b, review=its) for b, its in zip(scored, reviews, strict=True)],
                reviewed,
            )
        return self._judged[key]

    def _score(self, scale: Scale, thresholds: Thresholds) -> list[Boundary]:
        scored = [
            score_boundary(
                self.replays.alone.crossings[edge],
                self.replays.of_boundary(edge, scale),
                self.replays.alone.tallies[edge].cost_usd.unknown_runs,
                self.system,
                self._permissions,
                thresholds,
            )
            for edge in self.edges
        ]
        return sorted(scored, key=lambda each: (-(each.child_cost_usd or 0.0), -each.crossings))

    def _recommend(self, boundaries: list[Boundary], workers: Workers | None) -> Found:
        key = frozenset((each.parent, each.child) for each in boundaries if each.verdict == "collapse")
        if key not in self._recommended:
            self._recommended[key] = recommend(boundaries, self.replays, self._permissions, workers)
        return self._recommended[key]

    @cached_property
    def _remedies(self) -> list[tuple[Proposal, Tally]]:
        kit, scripts = self.stage.kit, [baseline.script for baseline, _ in self.stage.sample]
        scored, _ = self._judge(self.system.gates, self.system.runs_per_month)
        kept = {(each.parent, each.child) for each in scored if each.verdict == "keep"}
        return price_remedies(
            self.stage, Ground(scripts, self.system, kit.engines, kit.standing, self._permissions, kept)
        )

    @cached_property
    def _backtest(self) -> Backtest:
        return backtest([baseline for baseline, _ in self.stage.sample], self.stage.kit.fits)


def _day(at_s: float) -> str:
    return datetime.fromtimestamp(min(max(at_s, 0), 2**37), UTC).date().isoformat()


def _token_multiple(all_in_one: Savings) -> float | None:
    saved_share = all_in_one.tokens_share
    return None if saved_share is None or saved_share >= 1 else rounded(1 / (1 - saved_share), 3)
