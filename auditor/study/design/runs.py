"""A design's runs, call by call.

An agent first reads, then asks all its children at once, then does the rest of its reading in even parts, and
answers in its last turn. What it shares with its parent is the same tool call with the same result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from auditor.model import Answer, Block, Brief, Crossing, ModelCall, Run, Thread, ToolCall
from auditor.pricing import Pricer
from auditor.probes import fingerprint
from auditor.replay.caching import cacheable_tokens
from auditor.replay.learn.fits import DEFAULT_TOKENS_PER_CHAR
from auditor.study.design.casting import Role, cast
from auditor.study.design.loads import Key, Load, Sketch

READING = "assumed reading"  # the name of the tool that every agent reads with

_TOOL_CALL_TOKENS = 20  # of output, where `writes_tokens` is left out
_SUMMARY_TOKENS = 4000


@dataclass
class _Turn:
    reads: list[tuple[int, int]] = field(default_factory=list)  # a fingerprint, and its tokens
    asks: list[Role] = field(default_factory=list)


def make_runs(sketch: Sketch, changed: Mapping[Key, float], pricer: Pricer) -> list[Run]:
    loads = sketch.loads(changed)
    return [
        _Maker(sketch, loads, pricer, index).run(roles) for index, roles in enumerate(cast(sketch, loads))
    ]


def _chars(tokens: float) -> int:
    return round(tokens / DEFAULT_TOKENS_PER_CHAR)


class _Maker:
    def __init__(self, sketch: Sketch, loads: dict[str, Load], pricer: Pricer, index: int) -> None:
        self._sketch, self._loads, self._pricer = sketch, loads, pricer
        self._run = Run(f"assumed-{index + 1:04}", [], [], [])
        self._index: dict[Role, int] = {}
        self._pieces: dict[Role, list[tuple[int, int]]] = {}
        self._history: dict[Role, int] = {}  # its conversation at its end, without its instructions
        self._asked: dict[Role, tuple[int, int]] = {}  # the parent's call, and the tool in it

    def run(self, roles: list[Role]) -> Run:
        self._index = {role: index for index, role in enumerate(roles)}
        for role in roles:
            self._run.threads.append(self._thread(role))
            if role.parent:
                self._run.crossings.append(self._crossing(role, role.parent))
        return self._run

    def _print(self, role: Role, what: object) -> int:
        return fingerprint(f"{self._run.id} {self._index[role]} {what}")

    def _brief_tokens(self, role: Role) -> int:
        if (given := self._loads[role.agent].brief_tokens) is not None:
            return round(given)
        if role.parent and role.kind == "handoff":
            return self._history[role.parent]
        return sum(map(self._report_tokens, role.joins)) or 300

    def _report_tokens(self, role: Role) -> int:
        hands_off = any(child.kind == "handoff" for child in role.children)
        return _TOOL_CALL_TOKENS if hands_off else max(1, round(self._loads[role.agent].reports_tokens))

    def _shared_tokens(self, role: Role) -> int:
        """No more than either of the two reads."""
        if not role.parent:
            return 0
        load = self._loads[role.agent]
        return round(min(load.shared_tokens, load.reads_tokens, self._loads[role.parent.agent].reads_tokens))

    def _cuts(self, role: Role) -> set[int]:
        """Where its reading is divided, so that each agent below it can read just its own share again."""
        shared = [(child, self._shared_tokens(child)) for child in role.children]
        return {min(cut, most) for child, most in shared if most for cut in (most, *self._cuts(child))}

    def _plan(self, role: Role) -> tuple[list[_Turn], int]:
        """Its turns before the last, and the reading that has to come in its first prompt."""
        reads, shared = round(self._loads[role.agent].reads_tokens), self._shared_tokens(role)
        asked = [child for child in role.children if child.kind == "call"]
        early = [child for child in asked if child.agent not in self._sketch.late]
        cuts = self._cuts(role) | {shared}
        count = (role.turns - 1 - bool(early)) if role.turns else int(reads > 0)
        count = max(count, int(max(cuts) > 0))
        if count <= 0:
            turns, loaded = [], reads
        else:
            first = max(*cuts, reads // count)
            ends = [first + (reads - first) * each // max(1, count - 1) for each in range(count)]
            self._pieces[role] = pieces = self._read(role, shared, sorted({0, *cuts, first}))
            turns, loaded = [_Turn(pieces)], 0
            turns += [
                _Turn([(self._print(role, ("turn", at)), end - start)])
                for at, (start, end) in enumerate(pairwise(ends))
            ]
        if early:
            turns.insert(1, _Turn(asks=early))
        if late := [child for child in asked if child not in early]:
            turns.append(_Turn(asks=late))
        return turns, loaded

    def _read(self, role: Role, shared: int, cuts: list[int]) -> list[tuple[int, int]]:
        pieces, done = [], 0
        for piece in self._pieces.get(role.parent, []) if role.parent else []:
            if done < shared:
                pieces.append(piece)
                done += piece[1]
        own = [done, *(cut for cut in cuts if cut > done)]
        pieces += [(self._print(role, start), end - start) for start, end in pairwise(own)]
        return pieces or [(self._print(role, 0), 0)]

    def _thread(self, role: Role) -> Thread:
        load, (turns, loaded) = self._loads[role.agent], self._plan(role)
        instructions, opening = round(load.instructions_tokens), self._brief_tokens(role) + loaded
        thread = Thread(role.agent, [], opening_chars=_chars(opening), ending="ok")
        thread.standing = self._standing(role.agent)
        thread.saw_answers_of = [self._index[each] for each in role.joins] or None
        writers = [turn for turn in turns if turn.reads]
        writes = _TOOL_CALL_TOKENS * len(writers) if load.writes_tokens is None else round(load.writes_tokens)
        prompt = max(1, instructions + opening)
        for at, turn in enumerate(turns):
            tools = [_reading(*piece) for piece in turn.reads]
            output = max(1, writes // len(writers)) if turn.reads else 0
            results = sum(tokens for _, tokens in turn.reads)
            for child in turn.asks:
                self._asked[child] = (at, len(tools))
                tools.append(self._asking(child))
                output += max(1, self._brief_tokens(child))
                results += self._report_tokens(child)
            prompt = self._call(thread, prompt, output, tools) + output + results
        heirs = [child for child in role.children if child.kind == "handoff"]
        self._asked |= dict.fromkeys(heirs, (len(turns), 0))
        transfers = [ToolCall(f"transfer to {child.agent}", "delegate", "ok") for child in heirs]
        output = self._report_tokens(role) + (0 if writers else writes)
        self._history[role] = self._call(thread, prompt, output, transfers) + output - instructions
        return thread

    def _standing(self, agent: str) -> list[Block]:
        """Common instructions are the start of one text, of which each agent has as much as it needs."""
        loads, size = self._loads, self._loads[agent].instructions_tokens
        users = [agent, *(child for parent, child in self._sketch.edges if parent == agent)]
        common = min(size, max(loads[each].common_tokens for each in users))
        cuts = sorted(
            {0, common, *(each.common_tokens for each in loads.values() if each.common_tokens < common)}
        )
        blocks = [
            (fingerprint(f"common {start} {end}"), _chars(end - start)) for start, end in pairwise(cuts)
        ]
        return [*blocks, (fingerprint(f"instructions of {agent}"), _chars(size - common))]

    def _call(self, thread: Thread, prompt: int, output: int, tools: list[ToolCall]) -> int:
        """Adds it, and gives the size of its prompt, which is smaller where it had to be compacted."""
        model = self._sketch.models[thread.agent]
        rules, rates = self._pricer.rules(model), self._pricer.rates(model)
        before = (thread.calls[-1].input_tokens or 0) if thread.calls else 0
        call = ModelCall(model, input_tokens=prompt, cache_read_tokens=0, output_tokens=output, tools=tools)
        if before and prompt > (rules.window_tokens or prompt):
            call.input_tokens = min(
                prompt, (thread.calls[0].input_tokens or 0) + _SUMMARY_TOKENS + prompt - before
            )
            call.compacted, before = True, 0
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

    def _asking(self, child: Role) -> ToolCall:
        return ToolCall(
            f"ask {child.agent}",
            "delegate",
            "ok",
            arguments_chars=_chars(self._brief_tokens(child)),
            arguments_print=self._print(child, "brief"),
            result_chars=_chars(self._report_tokens(child)),
            result_print=self._print(child, "report"),
        )

    def _crossing(self, role: Role, parent: Role) -> Crossing:
        crossing = Crossing(self._index[parent], role.agent, self._index[role], role.kind)
        if role in self._asked:
            crossing.asked_at, crossing.tool_at = self._asked[role]
        if role.kind == "call":
            crossing.returned_at = self._asked[role][0] + 1
        if role.kind != "handoff":
            crossing.brief = Brief(_chars(self._brief_tokens(role)), self._print(role, "brief"))
            crossing.answer = Answer(_chars(self._report_tokens(role)), self._print(role, "report"))
        return crossing


def _reading(piece: int, tokens: int) -> ToolCall:
    return ToolCall(
        READING,
        "work",
        "ok",
        arguments_chars=40,
        arguments_print=piece,
        result_chars=_chars(tokens),
        result_print=piece,
    )
