"""Build an agent's model calls, each with the tool calls that it asked for."""

from bisect import bisect_left
from collections.abc import Callable

from auditor.model import EMBEDDINGS, ModelCall, Outcome, Thread, ToolCall, price_tier
from auditor.readers.spans.content import ANSWER_TOOLS
from auditor.readers.spans.span import Asked, Span, SpanUsage, ToolUse
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.names import is_transfer, plain
from auditor.readers.spans.structure.tree import Tree, by_start

_NO_USAGE = SpanUsage()
_COMPACTED_SHARE = 0.6
_SHORTEST_REQUEST_S = 0.25


def fill_calls(agent: TracedAgent) -> None:
    """Build `agent.calls`, the model calls with the tool calls that each asked for, from the agent's spans.

    This also sets the agent's `outcome`, and `worked_until_s`, the time at which its last work ended.
    """
    agent.requests.sort(key=by_start)
    agent.tools.sort(key=by_start)
    agent.calls = [_model_call(span, span.usage) for span in agent.requests]
    if agent.calls and _holds_its_loop(agent.requests[-1], agent.tools):
        agent.calls[-1].aggregate = True
    _mark_compactions(agent.calls)
    starts = [span.begin for span in agent.requests]
    ran: dict[int, list[Span]] = {}
    asks = [
        span.request.reply.asked if span.request and span.request.reply else [] for span in agent.requests
    ]
    asker_of: dict[str | None, int | None] = {None: None}
    for index, asked in enumerate(asks):
        for wanted in asked:
            asker_of[wanted.id] = None if wanted.id in asker_of else index  # some providers reuse ids
    for span in agent.tools:
        asker = asker_of.get(_use(span).id)
        if asker is None:  # the last request before it
            asker = max(bisect_left(starts, span.begin) - 1, 0 if starts and starts[0] <= span.begin else -1)
        if asker < 0 or agent.calls[asker].aggregate:
            agent.askers[id(span)] = (None, call := _placed(span, _use(span).call))
            agent.loose_tools.append(call)
        else:
            ran.setdefault(asker, []).append(span)
    for index, (asked, model_call) in enumerate(zip(asks, agent.calls, strict=True)):
        if asked or index in ran:
            _match(agent, model_call, asked, ran.get(index, []), is_last=index == len(starts) - 1)
    for model_call, following in zip(agent.calls, agent.requests[1:], strict=False):
        latest = following.request.latest if following.request else None
        if latest and len(latest.results) == len(model_call.tools):
            for tool, (chars, result_print) in zip(model_call.tools, latest.results, strict=True):
                tool.result_chars, tool.result_print = chars, result_print
    agent.loose_tools += [_placed(span, _use(span).call) for span in agent.inner_tools]
    work = (*agent.requests[-1:], *agent.tools, *agent.failures)
    agent.worked_until_s = max([span.finish for span in work], default=agent.span.finish)
    agent.outcome = _outcome(agent)


def _model_call(span: Span, usage: SpanUsage | None) -> ModelCall:
    request = span.request
    assert request
    usage, served = usage or _NO_USAGE, request.usage or _NO_USAGE
    return ModelCall(
        model=request.model,
        provider=request.provider,
        start_s=span.start_s,
        end_s=span.end_s,
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_1h_tokens,
        output_tokens=usage.output_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        output_chars=request.reply.chars if request.reply else None,
        aggregate=span.kind != "model" or usage.summed,
        file=span.file,
        line=span.line,
        price_tier=price_tier(*words) if (words := served.tier_words or served.wished_tier_words) else None,
        stated_usd=usage.stated_usd,
        media=usage.media,
    )


def side_threads(agent: TracedAgent) -> list[Thread]:
    """Return threads for the extra requests that the provider ran and billed along with the agent's own.

    There is one for compactions and one for calls to an advisor model, where those occur. They are marked
    `housekeeping`, which means that they are no agent's work.
    """
    threads: dict[str, Thread] = {}
    for span in agent.requests:
        for side in span.usage.side_calls if span.usage else ():
            call = _model_call(span, side.usage)
            call.model, call.output_chars = side.model or call.model, None
            threads.setdefault(side.name, Thread(side.name, housekeeping=True)).calls.append(call)
    return list(threads.values())


def embedding_threads(trees: list[Tree]) -> list[Thread]:
    """Return a list of one thread with all the embedding requests that have token counts, or [] if none has.

    The thread is marked `housekeeping`, which means that it is no agent's work.
    """
    spans = [span for tree in trees for span in tree.spans if span.kind == "embedding" and span.usage]
    calls = [_model_call(span, span.usage) for span in sorted(spans, key=by_start)]
    for call in calls:
        call.remainder, call.output_tokens = True, 0
    return [Thread(EMBEDDINGS, calls, housekeeping=True)] if calls else []


def _holds_its_loop(last: Span, tools: list[Span]) -> bool:
    """Whether the last request's span covers a whole agent loop: tools ran inside it, and it then went on."""
    inside = [span for span in tools if span.parent == last.id]
    if not inside or any(_use(span).hands_off or is_transfer(_use(span).call.name) for span in inside):
        return False
    return last.finish - max(span.finish for span in inside) > _SHORTEST_REQUEST_S


