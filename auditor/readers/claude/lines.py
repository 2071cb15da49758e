"""The fields that we need of a Claude Code line. All other fields are skipped without being decoded."""

from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, field

from auditor.model import ModelCall, price_tier
from auditor.readers.stamps import Timestamp
from auditor.readers.transcripts import Count

_price_tier = lru_cache(maxsize=64)(price_tier)


class OutputDetails(Struct, gc=False):
    thinking_tokens: Count | None = None


class Lifetimes(Struct, gc=False):
    """The tokens written to the cache, split by how long they stay cached."""

    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None


class ClaudeUsage(Struct, gc=False):
    input_tokens: Count | None = None  # excludes cache reads and writes
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation: Lifetimes | None = None
    output_tokens: Count | None = None
    output_tokens_details: OutputDetails | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: "list[ClaudeUsage] | None" = None
    # Only the entries of `iterations` have these.
    type: str | None = None
    model: str | None = None

    @property
    def prompt_tokens(self) -> int:
        return (
            (self.input_tokens or 0)
            + (self.cache_read_input_tokens or 0)
            + (self.cache_creation_input_tokens or 0)
        )

    def raise_counts(self, call: ModelCall) -> ModelCall:
        """Update the call's token counts from this usage where it has larger ones, and return the call.

        The counts are not added, since every line of a response repeats them. The price tier is set too.
        """
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        for_an_hour = 0
        if lifetimes := self.cache_creation:
            for_an_hour = lifetimes.ephemeral_1h_input_tokens or 0
            written = written or for_an_hour + (lifetimes.ephemeral_5m_input_tokens or 0)
        total = (self.input_tokens or 0) + read + written
        if total > (call.input_tokens or 0):  # no request has an empty prompt, so zero is unknown
            call.input_tokens, call.cache_read_tokens, call.cache_write_tokens = total, read, written
            call.cache_write_1h_tokens = for_an_hour if for_an_hour < written else written
            call.output_tokens = call.output_tokens or 0
        if (output := self.output_tokens) and output > (call.output_tokens or 0):
            call.output_tokens = output
            if self.output_tokens_details:
                call.reasoning_tokens = min(output, self.output_tokens_details.thinking_tokens or 0)
        if self.speed or self.inference_geo or self.service_tier != "standard":
            call.price_tier = (
                _price_tier(self.service_tier, self.speed, self.inference_geo) or call.price_tier
            )
        return call


def take_prompt(call: ModelCall, other: ModelCall) -> None:
    """Copy the input and cache token counts of `other` to `call`."""
    call.input_tokens, call.cache_read_tokens = other.input_tokens, other.cache_read_tokens
    call.cache_write_tokens, call.cache_write_1h_tokens = (
        other.cache_write_tokens,
        other.cache_write_1h_tokens,
    )


class MediaSource(Struct, gc=False):
    data: str | None = None


class Piece(Struct, gc=False):
    """One content block of a tool's result: text, a tool reference, an image or a document."""

    text: str | None = None
    tool_name: str | None = None
    source: MediaSource | str | None = None  # of an image or a document


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: dict[str, Any] | list[Any] | str | None = None
    tool_use_id: str | None = None
    content: str | list[Piece | str] | Piece | None = None
    is_error: bool | None = None


class Message(Struct, gc=False):
    model: str | None = None
    id: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: ClaudeUsage | None = None


class Progress(Struct, gc=False):
    message: "Line | str | None" = None  # a line of a child, relayed in its parent's file
    agent_id: str | None = field(default=None, name="agentId")


class Attachment(Struct, gc=False, rename="camel"):
    type: str | None = None
    prompt: str | list[Block] | None = None
    # These are decoded only for a thread's first prompt.
    system_prompt: Raw = Raw()
    tools: Raw = Raw()
    files: Raw = Raw()
    content: Raw = Raw()
    added_names: Raw = Raw()
    added_lines: Raw = Raw()


class Compaction(Struct, gc=False):
    trigger: Any = None


class StreamEvent(Struct, gc=False):
    type: str | None = None
    message: Message | None = None
    usage: ClaudeUsage | None = None


