"""Check cost, tokens and time against their limits, and choose the runs that the figures cover."""

import math

from msgspec.structs import replace

from auditor.check import measures, outliers
from auditor.check.failures import finished
from auditor.check.increases import limited, moved
from auditor.check.measures import Measure
from auditor.check.pairing import Sample, runs_in
from auditor.check.priced import SLIGHT_SHARE, unpriced_share
from auditor.check.verdict import Verdict, judge
from auditor.check.warmth import allowing_for_warmth, as_cold, is_recorded
from auditor.system.model import Policy
from reports.check.document import Result
from reports.check.words import step
from reports.numbers import count, percent, usd

DEFAULT_COST_LIMIT = 0.1


# The test of the mean gives a false alarm on up to 2.5% of unchanged systems. The two extra tests overlap
# with it and with each other, so they use a stricter tail.
_UPPER_TAIL = 0.985


def cost_limit(policy: Policy) -> float:
    return DEFAULT_COST_LIMIT if policy.max_cost_increase is None else policy.max_cost_increase


def spending(sample: Sample, policy: Policy) -> tuple[list[Result], Sample]:
    """Check cost, tokens and time against the policy. Return the results, cost first, and the runs used.

    Those are the runs that finished, since a failed run is cheap and would pass for a saving. They are all
    the runs in `sample` if that shows a worse rise in cost.
    """
    results, done = _results(sample, sample, policy), finished(sample)
    left_out = _runs(sample) - _runs(done)
    if not left_out:
        return results, sample
    done_results = _results(done, sample, policy)
    if _rise(results) > max(_rise(done_results), (False, 0.0)):
        return results, sample
    if done.before and done.after:
        runs = f"{left_out:,} of {count(_runs(sample), 'run')}"
        note = f"The figures are for the runs that finished, and leave out {runs}."
        first = replace(done_results[0], details=[*done_results[0].details, note])
    else:
        first = replace(done_results[0], sentence="Cost cannot be compared: no case finished on both sides.")
    # A limit that the failed runs break is still broken.
    rest = [
        of_all if of_all.status == "fail" else of_finished
        for of_all, of_finished in zip(results[1:], done_results[1:], strict=True)
    ]
    return [first, *rest], done


def is_cheaper(results: list[Result]) -> bool:
    """Whether cost fell beyond noise, and not merely through a cache that earlier runs left.

    `results` starts with those of cost and tokens. Tokens decide only where cost cannot be compared.
    """
    bill = results[0].measured
    shown = bill if bill and bill.change is not None else results[1].measured
    return not results[0].warmth and shown is not None and shown.high is not None and shown.high < 0


def _runs(sample: Sample) -> int:
    return len(runs_in(sample.before)) + len(runs_in(sample.after))


def _rise(results: list[Result]) -> tuple[bool, float]:
    """Return a sort key for how badly cost rose: whether its test, `results[0]`, failed, then its change."""
    bill = results[0].measured
    return results[0].status == "fail", (bill.change or 0.0) if bill else 0.0


def _results(sample: Sample, whole: Sample, policy: Policy) -> list[Result]:
    """Return the results for cost, tokens, time and cost per passed eval case, in that order.

    The last is left out if no run says whether it passed and the policy sets no limit for it. `whole` is
    `sample` plus any unfinished runs. Cost per pass and the share of unpriced tokens use it.
    """
    limit = cost_limit(policy)
    unpriced = unpriced_share(runs_in(whole.before)), unpriced_share(runs_in(whole.after))
    stand_in = policy.max_token_increase is None and max(unpriced) > SLIGHT_SHARE
    token_limit = limit if stand_in else policy.max_token_increase
    tokens = limited("tokens", "Tokens per run", measures.tokens(sample), token_limit)
    if stand_in:
        tokens = replace(tokens, details=["Tokens stand in for cost, since a model has no price."])
    results = [
        _less_unpriced(_cost_allowing_for_warmth(sample, limit), *unpriced),
        tokens,
        limited("time", "p95 time", measures.p95_time(sample), policy.max_time_increase),
    ]
    per_pass = measures.cost_per_pass(whole)
    if per_pass.sample.after or policy.max_cost_per_pass_increase is not None:
        billed, cold = (
            limited("cost_per_pass", "Cost per pass", measure, policy.max_cost_per_pass_increase)
            for measure in (per_pass, measures.cost_per_pass(as_cold(whole)))
        )
        results.append(allowing_for_warmth(billed, cold, whole))
    return results


