"""The fields that are decoded from Qwen Code's records."""

from typing import Any

from msgspec import Struct, field

from auditor.readers.stamps import Timestamp
from auditor.readers.transcripts import Count


class QwenUsage(Struct, gc=False, rename="camel"):
    prompt_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    candidates_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    total_token_count: Count | None = None


class Event(Struct, gc=False):
    """A Qwen Code telemetry event. A session's log has them for the requests and tools of every agent."""

    name: str | None = field(default=None, name="event.name")
    prompt_id: str | None = None  # SESSION#AGENT#TURN for a subagent
    subagent_name: str | None = None
    model: str | None = None
    duration_ms: float | None = None
    input_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    output_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    total_token_count: Count | None = None
    response_text: Any = None
    function_name: str | None = None
    function_args: Any = None
    status: Any = None
    content_length: Count | None = None

    def usage(self) -> QwenUsage:
        return QwenUsage(
            self.input_token_count,
            self.cached_content_token_count,
            self.output_token_count,
            self.thoughts_token_count,
            self.total_token_count,
        )


class SystemPayload(Struct, gc=False, rename="camel"):
    ui_event: Event | None = None
    raw_command: Any = None


class Message(Struct, gc=False):
    parts: Any = None


class ToolResult(Struct, gc=False, rename="camel"):
    status: Any = None
    result_display: Any = None


class Record(Struct, gc=False, rename="camel"):
    type: str
    uuid: str | None = None
    session_id: str | None = None
    subtype: str | None = None
    timestamp: Timestamp = None
    cwd: Any = None
    version: Any = None
    agent_id: str | None = None
    agent_name: str | None = None
    model: str | None = None
    message: Message | None = None
    usage_metadata: QwenUsage | None = None
    context_window_size: Count | None = None
    tool_call_result: ToolResult | None = None
    system_payload: SystemPayload | None = None
