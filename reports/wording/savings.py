"""A saving in words. The range over assumptions and the sampling interval never share a sentence."""

from msgspec.structs import asdict

from gates.words import listed
from reports.audit.savings import Bounds, Savings, Spread, UnloggedUses
from reports.numbers import (
    count,
    known,
    percent,
    saving,
    saving_span,
    seconds,
    tokens,
    usd,
)
from reports.wording.common import capital, sentence, sentences

FAILING_LOOKS_CHEAP = "A model that gives up early looks like a saving, so compare scores as well as cost."
CAUSES = {
    "brief_not_written": "Brief not written",
    "startup_prompt": "Start-up prompt",
    "calls_removed": "Calls removed",
    "context_carried": "Context carried",
    "model_price": "Model price",
    "cache": "Cache",
}


def brief(savings: Savings) -> str:
    """For a table cell. Tokens stand in where there is no price."""
    if savings.cost_usd is None and savings.tokens:
        return f"{saving(savings.tokens, tokens)} tokens"
    return saving(savings.cost_usd)


def summary(savings: Savings) -> str:
    """Such as: Saves $13 and 1.2M tokens, but adds 3 min."""
    figures = [
        (savings.cost_usd, usd, "", savings.cost_share),
        (savings.tokens, tokens, " tokens", savings.tokens_share),
        (savings.wall_s, seconds, "", savings.wall_share),
    ]
    by_verb: dict[str, list[str]] = {}
    for value, unit, noun, share in figures:
        if known(value) and value:
            whole = " of the bill" if unit is usd else ""
            size = unit(abs(value)) + noun + (f" ({percent(abs(share))}{whole})" if known(share) else "")
            by_verb.setdefault("saves" if value > 0 else "adds", []).append(size)
    if not by_verb:
        return "No change." if savings.cost_usd == 0 else "The saving is unknown."
    words = capital(", but ".join(f"{verb} {listed(sizes)}" for verb, sizes in by_verb.items()))
    return sentences(words, None if known(savings.cost_usd) else "The effect on cost is unknown")


def at_volume(savings: Savings) -> str:
    rates = [
        (savings.cost_per_run_usd, "a run"),
        (savings.cost_per_1000_runs_usd, "per 1,000 runs"),
        (savings.cost_per_month_usd, "a month"),
    ]
    sizes = [f"{usd(abs(value))} {per}" for value, per in rates if known(value) and value]
    if not sizes or not savings.cost_usd:
        return ""
    return f"That is {listed(sizes)}{'' if savings.cost_usd > 0 else ' more than today'}."


def assumption_range(savings: Savings, *, cost_only: bool = False) -> str:
    return _spread("Range over assumptions", savings.range, cost_only)


def sampling_interval(savings: Savings, *, cost_only: bool = False) -> str:
    return _spread("Sampling interval (95%)", savings.interval, cost_only)


def spans_zero(span: Bounds | None) -> bool:
    return span is not None and span.low < 0 < span.high


def sign_in_doubt(savings: Savings) -> bool:
    """Whether other runs like these could turn the saving into a loss, or the loss into a saving."""
    return savings.interval is not None and spans_zero(savings.interval.cost_usd)


def overflow(savings: Savings) -> str:
    if not savings.overflow_runs:
        return ""
    sizes = ""
    if savings.peak_context_tokens and savings.window_tokens:
        peak, window = (tokens(n, digits=3) for n in (savings.peak_context_tokens, savings.window_tokens))
        sizes = f" (up to {peak} of {window} tokens)"
    runs = count(savings.overflow_runs, "run")
    return f"{runs} would overflow the context{sizes} and be compacted. That is priced; what it loses is not."


def unlogged(missing: UnloggedUses | None) -> str:
    if missing is None:
        return ""
    agents = f", and {count(missing.agents, 'subagent')} altogether" if missing.agents else ""
    return f"It leaves out {missing.uses:,} of {count(missing.of_uses, 'use')}{agents}, for want of logs."


def caveats(savings: Savings, said: str = "") -> list[str]:
    """Without those that the report has `said`."""
    return [text for text in (overflow(savings), *map(sentence, savings.notes)) if text and text not in said]


def by_assumption(savings: Savings) -> str:
    """The figures that the range is made of."""
    figures = {phrase: saving(value) for phrase, value in savings.by_assumption_usd.items()}
    if set(figures.values()) <= {saving(savings.cost_usd)}:
        return ""
    return sentence(capital("; ".join(f"{phrase}: {figure}" for phrase, figure in figures.items())))


def footnote(period: str, savings: int, of: str) -> str:
    """Under a list of so many `savings`, each `of` a boundary or an option."""
    if savings == 1:
        return f"The saving is an estimate, {period}."
    return f"Each saving is an estimate for that {of} alone, {period}. They do not add up."


def causes(savings: Savings) -> list[tuple[str, float]]:
    """The parts of the saving, in dollars, without those that are nothing but float noise."""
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
