"""Turn rows into events. An event is a row with its text replaced by sizes and fingerprints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from auditor import tokens
from auditor.model import Answer, Block, Brief, ModelCall, ToolCall, price_tier
from auditor.probes import Content, blocks
from auditor.probes.text import as_text, decoded
from auditor.readers.format import Context, Part
from auditor.readers.own.columns import COUNTS, TEXTS, CallRow

_ROUGH = (
    f"calls with text and no usage are estimated at {tokens.BYTES_PER_TOKEN} bytes a token; "
    "log their usage, or run `boundary-audit tokenizer --fetch` for a closer count"
)


class Event(Struct, array_like=True, gc=False):
    row: CallRow  # without its text
    file: str
    line: int
    call: ModelCall | None = None
    tool: ToolCall | None = None
    brief: Brief | None = None
    answer: Answer | None = None
    reply: Answer | None = None  # the model's text, which is the answer if the thread ends on it
    tool_brief: Brief | None = None  # a delegating tool's arguments; `tool_answer` is its result
    tool_answer: Answer | None = None
    standing: list[Block] = []
    input_chars: int | None = None


def parts(rows: Iterable[tuple[int, CallRow]], file: str, context: Context) -> Iterator[Part]:
    """Yield one `Part` for each run id in the (line number, row) pairs, with its rows stripped of text."""
    by_run: dict[str, list[bytes]] = defaultdict(list)
    for line, row in rows:
        by_run[row.run].append(msgspec.msgpack.encode(_event(row, file, line, context)))
    for run, events in by_run.items():
        yield Part([run], msgspec.msgpack.encode([msgspec.Raw(event) for event in events]))


def _event(row: CallRow, file: str, line: int, context: Context) -> Event:
    texts = {name: _content(value) for name in TEXTS if (value := getattr(row, name)) is not None}
    for name in texts:
        setattr(row, name, None)
    event, probes = Event(row, file, line), context.probes
    if "brief" in texts:
        event.brief = probes.brief(texts["brief"])
    if "answer" in texts:
        event.answer = probes.answer(texts["answer"])
    if "instructions" in texts:
        event.standing = blocks(as_text(texts["instructions"]), [])
    # A spreadsheet has its model filled down, and zeros for blanks, on the rows of tools too.
    counted = any(getattr(row, name) for name in COUNTS) or "input_text" in texts or "output_text" in texts
    if not row.failed and (counted or (row.model and not row.tool)):
        event.call = _model_call(event, texts, context)
    if row.tool:
        event.tool = _tool_call(event, row.tool, texts, context)
    return event


def _content(value: Any) -> Content:
    """Normalise a cell, so that JSON has the same size whether it came as a value or as text."""
    if isinstance(value, str):
        return decoded(value)
    return value if isinstance(value, dict | list) else msgspec.json.encode(value).decode()


def _model_call(event: Event, texts: dict[str, Content], context: Context) -> ModelCall:
    row = event.row
    prompt, reply = (
        as_text(texts[name]) if name in texts else None for name in ("input_text", "output_text")
    )
    call = ModelCall(row.model, row.provider, row.start, row.end)
    call.compacted, call.prompted = bool(row.compacted), bool(row.prompted)
    call.price_tier = price_tier(*row.price_tier.split("+")) if row.price_tier else None
    call.stated_usd, call.aggregate = row.cost_usd or None, bool(row.summed)
    if prompt is not None:
        event.input_chars = len(prompt)
    if reply is not None:
        call.output_chars, event.reply = len(reply), context.probes.answer(texts["output_text"])
    if row.input_tokens or row.output_tokens:  # a served request cannot have zero for both
        call.input_tokens, call.output_tokens = row.input_tokens or None, row.output_tokens
        call.cache_read_tokens = row.cache_read_tokens
        call.cache_write_tokens = row.cache_write_tokens or 0
        call.cache_write_1h_tokens = row.cache_write_1h_tokens or 0
        call.reasoning_tokens = row.reasoning_tokens or 0
    elif prompt is not None or reply is not None:
        if not (count := tokens.token_counter()):
            count = tokens.rough_tokens
            context.gaps.add("doubtful_records", event.file, _ROUGH, event.line)
        call.input_tokens = None if prompt is None else count(prompt)
        call.output_tokens = None if reply is None else count(reply)
        call.estimated = True
    return call


def _tool_call(event: Event, name: str, texts: dict[str, Content], context: Context) -> ToolCall:
    row, probes = event.row, context.probes
    tool = probes.tool_call(name, texts.get("arguments"))
    tool.role, tool.outcome = row.tool_role or "work", row.tool_outcome or "ok"
    if not event.call:  # otherwise the row's times are the model's
        tool.start_s, tool.end_s = row.start, row.end
    if "result" in texts:
        probes.tool_result(tool, texts["result"])
    if tool.role == "delegate":
        event.tool_brief = probes.brief(texts["arguments"]) if "arguments" in texts else None
        event.tool_answer = probes.answer(texts["result"]) if "result" in texts else None
    return tool
