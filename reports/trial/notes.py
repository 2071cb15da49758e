"""The sentences for a trial's warnings, which the trial stores as codes."""

from gates.words import listed
from reports.numbers import count, percent, seconds, usd
from reports.trial.document import Note, Trial
from reports.trial.headline import moved
from reports.wording.common import sentence

WORK_ORDER_FILE = "work-order.md"

_NOTABLE_WARMTH = 0.03  # a smaller gap between the two ratios is not worth a sentence
_TEMPLATES = {
    "empty_patch": "The patch is empty, so both arms run the same code. The trial shows only the noise.",
    "unseen_change": (
        "The patch changes nothing that the traces show: both arms have the same agents, models, "
        "instructions, tools and tool results. Check that the evals load the patched files."
    ),
    "still_delegates": "The patched copy still delegates to {names}, which the patch should have collapsed.",
    "not_imported": (
        "The patched copy never imported {names}, and its traces are like the original's. If the project is "
        "installed without -e, put its source folder on PYTHONPATH."
    ),
    "command_patched": "The patch edits {names}, which the command names. Check that it scores as before.",
    "same_usage": (
        "A case ran twice with exactly the same token counts. If a response cache replays answers, "
        "these figures are not those of the model: turn it off, and start a new trial."
    ),
    "too_small": "The roadmap has no other step to try, though it marks this as too small to test: {names}",
    "by_hand": (
        f"This has no patch, so it was not tried: {{names}}. Make it as {WORK_ORDER_FILE} says, save "
        "`git diff` to a file, undo the edit, and come back with --patch FILE."
    ),
    "widens": "{names}",
    "repeated_lines": "The file of cases repeats {cases}. Each counts once; see --repeats.",
    "no_model_call": "{cases} made no model call in either arm, and so did not count: {names}",
    "cost_unknown": "{cases} logged no usage or crashed in one arm, so the cost is unknown: {names}",
    "runaway": (
        "{cases} cost far more than the others. Each was stopped and counts as failed, at its cost until "
        "then: {names}. Use --case-budget to set the limit."
    ),
    "lost_spans": "Some spans were lost, so their cases were run again. The real spend may be higher.",
    "restarted": "An earlier trial in this folder had no result and other inputs. Only its spend was kept.",
}


def warnings(trial: Trial) -> list[str]:
    return [*map(worded, trial.notes), *_warm_cache_warning(trial)]


def worded(note: Note) -> str:
    cases, names = count(len(note.names), "case"), listed(note.names)
    match note.code, note.counts:
        case "faults", [before, after]:
            voided = f" They kept failing in {cases}, which are left out: {names}." if note.names else ""
            return (
                f"Faults of the provider, such as rate limits, spoiled {count(before, 'run')} before and "
                f"{after:,} after. Those count as neither pass nor fail, and were retried.{voided}"
            )
        case "timeout", [limit_s]:
            return (
                f"{cases} took over {seconds(limit_s)}. Each was stopped and counts as failed: {names}. "
                "Use --case-timeout to set the limit."
            )
        case "unlogged_calls", [calls]:
            return (
                f"{count(calls, 'model call')} logged no usage, so the real spend may be higher than shown."
            )
        case "low_baseline", [passed, total]:
            return (
                f"Only {passed:,} of {count(total, 'case')} pass without the patch, so the evals can show "
                "little loss of quality."
            )
        case "small_budget", [affordable, planned]:
            return (
                f"The budget covers about {affordable:,} of the {count(planned, 'case')}. Unless an early "
                f"look rejects the change, the trial needs about {usd(note.usd)} to reach a verdict."
            )
    # A code from a later release is still shown.
    template = _TEMPLATES.get(note.code, "{code}: {names}")
    return sentence(template.format(code=note.code, cases=cases, names=names))


def _warm_cache_warning(trial: Trial) -> list[str]:
    """Return a warning if a prompt cache left by earlier runs favoured the patched or the original runs.

    The list is empty if that moved the cost ratio by under 0.03, or is already the reason for the verdict.
    """
    billed, cold = trial.cost_ratio.estimate, trial.cold_cost_ratio.estimate
    if (
        billed is None
        or cold is None
        or abs(billed - cold) < _NOTABLE_WARMTH
        or trial.reason == "cache_warmth"
    ):
        return []
    arm = "patched" if billed < cold else "original"
    return [
        f"The {arm} copy gained more from the cache that earlier runs left, which moves the result by "
        f"{percent(abs(billed - cold))} of the bill. With those reads priced as cold, the patch "
        f"{moved('cost', trial.cold_cost_ratio)}."
    ]
