"""Whether the system scores worse than it did."""

from msgspec.structs import replace

from auditor.check import jackknife
from auditor.check.measures import case_means
from auditor.check.pairing import Sample
from auditor.check.verdict import NOISE, advice, judge
from reports.audit.runs import Quality
from reports.check.document import Change, Result, Status
from reports.check.words import amount, interval
from reports.numbers import number


def quality(
    sample: Sample,
    before: Quality | None,
    after: Quality | None,
    allowed_drop: float | None,
    *,
    cheaper: bool,
) -> Result:
    """`cheaper` means beyond noise. It turns the burden of proof: a saving must not come with any drop."""
    scored = sample.where(lambda run: run.record.score is not None)
    if before and not after:
        # A saving has to show that it is free, and a limit that was asked for has to be checked.
        unseen: Status = "fail" if cheaper or allowed_drop is not None else "inconclusive"
        sentence = "The baseline has scores and these runs have none, so quality could fall unseen."
        remedy = "Give --scores, or save the baseline without them."
        return Result("quality", "Mean score", unseen, sentence, [remedy])
    allowed_drop = allowed_drop or 0.0
    if reason := _obstacle(scored, before, after):
        status: Status = "inconclusive" if after else "not_checked"
        return Result("quality", "Mean score", status, f"Quality was not checked: {reason}")

    old, new = (
        jackknife.mean(case_means(side, lambda run: run.record.score))
        for side in (scored.before, scored.after)
    )
    drop = jackknife.difference(new, old, paired=scored.paired)
    assert drop is not None  # scores are finite
    change, margin = round(-drop.change, 12) + 0.0, drop.margin
    ends = () if margin is None else (round(change - margin, 12), round(change + margin, 12))
    shown = Change("score", old.value, new.value, change, *ends)
    result = Result("quality", "Mean score", "pass", "", measured=shown, limit=0.0 - allowed_drop)

    scores = f"from {amount(old.value, 'score')} to {amount(new.value, 'score')}"
    if drop.change <= allowed_drop + NOISE:
        allowed = f", within the allowed drop of {number(allowed_drop)}" if change < 0 else ""
        sentence = f"The mean score went {scores}{allowed}." if change else "The mean score did not change."
        return replace(result, sentence=sentence)
    fell = f"The mean score fell {scores}" + (
        f" (95% interval of the change {interval(shown)})" if margin else ""
    )
    verdict = judge(drop, allowed_drop)
    if verdict.status == "fail":
        return replace(result, status="fail", sentence=f"{fell}.")
    runs, remedy = advice(verdict, drop, scored)
    if cheaper:
        doubt = f"The drop may be noise. {remedy} To accept a drop of this size, set --max-score-drop."
        sentence = f"The system is cheaper and scores worse. {fell}."
        return replace(result, status="fail", sentence=sentence, details=[doubt], runs_needed=runs)
    sentence = f"{fell}, which may be noise. {remedy}"
    return replace(result, status="inconclusive", sentence=sentence, runs_needed=runs)


def _obstacle(scored: Sample, before: Quality | None, after: Quality | None) -> str | None:
    if after is None:
        return "no scores were given (--scores)."
    if before is None:
        return "the baseline has no scores. Save it again with audit --scores."
    if before.scorer and after.scorer and before.scorer != after.scorer:
        return f"the baseline was scored by {before.scorer}, and these runs by {after.scorer}."
    if not scored.before or not scored.after:
        return "no case has a score on both sides."
    return None
