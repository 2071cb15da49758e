"""Step 4 of a study: put the measurements, the advice and the user's plan together as an `Audit`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import asdict

from auditor.pricing import table_name
from auditor.study.advise import Advice
from auditor.study.boundaries import describe
from auditor.study.choices import Choices, ResolvedPlan
from auditor.study.coverage import coverage, warnings
from auditor.study.measure import Measured
from auditor.study.naming import name_of
from auditor.study.plan_section import Sections
from auditor.study.run_record import quality_of, with_main_score
from auditor.study.source_section import source_section
from auditor.study.totals import agent_totals, logged_totals
from auditor.system.model import System
from reports.audit.assumed import Assumed
from reports.audit.design import Definition
from reports.audit.document import AgentTotals, Audit, AuditFacts
from reports.audit.savings import Savings
from reports.audit.stakes import WORTH_A_TRIAL_SHARE, Stake, Stakes, Stance
from reports.numbers import rounded
from reports.withheld import checked_collapse, without_withheld
from reports.wording.decision import word_decision

_UNDESCRIBED = "There is no description, so no credentials, denials or limits are assumed."


def assemble(
    measured: Measured,
    advice: Advice,
    choices: Choices,
    plan: ResolvedPlan,
    definitions: Sequence[Definition],
    assumed: Assumed | None = None,
) -> AuditFacts:
    """Build every section of the audit except its decision and the checks of its figures.

    `assumed` is the section on what was assumed from a design, if anything was.
    """
    intake, context, runs_per_month = measured.intake, measured.context, advice.estimator.runs_per_month
    system, sections = intake.system, Sections(intake, measured.spending, advice.estimator)
    boundaries = [
        describe(scored, context.crossings[scored.edge], advice.review.boundaries[scored.edge], system)
        for scored in advice.boundaries
    ]
    covered = coverage(measured)
    undescribed = [_UNDESCRIBED] if boundaries and not system.sources else []
    starts_s = [entry.start_s for entry in intake.entries if entry.start_s]
    planned, roadmap = sections.plan(plan, advice.collapse, choices), sections.roadmap(advice.steps)
    records, scorer = with_main_score(intake.records)
    return AuditFacts(
        name=system.name or name_of(intake.inputs.paths, system.given_paths),
        totals=logged_totals(intake.logged, intake.walls_s, runs_per_month),
        agents=agent_totals(intake.logged) or [AgentTotals(name) for name in sorted(system.agents)],
        boundaries=boundaries,
        plan=planned,
        bill=measured.bill,
        roadmap=roadmap,
        actions=advice.actions,
        findings=advice.review.findings,
        rules=advice.review.rules,
        routes=advice.review.routes,
        token_multiple=_token_multiple(advice.stakes.every.savings),
        backtest=measured.runs.backtest,
        outcomes=intake.logged.endings.section(),
        coverage=covered,
        warnings=[*warnings(covered, intake), *system.warnings, *undescribed],
        first_day=_day(min(starts_s)) if starts_s else None,
        last_day=_day(max(starts_s)) if starts_s else None,
        first_run_at=_time(min(starts_s)).isoformat(timespec="seconds") if starts_s else None,
        last_run_at=_time(max(starts_s)).isoformat(timespec="seconds") if starts_s else None,
        described=bool(system.sources),
        description_file=next(iter(system.sources), None),
        runs_per_month=runs_per_month,
        thresholds=advice.thresholds,
        price_table=table_name(),
        prices=_own_prices(intake.description),
        definitions=list(definitions),
        source=source_section(system, boundaries, measured.traced_agents),
        assumed=assumed,
        stack=context.stack_name,
        next_trial=sections.next_trial(planned, roadmap, _decided(advice)),
        system_files=_system_files(system.given_paths),
        runs=records,
        quality=quality_of(records, scorer),
    )


def _decided(advice: Advice) -> Stake:
    """Return the safe group of boundaries that saves most if collapsed, with that saving.

    The group is empty if one of its boundaries has the verdict `unknown`, since that must be settled first.
    """
    best = advice.stakes.best
    is_open = any(
        boundary.verdict == "unknown" for boundary in advice.boundaries if boundary.edge in best.edges
    )
    return Stake(frozenset(), Savings()) if is_open else best


def conclude(facts: AuditFacts, stakes: Stakes) -> Audit:
    """Return the finished `Audit`: the facts, with a decision that is chosen as a code and then worded.

    `stakes` has the savings from collapsing every boundary, and from collapsing the best safe group. The
    decision ignores the figures that failed a sanity check.
    """
    shown = without_withheld(facts)
    every, best = (
        Stake(stake.edges, checked_collapse(stake.savings, stake.edges, facts))
        for stake in (stakes.every, stakes.best)
    )
    return Audit(
        **asdict(facts), decision=word_decision(_stance(shown, best), shown, Stakes(every, best, stakes.fits))
    )


def _stance(facts: AuditFacts, best: Stake) -> Stance:
    """Return the code of the audit's decision. `best` is the best group of boundaries to collapse."""
    if not facts.totals.runs:
        return "design" if facts.assumed else "description_only"
    if facts.plan.search == "given":
        return "given"
    if not facts.boundaries:
        return "no_subagent"
    if (trial := facts.next_trial) and trial.is_collapse and trial.savings.worth >= 0:
        return "collapse" if any(step.change in trial.changes for step in facts.roadmap.steps) else "trial"
    unknown = {boundary.edge for boundary in facts.boundaries if boundary.verdict == "unknown"}
    is_much_at_stake = unknown & best.edges and best.savings.share >= WORTH_A_TRIAL_SHARE
    return "too_early" if is_much_at_stake or len(unknown) == len(facts.boundaries) else "keep"


def _system_files(given: Sequence[str]) -> list[str]:
    """Return the files among the `--system` paths, relative to the project's folder if they are inside it."""
    paths = list(map(Path, given))
    project = next((path for path in paths if path.is_dir()), Path())
    files = (path for path in paths if not path.is_dir())
    return [str(path.relative_to(project) if path.is_relative_to(project) else path) for path in files]


def _own_prices(description: System) -> dict[str, dict[str, bool | int | float | str]]:
    """Map each model in the description to the settings given for it, such as prices, by field name."""
    return {
        name: {key: value for key, value in asdict(model).items() if value is not None}
        for name, model in sorted(description.models.items())
    }


def _day(at_s: float) -> str:
    return _time(at_s).date().isoformat()


def _time(at_s: float) -> datetime:
    return datetime.fromtimestamp(min(max(at_s, 0), 2**37), UTC)


def _token_multiple(all_in_one: Savings) -> float | None:
    """Return the system's tokens as a multiple of those that it would use as a single agent.

    `all_in_one` is the saving from collapsing every boundary. Return `None` if its share of the tokens is
    unknown, or is 100% or more.
    """
    saved_share = all_in_one.tokens_share
    return None if saved_share is None or saved_share >= 1 else rounded(1 / (1 - saved_share), 3)
