"""Judge an estimated change against a limit: pass, fail or inconclusive. A positive change is bad."""

from msgspec import Struct

from auditor.check.jackknife import FEWEST_CASES, MOST_CASES, Estimate
from auditor.check.pairing import Sample, runs_in
from reports.check.document import Status
from reports.numbers import count

NOISE = 1e-9  # floating-point tolerance, so that a rise of exactly the limit is not above it


class Verdict(Struct, frozen=True):
    status: Status
    cases_needed: int | None = None


def judge(estimate: Estimate, limit: float) -> Verdict:
    """Judge an estimated change against `limit`, which is in the estimate's own unit.

    It passes if its whole interval is within the limit, and fails if it is above the limit and its interval
    excludes zero. Otherwise it is inconclusive.
    """
    change, margin = estimate.change, estimate.margin
    if margin is None:
        return Verdict("inconclusive", FEWEST_CASES if estimate.cases < FEWEST_CASES else None)
    if change + margin <= limit + NOISE:
        return Verdict("pass")
    if change <= limit + NOISE:
        return Verdict("inconclusive", estimate.cases_to_resolve(limit - change))
    if change > margin:
        return Verdict("fail")
    return Verdict("inconclusive", estimate.cases_to_resolve(change))


def advice(verdict: Verdict, estimate: Estimate, sample: Sample) -> tuple[int | None, str]:
    """Return how many runs on each side would settle an inconclusive verdict, and a sentence of advice.

    The sides are the baseline and the new runs, with as many repeats per eval case as the new runs in
    `sample`. The number is `None` if no practical number of runs would settle it.
    """
    cases = verdict.cases_needed
    if cases is None and estimate.error is None:
        return None, "One case makes the whole figure, so it has no interval."
    if cases is None:
        return None, f"It is so near the limit that {MOST_CASES:,} cases would not tell."
    runs = round(cases * len(runs_in(sample.after)) / len(sample.after))
    if estimate.error is None:
        return runs, f"It takes at least {count(cases, 'case')} on each side to tell."
    size = count(runs, "run") + ("" if runs == cases else f" over {count(cases, 'case')}")
    more = runs - len(runs_in(sample.after))
    return runs, f"About {size} on each side ({more:,} more) would tell, if the change is as measured."
