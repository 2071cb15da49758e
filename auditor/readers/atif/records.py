"""The fields that are decoded from an ATIF trajectory, and the text-free records that are kept of it."""

from typing import Any

from msgspec import Struct

from auditor.model import Crossing, Thread
from auditor.readers.fields import Dollars
from auditor.readers.stamps import Timestamp
from auditor.readers.transcripts import Count


class Ref(Struct, gc=False):
    trajectory_id: str | None = None
    trajectory_path: str | None = None
    session_id: str | None = None
    tool_call_id: str | None = None


class Call(Struct, gc=False):
    tool_call_id: str | None = None
    function_name: str | None = None
    arguments: dict[str, Any] | list[Any] | str | None = None


class Result(Struct, gc=False):
    source_call_id: str | None = None
    content: Any = None
    subagent_trajectory_ref: list[Ref] | Ref | None = None
    extra: dict[str, Any] | None = None


class Observation(Struct, gc=False):
    results: list[Result] | None = None


class Lifetimes(Struct, gc=False):
    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None


class MoreMetrics(Struct, gc=False):
    """A step's extra usage fields, into which converters copy the rest of the provider's counts."""

    cache_creation: Lifetimes | None = None
    service_tier: Any = None
    speed: Any = None
    inference_geo: Any = None
    iterations: Any = None
    reasoning_output_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    # Each converter keeps its own agent's name for cache writes.
    cache_creation_input_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cacheWriteTokens: Count | None = None
    cacheWriteInputTokens: Count | None = None
    input_cache_creation: Count | None = None
    prompt_tokens_details: "MoreMetrics | None" = None
    input_tokens_details: "MoreMetrics | None" = None

    @property
    def written_tokens(self) -> int:
        details = self.prompt_tokens_details or self.input_tokens_details
        return (
            self.cache_creation_input_tokens
            or self.cache_creation_tokens
            or self.cache_write_input_tokens
            or self.cache_write_tokens
            or self.cacheWriteTokens
            or self.cacheWriteInputTokens
            or self.input_cache_creation
            or (details.written_tokens if details else 0)
        )


class Metrics(Struct, gc=False):
    prompt_tokens: Count | None = None  # cached ones included
    completion_tokens: Count | None = None
    cached_tokens: Count | None = None
    cache_creation_tokens: Count | None = None  # not in the schema, and not in `prompt_tokens`
    cost_usd: Dollars | None = None
    extra: MoreMetrics | None = None


class AtifStep(Struct, gc=False):
    step_id: int | str | None = None
    timestamp: Timestamp = None
    source: str | None = None
    model_name: str | None = None
    message: Any = None
    reasoning_content: str | None = None
    tool_calls: list[Call] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    llm_call_count: Count | None = None
    is_copied_context: bool | None = None
    extra: dict[str, Any] | None = None


class AtifAgent(Struct, gc=False):
    name: str | None = None
    version: Any = None
    model_name: str | None = None
    tool_definitions: list[dict[str, Any]] | None = None
    extra: dict[str, Any] | None = None


class Trajectory(Struct, gc=False):
    steps: list[AtifStep]
    session_id: str | None = None
    trajectory_id: str | None = None
    agent: AtifAgent | None = None
    project_path: str | None = None
    continued_trajectory_ref: str | Ref | None = None
    parent_trajectory_ref: str | Ref | None = None
    subagent_trajectories: "list[Trajectory] | None" = None


class Link(Struct, array_like=True, gc=False):
    """A reference to a child trajectory. `crossing` is None where the harness, not the model, started it."""

    ref: Ref
    crossing: Crossing | None = None


class Document(Struct, array_like=True, gc=False):
    """The text-free record of one trajectory: its thread, and its references to other trajectories."""

    file: str
    own: Ref  # the ids and path by which others refer to this trajectory; an embedded one has no path
    thread: Thread
    steps: list[int] = []  # a fingerprint of each step, for detecting copies
    links: list[Link] = []
    parent: Ref | None = None
    continued_in: Ref | None = None
    has_copied_context: bool = False
    prompt_print: int | None = None
    workdir: str | None = None
    stack: str | None = None
    stack_version: str | None = None
