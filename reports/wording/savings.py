"""The phrases and sentences for a saving and its uncertainty.

Page one shows only the likely range, in which a real model's result probably lies. The appendix adds the
range over the replay's assumptions, and the sampling interval.
"""

from msgspec.structs import asdict

from gates.words import listed
from reports.audit.real_trials import real_trials
from reports.audit.savings import SHARED_INSTRUCTIONS, Savings, Spread, UnloggedUses
from reports.numbers import (
    Formatter,
    count,
    known,
    number,
    percent,
    saving,
    saving_span,
    seconds,
    tokens,
    usd,
)
from reports.wording.common import capital, sentence, sentences

_NOTABLE_SHARE = 0.02  # of the bill
READINGS = (
    'A collapse has three readings. In "same steps" the parent repeats every call of its subagents. In "one '
    'context", which is the estimate, it skips reading what it already holds. In "one pass" it also asks for '
    "the work of several subagents in one call."
)
CAUSES = {
    "brief_not_written": "Brief not written",
    "startup_prompt": "Start-up prompt",
    "calls_removed": "Calls removed",
    "context_carried": "Context carried",
    "model_price": "Model price",
    "cache": "Cache",
}


def brief(savings: Savings, money: Formatter = usd) -> str:
    """Word a saving for a table cell, in dollars or, if there is no price, in tokens."""
    if savings.cost_usd is None and savings.tokens:
        return f"{saving(savings.tokens, tokens)} tokens"
    return saving(savings.cost_usd, money)


def summary(savings: Savings, money: Formatter = usd) -> str:
    """Word a saving's cost, tokens and time, as in: Saves $13 and 1.2M tokens, but adds 3 min."""
    figures = [
        (savings.cost_usd, money, "", savings.cost_share),
        (savings.tokens, tokens, " tokens", savings.tokens_share),
        (savings.wall_s, seconds, "", savings.wall_share),
    ]
    by_verb: dict[str, list[str]] = {}
    for value, unit, noun, share in figures:
        if known(value) and value:
            whole = " of the bill" if unit is money else ""
            size = unit(abs(value)) + noun + (f" ({percent(abs(share))}{whole})" if known(share) else "")
            by_verb.setdefault("saves" if value > 0 else "adds", []).append(size)
    if not by_verb:
        return "No change." if savings.cost_usd == 0 else "The saving is unknown."
    words = capital(", but ".join(f"{verb} {listed(sizes)}" for verb, sizes in by_verb.items()))
    return sentences(words, None if known(savings.cost_usd) else "The effect on cost is unknown")


def at_volume(savings: Savings) -> str:
    """Return a sentence that gives the saving per run, per 1,000 runs and per month, where known."""
    rates = [
        (savings.cost_per_run_usd, "a run"),
        (savings.cost_per_1000_runs_usd, "per 1,000 runs"),
        (savings.cost_per_month_usd, "a month"),
    ]
    sizes = [f"{usd(abs(value))} {per}" for value, per in rates if known(value) and value]
    if not sizes or not savings.cost_usd:
        return ""
    return f"That is {listed(sizes)}{'' if savings.cost_usd > 0 else ' more than today'}."


def likely(savings: Savings, money: Formatter = usd) -> str:
    """Format the range in which a real model's saving probably lies, or return "" if there is none.

    An example is "from a loss of $120 to a saving of $630". `money` is the formatter of the estimate that is
    shown beside the range. An end that is close to the estimate is rounded the same way, so that the estimate
    never seems to lie outside its range.
    """
    spread, estimate = savings.likely or Spread(), savings.cost_usd
    span, unit = (spread.tokens, tokens) if estimate is None else (spread.cost_usd, usd)
    if span is None or saving(span.low, unit) == saving(span.high, unit):
        return ""
    if estimate is None:
        return f"{saving_span(span, tokens)} tokens"
    close = {
        abs(end)
        for end in (span.low, span.high)
        for rounded in (usd, money)
        if rounded(end) == rounded(estimate)
    }
    return saving_span(span, lambda size: money(size) if size in close else usd(size))


def likely_sentence(savings: Savings, money: Formatter = usd) -> str:
    span = likely(savings, money)
    if savings.evidence == ["untested"]:
        return span and f"Likely, going by trials of other changes: {span}."
    return span and f"{'Likely with a real model' if savings.evidence else 'Likely'}: {span}."


def word_finding(name: str) -> str:
    """Say how trials with real models compared with their estimates.

    `name` is an entry of `real_trials.toml`. Return "" if there is no such entry.
    """
    if (trials := real_trials().get(name)) is None:  # the audit was saved by a later release
        return ""
    low, high = (number(factor, digits=3) for factor in trials.band)
    if trials.finding:
        return trials.finding.format(low=low, high=high, low_share=percent(trials.band[0]))
    return (
        f"On {len(trials.pairs)} real collapses, the estimate was off by a factor of "
        f'{trials.median_error:.2f} at the median, and guessing "no change" by '
        f"{trials.median_error_of_no_change:.2f}. The real cost was {low} to {high} times the estimate in "
        f"{trials.pairs_in_band} of them."
    )


