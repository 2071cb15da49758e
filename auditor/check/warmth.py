"""Allow for cache warmth: a run that starts on an earlier run's cache is cheaper with no change of code.

So a cost is compared twice: as billed, and with those inherited reads priced as if the cache had been cold.
Caching within a run is due to the code, and counts both times.
"""

from collections import defaultdict
from typing import Literal

from msgspec.structs import replace

from auditor.check.increases import moved
from auditor.check.pairing import Case, Sample, runs_in
from auditor.check.priced import Line, PricedRun
from reports.audit.runs import Usage
from reports.check.document import Result
from reports.numbers import percent

_NOTABLE = 0.05  # a smaller gap between the billed and the cold change is not worth a sentence
_CLEAR_SAVING = 0.01  # the smallest saving that counts; repricing is inexact, since providers cache in blocks

Writes = dict[str, tuple[int, int]]  # by model: the tokens written to the cache, and those for an hour


def as_cold(sample: Sample) -> Sample:
    """Return the baseline's and the new runs, each priced as if it had started on a cold prompt cache.

    They come back unchanged if an older release saved a side, and so did not record which cache reads were of
    an earlier run's cache.
    """
    if not is_recorded(sample):
        return sample
    old, new = _writes(sample.before), _writes(sample.after)
    # A side whose cache was always warm logged no writes, so the other side's writes are used for it.
    before, after = (
        [[_cold_run(run, writes) for run in case] for case in side]
        for side, writes in ((sample.before, new | old), (sample.after, old | new))
    )
    return Sample(before, after, sample.paired)


def is_recorded(sample: Sample) -> bool:
    """Whether all usage with cache reads says how many of them came from an earlier run's cache."""
    rows = _rows(sample.before + sample.after)
    return all(row.inherited_read_tokens is not None for row in rows if row.cache_read_tokens)


def inherited_share(cases: list[Case]) -> float:
    """Return the share of these runs' input tokens that they read from an earlier run's cache."""
    rows = _rows(cases)
    inherited_tokens = sum(row.inherited_read_tokens or 0 for row in rows)
    return inherited_tokens / sum(row.input_tokens for row in rows) if inherited_tokens else 0.0


def allowing_for_warmth(billed: Result, cold: Result, sample: Sample) -> Result:
    """Merge two test results for one cost: as `billed`, and repriced as if each run began on a `cold` cache.

    A failure that only one shows becomes inconclusive, and a saving that only the bill shows is put down to
    the cache. `sample` has the runs, for a sentence on how much they read from earlier runs' caches.
    """
    shown, repriced = billed.measured, cold.measured
    if shown is None or repriced is None or shown.change is None or repriced.change is None:
        return billed
    if shown == repriced:
        return billed
    both = replace(billed, cold=repriced)
    on_cold = f"With those reads priced as cold, {moved(billed.title.lower(), repriced, billed.limit)}."
    shares = (
        f"The baseline read {percent(inherited_share(sample.before))} of its input from a cache that earlier "
        f"runs had left, and these runs {percent(inherited_share(sample.after))}."
    )
    verdicts = _verdict(billed), _verdict(cold)
    if verdicts[0] == verdicts[1] or verdicts == (None, "saving"):
        is_notable = abs(shown.change - repriced.change) > _NOTABLE
        return replace(both, details=[*billed.details, f"{shares} {on_cold}"]) if is_notable else both
    as_billed = f"{moved(billed.title, shown, billed.limit)} as billed, but that depends on cache warmth"
    sentence = f"{as_billed}, so it is no {'failure' if 'fail' in verdicts else 'saving'}. {shares} {on_cold}"
    if "fail" not in verdicts:
        return replace(both, status=cold.status, sentence=sentence, runs_needed=cold.runs_needed, warmth=True)
    remedy = "To settle it, record both sides after the provider's cache has expired."
    if verdicts[0] == "fail":
        remedy += " If the change stops runs from sharing a prefix, as a timestamp does, the rise is real."
    details = [*billed.details, remedy]
    return replace(
        both, status="inconclusive", sentence=sentence, details=details, runs_needed=None, warmth=True
    )


def _verdict(result: Result) -> Literal["fail", "saving"] | None:
    if result.status == "fail":
        return "fail"
    shown = result.measured
    is_saving = shown and shown.high is not None and shown.high < 0 and (shown.change or 0) < -_CLEAR_SAVING
    return "saving" if is_saving else None


def _rows(cases: list[Case]) -> list[Usage]:
    return [line.usage for run in runs_in(cases) for line in run.lines]


def _writes(cases: list[Case]) -> Writes:
    lines = defaultdict(list)
    for line in (line for run in runs_in(cases) for line in run.lines if line.usage.cache_write_tokens):
        lines[line.model].append(line.usage)
    return {
        model: (sum(row.cache_write_tokens for row in rows), sum(row.cache_write_1h_tokens for row in rows))
        for model, rows in lines.items()
    }


def _cold_run(run: PricedRun, writes: Writes) -> PricedRun:
    if not any(line.usage.inherited_read_tokens for line in run.lines):
        return run
    lines = [_cold_line(line, writes) for line in run.lines]
    cost_usd = None if run.cost_usd is None else sum(line.cost_usd or 0.0 for line in lines)
    return replace(run, lines=lines, cost_usd=cost_usd)


def _cold_line(line: Line, writes: Writes) -> Line:
    """Reprice one agent's usage of one model as if the run had started on a cold cache.

    Reads of an earlier run's cache become cache writes if the line or `writes` shows any for the model, and
    else plain input. `writes` maps a model to (tokens written, those of them written for an hour).
    """
    usage = line.usage
    tokens = min(usage.inherited_read_tokens or 0, usage.cache_read_tokens)
    written, written_1h = writes.get(line.model, (0, 0))
    if usage.cache_write_tokens:  # agents on one model may ask for different lifetimes
        written, written_1h = usage.cache_write_tokens, usage.cache_write_1h_tokens
    cold = replace(
        usage,
        cache_read_tokens=usage.cache_read_tokens - tokens,
        cache_write_tokens=usage.cache_write_tokens + (tokens if written else 0),
        cache_write_1h_tokens=usage.cache_write_1h_tokens
        + (tokens * written_1h // written if written else 0),
        inherited_read_tokens=0,
    )
    return replace(line, usage=cold)
