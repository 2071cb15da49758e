"""The results for cost, tokens and time, and the runs that they are stated for."""

from msgspec.structs import replace

from auditor.check import measures
from auditor.check.cost import cost
from auditor.check.failures import finished
from auditor.check.increases import limited
from auditor.check.pairing import Sample, runs_in
from auditor.check.priced import SLIGHT_SHARE, unpriced_share
from auditor.system.model import Policy
from reports.check.document import Result
from reports.numbers import count, percent

DEFAULT_COST_LIMIT = 0.1


def cost_limit(policy: Policy) -> float:
    return DEFAULT_COST_LIMIT if policy.max_cost_increase is None else policy.max_cost_increase


def spending(sample: Sample, policy: Policy) -> tuple[list[Result], Sample]:
    """Cost comes first. A saving is stated for the runs that finished, but a rise counts in any run."""
    results, done = _results(sample, sample, policy), finished(sample)
    left_out = _runs(sample) - _runs(done)
    if not left_out:
        return results, sample
    of_done = _results(done, sample, policy)
    if _rise(results) > max(_rise(of_done), (False, 0.0)):
        return results, sample
    if done.before and done.after:
        runs = f"{left_out:,} of {count(_runs(sample), 'run')}"
        note = f"The figures are for the runs that finished, and leave out {runs}."
        first = replace(of_done[0], details=[*of_done[0].details, note])
    else:
        first = replace(of_done[0], sentence="Cost cannot be compared: no case finished on both sides.")
    # A limit that the failed runs break is still broken.
    rest = [
        all_ if all_.status == "fail" else own for all_, own in zip(results[1:], of_done[1:], strict=True)
    ]
    return [first, *rest], done


def is_cheaper(results: list[Result]) -> bool:
    """Beyond noise. Tokens decide only where cost cannot be compared."""
    bill = results[0].measured
    shown = bill if bill and bill.change is not None else results[1].measured
    return shown is not None and shown.high is not None and shown.high < 0


def _runs(sample: Sample) -> int:
    return len(runs_in(sample.before)) + len(runs_in(sample.after))


def _rise(results: list[Result]) -> tuple[bool, float]:
    bill = results[0].measured
    return results[0].status == "fail", (bill.change or 0.0) if bill else 0.0


def _results(sample: Sample, whole: Sample, policy: Policy) -> list[Result]:
    """A figure with no limit is shown, and not checked. Cost per pass always counts the `whole` bill."""
    limit = cost_limit(policy)
    unpriced = unpriced_share(runs_in(whole.before)), unpriced_share(runs_in(whole.after))
    stand_in = policy.max_token_increase is None and max(unpriced) > SLIGHT_SHARE
    token_limit = limit if stand_in else policy.max_token_increase
    tokens = limited("tokens", "Tokens per run", measures.tokens(sample), token_limit)
    if stand_in:
        tokens = replace(tokens, details=["Tokens stand in for cost, since a model has no price."])
    results = [
        _less_unpriced(cost(sample, limit), *unpriced),
        tokens,
        limited("time", "p95 time", measures.p95_time(sample), policy.max_time_increase),
    ]
    per_pass = measures.cost_per_pass(whole)
    if per_pass.sample.after or policy.max_cost_per_pass_increase is not None:
        results.append(limited("cost_per_pass", "Cost per pass", per_pass, policy.max_cost_per_pass_increase))
    return results


def _less_unpriced(result: Result, before_share: float, after_share: float) -> Result:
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
