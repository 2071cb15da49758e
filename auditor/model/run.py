"""A run, its threads and its crossings. Times are seconds since the epoch; `None` is unknown."""

from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from auditor.model.observed import Answer, Block, Brief, Outcome, PromptPart, ToolCall
from auditor.model.stated import Stated

Kind = Literal["call", "handoff", "stage", "fork"]

# The kinds of information that a pack may lack. `paths` means real file paths; the rest depend on the
# description (see probes/needs.py).
Aspect = Literal[
    "paths",
    "path_arguments",
    "arguments",
    "approvals",
    "returns",
    "refusals",
    "acceptance",
    "writers",
    "route",
    "structure",
]

EMBEDDINGS = "embeddings"  # the name of the housekeeping thread that holds a run's embedding requests

_REFUSAL_S = 1.0
_TOOLS, _CALLS = attrgetter("tools"), attrgetter("calls")


class Media(Struct, array_like=True, gc=False):
    """The audio, image and video tokens of a model call. Its input and output counts include them."""

    input_audio_tokens: int = 0  # cached ones included
    input_image_tokens: int = 0
    input_video_tokens: int = 0
    output_audio_tokens: int = 0
    output_image_tokens: int = 0
    output_video_tokens: int = 0
    cached_audio_tokens: int | None = None
    cached_image_tokens: int | None = None


class ModelCall(Struct, array_like=True, gc=False):
    """One request that a model served. A request that failed is counted on its thread instead."""

    model: str | None = None
    provider: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    input_tokens: int | None = None  # cache reads and writes included
    cache_read_tokens: int | None = None
    cache_write_tokens: int = 0  # for both cache lifetimes, so it includes the next field
    cache_write_1h_tokens: int = 0
    output_tokens: int | None = None  # reasoning included
    reasoning_tokens: int = 0
    output_chars: int | None = None  # text, thinking and tool arguments, as far as they were logged
    output_final: bool = True  # False where the logged output count may be a placeholder
    tools: list[ToolCall] = []  # the tool calls that this response asked for
    compacted: bool = False  # the history was replaced by a summary just before this call
    prompted: bool = False  # a person's message came just before this call
    waited_s: float = 0.0  # spent waiting for a person since the thread's previous call ended
    estimated: bool = False  # the counts come from text, so they stay out of the totals
    aggregate: bool = False  # the counts are a sum over requests that were not logged one by one
    file: int = 0  # index into Run.files
    line: int = 0
    compacted_on_request: bool = False  # a person asked for the compaction, so it reveals no limit
    price_tier: str | None = None  # from `price_tier()`; None is the standard one
    stated_usd: float | None = None  # the cost that the log states; only compared with the computed cost
    # The call counts in the cost but not as a model call: an embedding, or usage that only the log's total
    # shows.
    remainder: bool = False
    media: Media | None = None

    @property
    def lacks_output(self) -> bool:
        """Whether the log counts the call's input but not its output."""
        return self.output_tokens is None and self.output_final and self.input_tokens is not None


class Thread(Struct, array_like=True, gc=False):
    """One agent's model calls in one context window.

    A thread that no crossing leads to is a root, or work that the harness (the program that runs the agents)
    does for itself, such as a compaction.
    """

    agent: str
    calls: list[ModelCall] = []  # in order
    loose_tools: list[ToolCall] = []  # tool calls that no logged model call asked for
    failed_requests: int = 0
    offered_tools: list[str] | None = None  # the names of the tools that the model was shown
    standing: list[Block] = []  # the instructions and tool definitions of the first prompt
    opening_chars: int | None = None  # the rest of the first prompt: brief, history, loaded material
    harness_prompt: bool = False  # its unlogged standing prompt is mostly text that its parent has too
    housekeeping: bool = False  # the harness's own work, such as a warm-up or a compaction
    prompt_parts: list[PromptPart] = []  # as far as the trace shows them
    window_tokens: int | None = None  # the limit on input, where the log states one
    saw_answers_of: list[int] | None = None  # the earlier threads whose answers are in its first prompt
    # Set only where the log shows it. `closed` is an end with no error, which does not prove an answer.
    ending: Outcome | Literal["closed"] | None = None
    told_not_to_answer: bool = False  # its instructions leave the answer to another agent

    def tool_calls(self) -> Iterator[ToolCall]:
        return chain(self.loose_tools, chain.from_iterable(map(_TOOLS, self.calls)))


class Crossing(Struct, array_like=True, gc=False):
    """One use of a subagent: its parent starts it and may get a result. A failed attempt counts too."""

    parent: int  # index into Run.threads; for a stage, the stage before
    agent: str  # the child's name
    child: int | None = None  # index into Run.threads; None where the child left no log
    kind: Kind = "call"
    outcome: Outcome = "ok"
    asked_at: int | None = None  # index of the parent's call that asked for it; None where code did
    tool_at: int | None = None  # index into that call's tools
    returned_at: int | None = None  # index of the first call of the parent that saw the result
    background: bool = False  # the parent went on working meanwhile
    start_s: float | None = None
    end_s: float | None = None
    brief: Brief | None = None
    answer: Answer | None = None  # as the parent, or the next stage, received it
    file: int = 0  # index into Run.files
    line: int = 0
    stated_tool_calls: int | None = None  # the child's number of tool calls, by the parent's record
    answer_in_parts: bool = False  # some of the answer reached the parent at other calls than `returned_at`

    @property
    def never_started(self) -> bool:
        """Whether the harness refused the request at once, so that no child ran and no log is missing."""
        if self.child is not None or self.outcome != "error" or self.start_s is None or self.end_s is None:
            return False
        return self.end_s - self.start_s < _REFUSAL_S


class Run(Struct, array_like=True, gc=False):
    """One task from start to end. Each thread has at most one crossing into it, and they form no cycle."""

    id: str
    files: list[str]
    threads: list[Thread]  # the root first, and each parent before its children
    crossings: list[Crossing] = []  # in order of start
    start_s: float | None = None
    wall_s: float | None = None  # without waits for a person
    case_id: str | None = None  # the eval case, where an attribute names it
    prompt_print: int | None = None  # fingerprint of the first user prompt
    expected_route: str | None = None  # the agent that should have got the task, where an attribute says
    workdir: str | None = None  # what relative paths are relative to
    stack: str | None = None  # the coding agent or framework, such as claude-code or langgraph
    stack_version: str | None = None
    task: str | None = None  # the slash command or skill that the run starts with
    stated: list[Stated] = []  # the log's own totals, which do not overlap
    ending: Outcome | None = None  # how the whole run ended, where the log states that apart from its threads
    withheld: tuple[Aspect, ...] = ()  # the information that its pack lacks, if it comes from a pack
    passed: bool | None = None  # the outcome of its test, where `record` ran it
    scores: dict[str, float] = {}  # its eval scores by metric, where `pull` fetched them

    def calls(self) -> Iterator[ModelCall]:
        return chain.from_iterable(map(_CALLS, self.threads))

    def boundary(self, crossing: Crossing) -> tuple[str, str]:
        """Return the names of the crossing's parent and child agents."""
        return self.threads[crossing.parent].agent, crossing.agent
