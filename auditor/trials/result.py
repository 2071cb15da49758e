"""Build the `Trial` document, and write it to the trial's folder with its HTML report."""

from collections import Counter
from collections.abc import Iterator

from auditor.pricing import table_name
from auditor.trials import decision
from auditor.trials.copies import Copies
from auditor.trials.decision import Decision
from auditor.trials.folder import REPORT_FILE, RESULT_FILE, Change, Folder
from auditor.trials.journal import Journal
from auditor.trials.pairs import Pairs
from auditor.trials.request import Request
from auditor.trials.schedule import ARMS
from reports.numbers import rounded
from reports.trial import html
from reports.trial.document import Note, Plan, Spending, Trial

_USUAL_CHILD_RUNS = 5  # a subagent with fewer may be absent from the other arm by chance
_LOW_PASS_RATE = 0.25
_SHOWS_THE_BUDGET = ("running", "dry_run", "budget")


def document(
    request: Request,
    name: str,
    copies: Copies,
    journal: Journal,
    plan: Plan,
    cases: list[str],
    decided: Decision,
    look: int | None,
) -> Trial:
    """Build the `Trial` document from the runs in `journal` and the verdict `decided`.

    `name` is the project's, and `cases` are the eval cases that the verdict rests on. `look` numbers the
    interim or final analysis that decided, from 1, and is `None` if none did.
    """
    compared = Pairs(journal, cases, is_scored=request.is_scored)
    pairs, change = compared.pairs, journal.progress.change or Change()
    finished = journal.finished("first", *ARMS)
    parts_usd = [journal.cost_usd(journal.finished(stage)) for stage in ("first", *ARMS)]
    unused_usd = journal.cost_usd(attempt for attempt in journal.attempts if not attempt.is_finished)
    runs = filter(None, (journal.reading(attempt).run for attempt in finished))
    readings = {arm: list(map(journal.reading, journal.finished(arm))) for arm in ARMS}
    agents = {arm: {agent for reading in readings[arm] for agent in reading.agents} for arm in ARMS}
    uses = Counter(child for reading in readings["before"] for _, child in reading.boundaries)
    children = {child for child, runs in uses.items() if runs >= min(_USUAL_CHILD_RUNS, len(pairs))}
    trial = Trial(
        verdict=decided.verdict,
        reason=decided.reason,
        changes=change.changes,
        cases=len(pairs),
        spent_usd=round(journal.spent_usd, 6),
        cost_ratio=decision.ratio(pairs, decision.cost),
        token_ratio=decision.ratio(pairs, decision.tokens),
        time_ratio=decision.ratio(pairs, decision.wall),
        predicted_cost_ratio=rounded(change.predicted_cost_ratio),
        pass_rate=decision.pass_rate(pairs),
        cold_cost_ratio=decision.ratio(pairs, decision.cold_cost),
        goal=request.goal or change.goal,
        margin=request.margin,
        more_cases=decided.more_cases,
        look=look,
        name=name,
        titles=change.titles,
        description=request.found_description.name if request.found_description else None,
        patched_files=copies.patched_files,
        scored_by=None if not request.is_scored else "exit_code" if request.cases_file else "pytest",
        budget_usd=request.budget_usd,
        spending=Spending(*(round(cost_usd, 6) for cost_usd in (*parts_usd, unused_usd))),
        plan=plan,
        notes=[*change.notes, *journal.progress.notes, *compared.notes(request.case_timeout_s)],
        explanation=compared.explanation(),
        agents=sorted(agents["before"]),
        agents_gone=sorted(children - agents["after"]) if agents["after"] else [],
        models=sorted({line.model for run in runs for line in run.lines}),
        price_table=f"{table_name()} as of {journal.progress.price_day}",
        pairs=pairs,
    )
    trial.notes.extend(_notes(trial, plan, request))
    return trial


def publish(trial: Trial, folder: Folder) -> None:
    folder.write(RESULT_FILE, trial)
    folder.write(REPORT_FILE, html.render(trial))


def _notes(trial: Trial, plan: Plan, request: Request) -> Iterator[Note]:
    if repeated := [case for case, times in request.listed_cases.items() if times > 1]:
        yield Note("repeated_lines", repeated)
    if trial.reason == "no_effect" and trial.patched_files:
        yield Note("unseen_change")
    if trial.look and trial.pass_rate.before is not None and trial.pass_rate.before < _LOW_PASS_RATE:
        yield Note("low_baseline", counts=[round(trial.pass_rate.before * trial.cases), trial.cases])
    if (
        trial.reason in _SHOWS_THE_BUDGET
        and plan.affordable_cases is not None
        and plan.affordable_cases < plan.cases
    ):
        yield Note("small_budget", counts=[plan.affordable_cases, plan.cases], usd=plan.expected_usd)
