"""Build the summary that a saved audit keeps of each run: its outcome, scores and token counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from msgspec.structs import astuple, replace

from auditor.evidence.outcomes import children_cut_short, run_outcome, tools_failed, unanswered
from auditor.model import ModelCall, Run, Thread
from auditor.pricing import Pricer
from auditor.readers.transcripts import MOST_CHARS_PER_TOKEN
from auditor.study.inherited_reads import inherited_reads
from reports.audit.runs import NOT_QUALITY, RECORDED_SCORER, AgentUsage, Quality, RunRecord, Usage

_AGGREGATE = -1  # stands in for the long-context tier of a call that sums several requests

# Model, provider, long-context tier and price tier.
_Key = tuple[str, str, int, str]


def run_record(run: Run, pricer: Pricer) -> RunRecord:
    """Return the summary of a run that an audit stores: its outcome, scores, time and usage by agent.

    It must hold the counts as logged, so call this before missing token counts are replaced by estimates.
    """
    threads = Counter(thread.agent for thread in run.threads)
    usage: dict[str, dict[_Key, list[ModelCall]]] = {agent: defaultdict(list) for agent in threads}
    for thread in run.threads:
        _add(thread, pricer, usage[thread.agent])
    inherited = inherited_reads(run, pricer)
    return RunRecord(
        id=run.id,
        case=run.case_id,
        score=None if run.passed is None else float(run.passed),
        passed=None if run.passed is None else float(run.passed),
        prompt=None if run.prompt_print is None else prompt_key(run.prompt_print),
        outcome=run_outcome(run),
        unanswered=unanswered(run),
        wall_s=None if run.wall_s is None else round(max(run.wall_s, 0.0), 3),
        calls_without_usage=sum(
            call.estimated or call.input_tokens is None or call.output_tokens is None for call in run.calls()
        ),
        calls_undercounted=sum(map(_is_undercounted, run.calls())),
        children_without_log=sum(
            crossing.child is None and not crossing.never_started for crossing in run.crossings
        ),
        children_cut_short=children_cut_short(run),
        tools_failed=tools_failed(run),
        other_scores={
            metric: score for metric, score in run.scores.items() if not NOT_QUALITY.search(metric)
        },
        agents=[
            AgentUsage(agent, threads[agent], [_usage(rows[key], inherited, pricer) for key in sorted(rows)])
            for agent, rows in sorted(usage.items())
        ],
    )


def with_main_score(runs: list[RunRecord]) -> tuple[list[RunRecord], str]:
    """Return the runs with one of their `other_scores` made the main `score`, and that metric's name.

    It is the alphabetically first of the common metrics, as for a file of scores, so that both sides of a
    check agree. If some run already has a score, or there is no metric, the runs are returned unchanged with
    `RECORDED_SCORER`.
    """
    metrics = Counter(metric for run in runs for metric in run.other_scores)
    if not metrics or any(run.score is not None for run in runs):
        return runs, RECORDED_SCORER
    main = min(metric for metric, scored in metrics.items() if 2 * scored >= max(metrics.values()))
    is_pass_or_fail = all(run.other_scores.get(main, 0) in (0, 1) for run in runs)

    def scored(run: RunRecord) -> RunRecord:
        others = dict(run.other_scores)
        score = others.pop(main, None)
        return replace(run, score=score, passed=score if is_pass_or_fail else None, other_scores=others)

    return list(map(scored, runs)), main


def quality_of(runs: Iterable[RunRecord], scorer: str | None) -> Quality | None:
    """Return the mean score and the pass rate, counting each case once, or `None` if no run has a score."""
    cases = defaultdict(list)
    for run in runs:
        if run.score is not None:
            cases[run.case_key].append(run)
    if not cases:
        return None
    all_say = all(run.passed is not None for repeats in cases.values() for run in repeats)
    return Quality(
        cases=len(cases),
        mean_score=fmean(fmean(run.score or 0.0 for run in repeats) for repeats in cases.values()),
        pass_rate=fmean(fmean(run.passed or 0.0 for run in repeats) for repeats in cases.values())
        if all_say
        else None,
        scorer=scorer,
    )


def sharing_values(records: Iterable[RunRecord]) -> Iterator[RunRecord]:
    """Yield the same records with equal names and counts interned, which halves their memory."""
    seen: dict[Any, Any] = {}

    def shared(usage: Usage) -> Usage:
        values = astuple(usage)
        return Usage(*[seen.setdefault(value, value) for value in values])

    for record in records:
        agents = [
            # Copying a list drops its spare capacity.
            AgentUsage(
                seen.setdefault(agent.agent, agent.agent),
                agent.threads,
                list(map(shared, agent.usage)).copy(),
            )
            for agent in record.agents
        ]
        yield replace(record, agents=agents)


def prompt_key(fingerprint: int) -> str:
    """Return the hash of a run's prompt as the hexadecimal text that a saved audit stores."""
    return f"{fingerprint:013x}"


def _is_undercounted(call: ModelCall) -> bool:
    """Whether the call's logged usage is implausibly low: zero, or too few tokens for its output text."""
    if call.remainder or call.estimated:
        return False
    if 0 in (call.input_tokens, call.output_tokens):
        return True
    is_known = call.output_final and call.output_tokens is not None
    return is_known and (call.output_chars or 0) > MOST_CHARS_PER_TOKEN * (call.output_tokens or 0)


def _add(thread: Thread, pricer: Pricer, rows: dict[_Key, list[ModelCall]]) -> None:
    """Append each of the thread's calls that has logged token counts to its group in `rows`.

    A key is what decides the rates: (model, provider, long-context threshold in tokens, price tier).
    """
    for call in thread.calls:
        if call.estimated or (call.input_tokens is None and call.output_tokens is None):
            continue
        if call.aggregate:
            tier = _AGGREGATE
        else:
            rates = pricer.rates_of(call)
            tier = rates.tier(call.input_tokens or 0).above_tokens if rates and rates.long_context else 0
        rows[call.model or "", call.provider or "", tier, call.price_tier or ""].append(call)


def _usage(calls: list[ModelCall], inherited: dict[int, int], pricer: Pricer) -> Usage:
    """Sum the token counts of calls that are all billed at the same rates.

    `inherited` maps a call's `id()` to the tokens that it read from a cache left by an earlier run.
    """
    inputs = outputs = largest = reads = writes = writes_1h = 0
    media_usd = 0.0
    for call in calls:
        prompt, read = call.input_tokens or 0, call.cache_read_tokens or 0
        # A call's input must cover its cached tokens, or the sum would not cost what its parts do.
        cached = read + call.cache_write_tokens
        inputs += prompt if prompt > cached else cached
        outputs += call.output_tokens or 0
        reads += read
        writes += call.cache_write_tokens
        writes_1h += call.cache_write_1h_tokens
        if prompt > largest and not call.aggregate:
            largest = prompt
        if call.media and (rates := pricer.rates_of(call)):
            media_usd += rates.media_usd(call)
    last = calls[-1]
    counts = len(calls), inputs, outputs, largest, reads, writes, writes_1h
    inherited_tokens = sum([inherited.get(id(call), 0) for call in calls]) if reads else None
    return Usage(last.model, *counts, last.provider, last.price_tier, inherited_tokens, round(media_usd, 9))
