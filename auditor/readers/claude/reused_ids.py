"""Tell apart responses that a gateway gave the same id, by the size of their prompts."""

from auditor.model import ModelCall
from auditor.readers.claude.iterations import are_several
from auditor.readers.claude.lines import Message
from auditor.readers.claude.strands import Strand


def is_another_request(first: ModelCall, message: Message) -> bool:
    """Whether a line that reuses the id of `first`, after a message or a tool result, is a new request."""
    usage = message.usage
    if usage is None or not first.input_tokens or usage.prompt_tokens in (0, first.input_tokens):
        return False
    # The last line of a response may correct the counts of its first.
    ends_first = message.stop_reason and not first.output_final
    return not (ends_first or (usage.iterations and are_several(usage.iterations)))


def rename_reused(strands: list[Strand]) -> None:
    """Give each request that still has a reused id a new one, which only copies of that request share."""
    reused = {call_id for strand in strands for call_id in strand.reused_ids}
    split = {call_id for strand in strands for call_id in strand.iterations}
    prompt_tokens: dict[str, int] = {}
    # A child's copy of its parent's request may have other counts.
    for strand in (each for each in strands if not each.child):
        for call_id, call in strand.calls.items():
            size = call.input_tokens
            if size and prompt_tokens.setdefault(call_id, size) != size and call_id not in split:
                reused.add(call_id)
    for strand in strands:
        for call_id in sorted(reused.intersection(strand.calls)):
            call = strand.calls[call_id]
            _rename(strand, call_id, own_id(call_id, call.input_tokens, call.end_s or strand.sessions[0]))


def own_id(message_id: str, prompt_tokens: int | None, moment: object) -> str:
    return f"{message_id}/{prompt_tokens}/{moment}"


def _rename(strand: Strand, old: str, new: str) -> None:
    def renamed(call_id: str) -> str:
        return new if call_id == old else call_id

    strand.calls = {renamed(call_id): call for call_id, call in strand.calls.items()}
    strand.iterations = {renamed(call_id): its for call_id, its in strand.iterations.items()}
    strand.asked_by = {tool_id: renamed(call_id) for tool_id, call_id in strand.asked_by.items()}
    for spawn in strand.spawns.values():
        spawn.call_id = renamed(spawn.call_id)
    for report in strand.reports:
        report.seen_by = report.seen_by and renamed(report.seen_by)
    for total in strand.totals:
        total.after_call = total.after_call and renamed(total.after_call)