class Line(Struct, gc=False):
    """One line of a Claude Code session log (keys in camel case) or stream (keys in snake case)."""

    parent_uuid: str | None = field(default=None, name="parentUuid")
    sidechain: bool | None = field(default=None, name="isSidechain")
    agent_id: str | None = field(default=None, name="agentId")
    cwd: str | None = None
    session: str | None = field(default=None, name="sessionId")
    version: Any = None
    type: str | None = None
    message: Message | str | None = None
    uuid: str | None = None
    timestamp: Timestamp = None
    # This repeats the tool's whole output, and only a delegation's is decoded.
    tool_result: Raw = field(default=Raw(), name="toolUseResult")
    data: Progress | str | list[Raw] | None = None
    relayed_for: str | None = field(default=None, name="parentToolUseID")
    subtype: str | None = None
    meta: bool | None = field(default=None, name="isMeta")
    summary_of_history: bool | None = field(default=None, name="isCompactSummary")
    api_error: bool | None = field(default=None, name="isApiErrorMessage")
    attachment: Attachment | None = None
    operation: str | None = None
    content: Any = None
    rendered: Raw = Raw()
    shape: Raw = Raw()
    compaction: Compaction | None = field(default=None, name="compactMetadata")
    requested_model: str | None = field(default=None, name="requestedModel")
    query_source: str | None = field(default=None, name="querySource")
    team_name: str | None = field(default=None, name="teamName")
    agent_name: str | None = field(default=None, name="agentName")
    start_time: Any = field(default=None, name="startTime")
    has_unknown_model_cost: bool | None = field(default=None, name="hasUnknownModelCost")

    session_id: str | None = None
    parent_tool_use_id: str | None = None
    tool_use_result: Raw = Raw()
    subagent_type: str | None = None
    synthetic: bool | None = field(default=None, name="isSynthetic")
    event: StreamEvent | str | None = None
    error: Any = None
    tools: Any = None
    task_id: str | None = None
    tool_use_id: str | None = None
    status: Any = None
    summary: Any = None
    usage: ClaudeUsage | None = None
    usage_by_model: dict[str, "ModelUsage"] | None = field(default=None, name="modelUsage")
    duration_ms: float | None = None
    is_error: Any = None
    turn_limit: Any = None
    claude_code_version: Any = None
    compact_metadata: Compaction | None = None


class ModelUsage(Struct, gc=False, rename="camel"):
    input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    output_tokens: Count | None = None
    written_1h_tokens: Count | None = field(default=None, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: Count | None = None
    cost_usd: Annotated[float, Meta(ge=0, le=1e9)] | None = field(default=None, name="costUSD")
    cost_basis: str | None = None
    context_window: Count | None = None


class DelegationResult(Struct, gc=False, rename="camel"):
    """The structured result of a tool call that starts or resumes a child."""

    status: str | None = None
    agent_id: str | None = None
    resumed_agent_id: str | None = None
    turn_limit: Any = None
    task_id: str | None = None
    run_id: str | None = None
    resolved_model: str | None = None
    total_tool_use_count: Count | None = None
    usage: ClaudeUsage | None = None  # covers only the child's last request


class Sidecar(Struct, gc=False, rename="camel"):
    """The metadata file that Claude Code writes beside a subagent's log."""

    agent_type: str | None = None  # for a teammate, this is its name
    custom_agent_type: str | None = None  # for a teammate, the agent definition that it runs
    tool_use_id: str | None = None
    is_whole_turn: bool | None = None


LINE = msgspec.json.Decoder(Line, strict=False)
SIDECAR = msgspec.json.Decoder(Sidecar)


def text_of(content: str | list[Block] | None) -> str:
    """Return a message's text, without the IDE and system notes that Claude Code adds.

    The notes are kept if the message has no other text.
    """
    if isinstance(content, list):
        texts = [block.text for block in content if block.text]
        return "\n".join([text for text in texts if not text.startswith(("<ide_", "<system-"))] or texts)
    return content or ""
