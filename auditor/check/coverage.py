"""Check that the traces are as complete as the baseline's. Lost log lines would look like a saving."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from auditor.check import chance, measures
from auditor.check.older import is_recent
from auditor.check.pairing import Sample, runs_in
from auditor.check.priced import SLIGHT_SHARE, UNNAMED_MODEL, PricedRun, unpriced_share
from reports.audit.document import Audit
from reports.check.document import Result
from reports.numbers import percent

# The keys of `Coverage` that stand for spending which the audit cannot see.
_LOSSES = {
    "skipped_lines": "Skipped lines",
    "skipped_files": "Skipped files",
    "children_without_log": "Subagents that left no log",
    "unlinked_threads": "Subagents whose parent is not in the traces",
}
_SHARE_NOISE = 0.1  # a share of calls; which calls are logged in full varies from run to run
_ZERO_NOISE = 0.05  # a share of calls; now and then a reply really is empty
_UNPAIRED_ZERO_NOISE = 0.25
_STUB_TOKENS, _REAL_TOKENS = 1, 50  # token counts of one call; a stream's opening event reports 1
_CHANCE = 0.005  # the significance level; it is low, since losses come in bursts
_RUNS_CHANCE = 0.025


class _Loss(NamedTuple):
    """One kind of missing log data that is more frequent in the new runs than in the baseline."""

    title: str
    figures: str
    is_new: bool  # the baseline had none
    chance: float  # the p-value of so large a rise, at an unchanged rate
    unpaired_chance: float | None = None  # a second p-value, which must also hold if the tasks differ

    @property
    def sentence(self) -> str:
        return f"{self.title}: {self.figures}"


def coverage(
    baseline: Audit, audit: Audit, before: list[PricedRun], after: list[PricedRun], sample: Sample
) -> Result:
    """Check that the new runs' logs, prices and scores are as complete as the baseline's."""
    losses = list(_losses(baseline, audit))
    falls = [loss.sentence for loss in losses if _is_sure(loss, sample)]
    maybe = [loss.sentence for loss in losses if not _is_sure(loss, sample)]
    slight = not sample.paired and unpriced_share(after) <= SLIGHT_SHARE
    (maybe if slight else falls).extend(_newly_unpriced(before, after))
    maybe += _new_tiers(before, after) if is_recent(baseline) else ()
    noise = _ZERO_NOISE if sample.paired else _UNPAIRED_ZERO_NOISE
    falls += [*_zero_counts(baseline, audit, noise)] or _emptied_agents(baseline, audit)
    if baseline.quality and audit.quality:
        falls += [*_lost_scores(sample)] or _blank_rows(baseline, audit)
    doubts = list(_rise(baseline, audit, "doubtful_records", "Records read on an assumption"))
    doubts += _rise(baseline, audit, "differing_totals", "Totals in the logs that the audit does not match")
    doubts += _cut_short(baseline, audit)
    # These counts may or may not mean missing records, so they fail the check only if tokens fell too.
    if doubts and (measures.tokens(sample).shown.change or 0) < 0:
        falls += [doubt.sentence for doubt in doubts if _is_sure(doubt, sample)]
    maybe += [doubt.sentence for doubt in doubts]
    if falls:
        return Result("coverage", "Coverage", "fail", "Coverage fell, so a saving may be lost data.", falls)
    if maybe:
        return Result("coverage", "Coverage", "inconclusive", "Coverage may have fallen.", maybe)
    old, new = (side.coverage.placeholder_output_calls / _calls(side) for side in (baseline, audit))
    if abs(new - old) > _SHARE_NOISE:
        sentence = (
            f"Output counts are placeholders in {percent(new)} of calls, against {percent(old)} in the "
            f"baseline, so cost looks {'lower' if new > old else 'higher'} than it is by comparison."
        )
        return Result("coverage", "Coverage", "inconclusive", sentence)
    if gains := list(_losses(audit, baseline)):
        names = ", ".join(gain.title.lower() for gain in gains)
        sentence = (
            f"Coverage rose: the baseline had more {names}, so a rise in cost may be spending that it "
            "missed. Save a new baseline."
        )
        return Result("coverage", "Coverage", "pass", sentence)
    return Result("coverage", "Coverage", "pass", "Coverage did not fall.")


def cache_doubts(baseline: Audit, audit: Audit) -> Iterator[str]:
    """Yield a warning if many calls lack cache counts, since those calls are priced as uncached."""
    old, new = (side.coverage.calls_without_cache_counts / _calls(side) for side in (baseline, audit))
    if abs(new - old) > _SHARE_NOISE:
        yield (
            f"Cache counts are missing from {percent(new)} of calls, against {percent(old)} in the baseline, "
            "so a change put down to the cache may be a change in what is logged."
        )
    elif new > _SHARE_NOISE:
        yield f"Cache counts are missing from {percent(new)} of calls, so a lost cache would not show there."


def _is_sure(loss: _Loss, sample: Sample) -> bool:
    """Whether a rise in missing log data is statistically significant.

    If the eval cases of `sample` are paired, a kind of missing data that the baseline did not have always
    counts.
    """
    if sample.paired:
        return loss.is_new or loss.chance <= _CHANCE
    return loss.chance <= _CHANCE and (loss.unpaired_chance or 0.0) <= _RUNS_CHANCE


def _losses(baseline: Audit, audit: Audit) -> Iterator[_Loss]:
    """Yield each kind of missing log data that is more frequent in `audit` than in `baseline`."""
    old, new = _without_usage(baseline), _without_usage(audit)
    figures = f"{new:,} of {_calls(audit):,}, against {old:,} of {_calls(baseline):,} in the baseline."
    yield from _if_more("Calls without usage", figures, old, _calls(baseline), new, _calls(audit))
    for key, title in _LOSSES.items():
        yield from _rise(baseline, audit, key, title)


def _rise(baseline: Audit, audit: Audit, key: str, title: str) -> Iterator[_Loss]:
    """Yield one `_Loss`, named `title`, if the count in the audits' coverage field `key` rose.

    It must have risen both in all and per run.
    """
    old, new = getattr(baseline.coverage, key), getattr(audit.coverage, key)
    place = next((place for place in audit.coverage.places if place.kind == key), None)
    where = f" See {place.file}{f', line {place.line}' if place.line else ''}." if place else ""
    figures = f"{new:,}, against {old:,} in the baseline.{where}"
    for loss in _if_more(title, figures, old, len(baseline.runs), new, len(audit.runs)):
        if key == "skipped_files":  # one file may have held any number of runs
            yield loss._replace(chance=0.0)
        elif key == "children_without_log" and is_recent(baseline) and is_recent(audit):
            was, now = (  # one session may lose all its logs, so runs are counted
                (sum(bool(run.children_without_log) for run in side.runs), len(side.runs))
                for side in (baseline, audit)
            )
            yield loss._replace(unpaired_chance=chance.of_rates([(was, now)]))
        else:
            yield loss


def _cut_short(baseline: Audit, audit: Audit) -> Iterator[_Loss]:
    """Yield one `_Loss` if more runs than in the baseline have a child's log that stops before its answer.

    Its `is_new` is true only if the baseline had no such run and most runs now are such. A baseline from
    release 1.0, which did not count them, yields nothing.
    """
    old, new = (sum(bool(run.children_cut_short) for run in side.runs) for side in (baseline, audit))
    title = "Runs in which a subagent's log stops before its answer"
    figures = f"{new:,} of {len(audit.runs):,}, against {old:,} of {len(baseline.runs):,} in the baseline."
    for loss in _if_more(title, figures, old, len(baseline.runs), new, len(audit.runs)):
        if is_recent(baseline):
            yield loss._replace(is_new=not old and 2 * new > len(audit.runs))


def _if_more(title: str, figures: str, old: int, old_size: int, new: int, new_size: int) -> Iterator[_Loss]:
    """Yield one `_Loss` if a count of missing log data rose from `old` to `new`, and its rate rose too.

    The sizes are each side's number of runs or calls, since the eval suites may differ in size. `title` names
    what is missing, and `figures` words the counts for the report.
    """
    if new > old and new * old_size > old * new_size:
        yield _Loss(title, figures, not old, chance.of_counts(old, old_size, new, new_size))


def _zero_counts(baseline: Audit, audit: Audit, noise: float) -> Iterator[str]:
    """Yield a message if the share of calls with a zero or far too low token count rose by over `noise`.

    Some exporters write zero for a count that they lack.
    """
    if is_recent(baseline) and is_recent(audit):
        old, new = (sum(run.calls_undercounted for run in side.runs) for side in (baseline, audit))
    else:  # an older audit shows such calls only where they are all of an agent's calls
        old, new = _in_zero_rows(baseline), _in_zero_rows(audit)
    if new / _calls(audit) - old / _calls(baseline) > noise:
        yield (
            f"Calls with a token count of 0, or far too low: {new:,} of {_calls(audit):,}, "
            f"against {old:,} of {_calls(baseline):,} in the baseline."
        )


def _emptied_agents(baseline: Audit, audit: Audit) -> Iterator[str]:
    """Yield a message for each agent whose calls log almost no tokens, unlike in the baseline.

    Agents are checked one by one, because a few calls may make most of the bill.
    """
    # If the audit has placeholder output counts, `coverage` compares their share, so only 0 is empty here.
    stub = 0 if audit.coverage.placeholder_output_calls else _STUB_TOKENS
    old, new = _smaller_counts(baseline), _smaller_counts(audit)
    for agent in sorted(old.keys() & new.keys()):
        empty = sum(tokens <= stub for tokens in new[agent])
        if median(old[agent]) >= _REAL_TOKENS and 2 * empty > len(new[agent]):
            yield f"The calls of {agent} now count next to no tokens in or out, unlike in the baseline."


def _smaller_counts(audit: Audit) -> dict[str, list[float]]:
    """Map each agent's name to one number for each run and model that it used.

    The number is the smaller of the mean input tokens and the mean output tokens per call.
    """
    counts = defaultdict(list)
    for agent in (agent for run in audit.runs for agent in run.agents):
        for row in agent.usage:
            counts[agent.agent].append(min(row.input_tokens, row.output_tokens) / row.calls)
    return counts


def _in_zero_rows(audit: Audit) -> int:
    rows = (row for run in audit.runs for agent in run.agents for row in agent.usage)
    return sum(row.calls for row in rows if not (row.input_tokens and row.output_tokens))


def _calls(audit: Audit) -> int:
    return max(1, audit.totals.model_calls)


def _without_usage(audit: Audit) -> int:
    return sum(run.calls_without_usage for run in audit.runs)


def _newly_unpriced(before: list[PricedRun], after: list[PricedRun]) -> Iterator[str]:
    old, new = (
        {line.model for run in side for line in run.lines if line.rates is None} for side in (before, after)
    )
    for model in sorted(new - old):
        if model == UNNAMED_MODEL:
            yield "Some calls no longer name their model, so they have no price."
        else:
            yield f"Newly unpriced model: {model}. Give it a price or an alias in the description."


def _new_tiers(before: list[PricedRun], after: list[PricedRun]) -> Iterator[str]:
    old, new = (
        {(line.model, line.usage.price_tier) for run in side for line in run.lines if line.unlisted_tier}
        for side in (before, after)
    )
    for model, tier in sorted(new - old):
        yield f"{model} now runs in the tier {tier}, which has no listed price and may be dearer."


def _lost_scores(sample: Sample) -> Iterator[str]:
    """Yield a message if the count and the share of runs with no eval score both rose since the baseline.

    A crashed eval case often has no score, which raises the mean.
    """
    before, after = runs_in(sample.before), runs_in(sample.after)
    old, new = (sum(run.record.score is None for run in side) for side in (before, after))
    if new > old and new * len(before) > old * len(after):
        yield (
            f"Runs without a score: {new:,} of {len(after):,}, "
            f"against {old:,} of {len(before):,} in the baseline."
        )


def _blank_rows(baseline: Audit, audit: Audit) -> Iterator[str]:
    """Yield a message if the scores file has more rows with no score than the baseline's, in all and per run.

    Counting unscored runs would miss these, since an eval case's other repeats still give its runs a score.
    """
    old, new = (side.quality.blank_rows if side.quality else None for side in (baseline, audit))
    if old is not None and new and new > old and new * len(baseline.runs) > old * len(audit.runs):
        yield f"Rows without a score: {new:,}, against {old:,} in the baseline."
