"""Bills the tokens that only a log's own total shows."""

from collections import defaultdict
from itertools import pairwise

from auditor.model import ModelCall, Run, Thread
from auditor.pricing.reconcile.counts import Counts, Covered, covered

HARNESS_AGENT = "harness"  # titles, compactions and other side calls
UNLOGGED_AGENT = "unlogged"  # more than those explain

_SIDE_SHARE = 0.1  # of a run's tokens
_SIDE_CALL_TOKENS = 10_000  # beyond the history that such a call is given


def bill_remainder(run: Run) -> None:
    """Adds a housekeeping thread. A total that is below our count of any kind of token adds nothing."""
    if not run.stated:
        return
    compacted_tokens = _compacted_tokens(run)
    side_tokens = compacted_tokens + _SIDE_CALL_TOKENS + _SIDE_SHARE * sum(Counts.of(run.calls()))
    lacks_child = any(each.child is None and not each.never_started for each in run.crossings)
    added: dict[str, list[ModelCall]] = defaultdict(list)
    for each in list(covered(run)):
        if (stated := each.stated_counts()) is None:
            continue
        left = Counts(*(theirs - ours for theirs, ours in zip(stated, Counts.of(each.calls), strict=True)))
        prompt_tokens = left.plain + left.cached
        explained = prompt_tokens <= side_tokens and not (lacks_child and prompt_tokens)
        if min(left) < 0:
            continue
        # An earlier session's spend shows in the cache counts, and is billed with that session.
        is_side_work = explained and left.cached <= compacted_tokens
        if (
            each.total.may_inherit
            and not is_side_work
            and _may_be_history(run, each, prompt_tokens, lacks_child)
        ):
            continue
        left = left._replace(output=left.output - _repair_placeholders(each.calls, left))
        if any(left) and each.model:
            added[HARNESS_AGENT if explained else UNLOGGED_AGENT].append(_call(left, each, run.start_s))
    run.threads += [Thread(agent, calls, housekeeping=True) for agent, calls in added.items()]


def _may_be_history(run: Run, each: Covered, prompt_tokens: int, lacks_child: bool) -> bool:
    """A session that this one goes on from had a last prompt much like this one's first."""
    first = next(iter(run.threads[0].calls), None)
    if first is None:
        return True
    return prompt_tokens >= (first.input_tokens or 0) / 2 and not (lacks_child and each.model != first.model)


def _compacted_tokens(run: Run) -> int:
    return sum(
        (before.input_tokens or 0) + _SIDE_CALL_TOKENS
        for thread in run.threads
        for before, call in pairwise(thread.calls)
        if call.compacted
    )


def _repair_placeholders(calls: list[ModelCall], left: Counts) -> int:
    """They and the unlogged calls divide the output that is left, by their input. Returns their part."""
    unsure = [call for call in calls if not call.output_final]
    if not unsure:
        return 0
    unsure_tokens = sum(call.input_tokens or 1 for call in unsure)
    output_tokens = left.output * unsure_tokens // (unsure_tokens + left.plain + left.cached)
    share_output(output_tokens, unsure)
    return output_tokens


def share_output(extra_tokens: int, placeholders: list[ModelCall]) -> None:
    """By the length of their text."""
    chars = sum(call.output_chars or 1 for call in placeholders)
    for call in placeholders:
        share = extra_tokens * (call.output_chars or 1) // chars
        extra_tokens, chars = extra_tokens - share, chars - (call.output_chars or 1)
        call.output_tokens, call.output_final = (call.output_tokens or 0) + share, True


def _call(left: Counts, each: Covered, at_s: float | None) -> ModelCall:
    call = ModelCall(each.model, start_s=at_s, end_s=at_s, aggregate=True, remainder=True)
    call.input_tokens, call.output_tokens = left.plain + left.cached, left.output
    call.cache_read_tokens = left.read
    call.cache_write_tokens, call.cache_write_1h_tokens = left.written + left.written_1h, left.written_1h
    call.file, call.line = each.total.file, each.total.line
    if len(terms := {(other.provider, other.price_tier) for other in each.calls}) == 1:
        call.provider, call.price_tier = terms.pop()
    return call
