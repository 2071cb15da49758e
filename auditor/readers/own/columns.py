"""The columns of the project's own row format, and the ways that people spell them."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from msgspec import Struct

from auditor.model import Kind, Outcome
from auditor.model.observed import ToolRole


class CallRow(Struct, array_like=True, gc=False):
    """One row of the project's own CSV or JSON format.

    `None` is an empty cell. Text columns hold text or any JSON value.
    """

    run: str
    agent: str
    id: str | None = None
    start: float | None = None
    end: float | None = None
    duration_s: float | None = None
    # The model call
    model: str | None = None
    provider: str | None = None
    input_tokens: int | None = None
    uncached_input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    price_tier: str | None = None
    cost_usd: float | None = None
    summed: bool | None = None
    input_text: Any = None
    output_text: Any = None
    failed: bool | None = None
    compacted: bool | None = None
    prompted: bool | None = None
    # The tool call
    tool: str | None = None
    tool_role: ToolRole | None = None
    tool_outcome: Outcome | None = None
    arguments: Any = None
    result: Any = None
    # The thread
    thread: str | None = None
    parent: str | None = None
    kind: Kind | None = None
    background: bool | None = None
    agent_outcome: Outcome | None = None
    brief: Any = None
    answer: Any = None
    instructions: Any = None
    # The run
    case: str | None = None
    expected_route: str | None = None
    workdir: str | None = None


COLUMNS = CallRow.__struct_fields__
COUNTS = frozenset(name for name in COLUMNS if name.endswith("_tokens"))
TEXTS = frozenset({"input_text", "output_text", "arguments", "result", "brief", "answer", "instructions"})
_WORK = COUNTS | {"model", "tool", "input_text", "output_text"}
_SPELLINGS = {name.replace("_", ""): name for name in COLUMNS} | {
    "runid": "run",
    "agentname": "agent",
    "threadid": "thread",
    "parentagent": "parent",
    "caseid": "case",
    "servicetier": "price_tier",
    "modelname": "model",
    "toolname": "tool",
    "starttime": "start",
    "endtime": "end",
    "prompttokens": "input_tokens",
    "completiontokens": "output_tokens",
    "cachedtokens": "cache_read_tokens",
}
# Headings that suggest data we need but are ambiguous, with the columns to suggest instead.
_UNCLEAR = {
    "outcome": "agent_outcome, tool_outcome or failed",
    "status": "agent_outcome, tool_outcome or failed",
    "error": "agent_outcome, tool_outcome or failed",
    "usage": "input_tokens and output_tokens",
    "tokens": "input_tokens and output_tokens",
    "input": "input_tokens or input_text",
    "output": "output_tokens or output_text",
    "time": "start or end",
    "timestamp": "start or end",
    "durationms": "duration_s, in seconds",
    "cachereadinputtokens": "cache_read_tokens, with uncached_input_tokens for Anthropic's input_tokens",
    "cachecreationinputtokens": "cache_write_tokens, with uncached_input_tokens for Anthropic's input_tokens",
}


@lru_cache(maxsize=1024)
def column(heading: str) -> str | None:
    """Return the `CallRow` field that a heading means, ignoring case and punctuation, or None."""
    return _SPELLINGS.get(_normalised(heading))


def are_ours(headings: Iterable[str]) -> bool:
    """Whether the headings are those of the project's own row format.

    They may lack one of `run` and `agent`, so that the user gets a message about the missing column.
    """
    found = set(map(column, headings))
    if {"run", "agent"} <= found:
        return not _WORK.isdisjoint(found)
    return {"model", "input_tokens", "output_tokens"} <= found and ("run" in found or "agent" in found)


def doubt_about(heading: str) -> str | None:
    """Return a warning if an unknown heading resembles one of the format's columns, or else None."""
    normalised = _normalised(heading)
    if not normalised.isascii() or normalised == "totaltokens":
        return None
    close = get_close_matches(normalised, _SPELLINGS, 1, 0.8)
    meant = _UNCLEAR.get(normalised) or (_SPELLINGS[close[0]] if close else None)
    if not meant and "token" in normalised:
        meant = "one of the columns that end in _tokens"
    return meant and f"the column {heading.strip()[:40]} is ignored; to have it read, give it as {meant}"


def _normalised(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading[:100]).lower()