def findings(savings: Savings) -> str:
    """Return sentences on the real trials that a saving's likely range comes from, or "" if it has none."""
    return " ".join(filter(None, map(word_finding, savings.evidence if likely(savings) else ())))


def shared_instructions(savings: Savings) -> str:
    """Say what a collapse would save if the parent already has the child's instructions.

    The text is empty unless the logs lack those instructions, and the assumption moves the saving by at least
    2% of the bill.
    """
    other_usd, cost_usd = savings.by_assumption_usd.get(SHARED_INSTRUCTIONS), savings.cost_usd
    if other_usd is None or not cost_usd or abs((other_usd / cost_usd - 1) * savings.share) < _NOTABLE_SHARE:
        return ""
    return (
        "The logs do not show the subagents' instructions, so the estimate adds them to the parent's. "
        f"If the parent has them already, it {saving(other_usd)}."
    )


def assumption_range(savings: Savings, *, cost_only: bool = False) -> str:
    return _spread("Range over the replay's assumptions", savings.range, cost_only)


def sampling_interval(savings: Savings, *, cost_only: bool = False) -> str:
    return _spread("Sampling interval (95%)", savings.interval, cost_only)


def sign_in_doubt(savings: Savings) -> bool:
    """Whether other runs like these could turn the saving into a loss, or the loss into a saving."""
    span = savings.interval.cost_usd if savings.interval else None
    return span is not None and span.spans_zero


def overflow(savings: Savings) -> str:
    if not savings.overflow_runs:
        return ""
    sizes = ""
    if savings.peak_context_tokens and savings.window_tokens:
        peak, window = (tokens(n, digits=3) for n in (savings.peak_context_tokens, savings.window_tokens))
        sizes = f" (up to {peak} tokens, where {window} fit)"
    runs = count(savings.overflow_runs, "run")
    return f"{runs} would overflow the context{sizes} and be compacted. That is priced; what it loses is not."


def unlogged(missing: UnloggedUses | None) -> str:
    if missing is None:
        return ""
    agents = f", and {count(missing.agents, 'subagent')} altogether" if missing.agents else ""
    return f"It leaves out {missing.uses:,} of {count(missing.of_uses, 'use')}{agents}, for want of logs."


def caveats(savings: Savings) -> list[str]:
    return [text for text in (overflow(savings), *map(sentence, savings.notes)) if text]


def by_assumption(savings: Savings) -> str:
    """Say what the change saves under each of the replay's alternative assumptions, such as "same steps".

    Return "" if all those amounts print the same as the main estimate.
    """
    figures = {phrase: saving(value) for phrase, value in savings.by_assumption_usd.items()}
    if set(figures.values()) <= {saving(savings.cost_usd)}:
        return ""
    return sentence(capital("; ".join(f"{phrase}: {figure}" for phrase, figure in figures.items())))


def ranges(savings: Savings) -> list[str]:
    """Return sentences on a saving's uncertainty, skipping those that do not apply.

    They give the range likely with a real model, the range over the replay's assumptions, the saving under
    each assumption, and the confidence interval.
    """
    parts = likely_sentence, assumption_range, by_assumption, sampling_interval
    return [text for word in parts if (text := word(savings))]


def footnote(period: str, savings: int, of: str) -> str:
    """Return the footnote which says that the savings in a list are separate estimates.

    `savings` is how many are listed, and `of` is the noun for a list item, such as "boundary". `period` is a
    phrase such as "for a month".
    """
    if savings == 1:
        return f"The saving is an estimate, {period}."
    return f"Each saving is an estimate for that {of} alone, {period}. They do not add up."


def causes(savings: Savings) -> list[tuple[str, float]]:
    """Return the label and dollars of each cause of a saving, except those that are only float noise."""
    if savings.causes_usd is None:
        return []
    parts = asdict(savings.causes_usd)
    return [(label, parts[key]) for key, label in CAUSES.items() if abs(parts[key]) > 1e-9]


def _spread(label: str, spread: Spread | None, cost_only: bool) -> str:
    if spread is None:
        return ""
    figures = [(spread.cost_usd, usd, ""), (spread.tokens, tokens, " tokens"), (spread.wall_s, seconds, "")]
    parts = [
        saving_span(span, unit) + noun
        for span, unit, noun in figures[: 1 if cost_only and spread.cost_usd else 3]
        # Ends that round alike would read as certainty.
        if span and saving(span.low, unit) != saving(span.high, unit)
    ]
    return f"{label}: {'; '.join(parts)}." if parts else ""
