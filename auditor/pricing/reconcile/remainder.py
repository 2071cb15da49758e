"""Bill the tokens that only a log's own total shows."""

from collections import defaultdict
from itertools import pairwise

from auditor.model import ModelCall, Run, Thread
from auditor.pricing.reconcile.counts import Counts, Covered, covered

HARNESS_AGENT = "harness"  # titles, compactions and other side calls
UNLOGGED_AGENT = "unlogged"  # unlogged usage that side calls do not explain

_SIDE_SHARE = 0.1  # side calls may use this share of a run's tokens
_SIDE_CALL_TOKENS = 10_000  # the size of a side call, beyond the history that it is given


def bill_remainder(run: Run) -> None:
    """Add calls to the run, in threads of their own, for tokens that the log's totals have beyond its calls.

    The agent is `harness` if side requests such as compactions explain the tokens, or else `unlogged`. Some
    of the output may go to calls whose count was logged mid-response. A total adds nothing if it is below our
    count for any kind of token, or if its excess may be an earlier session's.
    """
    if not run.stated:
        return
    compacted_tokens = _compacted_tokens(run)
    side_tokens = compacted_tokens + _SIDE_CALL_TOKENS + _SIDE_SHARE * sum(Counts.of(run.calls()))
    lacks_child = any(crossing.child is None and not crossing.never_started for crossing in run.crossings)
    added: dict[str, list[ModelCall]] = defaultdict(list)
    for coverage in list(covered(run)):
        if (stated := coverage.stated_counts()) is None:
            continue
        remainder = Counts(
            *(theirs - ours for theirs, ours in zip(stated, Counts.of(coverage.calls), strict=True))
        )
        prompt_tokens = remainder.plain + remainder.cached
        explained = prompt_tokens <= side_tokens and not (lacks_child and prompt_tokens)
        if min(remainder) < 0:
            continue
        # An earlier session's spend shows in the cache counts, and is billed with that session.
        is_side_work = explained and remainder.cached <= compacted_tokens
        if (
            coverage.total.may_inherit
            and not is_side_work
            and _may_be_history(run, coverage, prompt_tokens, lacks_child)
        ):
            continue
        remainder = remainder._replace(
            output=remainder.output - _repair_placeholders(coverage.calls, remainder)
        )
        if any(remainder) and coverage.model:
            added[HARNESS_AGENT if explained else UNLOGGED_AGENT].append(
                _remainder_call(remainder, coverage, run.start_s)
            )
    run.threads += [Thread(agent, calls, housekeeping=True) for agent, calls in added.items()]


def _may_be_history(run: Run, coverage: Covered, prompt_tokens: int, lacks_child: bool) -> bool:
    """Whether tokens that only the log's total shows could be from an earlier session that this run resumes.

    `prompt_tokens` is that extra input, and `lacks_child` says whether a subagent's log is missing. The
    earlier session's last prompt would have been about as large as this run's first.
    """
    first = next(iter(run.threads[0].calls), None)
    if first is None:
        return True
    return prompt_tokens >= (first.input_tokens or 0) / 2 and not (
        lacks_child and coverage.model != first.model
    )


def _compacted_tokens(run: Run) -> int:
    """Estimate the input of the unlogged calls that wrote the run's compaction summaries."""
    return sum(
        (before.input_tokens or 0) + _SIDE_CALL_TOKENS
        for thread in run.threads
        for before, call in pairwise(thread.calls)
        if call.compacted
    )


def _repair_placeholders(calls: list[ModelCall], remainder: Counts) -> int:
    """Raise the output counts that were logged before their response ended, and return the tokens added.

    `remainder` holds the tokens that the log's total has beyond `calls`. Its output is divided between the
    calls with such counts and the requests that the log does not show, in proportion to their input.
    """
    unsure = [call for call in calls if not call.output_final]
    if not unsure:
        return 0
    unsure_tokens = sum(call.input_tokens or 1 for call in unsure)
    output_tokens = remainder.output * unsure_tokens // (unsure_tokens + remainder.plain + remainder.cached)
    share_output(output_tokens, unsure)
    return output_tokens


def share_output(extra_tokens: int, placeholders: list[ModelCall]) -> None:
    """Divide `extra_tokens` of output among the calls by the length of their text, and mark the counts final.

    `placeholders` are calls whose output count was logged before the response had ended.
    """
    chars = sum(call.output_chars or 1 for call in placeholders)
    for call in placeholders:
        share = extra_tokens * (call.output_chars or 1) // chars
        extra_tokens, chars = extra_tokens - share, chars - (call.output_chars or 1)
        call.output_tokens, call.output_final = (call.output_tokens or 0) + share, True


def _remainder_call(remainder: Counts, coverage: Covered, at_s: float | None) -> ModelCall:
    """Build one model call, at `at_s`, that stands for all the requests that only a logged total shows.

    `remainder` holds their tokens, and `coverage` is that total with the logged calls that it covers.
    """
    call = ModelCall(coverage.model, start_s=at_s, end_s=at_s, aggregate=True, remainder=True)
    call.input_tokens, call.output_tokens = remainder.plain + remainder.cached, remainder.output
    call.cache_read_tokens = remainder.read
    call.cache_write_tokens, call.cache_write_1h_tokens = (
        remainder.written + remainder.written_1h,
        remainder.written_1h,
    )
    call.file, call.line = coverage.total.file, coverage.total.line
    if len(terms := {(other.provider, other.price_tier) for other in coverage.calls}) == 1:
        call.provider, call.price_tier = terms.pop()
    return call