def _mark_compactions(calls: list[ModelCall]) -> None:
    """Set `compacted` on each of a thread's calls where the prompt shrinks sharply and then stays smaller.

    No span states that the history was compacted, so it is inferred from the input token counts.
    """
    sizes = [call.input_tokens or 0 for call in calls]
    for index in range(1, len(calls) - 1):
        if 0 < sizes[index] < sizes[index - 1] * _COMPACTED_SHARE and sizes[index + 1] < sizes[index - 1]:
            calls[index].compacted = True


def _use(span: Span) -> ToolUse:
    assert span.tool
    return span.tool


def _placed(span: Span, call: ToolCall) -> ToolCall:
    call.start_s, call.end_s, call.file, call.line = span.start_s, span.end_s, span.file, span.line
    if call.name in ANSWER_TOOLS:
        call.role = "control"
    return call


def _match(agent: TracedAgent, asker: ModelCall, asked: list[Asked], ran: list[Span], is_last: bool) -> None:
    """Set `asker.tools` by matching the tool calls that the model `asked` for with the tool spans that `ran`.

    `asker` is a model call of `agent`, and `is_last` says that it is the last. The calls keep the model's
    order. The matches are also recorded in `agent.askers`, and the calls with no span in `agent.unexecuted`.
    """
    waiting = dict(enumerate(asked))
    placed: dict[int, ToolCall] = {}
    duplicates = _second_spans(ran)
    own = [span for span in ran if id(span) not in duplicates]
    requests = _requests_behind(own, asked)
    for extra, span in enumerate(own, len(asked)):
        use = _use(span)
        call, index = use.call, requests.get(id(span), extra)
        if index in waiting:
            written = waiting.pop(index).call
            if not use.exact_arguments and (written.arguments_chars is not None or use.hands_off):
                call = _with_result(written, call)
        placed[index] = _placed(span, call)
        agent.askers[id(span)] = (asker, call)
    for duplicate, span in duplicates.items():
        agent.askers[duplicate] = agent.askers[id(span)]
    for index, unmatched in waiting.items():
        call = placed[index] = unmatched.call
        call.file, call.line = asker.file, asker.line
        # This call has no span. If it is the last, it carries the answer; otherwise its result came back.
        call.outcome = "ok"
        if is_last or call.name in ANSWER_TOOLS:
            call.role = "control"
        agent.unexecuted.setdefault(id(asker), []).append(call)
    asker.tools = [placed[index] for index in sorted(placed)]
    if asker.end_s and ran and asker.start_s and asker.start_s < ran[0].begin < ran[-1].finish <= asker.end_s:
        asker.end_s = ran[0].begin  # the span stayed open while its tools ran


def _with_result(written: ToolCall, ran: ToolCall) -> ToolCall:
    written.outcome, written.declined, written.refused_unread = ran.outcome, ran.declined, ran.refused_unread
    written.result_chars, written.result_print = ran.result_chars, ran.result_print
    written.edits = written.edits or ran.edits
    return written


def _second_spans(ran: list[Span]) -> dict[int, Span]:
    """Map the `id()` of each duplicate tool span, from a second instrumentation, to the original span."""
    previous: dict[str, Span] = {}
    duplicates = {}
    for span in ran:
        first = previous.get(_use(span).call.name)
        if first and first.source != span.source and span.begin < first.finish:
            duplicates[id(span)] = first
        else:
            previous[_use(span).call.name] = span
    return duplicates


def _same_arguments(use: ToolUse, asked: Asked) -> bool:
    prints = (asked.call.arguments_print, asked.bare_print)
    return use.call.name == asked.call.name and use.call.arguments_print in prints


# Tests for matching a span to a requested call, the surest first. A handoff's span is named after its target,
# whatever the tool was called.
_SIGNS: tuple[Callable[[ToolUse, Asked], bool], ...] = (
    lambda use, asked: use.id is not None and use.id == asked.id and _same_arguments(use, asked),
    lambda use, asked: use.id is not None and use.id == asked.id,
    _same_arguments,
    lambda use, asked: plain(use.call.name) == plain(asked.call.name),
    lambda use, asked: use.hands_off,
)


def _requests_behind(ran: list[Span], asked: list[Asked]) -> dict[int, int]:
    """Map the `id()` of each tool span in `ran` to the index in `asked` of the tool call that it carried out.

    A span that matches none is left out. Position cannot decide, since parallel tools start in any order.
    """
    waiting = dict(enumerate(asked))
    found: dict[int, int] = {}
    for fits in _SIGNS:
        for span in ran if waiting else ():
            if id(span) not in found:
                index = next((index for index, wanted in waiting.items() if fits(_use(span), wanted)), None)
                if index is not None:
                    found[id(span)] = index
                    del waiting[index]
    return found


def _outcome(agent: TracedAgent) -> Outcome:
    span = agent.span
    if agent.unmarked or span.outcome != "ok":
        return "ok" if agent.unmarked else span.outcome
    last_start_s = agent.requests[-1].begin if agent.requests else -1.0
    if failed_last := [failure for failure in agent.failures if failure.begin > last_start_s]:
        return failed_last[-1].outcome
    # At its limit smolagents reports no error, but asks once more, outside any step, for a final answer.
    limit = span.notes.turn_limit if span.notes else None
    return "limit" if limit and len(agent.requests) > limit and agent.requests[-1].parent == span.id else "ok"
