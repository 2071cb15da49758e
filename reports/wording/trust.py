"""The text on how far to trust the figures: coverage, backtest error, and the limits of a replay."""

from gates.words import listed
from reports.audit.document import Audit, Coverage, Skipped
from reports.numbers import count, number, percent, tokens
from reports.wording import assumed, basis, outcomes
from reports.wording.common import Table, capital, sentences
from reports.wording.doubts import doubt_sentences

# The coverage field, the noun that it counts, and what happened.
_GAPS = (
    ("differing_totals", "total", "in the logs that we do not match"),
    ("skipped_files", "file", "skipped"),
    ("skipped_lines", "line", "skipped"),
    ("doubtful_records", "record", "in doubt"),
    ("dropped_attributes", "span", "with dropped attributes"),
    ("unlinked_threads", "thread", "with no known parent"),
    ("children_without_log", "subagent log", "missing"),
    ("crossings_not_replayed", "subagent use", "left out of the savings"),
    ("calls_without_usage", "call", "without token counts"),
    ("calls_estimated_from_text", "call", "counted from text"),
    ("calls_without_cache_counts", "call", "without cache counts"),
    ("placeholder_output_calls", "call", "with output estimated"),
    ("runs_without_time", "run", "without times"),
)
_REPLAY = (
    "Savings are estimates from replaying the logged runs. A model may act "
    "differently after a change, and no verdict says anything about the quality of answers."
)


def in_brief(audit: Audit) -> list[str]:
    """Return the summary page's notes on how the bill was scaled, failed runs, and gaps in the input."""
    return [line for line in (basis.note(audit), outcomes.failures(audit), coverage(audit)) if line]


def coverage(audit: Audit) -> str:
    if not audit.totals.runs:
        return ""
    found = audit.coverage
    counts = {key: getattr(found, key) for key, _, _ in _GAPS}
    counts["crossings_not_replayed"] -= found.children_without_log  # those are counted as missing logs
    gaps = [f"{count(counts[key], noun)} {what}" for key, noun, what in _GAPS if counts[key] > 0]
    if found.unpriced_models:
        calls = sum(entry.model_calls for entry in found.unpriced_models)
        gaps.insert(0, f"{count(calls, 'call')} unpriced")
    return f"Coverage: {count(found.files_read, 'file')} read; {listed(gaps, 4) or 'no gaps found'}."


def backtest(audit: Audit) -> str:
    if not audit.totals.runs or not (audit.boundaries or audit.actions):
        return ""
    errors = [
        f"{name} by {percent(error.median)}"
        for name, error in (("input cost", audit.backtest.input_cost), ("time", audit.backtest.wall))
        if error
    ]
    if not errors:
        return "The estimates' error is unmeasured: that takes two runs or more, with prices or times."
    return f"Tried on logged runs that it had not seen, the replay typically missed {listed(errors)}."


def limits(audit: Audit) -> list[str]:
    """Return the appendix's sentences on how far to trust the figures.

    They cover failed sanity checks, the replay's assumptions, sampling, missing logs, eval scores and prices.
    """
    if audit.assumed and not audit.totals.runs:
        return [assumed.LIMITS, sentences(f"Prices: {audit.price_table}")]
    if not audit.totals.runs:
        return ["With no traces, nothing was measured and no saving can be priced."]
    detail_runs, runs = audit.coverage.detail_runs, audit.totals.runs
    lacking = [run.id for run in audit.runs if run.children_without_log]
    lines = [
        *doubt_sentences(audit.doubts),
        _REPLAY if audit.boundaries or audit.actions else "",
        f"Ranges and the choice of changes rest on a sample of {detail_runs:,} of the {runs:,} runs."
        if 0 < detail_runs < runs
        else "",
        f"Runs that lack a subagent's log: {listed(lacking, 8)}." if lacking else "",
        quality(audit),
        sentences(f"Prices: {audit.price_table}") if audit.price_table else "",
    ]
    return [line for line in lines if line]


def quality(audit: Audit) -> str:
    scores = audit.quality
    if scores is None:
        return ""
    passed = "" if scores.pass_rate is None else f", {percent(scores.pass_rate)} passed"
    mean = number(scores.mean_score, digits=3)
    return f"Eval scores of today's system: {count(scores.cases, 'case')}, mean {mean}{passed}."


def backtest_table(audit: Audit) -> Table:
    errors = {
        "Input cost": audit.backtest.input_cost,
        "Input cost, told how the cache started": audit.backtest.input_cost_given_start,
        "Time": audit.backtest.wall,
    }
    rows = [[name, f"{e.runs:,}", percent(e.median), percent(e.p90)] for name, e in errors.items() if e]
    return Table(["Predicted", "Runs", "Median error", "9 in 10 within"], rows, (1, 2, 3))


def coverage_table(found: Coverage) -> Table:
    formats = f" ({', '.join(found.formats)})" if found.formats else ""
    counts = [
        ("Files that are not traces", found.unrelated_files),
        *((capital(f"{noun}s {what}"), getattr(found, key)) for key, noun, what in _GAPS),
        ("Failed requests", found.failed_requests),
        *((f"Unpriced calls to {entry.model}", entry.model_calls) for entry in found.unpriced_models),
    ]
    rows = [[f"Files read{formats}", f"{found.files_read:,}"], *([name, f"{n:,}"] for name, n in counts if n)]
    if found.estimated_extra_output_tokens:
        rows.append(["Output tokens added by estimate", tokens(found.estimated_extra_output_tokens)])
    return Table(["Coverage", "Count"], rows, (1,))


def skipped_table(found: Coverage) -> Table:
    def lines(place: Skipped) -> str:
        return ":" + ", ".join(map(str, [place.line, *place.later_lines])) if place.line else ""

    rows = [[place.file + lines(place), place.reason, f"{place.count:,}"] for place in found.places]
    return Table(["Place", "Problem", "Count"], rows, (2,))
