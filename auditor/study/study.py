"""Runs that were read once, and the audits that can be made of them. It reads from file to dollar."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as replace_fields
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from auditor.changes import Change
from auditor.changes.collapse import Collapse
from auditor.changes.graph import Graph
from auditor.changes.known import Known
from auditor.errors import NothingToAuditError
from auditor.evidence.permission import Permissions
from auditor.model import Run
from auditor.pricing import table_name
from auditor.replay.script import Edges
from auditor.rules import Review, check_ignores, review
from auditor.savings.actions import action, actions, by_worth, proposed
from auditor.savings.backtest import backtest
from auditor.savings.estimate import Estimator
from auditor.savings.plan import best_collapse, collapsing
from auditor.savings.prices import Prices
from auditor.savings.runs import Runs
from auditor.savings.search import Found
from auditor.study.boundaries import score_boundaries
from auditor.study.choices import Choices, check_models
from auditor.study.coverage import coverage, warnings, why_no_run
from auditor.study.headline.decision import decide
from auditor.study.headline.stakes import stakes
from auditor.study.intake import Intake, take_in, take_runs
from auditor.study.measure import measure
from auditor.study.plan_section import make_plan
from auditor.study.totals import agent_totals, logged_totals
from auditor.system.model import System
from auditor.workers import Workers
from gates.thresholds import Thresholds
from reports.audit.document import AgentTotals, Audit, Backtest, Boundary, Decision
from reports.audit.savings import Savings
from reports.numbers import rounded

_UNDESCRIBED = "There is no description, so no credentials, denials or limits are assumed."


class Study:
    @classmethod
    def from_traces(cls, traces: Sequence[str | Path], system: System, workers: Workers) -> Self:
        """With no traces, it reviews the description alone."""
        check_ignores(system)
        intake = take_in(traces, system, workers)
        if traces and not intake.entries:
            raise NothingToAuditError(why_no_run(intake))
        return cls(intake, workers)

    @classmethod
    def from_runs(cls, runs: Iterable[Run], system: System) -> Self:
        check_ignores(system)
        return cls(take_runs(runs, system), None)

    def __init__(self, intake: Intake, workers: Workers | None) -> None:
        system = intake.system
        self.system, self.entries, self._intake = system, intake.entries, intake
        self.graph = _graph(intake, system)
        self.runs = Runs(self.entries, system)
        self._prices = Prices(self.runs)
        self._measured = measure(self._prices, self.graph, workers)
        logged = intake.logged
        permissions = Permissions(system, logged.used(), logged.offered(), self.graph.edges, self.graph.coded)
        scripts = [run.baseline.script for run in self.runs.sample]
        self.known = Known(scripts, self.runs.learnt, self.graph, permissions, self._measured.crossings)
        self._judged: dict[tuple[Thresholds, float | None], tuple[list[Boundary], Review]] = {}
        self._recommended: dict[Edges, Found] = {}

    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        """Without workers it replays in this process, and keeps the runs prepared for the next choice."""
        choices, system, intake = choices or Choices(), self.system, self._intake
        check_models(choices.models, intake.logged.agents, self.runs.learnt.engines.pricer)
        thresholds = choices.thresholds or system.gates
        runs_per_month = choices.runs_per_month or system.runs_per_month
        estimator = self._estimator(runs_per_month)
        boundaries, reviewed = self._judge(thresholds, runs_per_month)
        found = self._recommend(boundaries, workers)
        listed = actions(self._proposed, estimator)
        if found.edges:
            savings = estimator.savings(collapsing(found.edges, in_detail=True))
            listed.append(action(Collapse.of(found.edges), savings, self.known))
        covered = coverage(intake, self._measured, len(self.runs.sample))
        undescribed = [_UNDESCRIBED] if boundaries and not system.sources else []
        starts_s = [entry.start_s for entry in self.entries if entry.start_s]
        at_stake = stakes(boundaries, estimator)
        audit = Audit(
            name=system.name,
            decision=Decision(""),
            totals=logged_totals(intake.logged, intake.walls_s, runs_per_month),
            agents=agent_totals(intake.logged) or [AgentTotals(name) for name in sorted(system.agents)],
            boundaries=boundaries,
            plan=make_plan(found, choices, intake, self._measured.spending, estimator, workers),
            actions=by_worth(listed),
            findings=reviewed.findings,
            rules=reviewed.rules,
            routes=reviewed.routes,
            token_multiple=_token_multiple(at_stake.every),
            backtest=self._backtest,
            outcomes=intake.logged.endings.section(),
            coverage=covered,
            warnings=[*warnings(covered, intake), *system.warnings, *undescribed],
            first_day=_day(min(starts_s)) if starts_s else None,
            last_day=_day(max(starts_s)) if starts_s else None,
            described=bool(system.sources),
            description_file=next(iter(system.sources), None),
            runs_per_month=runs_per_month,
            thresholds=thresholds,
            price_table=table_name(),
            runs=sorted(
                (each.record for each in self.entries), key=lambda run: (run.case or run.prompt or "", run.id)
            ),
        )
        return replace(audit, decision=decide(audit, at_stake))

    def _estimator(self, runs_per_month: float | None) -> Estimator:
        known_s = [wall_s for wall_s in self._intake.walls_s if wall_s is not None]
        wall_s = sum(known_s) if known_s else None
        return Estimator(self._prices, self.known, self._measured.spending.total, wall_s, runs_per_month)

    def _judge(self, thresholds: Thresholds, runs_per_month: float | None) -> tuple[list[Boundary], Review]:
        key = (thresholds, runs_per_month)
        if key not in self._judged:
            scored = score_boundaries(self._estimator(runs_per_month), thresholds)
            observations = [entry.observation for entry in self.entries]
            reviewed = review(
                observations, replace(self.system, gates=thresholds), scored, self.known.permissions
            )
            reviews = [reviewed.boundaries.get((each.parent, each.child), each.review) for each in scored]
            self._judged[key] = (
                [replace(b, review=its) for b, its in zip(scored, reviews, strict=True)],
                reviewed,
            )
        return self._judged[key]

    def _recommend(self, boundaries: list[Boundary], workers: Workers | None) -> Found:
        key = frozenset((each.parent, each.child) for each in boundaries if each.verdict == "collapse")
        if key not in self._recommended:
            self._recommended[key] = best_collapse(key, self._prices, self.known, workers)
        return self._recommended[key]

    @cached_property
    def _proposed(self) -> list[Change]:
        scored, _ = self._judge(self.system.gates, self.system.runs_per_month)
        kept = {(each.parent, each.child) for each in scored if each.verdict == "keep"}
        return proposed(self._prices, replace_fields(self.known, kept=kept))

    @cached_property
    def _backtest(self) -> Backtest:
        return backtest([run.baseline for run in self.runs.sample], self.runs.learnt.fits)


def _graph(intake: Intake, system: System) -> Graph:
    if intake.entries:
        return Graph(intake.kinds(), (entry.root for entry in intake.entries))
    return Graph({edge: {kind} for edge, kind in system.boundaries().items()})


def _day(at_s: float) -> str:
    return datetime.fromtimestamp(min(max(at_s, 0), 2**37), UTC).date().isoformat()


def _token_multiple(all_in_one: Savings) -> float | None:
    saved_share = all_in_one.tokens_share
    return None if saved_share is None or saved_share >= 1 else rounded(1 / (1 - saved_share), 3)
