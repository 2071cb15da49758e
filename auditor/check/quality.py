"""Check whether the new runs' eval scores are worse than the baseline's."""

from msgspec.structs import replace

from auditor.check import flaky, jackknife
from auditor.check.jackknife import Estimate, Figure
from auditor.check.measures import Reading, case_means
from auditor.check.pairing import Sample, runs_in
from auditor.check.verdict import NOISE, advice, judge
from auditor.hints import Hint, Wording
from gates.words import briefly
from reports.audit.runs import RECORDED_SCORER, Quality
from reports.check.document import Difference, Result, Status
from reports.check.words import amount, interval
from reports.numbers import count, number, percent

_FALSE_ALARMS = 0.01  # the false alarm rate for all the other metrics together
_LEAST_WORK_SHARE = 0.1  # unscored runs are suspect if they use less than this share of the baseline's tokens


def quality(
    sample: Sample,
    before: Quality | None,
    after: Quality | None,
    allowed_drop: float | None,
    wording: Wording,
    *,
    cheaper: bool,
) -> Result:
    """Check whether the mean eval score fell by more than `allowed_drop` points (`None` counts as 0).

    `before` and `after` summarise each side's scores, and are `None` without any. A drop that may be noise
    fails too if a case now fails every repeat, or if the system is `cheaper`, since it may have saved by
    doing less. It does not fail if only flaky cases fell, and by no more than chance.
    """
    scored = sample.where(lambda run: run.record.score is not None)
    if after and after.scorer == RECORDED_SCORER and not (before and before.scorer == RECORDED_SCORER):
        after = None  # nobody asked for these scores, and the baseline has none of their kind
    if before and not after:
        # Release 1.0 passed this, so its baselines fail only if cost fell or a score limit is set.
        lenient = sample.before[0][0].record.outcome is None and not cheaper and allowed_drop is None
        sentence = "The baseline has scores and these runs have none, so quality could fall unseen."
        remedy = wording[Hint.GIVE_SCORES]
        return Result("quality", "Mean score", "inconclusive" if lenient else "fail", sentence, [remedy])
    if reason := _obstacle(scored, before, after, wording):
        status: Status = "inconclusive" if after or allowed_drop is not None else "not_checked"
        return Result("quality", "Mean score", status, f"Quality was not checked: {reason}")

    allowed_drop = allowed_drop or 0.0
    old, new, drop = _drop(scored, lambda run: run.record.score)
    change, margin = round(-drop.change, 12) + 0.0, drop.margin
    ends = () if margin is None else (round(change - margin, 12), round(change + margin, 12))
    shown = Difference("score", old.value, new.value, change, *ends)
    cases = flaky.repeats(scored)
    fallen, broken = flaky.fallen(cases), flaky.surely_broken(cases)
    result = Result("quality", "Mean score", "pass", "", measured=shown, limit=0.0 - allowed_drop)

    scores = f"from {amount(old.value, 'score')} to {amount(new.value, 'score')}"
    if drop.change <= allowed_drop + NOISE:
        allowed = f", within the allowed drop of {number(allowed_drop)}" if change < 0 else ""
        sentence = f"The mean score went {scores}{allowed}." if change else "The mean score did not change."
        return replace(result, sentence=sentence, details=[case.sentence for case in broken])
    fell = f"The mean score fell {scores}" + (
        f" (95% interval of the change {interval(shown)})" if margin else ""
    )
    details = [case.sentence for case in fallen]
    verdict = judge(drop, allowed_drop)
    if verdict.status == "fail":
        return replace(result, status="fail", sentence=f"{fell}.", details=details)
    if broken:
        sentence = f"{count(len(broken), 'case')} broke, and failed in every repeat. {fell}."
        return replace(result, status="fail", sentence=sentence, details=details)
    runs, remedy = advice(verdict, drop, scored)
    kinds = {case.kind for case in fallen}
    if "unrepeated" in kinds or "broken" in kinds:
        details.insert(0, _repeats_to_settle(fallen, wording))
    result = replace(result, status="inconclusive", details=details, runs_needed=runs)
    if kinds == {"flaky"} and not flaky.fail_more_often(cases):
        sentence = f"{fell}, but only in {count(len(fallen), 'flaky case')}, which may be noise."
        return replace(result, sentence=sentence)
    if cheaper:
        doubt = f"The drop may be noise. {remedy}" if kinds != {"flaky"} else "The drop is beyond chance."
        sentence = f"The system is cheaper and scores worse. {fell}."
        details = [f"{doubt} {wording[Hint.ALLOW_SCORE_DROP]}", *details]
        return replace(result, status="fail", sentence=sentence, details=details)
    return replace(result, sentence=f"{fell}, which may be noise. {remedy}")


