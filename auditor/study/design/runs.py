"""Generate a design's runs, call by call.

An agent first reads (calls a tool and gets its result), then calls all its children at once, then reads the
rest of its `reads_tokens` in equal amounts, and answers in its last turn. A supervisor calls its children one
at a time. What an agent and its parent both read is the same tool call with the same result.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from auditor.model import Answer, Block, Brief, Crossing, ModelCall, Run, Thread, ToolCall
from auditor.pricing import Pricer
from auditor.probes import fingerprint
from auditor.replay.caching import cacheable_tokens
from auditor.replay.learn.fits import DEFAULT_TOKENS_PER_CHAR
from auditor.study.design import state
from auditor.study.design.casting import Role, cast
from auditor.study.design.loads import Key, Load, Sketch

READING = "assumed reading"  # the name of the tool that every agent reads with

_TOOL_CALL_TOKENS = 20  # the output of a tool call, where `writes_tokens` is left out
_SUMMARY_TOKENS = 4000
_DEFAULT_BRIEF_TOKENS = 300


class _ToolResult(NamedTuple):
    """The hash and size of one tool result in a generated run."""

    fingerprint: int
    tokens: int


@dataclass
class _Turn:
    reads: list[_ToolResult] = field(default_factory=list)
    children: list[Role] = field(default_factory=list)


def make_runs(sketch: Sketch, changed: Mapping[Key, float], pricer: Pricer) -> list[Run]:
    """Generate every run for the agents and boundaries in `sketch`, with each assumed number at mid-range.

    `changed` overrides that with a value for some (agent, field of `Load`) pairs.
    """
    loads = sketch.loads(changed)
    builder = _RunBuilder(sketch, loads, pricer)
    return [builder.run(index, roles) for index, roles in enumerate(cast(sketch, loads))]


def distinct_runs(
    sketch: Sketch, loads: dict[str, Load], casts: list[list[Role]], pricer: Pricer
) -> list[tuple[Run, int]]:
    """Generate each distinct run once, and return it with the number of runs that it represents.

    `casts` has each run's uses of agents, as `cast` returns them. `loads` has each agent's workload.
    """
    builder, copies = _RunBuilder(sketch, loads, pricer), Counter(map(id, casts))
    distinct = {id(roles): roles for roles in casts}.values()
    return [(builder.run(index, roles), copies[id(roles)]) for index, roles in enumerate(distinct)]


def _chars(tokens: float) -> int:
    return round(tokens / DEFAULT_TOKENS_PER_CHAR)


class _RunBuilder:
    def __init__(self, sketch: Sketch, loads: dict[str, Load], pricer: Pricer) -> None:
        self._sketch, self._loads, self._pricer = sketch, loads, pricer
        self._common_sizes = {load.common_tokens for load in loads.values()}
        self._instructions = {agent: self._instruction_blocks(agent) for agent in loads}

    def run(self, index: int, roles: list[Role]) -> Run:
        self._run = Run(f"assumed-{index + 1:04}", [], [], [])
        self._first_results: dict[Role, list[_ToolResult]] = {}
        self._history: dict[Role, int] = {}  # each thread's final tokens, without its instructions
        # The index of the parent's call, and of its tool call.
        self._asked_at: dict[Role, tuple[int, int]] = {}
        self._seen = {role: state.answers_seen(role, self._sketch) for role in roles}
        for role in roles:
            self._run.threads.append(self._thread(role))
            if role.parent:
                self._run.crossings.append(self._crossing(role, role.parent))
        return self._run

    def _fingerprint(self, role: Role, what: object) -> int:
        return fingerprint(f"{self._run.id} {role.index} {what}")

    def _brief_tokens(self, role: Role) -> int:
        """Return the tokens that this invocation of an agent starts with, apart from its instructions.

        Unless the description gives it, that is the conversation that was handed off, or earlier agents'
        answers, or a task of a default size.
        """
        if (given := self._loads[role.agent].brief_tokens) is not None:
            return round(given)
        if role.parent and role.kind == "handoff":
            return self._history[role.parent]
        answers = sum(map(self._report_tokens, self._seen[role] or role.joins))
        start = state.graph_start(role, self._sketch)
        if start is not role and (self._sketch.sharing[role.agent].sees == "history" or not answers):
            return self._brief_tokens(start) + answers
        return answers or _DEFAULT_BRIEF_TOKENS

    def _asking_tokens(self, parent: Role, child: Role) -> int:
        """Return the parent's output tokens for calling the child. A supervisor only names its worker."""
        if state.is_worker(child, self._sketch):
            return min(_TOOL_CALL_TOKENS, self._report_tokens(parent))
        return max(1, self._brief_tokens(child))

    def _report_tokens(self, role: Role) -> int:
        hands_off = (
            any(child.kind == "handoff" for child in role.children) if self._sketch.has_handoffs else False
        )
        return _TOOL_CALL_TOKENS if hands_off else max(1, round(self._loads[role.agent].reports_tokens))

    def _returned_tokens(self, child: Role) -> int:
        """Return the tokens that the parent gets back from the child.

        If the parent is a supervisor, these include the answers of the agents that code runs after the child.
        """
        is_worker = state.is_worker(child, self._sketch)
        return sum(map(self._report_tokens, state.with_later_stages(child) if is_worker else [child]))

    def _shared_tokens(self, role: Role) -> int:
        """Return the tokens that this use of an agent and its parent both read, capped by what each reads."""
        if not role.parent:
            return 0
        load = self._loads[role.agent]
        return round(min(load.shared_tokens, load.reads_tokens, self._loads[role.parent.agent].reads_tokens))

    def _cuts(self, role: Role) -> set[int]:
        """Return the token offsets at which to split what an agent reads into separate tool results.

        A descendant that shares some of those tokens can then repeat whole results.
        """
        shared = [(child, self._shared_tokens(child)) for child in role.children]
        return {min(cut, most) for child, most in shared if most for cut in (most, *self._cuts(child))}

    def _plan(self, role: Role) -> tuple[list[_Turn], int]:
        """Return the turns that an invocation of an agent takes before it answers, and its preloaded tokens.

        The latter go into its first prompt. They are all that it is assumed to read (`reads_tokens`) if it
        has no turn in which to call a tool, and otherwise 0.
        """
        reads, shared = round(self._loads[role.agent].reads_tokens), self._shared_tokens(role)
        called = [child for child in role.children if child.kind == "call"]
        early = [child for child in called if child.agent not in self._sketch.late]
        late = [child for child in called if child.agent in self._sketch.late]
        delegating = [_Turn(children=early)] if early else []
        if workers := state.workers_of(role, self._sketch):
            delegating, late = [_Turn(children=[worker]) for worker in workers], []
        cuts = self._cuts(role) | {shared}
        reading_turns = (role.turns - 1 - len(delegating)) if role.turns else int(reads > 0)
        reading_turns = max(reading_turns, int(max(cuts) > 0))
        if reading_turns <= 0:
            turns, loaded = [], reads
        else:
            first = max(*cuts, reads // reading_turns)
            ends = [first + (reads - first) * at // max(1, reading_turns - 1) for at in range(reading_turns)]
            self._first_results[role] = pieces = self._first_reads(role, shared, sorted({0, *cuts, first}))
            turns, loaded = [_Turn(pieces)], 0
            turns += [
                _Turn([_ToolResult(self._fingerprint(role, ("turn", at)), end - start)])
                for at, (start, end) in enumerate(pairwise(ends))
            ]
        turns[1:1] = delegating
        if late:
            turns.append(_Turn(children=late))
        return turns, loaded

    def _first_reads(self, role: Role, shared: int, cuts: list[int]) -> list[_ToolResult]:
        """Return the tool results of an agent's first turn.

        The first `shared` tokens repeat results that its parent also got. New results follow, which end at
        the token offsets in `cuts`.
        """
        pieces, done = [], 0
        for piece in self._first_results.get(role.parent, []) if role.parent else []:
            if done < shared:
                pieces.append(piece)
                done += piece.tokens
        own = [done, *(cut for cut in cuts if cut > done)]
        pieces += [_ToolResult(self._fingerprint(role, start), end - start) for start, end in pairwise(own)]
        return pieces or [_ToolResult(self._fingerprint(role, 0), 0)]

    def _thread(self, role: Role) -> Thread:
        load, (turns, loaded) = self._loads[role.agent], self._plan(role)
        instructions, opening = round(load.instructions_tokens), self._brief_tokens(role) + loaded
        thread = Thread(role.agent, [], opening_chars=_chars(opening), ending="ok")
        thread.standing = self._instructions[role.agent]
        thread.saw_answers_of = sorted({other.index for other in self._seen[role] or role.joins}) or None
        reading_turns = sum(bool(turn.reads) for turn in turns)
        writes = (
            _TOOL_CALL_TOKENS * reading_turns if load.writes_tokens is None else round(load.writes_tokens)
        )
        sharing = self._sketch.sharing[role.agent]
        forgets = sharing.supervisor and sharing.sees == "last_answer"
        prompt, last_answer = max(1, instructions + opening), 0
        for at, turn in enumerate(turns):
            tools = list(map(_reading, turn.reads))
            output = max(1, writes // reading_turns) if turn.reads else 0
            results = sum(piece.tokens for piece in turn.reads)
            for child in turn.children:
                self._asked_at[child] = (at, len(tools))
                tools.append(self._delegation(role, child))
                output += self._asking_tokens(role, child)
                results += self._returned_tokens(child)
            prompt = self._add_call(thread, prompt, output, tools) + output + results
            if forgets and turn.children:
                prompt, last_answer = max(1, prompt - last_answer), results
        successors = [child for child in role.children if child.kind == "handoff"]
        self._asked_at |= dict.fromkeys(successors, (len(turns), 0))
        transfers = [ToolCall(f"transfer to {child.agent}", "delegate", "ok") for child in successors]
        output = self._report_tokens(role) + (0 if reading_turns else writes)
        self._history[role] = self._add_call(thread, prompt, output, transfers) + output - instructions
        return thread

    def _instruction_blocks(self, agent: str) -> list[Block]:
        """Return the hash and length in characters of each block of an agent's instructions.

        The instructions that agents have in common are modelled as prefixes of one text.
        """
        loads, size = self._loads, self._loads[agent].instructions_tokens
        common = min(size, max(loads[name].common_tokens for name in (agent, *self._sketch.children[agent])))
        cuts = sorted({0, common, *(tokens for tokens in self._common_sizes if tokens < common)})
        blocks = [
            (fingerprint(f"common {start} {end}"), _chars(end - start)) for start, end in pairwise(cuts)
        ]
        return [*blocks, (fingerprint(f"instructions of {agent}"), _chars(size - common))]

    def _add_call(self, thread: Thread, prompt: int, output: int, tools: list[ToolCall]) -> int:
        """Append a generated model call to the thread, with its cache reads and writes.

        `prompt` and `output` are token counts. Return the call's input tokens, which are `prompt`, or fewer
        if that overflows the window and is compacted.
        """
        model = self._sketch.models[thread.agent]
        rules, rates = self._pricer.rules(model), self._pricer.rates(model)
        before = (thread.calls[-1].input_tokens or 0) if thread.calls else 0
        call = ModelCall(model, input_tokens=prompt, cache_read_tokens=0, output_tokens=output, tools=tools)
        if before and prompt > (rules.window_tokens or prompt):
            call.input_tokens = min(
                prompt, (thread.calls[0].input_tokens or 0) + _SUMMARY_TOKENS + prompt - before
            )
            call.compacted, before = True, 0
        sharing = self._sketch.sharing[thread.agent]
        if sharing.supervisor and sharing.sees == "last_answer":  # only the start of its prompt repeats
            before = min(before, (thread.calls[0].input_tokens or 0) if thread.calls else 0)
        # A provider that charges for writing to its cache uses it only when asked.
        charges = rates is not None and rates.base.cache_write_usd > rates.base.input_usd
        caches = self._sketch.caches[thread.agent]
        if caches or (caches is None and not charges):
            size = call.input_tokens or 0
            warm = min(size, round(self._loads[thread.agent].warm_tokens))
            call.cache_read_tokens = cacheable_tokens(before, rules) if before else warm
            if charges:
                call.cache_write_tokens = max(0, cacheable_tokens(size, rules) - call.cache_read_tokens)
        thread.calls.append(call)
        return call.input_tokens or 0

    def _delegation(self, parent: Role, child: Role) -> ToolCall:
        return ToolCall(
            f"ask {child.agent}",
            "delegate",
            "ok",
            arguments_chars=_chars(self._asking_tokens(parent, child)),
            arguments_print=self._fingerprint(child, "brief"),
            result_chars=_chars(self._returned_tokens(child)),
            result_print=self._fingerprint(child, "report"),
        )

    def _crossing(self, role: Role, parent: Role) -> Crossing:
        crossing = Crossing(parent.index, role.agent, role.index, role.kind)
        if role in self._asked_at:
            crossing.asked_at, crossing.tool_at = self._asked_at[role]
        if role.kind == "call":
            crossing.returned_at = self._asked_at[role][0] + 1
        if role.kind != "handoff":
            crossing.brief = Brief(_chars(self._brief_tokens(role)), self._fingerprint(role, "brief"))
            crossing.answer = Answer(_chars(self._report_tokens(role)), self._fingerprint(role, "report"))
        sharing = self._sketch.sharing[role.agent]
        if state.is_worker(role, self._sketch) and sharing.reads_state:
            crossing.kind = "fork"  # it starts with text that its supervisor already has
        return crossing


def _reading(piece: _ToolResult) -> ToolCall:
    return ToolCall(
        READING,
        "work",
        "ok",
        arguments_chars=40,
        arguments_print=piece.fingerprint,
        result_chars=_chars(piece.tokens),
        result_print=piece.fingerprint,
    )
