"""Tell apart responses that a gateway gave the same id, by the size of their prompts."""

from auditor.model import ModelCall
from auditor.readers.claude.iterations import are_several
from auditor.readers.claude.lines import Message
from auditor.readers.claude.strands import Strand


def is_another_request(first: ModelCall, message: Message) -> bool:
    """Whether `message`, which has the same id as the call `first`, belongs to a different request.

    This is asked after a user message or a tool result. The request is different if its prompt size differs,
    unless `message` only corrects the counts of `first` or lists several iterations.
    """
    usage = message.usage
    if usage is None or not first.input_tokens or usage.prompt_tokens in (0, first.input_tokens):
        return False
    # The last line of a response may correct the counts of its first.
    ends_first = message.stop_reason and not first.output_final
    return not (ends_first or (usage.iterations and are_several(usage.iterations)))


def rename_reused(strands: list[Strand]) -> None:
    """Give a new id, in place, to each request whose message id a different request also has.

    Copies of one request in several files get the same new id.
    """
    reused = {call_id for strand in strands for call_id in strand.reused_ids}
    split = {call_id for strand in strands for call_id in strand.iterations}
    prompt_tokens: dict[str, int] = {}
    # A child's copy of its parent's request may have other counts.
    for strand in (candidate for candidate in strands if not candidate.child):
        for call_id, call in strand.calls.items():
            size = call.input_tokens
            if size and prompt_tokens.setdefault(call_id, size) != size and call_id not in split:
                reused.add(call_id)
    for strand in strands:
        for call_id in sorted(reused.intersection(strand.calls)):
            call = strand.calls[call_id]
            _rename(strand, call_id, own_id(call_id, call.input_tokens, call.end_s or strand.sessions[0]))


def own_id(message_id: str, prompt_tokens: int | None, moment: object) -> str:
    """Return an id that tells a request from others with its message id, by prompt size and `moment`.

    `moment` is the request's time, or another distinguishing value if it has none.
    """
    return f"{message_id}/{prompt_tokens}/{moment}"


def _rename(strand: Strand, old: str, new: str) -> None:
    def renamed(call_id: str) -> str:
        return new if call_id == old else call_id

    strand.calls = {renamed(call_id): call for call_id, call in strand.calls.items()}
    strand.iterations = {renamed(call_id): usages for call_id, usages in strand.iterations.items()}
    strand.asked_by = {tool_id: renamed(call_id) for tool_id, call_id in strand.asked_by.items()}
    for spawn in strand.spawns.values():
        spawn.call_id = renamed(spawn.call_id)
    for report in strand.reports:
        report.seen_by = report.seen_by and renamed(report.seen_by)
    for total in strand.totals:
        total.after_call = total.after_call and renamed(total.after_call)
