"""A run in the form that can be replayed.

A step knows how much the prompt grew since the call before, not how large it was, so that it can be
moved into another context. Steps and threads are shared between replays: copy them, never change them.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from auditor.model import Crossing, ModelCall, Run, ToolCall
from auditor.pricing import ModelRules, Rates

Edge = tuple[str, str]  # parent and child
Edges = frozenset[Edge]

SUMMARY_TOKENS = 4_000  # assumed for what a compaction writes


class Latency(Struct, frozen=True, gc=False):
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
    """A model on a day."""

    name: str | None
    rates: Rates | None
    rules: ModelRules
    latency: Latency


class CrossingScript(Struct, gc=False, eq=False):
    """A crossing. Token counts are derived from consecutive prompts where they can be."""

    logged: Crossing
    edge: Edge
    child: int | None  # index into Script.threads
    tool: str | None = None  # the name of the tool that started it
    brief_tokens: int = 0  # written by the parent
    echoed_tokens: int = 0  # a second copy of the brief in the parent's history
    loaded_tokens: int = 0  # put into the child's first prompt by code, and new to the parent
    reported_tokens: int | None = None  # what came back
    received: bool = False  # the parent made a call after it
    wave: int = 0  # of the crossings that one step starts, each wave waits for the one before
    overhead_s: float = 0.0  # its time beyond the child's own calls and tools
    duration_s: float = 0.0

    @property
    def returns(self) -> bool:
        return self.logged.kind in ("call", "fork")

    @property
    def asked(self) -> bool:
        """By a model, not by code."""
        return self.logged.asked_at is not None and self.logged.kind != "stage"


class ToolUse(Struct, gc=False, eq=False):
    """A tool call that does work, as against delegating, polling or answering."""

    logged: ToolCall
    asked_tokens: int  # its share of the model's output
    result_tokens: int
    # Each is None where it does not apply, or the call failed. See `Held`.
    reads_file: str | None = None
    reads_result: Hashable = None  # what tells this read from others
    brings: Hashable = None  # the file or the result that its context then holds


class Step(Struct, gc=False, eq=False):
    """One model call and what follows it."""

    call: ModelCall  # the logged call that it stands for or, if it is new, the one beside it
    thread: int  # the logged thread whose work it is
    engine: Engine
    grown_tokens: int  # since the prompt before
    output_tokens: int
    prompt_tokens: int | None = None  # the whole prompt, for a first call and after a compaction
    unkept_tokens: int = 0  # the part of the output that later prompts do not hold
    # The cache serves the prompt before, less `missed_tokens`, unless the step had a miss.
    missed_tokens: int = 0
    miss_read_tokens: int | None = None  # all that it served on a miss
    expired: bool = False  # time explains that miss, so it goes away with the wait
    plain_tokens: int = 0  # neither read from the cache nor written to it
    share_1h: float = 0.0  # of what is written
    since_s: float = 0.0  # from the start of the call before
    waited_s: float = 0.0  # the part of that spent waiting for a person
    duration_s: float = 0.0  # of the logged call; fitted where its times are missing
    residual_s: float = 0.0  # how much longer the call took than its latency predicts
    tools_s: float = 0.0  # its own tools, which run beside its children
    after_s: float = 0.0  # all other time until the next call
    starts: tuple[CrossingScript, ...] = ()
    receives: tuple[CrossingScript, ...] = ()  # their results are new in this prompt
    uses: tuple[ToolUse, ...] = ()
    setup_tokens: int = 0  # the part of its growth that a harness tells each new context, and only once
    answer_tokens: int = 0  # the part of its output that it writes for calls that are not made
    compacted_from_tokens: int = 0  # the prompt before, where the harness chose to compact it
    is_new: bool = False  # a change put it in
    compacts: Literal["as planned", "to fit"] | None = None  # for a new step that writes a summary

    @property
    def kept_tokens(self) -> int:
        """The part of the output that later prompts hold."""
        return self.output_tokens - self.unkept_tokens

    @property
    def result_tokens(self) -> int:
        return sum([use.result_tokens for use in self.uses])

    @property
    def reported_tokens(self) -> int:
        """What the results of children add to its prompt."""
        tokens = 0
        for each in self.receives:
            tokens += (each.reported_tokens or 0) + each.echoed_tokens
        return tokens

    @property
    def controls(self) -> bool:
        """It polls or closes a child, or hands in the answer."""
        return any(tool.role == "control" for tool in self.call.tools)

    def beside(self, grown_tokens: int, output_tokens: int) -> "Step":
        """A new step on the same model."""
        call = replace(self.call, tools=[], prompted=False, compacted=False)
        return Step(
            call, self.thread, self.engine, grown_tokens, output_tokens, share_1h=self.share_1h, is_new=True
        )

    def joining(self, grown_tokens: int) -> "Step":
        """A first call, as the next call of a context that is already there."""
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
    writes: bool = False  # writes are counted apart
    share_1h: float = 0.0
    lifetime_s: float = float("inf")
    warm_tokens: int = 0  # the start of the prompt that other runs keep cached


class Window(Struct, frozen=True, gc=False):
    """How large a prompt may grow."""

    tokens: int
    compacts_itself: bool = False  # otherwise a larger prompt is an error
    left_tokens: int = SUMMARY_TOKENS  # by a compaction, beyond the thread's first prompt


class ThreadScript(Struct, frozen=True, gc=False):
    """A thread: one context window."""

    agent: str
    steps: list[Step]
    cache: Cache = Cache()
    opening: tuple[CrossingScript, ...] = ()  # started before its first call
    sized: bool = True  # False where the size of its prompts is unknown, so that nothing can move in or out
    tail_tokens: int = 0  # what its last call and that call's tools would add to a next prompt
    window: Window | None = None  # None where it is unknown
    was_compacted: bool = False  # by its harness, in the log
    added_tokens: int = 0  # to its first prompt, such as the instructions of other agents
    guests: frozenset[str] = frozenset()  # the agents whose work it took over

    def prompt_sizes(self) -> list[int]:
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
        return replace(self, steps=self.steps[:1]).prompt_sizes()[0]

    def started(self) -> Iterator[CrossingScript]:
        yield from self.opening
        for step in self.steps:
            yield from step.starts


# By the index of the thread that each began as. `None` is a thread that a change took away.
Threads = list[ThreadScript | None]


class Script(Struct, frozen=True, eq=False):
    """A run, as logged or after changes."""

    run: Run
    threads: Threads
    crossings: list[CrossingScript]  # one for each of the run's crossings
    timed: bool  # whether calls have durations, logged or fitted
    # These two let a change find its part of a large run at once. They are of the run as logged.
    by_agent: dict[str, list[int]]
    by_edge: dict[Edge, list[CrossingScript]]
    changed: frozenset[int] = frozenset()  # the threads that are no longer as logged
    hosts: dict[int, int] = {}  # by a thread that was inlined, the thread that took it in

    def with_threads(self, threads: Mapping[int, ThreadScript | None]) -> "Script":
        """Threads are replaced, taken away, or added right after the last."""
        news = {
            index: thread
            for index, thread in threads.items()
            if index >= len(self.threads) or thread is not self.threads[index]
        }
        if not news:
            return self
        whole = self.threads + [None] * (max(news) + 1 - len(self.threads))
        for index, thread in news.items():
            whole[index] = thread
        return replace(self, threads=whole, changed=self.changed.union(news))

    def of(self, agents: Iterable[str]) -> Iterator[tuple[int, ThreadScript]]:
        """The agents' threads that can be edited, each with its index."""
        for agent in agents:
            for index in self.by_agent.get(agent, ()):
                if (thread := self.threads[index]) and thread.sized and thread.steps:
                    yield index, thread

    def agent_of(self, index: int) -> str:
        thread = self.threads[index]
        return thread.agent if thread else self.run.threads[index].agent

    def host_of(self, index: int) -> int:
        """The thread that now does this thread's work."""
        while index in self.hosts:
            index = self.hosts[index]
        return index
