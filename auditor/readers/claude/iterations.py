"""Split a response into the server-side requests that its `usage.iterations` lists.

There are several when the server asks an advisor, compacts, or falls back to another model.
https://platform.claude.com/docs/en/agents-and-tools/tool-use/advisor-tool#usage-and-billing
"""

from collections import defaultdict

from auditor.model import ModelCall, Thread
from auditor.readers.claude.lines import ClaudeUsage, take_prompt
from auditor.readers.claude.strands import Strand

_SIDE_AGENTS = {"advisor_message": "advisor", "compaction": "compact"}


def are_several(iterations: list[ClaudeUsage]) -> bool:
    """Whether a response must be split into `iterations`, the server-side requests that its usage lists.

    It must if there are several, or if the only one went to an advisor model or compacted the history.
    """
    return len(iterations) > 1 or iterations[0].type in _SIDE_AGENTS


def split_iterations(strand: Strand) -> list[Thread]:
    """Replace each of the thread's responses by a model call for each of its server-side requests.

    Requests that went to an advisor model or compacted the history are moved to new threads, marked as the
    harness's own work. Those threads are returned.
    """
    if not strand.iterations:
        return []
    calls: dict[str, ModelCall] = {}
    aside: dict[str, list[ModelCall]] = defaultdict(list)
    first_pass = {}
    for call_id, call in strand.calls.items():
        earlier = _split(call, strand.iterations[call_id], aside) if call_id in strand.iterations else []
        calls |= {f"{call_id}/{index}": earlier_call for index, earlier_call in enumerate(earlier)}
        calls[call_id] = call
        if earlier:
            first_pass[call_id] = f"{call_id}/0"
    strand.calls = calls
    for report in strand.reports:
        report.seen_by = first_pass.get(report.seen_by or "", report.seen_by)
    return [Thread(agent, side_calls, housekeeping=True) for agent, side_calls in aside.items()]


def _split(
    call: ModelCall, iterations: list[ClaudeUsage], aside: dict[str, list[ModelCall]]
) -> list[ModelCall]:
    """Give `call` the counts of its last ordinary server-side request, and return calls for earlier ones.

    `iterations` has the usage of each request. Those that went to an advisor model or compacted the history
    are added to `aside` instead, under the agent name `advisor` or `compact`.
    """
    own: list[ModelCall] = []
    compacted, fell_back = False, any(usage.type == "fallback_message" for usage in iterations)
    for usage in iterations:
        request = ModelCall(usage.model or call.model, None, call.start_s, call.start_s, file=call.file)
        request.line, request.price_tier = call.line, call.price_tier if request.model == call.model else None
        usage.raise_counts(request)
        if usage.type in _SIDE_AGENTS:
            aside[_SIDE_AGENTS[usage.type]].append(request)
            compacted |= usage.type == "compaction"
        elif request.output_tokens or not fell_back:  # an attempt that was declined at once is not billed
            request.compacted, compacted = compacted, False
            own.append(request)
    if not own:
        return []
    *earlier, last = own
    take_prompt(call, last)
    call.output_tokens, call.output_final, call.reasoning_tokens = last.output_tokens, True, 0
    if earlier:
        earlier[0].prompted, earlier[0].compacted = call.prompted, call.compacted or earlier[0].compacted
        earlier[0].compacted_on_request = call.compacted_on_request
        call.prompted = call.compacted = call.compacted_on_request = False
        call.output_chars = None  # the logged text covers all the iterations
    call.compacted |= last.compacted
    return earlier
