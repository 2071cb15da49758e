"""The replayable form of a run: a `Script` of threads, each a list of steps.

A step stores how much the prompt grew since the previous call, not how large it was, so that it can be moved
into another context. Steps and threads are shared between replays: copy them, never mutate them.

When a child is inlined, the thread that takes over its steps is the *host*, and the child is a *guest*.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from auditor.model import Crossing, ModelCall, Run, ToolCall
from auditor.pricing import ModelRules, Rates

Edge = tuple[str, str]  # parent and child
Edges = frozenset[Edge]

SUMMARY_TOKENS = 4_000  # the assumed length of the summary that a compaction writes
# After 83 public compactions, the context grew by this much more than usual over this many calls.
REREAD_TOKENS, REREAD_CALLS = 11_200, 20


class Latency(Struct, frozen=True, gc=False):
    """A linear model of how long a model call takes."""

    base_s: float = 0.0
    per_output_token_s: float = 0.0
    per_uncached_token_s: float = 0.0

    def predict_s(self, output_tokens: int, uncached_tokens: int) -> float:
        return (
            self.base_s
            + self.per_output_token_s * output_tokens
            + self.per_uncached_token_s * uncached_tokens
        )


class Engine(Struct, frozen=True, gc=False):
    """A model with the prices, provider rules and latency that apply to it at the time of a call."""

    name: str | None
    rates: Rates | None
    rules: ModelRules
    latency: Latency


class CrossingScript(Struct, gc=False, eq=False):
    """One use of a subagent, with the tokens and the time that it took.

    Token counts are derived from the growth of the parent's prompt where possible, and otherwise estimated.
    """

    logged: Crossing
    edge: Edge
    child: int | None  # index into Script.threads
    tool: str | None = None  # the name of the tool that started it
    brief_tokens: int = 0  # written by the parent
    echoed_tokens: int = 0  # a second copy of the brief in the parent's history
    loaded_tokens: int = 0  # material that code put into the child's first prompt, and that the parent lacked
    reported_tokens: int | None = None  # the size of the child's report; None if unknown
    received: bool = False  # the parent made a model call after the child returned
    wave: int = 0  # the crossings that one step starts run in waves, one wave after another
    overhead_s: float = 0.0  # the part of `duration_s` not spent in the child's calls and tools
    duration_s: float = 0.0

    @property
    def returns(self) -> bool:
        """Whether the child reports back to its parent, which a handoff or a stage does not."""
        return self.logged.kind in ("call", "fork")

    @property
    def asked(self) -> bool:
        """Whether the parent's LLM asked for the child, as opposed to code starting it."""
        return self.logged.asked_at is not None and self.logged.kind != "stage"


class ToolUse(Struct, gc=False, eq=False):
    """A tool call that does work (not delegating, polling or answering), with its sizes in tokens."""

    logged: ToolCall
    asked_tokens: int  # the part of the model's output that requested this tool call
    result_tokens: int
    # Keys for `ContextContents`. Each is None where it does not apply, or where the call failed.
    reads_file: str | None = None  # the path of the file that it reads
    reads_result: Hashable = None  # identifies a read by its tool, arguments and result
    brings: Hashable = None  # the path or the read that the context contains afterwards


class Step(Struct, gc=False, eq=False):
    """One model call, with the tool calls and children that it starts and the time until the next call."""

    call: ModelCall  # the logged call; a new step has a copy of its neighbour's
    thread: int  # index of the logged thread that the step came from
    engine: Engine
    grown_tokens: int  # growth since the previous prompt
    output_tokens: int
    prompt_tokens: int | None = None  # the full size, set only for a first call or after a compaction
    unkept_tokens: int = 0  # output that later prompts omit, such as discarded reasoning
    # On a hit, the cache serves the previous prompt less `missed_tokens`.
    missed_tokens: int = 0
    miss_read_tokens: int | None = None  # tokens read from the cache on a miss; None on a hit
    expired: bool = False  # the miss was due to expiry, so a shorter wait makes it a hit
    plain_tokens: int = 0  # input that is neither read from the cache nor written to it
    share_1h: float = 0.0  # the share of its cache writes that has the one-hour lifetime
    since_s: float = 0.0  # time since the previous call started
    waited_s: float = 0.0  # the part of `since_s` spent waiting for a person
    duration_s: float = 0.0  # the logged call's duration; predicted if its times are missing
    residual_s: float = 0.0  # the logged duration less the predicted one
    tools_s: float = 0.0  # time in its own tools, which run in parallel with its children
    after_s: float = 0.0  # all other time until the next call
    starts: tuple[CrossingScript, ...] = ()  # the children that start after this call
    receives: tuple[CrossingScript, ...] = ()  # the children whose reports are new in this prompt
    uses: tuple[ToolUse, ...] = ()
    setup_tokens: int = 0  # growth due to text that a harness sends once to each new context
    answer_tokens: int = 0  # output written on behalf of calls that a change removed
    compacted_from_tokens: int = 0  # the previous prompt's size, if the harness chose to compact it
    is_new: bool = False  # a change inserted this step
    # Set on an inserted summary call: a change asked for it, or an overflow forced it.
    compacts: Literal["as planned", "to fit"] | None = None

    @property
    def kept_tokens(self) -> int:
        """The output tokens that later prompts include, which leaves out discarded reasoning, for example."""
        return self.output_tokens - self.unkept_tokens

    @property
    def result_tokens(self) -> int:
        return sum([use.result_tokens for use in self.uses])

    @property
    def reported_tokens(self) -> int:
        """The tokens that subagents' answers add to this step's prompt.

        They include a second copy of a subagent's task, where the parent's history holds that twice.
        """
        tokens = 0
        for crossing in self.receives:
            tokens += (crossing.reported_tokens or 0) + crossing.echoed_tokens
        return tokens

    @property
    def controls(self) -> bool:
        """Whether the call polls or closes a child, or submits the agent's final answer."""
        return any(tool.role == "control" for tool in self.call.tools)

    def beside(self, grown_tokens: int, output_tokens: int) -> "Step":
        """Return a new step to insert next to this one, in the same thread and on the same model.

        Its prompt is `grown_tokens` larger than the previous one, it writes `output_tokens`, and it calls no
        tools.
        """
        call = replace(self.call, tools=[], prompted=False, compacted=False)
        return Step(
            call, self.thread, self.engine, grown_tokens, output_tokens, share_1h=self.share_1h, is_new=True
        )

    def joining(self, grown_tokens: int) -> "Step":
        """Return a copy of a thread's first step that continues another thread's prompt, for inlining.

        The copy adds `grown_tokens` to that prompt, with no wait and no cache miss.
        """
        return replace(
            self,
            grown_tokens=grown_tokens,
            prompt_tokens=None,
            miss_read_tokens=None,
            missed_tokens=0,
            since_s=0.0,
        )


