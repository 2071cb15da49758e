"""A trial's verdict in a few sentences."""

from pathlib import PurePath

from reports.audit.change import ChangeSpec
from reports.numbers import between, count, number, percent, usd
from reports.trial.document import Ratio, Trial, Verdict
from reports.wording.common import sentences

VERDICTS: dict[Verdict, str] = {
    "adopt": "Adopt",
    "quality_unproven": "Quality unproven",
    "reject": "Reject",
    "inconclusive": "Inconclusive",
}
PATCH_FILE = "change.patch"

_RESUME = "Run the same command again to resume"
# For each reason that a trial may stop without a result: what happened, and what to do about it.
_STOPS = {
    "budget": ("the budget ran out", "Run the same command with a larger --budget to resume"),
    "interrupted": ("the trial was interrupted", _RESUME),
    "running": ("the trial had not finished", f"{_RESUME}, unless it is still running"),
    "provider_down": ("the model's provider kept failing", f"{_RESUME}, once it works"),
    "error": ("an error stopped the trial", f"{_RESUME}, once that is corrected"),
    "not_patched": ("the patch did not take effect", "Check which files the evals really load"),
    "dry_run": ("this was a dry run, which ended", "Leave out --dry-run to run it"),
}


def summary(trial: Trial, folder: str = "") -> str:
    """Return a paragraph with the trial's verdict, predicted change in cost, spend and next step.

    `folder` is the folder that holds the patch.
    """
    return sentences(verdict(trial), estimate(trial), price(trial), next_step(trial, folder))


def verdict(trial: Trial) -> str:
    return f"{VERDICTS[trial.verdict]}: {finding(trial)}."


def has_stopped_short(trial: Trial) -> bool:
    return trial.reason in _STOPS


def is_early(trial: Trial) -> bool:
    """Whether the trial was decided at an interim analysis, before all its planned cases had run."""
    return bool(trial.plan and trial.look and trial.look < len(trial.plan.looks))


def finding(trial: Trial) -> str:
    """Return a clause that says what the trial found, or why it stopped without a result."""
    subject, cost = _subject(trial), moved("cost", trial.cost_ratio)
    match trial.reason:
        case reason if reason in _STOPS:
            planned = f" of {trial.plan.cases:,}" if trial.plan else ""
            done = f"after {trial.cases:,}{planned} cases" if trial.cases else "before any pair had finished"
            return f"{_STOPS[reason][0]} {done}"
        case "worse":
            return f"{subject} made the answers worse; {passes(trial)}. It {cost}"
        case "more_expensive":
            return f"{subject} {cost}; {passes(trial)}"
        case "slower":
            return f"{subject} {moved('time', trial.time_ratio)}; {passes(trial)}"
        case "no_effect":
            return f"the traces show no effect of {subject}"
        case "cache_warmth":
            cold = moved("cost", trial.cold_cost_ratio)
            return (
                f"{subject} {cost} as billed, but {cold} with the cache that earlier runs left priced as cold"
            )
        case "within_noise":
            goal = moved("time", trial.time_ratio) if trial.goal == "time" else cost
            return f"{subject} {goal}, which may be noise; {passes(trial)}"
    return f"{subject} {_gains(trial)}; {passes(trial)}"


def moved(noun: str, ratio: Ratio) -> str:
    """Describe the change in the metric `noun`, as in `cut cost by 38% (33% to 43%)`.

    `ratio` is the metric after the patch divided by the metric before. The brackets hold its 95% interval.
    """
    if ratio.estimate is None:
        return f"had an unknown effect on {noun}"
    change = ratio.estimate - 1
    if ratio.low is None or ratio.high is None:
        return f"changed {noun} by {signed(change)}"
    low, high = ratio.low - 1, ratio.high - 1
    if high < 0:
        return f"cut {noun} by {percent(-change)} ({between(-high, -low, percent)})"
    if low > 0:
        return f"raised {noun} by {percent(change)} ({between(low, high, percent)})"
    return f"changed {noun} by {signed(change)} ({between(low, high, signed)})"


def signed(share: float | None) -> str:
    return f"+{percent(share)}" if share and share > 0 else percent(share)


def passes(trial: Trial) -> str:
    """Return a clause that compares how many cases pass before and after the patch."""
    scored = [pair for pair in trial.pairs if None not in (pair.before.passed, pair.after.passed)]
    before, after = trial.pass_rate.before, trial.pass_rate.after
    if before is None or after is None:
        return "no score shows whether the answers stay as good"
    if trial.plan and trial.plan.repeats > 1:
        return f"{percent(before)} of the runs pass before and {percent(after)} after"
    old, new, cases = round(before * len(scored)), round(after * len(scored)), count(len(scored), "case")
    if all(pair.before.passed == pair.after.passed for pair in scored):
        return f"{old:,} of {cases} pass either way"
    return f"{old:,} of {cases} pass before and {new:,} after"


def estimate(trial: Trial) -> str:
    if trial.predicted_cost_ratio is None or has_stopped_short(trial):
        return ""
    change = trial.predicted_cost_ratio - 1
    return f"It was estimated to {'raise' if change > 0 else 'cut'} cost by {percent(abs(change))}."


def price(trial: Trial) -> str:
    stopped = " stopped at an early look, and" if is_early(trial) else ""
    return f"This trial{stopped} cost {usd(trial.spent_usd, exact=True)}."


def next_step(trial: Trial, folder: str = "") -> str:
    if trial.reason in _STOPS:
        return _STOPS[trial.reason][1]
    if trial.verdict == "adopt":
        return f"Apply `{PurePath(folder, PATCH_FILE)}`."
    more = count(trial.more_cases, "more case")
    drop = f"a drop of {points(trial.margin)} in the pass rate"
    if trial.reason == "too_few_cases" and trial.more_cases:
        return f"About {more} would rule out {drop}, if they go as these did."
    if trial.reason == "too_few_cases":
        return f"At these rates, more cases would not rule out {drop}. Read the cases that changed outcome."
    if trial.reason == "no_scores":
        return "Compare the answers yourself before you apply the patch."
    if trial.reason == "within_noise" and trial.more_cases:
        return f"About {more} would tell, if the change is as measured."
    return ""


def points(share: float) -> str:
    """Format a difference between two shares as percentage points: 0.1 is "10 points"."""
    return f"{number(share * 100)} points"


def _gains(trial: Trial) -> str:
    if trial.goal == "time":
        return f"{moved('time', trial.time_ratio)} and {moved('cost', trial.cost_ratio)}"
    cost, time = moved("cost", trial.cost_ratio), trial.time_ratio
    if time.estimate is not None and time.high is not None and time.high < 1:
        return f"{cost} and time by {percent(1 - time.estimate)}"
    return f"{cost} but {moved('time', time)}" if time.low is not None and time.low > 1 else cost


def _subject(trial: Trial) -> str:
    specs = [ChangeSpec.parse(change, trial.agents) for change in trial.changes]
    if not specs or any(spec.edit != "collapse" for spec in specs):
        return "the patch"
    agents = sorted({agent for spec in specs for agent in spec.agents})
    return f"collapsing {agents[0] if len(agents) == 1 else count(len(agents), 'subagent')}"
