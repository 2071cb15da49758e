"""Cut long tool results to a number of tokens."""

from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change, whole_number
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError, suggestion
from auditor.replay.calibration import Calibration
from auditor.replay.edit.chain import shrunk
from auditor.replay.reads import reads_file
from auditor.replay.script import Script, ThreadScript, ToolUse
from auditor.system.stacks.stack import split_cap
from gates.sampling import quantile
from gates.words import briefly
from reports.audit.change import ChangeSpec
from reports.audit.real_trials import EvidenceName
from reports.numbers import count

_LOWEST_TOKENS = 2_000
_SPARED_SHARE = 0.9  # the share of results left whole; cost cannot decide, as a lower cap always saves more
_STEP_TOKENS = 1_000
_FEWEST_RESULTS = 10


class CapResults(Change, frozen=True):
    kind: ClassVar[str] = "cap-results"
    order_title: ClassVar[str] = "Cut {tool} results for {agents} at {value} tokens"
    order_result: ClassVar[str] = "a smaller share of the bill for tool results"

    tokens: int
    tool: str | None = None
    also_cut: tuple[str, ...] = ()  # the other tools whose results the stack's setting for `tool` cuts

    def _cuts(self, tool: str) -> bool:
        return self.tool in (None, tool) or tool in self.also_cut

    @classmethod
    def _as_set(cls, agents: tuple[str, ...], tokens: int, tool: str | None, context: ChangeContext) -> Self:
        """Build a change that cuts the results of `tool`, or of every tool if that is `None`, to `tokens`.

        `also_cut` gets the other tools whose results the same setting of the framework or coding agent cuts.
        """
        together = (
            context.stack.cut_together(tool, set[str]().union(*context.tools_used.values())) if tool else ()
        )
        return cls(agents, tokens, tool, tuple(other for other in together if other != tool))

    def apply(self, script: Script, calibration: Calibration) -> Script:
        return script.with_threads({index: self._cut(thread) for index, thread in script.of(self.agents)})

    def _cut(self, thread: ThreadScript) -> ThreadScript:
        """Return the thread with its tool results cut to the cap, and its later prompts smaller to match.

        The contents of a file that it edits later are not cut, since it would have to read that file whole.
        """
        most_tokens = self.tokens
        long_at = [
            at
            for at, step in enumerate(thread.steps)
            for use in step.uses
            if use.result_tokens > most_tokens and self._cuts(use.logged.name)
        ]
        if not long_at:
            return thread
        steps = list(thread.steps)
        last_edit_at = {
            use.logged.path: at
            for at, step in enumerate(steps)
            for use in step.uses
            if use.logged.edits and use.logged.path
        }
        for at in sorted(set(long_at) - {len(steps) - 1}, reverse=True):
            step, following = steps[at], steps[at + 1]
            long = [
                use
                for use in step.uses
                if use.result_tokens > most_tokens
                and self._cuts(use.logged.name)
                and last_edit_at.get(use.logged.path or "", at) <= at
            ]
            if long and following.prompt_tokens is None:
                uses = [replace(use, result_tokens=self.tokens) if use in long else use for use in step.uses]
                steps[at] = replace(step, uses=tuple(uses))
                steps[at + 1] = shrunk(following, sum([use.result_tokens - self.tokens for use in long]))
        return thread if steps == thread.steps else replace(thread, steps=steps)

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        agents = context.checked_agents(spec.agents)
        tool, _, tokens = spec.value.rpartition(":")
        used = {
            name
            for agent in agents
            for a in context.with_guests(agent)
            for name in context.tools_used.get(a, ())
        }
        if tool and tool not in used:
            raise ChangeError(f"no call of a tool {tool!r} is logged there. {suggestion(tool, used, used)}")
        return [
            cls._as_set(agents, whole_number(tokens, cls.kind, "2000 or =TOOL:2000"), tool or None, context)
        ]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        users: dict[str | None, set[str]] = defaultdict(set)
        for agent, by_tool in context.uses_by_tool.items():
            for name, uses in by_tool.items():
                if any(use.result_tokens > _LOWEST_TOKENS for use in uses):
                    users[name if context.stack.caps_one_tool else None].add(agent)
        # Tools that share one setting get one proposal, under the first of their names.
        long_tools = sorted(filter(None, users))
        for name in long_tools:
            if (first := context.stack.cut_together(name, long_tools)[0]) != name:
                users[first] |= users.pop(name)
        for tool in sorted(users, key=str):
            for agents in context.settable(cls.kind, users[tool], cls((), _LOWEST_TOKENS, tool).value):
                sizes = cls._as_set(agents, 0, tool, context)._sizes(context)
                if len(sizes) >= _FEWEST_RESULTS:
                    tokens = -(-round(quantile(sizes, _SPARED_SHARE)) // _STEP_TOKENS) * _STEP_TOKENS
                    yield (cls._as_set(agents, max(_LOWEST_TOKENS, tokens), tool, context),)

    def _uses(self, context: ChangeContext) -> list[ToolUse]:
        """Return the sample's tool calls, by these agents, whose results the cap applies to."""
        by_tool = (pair for agent in self.agents for pair in context.uses_by_tool.get(agent, {}).items())
        return [use for tool, uses in by_tool if self._cuts(tool) for use in uses]

    def _sizes(self, context: ChangeContext) -> list[int]:
        return [use.result_tokens for use in self._uses(context)]

    @property
    def value(self) -> str:
        return f"{self.tool}:{self.tokens}" if self.tool else str(self.tokens)

    @classmethod
    def outranks(cls, spec: ChangeSpec, other: ChangeSpec) -> bool:
        return other.kind == cls.kind and split_cap(spec.value)[0] in ("", split_cap(other.value)[0])

    @classmethod
    def order_words(cls, value: str) -> dict[str, str]:
        tool, tokens = split_cap(value)
        return {"tool": tool or "tool", "value": f"{tokens:,}"}

    def evidence(self, context: ChangeContext) -> EvidenceName:
        return "cut_files" if self._cuts_files(context) else "cut_output"

    def _cuts_files(self, context: ChangeContext) -> bool:
        """Whether most of the cut tokens are file contents, which a model would go back and read."""
        long = [use for use in self._uses(context) if use.result_tokens > self.tokens]
        cut = [(reads_file(use.logged), use.result_tokens - self.tokens) for use in long]
        return 2 * sum(tokens for is_file, tokens in cut if is_file) > sum(tokens for _, tokens in cut)

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        return not self._cuts_files(context)

    def title(self, context: ChangeContext) -> str:
        results = f"the results of {briefly([self.tool, *self.also_cut])}" if self.tool else "tool results"
        return f"Cut {results} to {self.tokens:,} tokens in {context.named(self.agents)}"

    @property
    def detail_has_counts(self) -> bool:
        return True

    def detail(self, context: ChangeContext) -> str:
        sizes = self._sizes(context)
        return (
            f"{sum(size > self.tokens for size in sizes):,} of {count(len(sizes), 'result')} are longer, and "
            "every later call carries them. Files that are then edited are priced whole."
        )

    def notes(self, context: ChangeContext) -> list[str]:
        return ["It assumes that the agent does not ask for the part that was cut."]