class Cache(Struct, frozen=True, gc=False):
    """How one thread used the provider's cache."""

    on: bool = False
    is_known: bool = True  # False where no count shows whether a long prompt would be cached
    writes: bool = False  # cache writes are counted separately from other input
    share_1h: float = 0.0
    lifetime_s: float = float("inf")
    warm_tokens: int = 0  # the prefix of the prompt that other runs keep cached


class Window(Struct, frozen=True, gc=False):
    """A thread's context window: how large its prompt may grow, and what happens beyond that."""

    tokens: int
    compacts_itself: bool = False  # otherwise a larger prompt is an error
    left_tokens: int = SUMMARY_TOKENS  # what a compaction leaves, in addition to the first prompt


class ThreadScript(Struct, frozen=True, gc=False):
    """The replayable form of a thread: the steps that one agent takes in one context window."""

    agent: str
    steps: list[Step]
    cache: Cache = Cache()
    opening: tuple[CrossingScript, ...] = ()  # children started before its first call
    sized: bool = True  # False if its prompt sizes are unknown, so that no step can move in or out
    tail_tokens: int = 0  # what the last call's output and tool results would add to a next prompt
    window: Window | None = None  # None where it is unknown
    was_compacted: bool = False  # the log shows that its harness compacted it
    # The tokens that changes added to the first prompt, such as inlined children's instructions.
    added_tokens: int = 0
    guests: frozenset[str] = frozenset()  # the agents that were inlined into this thread

    def prompt_sizes(self) -> list[int]:
        """Return the size of each step's prompt, in tokens."""
        sizes, size = [], 0
        for step in self.steps:
            if step.prompt_tokens is None:
                size += step.grown_tokens
                size = size if size > 0 else 1
            else:
                size = step.prompt_tokens + self.added_tokens
            sizes.append(size)
        return sizes

    @property
    def first_tokens(self) -> int:
        """The size of the first prompt."""
        return replace(self, steps=self.steps[:1]).prompt_sizes()[0]

    def started(self) -> Iterator[CrossingScript]:
        """Yield the crossings that this thread starts, in order."""
        yield from self.opening
        for step in self.steps:
            yield from step.starts


# Indexed like `Run.threads`, with new threads at the end. `None` is a thread that a change removed.
Threads = list[ThreadScript | None]


class Script(Struct, frozen=True, eq=False):
    """A run in the form that can be edited, billed and timed.

    `prepare` builds the script of the run as logged. A change returns a new script, which shares the threads
    that it left alone.
    """

    run: Run
    threads: Threads
    crossings: list[CrossingScript]  # one for each of the run's crossings
    timed: bool  # whether calls have durations, logged or fitted
    # These two indexes let a change find its part of a large run quickly. They describe the run as logged.
    by_agent: dict[str, list[int]]
    by_edge: dict[Edge, list[CrossingScript]]
    changed: frozenset[int] = frozenset()  # indices of the threads that differ from the log
    hosts: dict[int, int] = {}  # maps each inlined thread to the thread that it was inlined into

    def with_threads(self, threads: Mapping[int, ThreadScript | None]) -> "Script":
        """Return a copy with the threads at these indices replaced, removed (`None`) or appended."""
        updates = {
            index: thread
            for index, thread in threads.items()
            if index >= len(self.threads) or thread is not self.threads[index]
        }
        if not updates:
            return self
        updated = self.threads + [None] * (max(updates) + 1 - len(self.threads))
        for index, thread in updates.items():
            updated[index] = thread
        return replace(self, threads=updated, changed=self.changed.union(updates))

    def of(self, agents: Iterable[str]) -> Iterator[tuple[int, ThreadScript]]:
        """Yield each editable thread of these agents (one with steps of known size), with its index."""
        for agent in agents:
            for index in self.by_agent.get(agent, ()):
                if (thread := self.threads[index]) and thread.sized and thread.steps:
                    yield index, thread

    def agent_of(self, index: int) -> str:
        thread = self.threads[index]
        return thread.agent if thread else self.run.threads[index].agent

    def host_of(self, index: int) -> int:
        """Return the index of the thread that does the work of thread `index`, following any inlining."""
        while index in self.hosts:
            index = self.hosts[index]
        return index
