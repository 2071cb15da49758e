"""Check whether more runs fail than in the baseline. A failed run is cheap, but that is no saving."""

from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean

from auditor.check import chance
from auditor.check.jackknife import MOST_CASES
from auditor.check.pairing import Case, Sample, case_name, runs_in
from reports.audit.outcomes import FAILURES
from reports.audit.runs import RunRecord
from reports.check.document import Result, Status
from reports.numbers import count
from reports.wording.outcomes import HOW

Test = Callable[[RunRecord], bool]

# The significance level. Five new failures and no fixed one just reach it, and exact tests err less often.
_CHANCE = 0.032
_WORDS = HOW | {"interrupted": "was interrupted", "unknown": "has no end in the log"}


def failed(run: RunRecord) -> bool:
    return run.outcome in FAILURES


def _fell_short(run: RunRecord) -> bool:
    """Whether the run failed, or one of its agents failed and never answered."""
    return failed(run) or bool(run.unanswered)


def _did_not_finish(run: RunRecord) -> bool:
    """Whether a run ended in any way but success. A timeout or a killed process logs no error."""
    return run.outcome not in ("ok", None)


def _had_no_tools(run: RunRecord) -> bool:
    return run.tools_failed


_TESTS: tuple[tuple[Test, str], ...] = (
    (failed, "failed"),
    (_fell_short, "failed, or went without the work of an agent that did"),
    (_did_not_finish, "did not finish"),
    (_had_no_tools, "had every tool call fail"),
)


def failures(sample: Sample, whole: Sample | None) -> Result:
    """Check whether more runs fail than in the baseline, and return the worst result of several tests.

    `whole` is all runs of both sides, unpaired, and is tested too. It is `None` unless some runs are missing
    from `sample` because they crashed before logging their eval case.
    """
    if all(run.record.outcome is None for run in runs_in(sample.after)):
        return _result("not_checked", "Failed runs were not checked: this audit has no outcomes.")
    results = [_compared(runs, test, what) for runs in filter(None, [sample, whole]) for test, what in _TESTS]
    results += _of_each_agent(sample)
    return min(results, key=lambda result: ("fail", "inconclusive", "pass").index(result.status))


def _of_each_agent(sample: Sample) -> Iterator[Result]:
    """Yield a failing result for each agent that fails to answer significantly more often than before.

    Agents are compared one by one, so that one that often failed before does not hide another's failures.
    Nothing is yielded if every agent always answered in the baseline.
    """

    def lacks(agent: str) -> Test:
        return lambda run: agent in run.unanswered

    if any(run.record.unanswered for run in runs_in(sample.before)):
        for agent in sorted({agent for run in runs_in(sample.after) for agent in run.record.unanswered}):
            result = _compared(sample, lacks(agent), f"went without the work of {agent}")
            if result.status == "fail":
                yield result


def finished(sample: Sample) -> Sample:
    """Return the baseline's and the new runs without those that failed or were interrupted.

    A run in which a child returned no answer is dropped only if such runs became more common.
    """
    old, new = (_share(side, lambda run: bool(run.unanswered)) for side in (sample.before, sample.after))
    test = _fell_short if new > old else failed
    return sample.where(lambda run: not test(run.record) and run.record.outcome != "interrupted")


def _compared(sample: Sample, test: Test, what: str) -> Result:
    """Compare how often runs meet the failure `test` before and after. `what` words the failure."""
    (old, old_runs), (new, new_runs) = _rate(sample.before, test), _rate(sample.after, test)
    now = f"{new:,} of {count(new_runs, 'run')} {what}"
    if not new:
        return _none_failed(sample)
    details = list(_details(sample, test))
    if all(run.record.outcome is None for run in runs_in(sample.before)):
        if test in (_did_not_finish, _had_no_tools):
            return _none_failed(sample)
        status: Status = "fail" if test is failed and 2 * new > new_runs else "inconclusive"
        return _result(status, f"{now}. The baseline has no outcomes to compare; save it again.", details)
    both = f"{now}, against {old:,} of {old_runs:,} in the baseline"
    if _share(sample.after, test) <= _share(sample.before, test):
        if test is failed and new == new_runs:
            return _result("inconclusive", "Every run failed, as in the baseline.", details)
        return _result("pass", f"{both}.")
    # If every new run fails and no old one did, the check fails however few the runs are.
    broken = test is not _did_not_finish and new == new_runs and not old
    if broken or _chance(sample, test) <= _CHANCE:
        return _result("fail", f"{both}.", details)
    runs = _runs_needed(old / old_runs, new / new_runs, new_runs)
    remedy = f" About {runs:,} runs on each side would tell, at these rates." if runs else ""
    return _result("inconclusive", f"{both}, which may be chance.{remedy}", details, runs)


def _none_failed(sample: Sample) -> Result:
    unknown = sum(run.record.outcome == "unknown" for run in runs_in(sample.after))
    doubt = f", but the logs of {unknown:,} do not show the end" if unknown else ""
    return _result("pass", f"No run failed{doubt}.")


def _chance(sample: Sample, test: Test) -> float:
    """Return the p-value for a rise since the baseline in the share of runs for which `test` is true.

    For paired eval cases it is the lower of two. One pools all cases, which suits few cases. The other
    compares each case with itself, which suits a suite in which some cases always fail.
    """
    old, new = ((round(_share(side, test) * len(side)), len(side)) for side in (sample.before, sample.after))
    pooled = chance.of_rates([(old, new)])
    if not sample.paired:
        return pooled
    pairs = zip(sample.before, sample.after, strict=True)
    return min(pooled, chance.of_rates([(_rate([was], test), _rate([now], test)) for was, now in pairs]))


def _runs_needed(old_share: float, new_share: float, runs: int) -> int | None:
    """Return about how many runs on each side would make this rise significant, or `None` if too many."""
    while (runs := runs + max(1, runs // 10)) <= MOST_CASES:
        rates = (round(old_share * runs), runs), (int(new_share * runs), runs)
        if chance.of_rates([rates]) <= _CHANCE:
            return runs
    return None


def _rate(cases: list[Case], test: Test) -> chance.Rate:
    runs = runs_in(cases)
    return sum(test(run.record) for run in runs), len(runs)


def _share(cases: list[Case], test: Test) -> float:
    """Return the share of runs that meet the test. Each case counts once, however often it ran."""
    return round(fmean(fmean(test(run.record) for run in case) for case in cases), 12)


def _details(sample: Sample, test: Test) -> Iterator[str]:
    """Yield a line for each eval case and way of failing, over the new runs for which `test` is true.

    Cases that did not fail in the baseline come first.
    """
    befores = sample.before if sample.paired else [[] for _ in sample.after]
    for was, case in sorted(zip(befores, sample.after, strict=True), key=lambda pair: _rate([pair[0]], test)):
        said = Counter(_how(run.record) for run in case if test(run.record))
        for how, times in sorted(said.items()):
            share = f" ({times:,} of {len(case):,} runs)" if len(case) > 1 else ""
            yield f"{case_name([*case, *was])}: {how}{share}."


def _how(run: RunRecord) -> str:
    if run.outcome in _WORDS:
        return _WORDS[run.outcome]
    return (
        ", ".join(f"{agent} {_WORDS.get(outcome, outcome)}" for agent, outcome in run.unanswered.items())
        or "no tool call worked"
    )


def _result(
    status: Status, sentence: str, details: list[str] | None = None, runs: int | None = None
) -> Result:
    return Result("outcomes", "Failed runs", status, sentence, details or [], runs_needed=runs)
