"""One response may be several requests: the server asks an advisor, compacts, or falls back to another model.

https://platform.claude.com/docs/en/agents-and-tools/tool-use/advisor-tool#usage-and-billing
"""

from collections import defaultdict

from auditor.model import ModelCall, Thread
from auditor.readers.claude.lines import ClaudeUsage, take_prompt
from auditor.readers.claude.strands import Strand

_SIDE_AGENTS = {"advisor_message": "advisor", "compaction": "compact"}


def are_several(iterations: list[ClaudeUsage]) -> bool:
    return len(iterations) > 1 or iterations[0].type in _SIDE_AGENTS


def split_iterations(strand: Strand) -> list[Thread]:
    """Replace each response by a call for each of its iterations. Return advisor and compaction threads."""
    if not strand.iterations:
        return []
    calls: dict[str, ModelCall] = {}
    aside: dict[str, list[ModelCall]] = defaultdict(list)
    first_pass = {}
    for call_id, call in strand.calls.items():
        earlier = _split(call, strand.iterations[call_id], aside) if call_id in strand.iterations else []
        calls |= {f"{call_id}/{index}": each for index, each in enumerate(earlier)}
        calls[call_id] = call
        if earlier:
            first_pass[call_id] = f"{call_id}/0"
    strand.calls = calls
    for report in strand.reports:
        report.seen_by = first_pass.get(report.seen_by or "", report.seen_by)
    return [Thread(agent, its, housekeeping=True) for agent, its in aside.items()]


def _split(
    call: ModelCall, iterations: list[ClaudeUsage], aside: dict[str, list[ModelCall]]
) -> list[ModelCall]:
    """Turn `call` into its last iteration, and return the earlier ones. Side requests go into `aside`."""
    own: list[ModelCall] = []
    compacted, fell_back = False, any(usage.type == "fallback_message" for usage in iterations)
    for usage in iterations:
        each = ModelCall(usage.model or call.model, None, call.start_s, call.start_s, file=call.file)
        each.line, each.price_tier = call.line, call.price_tier if each.model == call.model else None
        usage.raise_counts(each)
        if usage.type in _SIDE_AGENTS:
            aside[_SIDE_AGENTS[usage.type]].append(each)
            compacted |= usage.type == "compaction"
        elif each.output_tokens or not fell_back:  # an attempt that was declined at once is not billed
            each.compacted, compacted = compacted, False
            own.append(each)
    if not own:
        return []
    *earlier, last = own
    take_prompt(call, last)
    call.output_tokens, call.output_final, call.reasoning_tokens = last.output_tokens, True, 0
    if earlier:
        earlier[0].prompted, earlier[0].compacted = call.prompted, call.compacted or earlier[0].compacted
        earlier[0].compacted_on_request = call.compacted_on_request
        call.prompted = call.compacted = call.compacted_on_request = False
        call.output_chars = None  # the text is that of all the passes
    call.compacted |= last.compacted
    return earlier