def _repeats_to_settle(fallen: list[flaky.Repeats], wording: Wording) -> str:
    unsettled = [case for case in fallen if case.kind in ("unrepeated", "broken")]
    fewest = min(len(side) for case in unsettled for side in (case.before, case.after))
    repeats = max(flaky.SETTLING_REPEATS, fewest + 2)
    return (
        f"{repeats} repeats of {briefly([case.name for case in unsettled])} on each side would tell a flaky "
        f"case from a broken one. {wording[Hint.RECORD_REPEATS].format(repeats=repeats)}"
    )


def other_scores(sample: Sample, allowed_drop: float | None) -> list[Result]:
    """Check the pass rate, and each eval metric but the main score, for a significant fall.

    A steady main score could hide one. Return one result, which fails if any fell by over `allowed_drop`
    points (`None` counts as 0) and is inconclusive if one is now missing. Otherwise return an empty list.
    """

    def metric(name: str) -> Reading:
        return lambda run: run.record.other_scores.get(name)

    runs = runs_in(sample.before) + runs_in(sample.after)
    if not any(run.record.score is not None for run in runs_in(sample.after)):
        return []
    names = sorted({name for run in runs_in(sample.before) for name in run.record.other_scores})
    readings = {f"The metric {name}": metric(name) for name in names}
    if any(run.record.passed not in (None, run.record.score) for run in runs):
        readings["The pass rate"] = lambda run: run.record.passed
    falls, gone = [], []
    for title, reading in readings.items():
        known = _with_reading(sample, reading)
        if known.before and known.after:
            old, new, drop = _drop(known, reading)
            drop = replace(drop, upper_tail=1 - _FALSE_ALARMS / len(readings))
            if judge(drop, allowed_drop or 0.0).status == "fail":
                falls.append(
                    f"{title} fell from {amount(old.value, 'score')} to {amount(new.value, 'score')}."
                )
        elif any(reading(run) is not None for run in runs_in(sample.before)):
            gone.append(f"{title} is in the baseline, and not in these scores.")
    status: Status = "fail" if falls else "inconclusive"
    return [Result("other_scores", "Other scores", status, " ".join(falls + gone))] if falls or gone else []


def vanished_work(tokens: Difference | None, scores: Quality | None, wording: Wording) -> list[Result]:
    """Return one inconclusive result if the new runs have no eval `scores` and `tokens` fell by over 90%.

    Such runs may answer without doing the task. Otherwise, or if `tokens` is unknown, the list is empty.
    """
    if scores or tokens is None or tokens.change is None or 1 + tokens.change >= _LEAST_WORK_SHARE:
        return []
    sentence = (
        f"The runs use {percent(-tokens.change)} fewer tokens, and no score shows that they still do "
        f"the task. {wording[Hint.READ_A_RUN_OR_GIVE_SCORES]}"
    )
    return [Result("work", "Work done", "inconclusive", sentence)]


def _with_reading(sample: Sample, reading: Reading) -> Sample:
    return sample.where(lambda run: reading(run) is not None)


def _drop(known: Sample, reading: Reading) -> tuple[Figure, Figure, Estimate]:
    """Return a score's mean in the baseline, its mean now, and the estimated drop (positive if it fell).

    `reading` gets the score from a run, and every run in `known` must have one.
    """
    old, new = (jackknife.mean(case_means(side, reading)) for side in (known.before, known.after))
    drop = jackknife.difference(new, old, paired=known.paired)
    assert drop is not None  # scores are finite
    return old, new, drop


def _obstacle(scored: Sample, before: Quality | None, after: Quality | None, wording: Wording) -> str | None:
    """Return the reason why the eval scores cannot be compared, or `None` if they can.

    `scored` has the runs with a score. `before` and `after` summarise the baseline's and the new scores, and
    are `None` without any.
    """
    if after is None:
        return wording[Hint.NO_SCORES]
    if before is None:
        return "the baseline has no scores. Save it again with audit --scores."
    if before.scorer and after.scorer and before.scorer != after.scorer:
        return f"the baseline was scored by {before.scorer}, and these runs by {after.scorer}."
    if not scored.before or not scored.after:
        return "no case has a score on both sides."
    return None