def _cost_allowing_for_warmth(sample: Sample, limit: float) -> Result:
    billed = _cost_result(sample, limit)
    if billed.status == "fail" and not is_recorded(sample):
        note = "An older release saved one side, so a warm cache cannot be allowed for. Save it again."
        return replace(billed, details=[*billed.details, note])
    return allowing_for_warmth(billed, _cost_result(as_cold(sample), limit), sample)


def _less_unpriced(result: Result, before_share: float, after_share: float) -> Result:
    """Return the cost result with a note on the tokens that have no price, if either side has any.

    The shares are of the baseline's and of the new runs' tokens. If they differ by more than a slight amount,
    the result becomes inconclusive and loses its figures.
    """
    if not (before_share or after_share):
        return result
    left_out = (
        f"Cost leaves out the tokens that have no price: {percent(before_share)} of the baseline's and "
        f"{percent(after_share)} now. Give each model a price or an alias under models in the description."
    )
    if abs(after_share - before_share) > SLIGHT_SHARE:
        sentence = "Cost cannot be compared, since work moved to or from a model that has no price."
        return Result("cost", result.title, "inconclusive", sentence, [left_out], limit=result.limit)
    return replace(result, details=[*result.details, left_out])


def _cost_result(sample: Sample, limit: float) -> Result:
    """Check whether cost per run rose by more than `limit`, a fraction.

    A few expensive cases make most of a bill and most of its noise. So where the mean is inconclusive, three
    more signs count: a rise in the geometric mean, a rise in the trimmed mean, and a case whose cost rose
    beyond any noise.
    """
    bill, typical = measures.cost(sample), measures.typical_cost(sample)
    log_limit = math.log1p(limit)
    verdict = judge(bill.estimate, log_limit) if bill.estimate else None
    sentence, details = None, []
    if bill.estimate and verdict and verdict.status == "inconclusive":
        overall = moved("Cost per run", bill.shown, limit)
        if ran_away := outliers.runaways(bill.sample, limit):
            verdict = Verdict("fail")
            sentence = (
                f"Cost per run changed by {step(bill.shown.change, 'usd', line=limit)}, above the limit of "
                f"{step(limit, 'usd')}: {count(len(ran_away), 'case')} ran away, beyond any noise."
            )
            details = [
                f"{mover.case}: {usd(mover.before_usd, digits=3)} → {usd(mover.after_usd, digits=3)}"
                for mover in ran_away
            ]
        elif bill.estimate.change > 0 or outliers.rose_but_for_flukes(bill.sample):
            signs = {"a typical case": typical, "the middle cases": measures.middle_cost(sample)}
            verdict, name = _verdict_from_signs(verdict, signs, log_limit)
            if name:
                rose = moved(f"The cost of {name}", signs[name].shown, limit)
                sentence = f"{rose}, above the limit of {step(limit, 'usd')}. {overall}."
    result = limited("cost", "Cost per run", bill, limit, verdict)
    return replace(result, typical=typical.shown, sentence=sentence or result.sentence, details=details)


def _verdict_from_signs(
    verdict: Verdict, signs: dict[str, Measure], log_limit: float
) -> tuple[Verdict, str | None]:
    """Retest an inconclusive verdict on mean cost with other measures of cost, which `signs` holds by name.

    Return a failing verdict and the name of the first measure that fails against `log_limit`, the allowed log
    ratio. If none does, return an inconclusive verdict, with the fewest cases that would settle it, and
    `None`.
    """
    needed = [verdict.cases_needed]
    for name, sign in signs.items():
        if sign.estimate and sign.estimate.change > log_limit:
            second = judge(replace(sign.estimate, upper_tail=_UPPER_TAIL), log_limit)
            if second.status == "fail":
                return second, name
            needed.append(second.cases_needed)
    return Verdict("inconclusive", min(filter(None, needed), default=None)), None
