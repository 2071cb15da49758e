"""Shorten an agent's first prompt. Only its owner knows what can go, so this is never proposed."""

from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change, whole_number
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.replay.calibration import Calibration
from auditor.replay.script import Script
from reports.audit.change import ChangeSpec


class TrimPrompt(Change, frozen=True):
    kind: ClassVar[str] = "trim-prompt"
    order_title: ClassVar[str] = "Shorten the first prompt of {agents}"
    order_result: ClassVar[str] = "a first prompt about {value} tokens shorter"

    tokens: int

    def apply(self, script: Script, calibration: Calibration) -> Script:
        changed = {}
        for index, thread in script.of(self.agents):
            cut_tokens = min(self.tokens, min(thread.prompt_sizes()) - 1)
            changed[index] = replace(thread, added_tokens=thread.added_tokens - cut_tokens)
        return script.with_threads(changed)

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        change = cls(context.checked_agents(spec.agents), whole_number(spec.value, cls.kind, "5000"))
        for agent in set(change.agents) & context.threads.keys():
            added_tokens = context.calibration.added_tokens(agent, context.with_guests(agent) - {agent})
            longest = max(thread.prompt_sizes()[0] for thread in context.threads[agent]) + added_tokens
            if change.tokens >= longest:
                raise ChangeError(f"the first prompt of {agent} has only {longest:,} tokens. Cut fewer.")
        return [change]

    @property
    def value(self) -> str:
        return str(self.tokens)

    def title(self, context: ChangeContext) -> str:
        return f"Cut {self.tokens:,} tokens from the first prompt of {context.named(self.agents)}"
