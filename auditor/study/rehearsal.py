"""Guessing what the advice will ask of every run, so that the runs are prepared only once.

The advice is first given on the sample alone. A wrong guess costs another pass.
"""

from dataclasses import replace

from auditor.changes.context import ChangeContext
from auditor.replay.bill import Ledger
from auditor.rules import Observed
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache, Rehearsal
from auditor.study.advice import Adviser, estimator_for
from auditor.study.intake import Intake
from auditor.study.measure import measure
from auditor.workers import Workers

_LEAST_RUNS_PER_SAMPLED = 10  # with fewer, another pass is quicker than a rehearsal


def likely_questions(
    prices: PriceCache, context: ChangeContext, intake: Intake, workers: Workers | None
) -> list[Question]:
    """`known` has no crossings yet."""
    runs = prices.runs
    if len(runs) <= _LEAST_RUNS_PER_SAMPLED * len(runs.sample):
        return []
    rehearsal, before = Rehearsal(prices), Ledger()
    for run in runs.sample:
        before.add(Ledger.of(bill.ledger for bill in run.baseline.bills), round(run.weight))
    context = replace(context, crossings=measure(rehearsal, context.graph, None).crossings)
    adviser, estimator = Adviser(), estimator_for(intake, rehearsal, context, before, None)
    adviser.advise(replace(estimator, explains=False), intake.observed, intake.system.gates, None)
    if workers:  # ranges and causes are from the sample anyway, so they need not wait for the pass
        workers.meanwhile(lambda: adviser.advise(estimator, Observed(), intake.system.gates, None))
    return rehearsal.asked
