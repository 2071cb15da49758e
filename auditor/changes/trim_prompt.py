"""A shorter first prompt. Only its owner knows what can go, so it is priced and never proposed."""

from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import LESS_CONTEXT, Change, Trials, whole_number
from auditor.changes.known import Known
from auditor.errors import InputError
from auditor.replay.calibration import Calibration
from auditor.replay.script import Script


class TrimPrompt(Change, frozen=True):
    kind: ClassVar[str] = "trim-prompt"

    tokens: int

    def apply(self, script: Script, learnt: Calibration) -> Script:
        changed = {}
        for index, thread in script.of(self.agents):
            cut_tokens = min(self.tokens, min(thread.prompt_sizes()) - 1)
            changed[index] = replace(thread, added_tokens=thread.added_tokens - cut_tokens)
        return script.with_threads(changed)

    @classmethod
    def parse(cls, names: str, value: str | None, known: Known) -> list[Self]:
        change = cls(known.agents_named(names), whole_number(value, "trim-prompt:AGENT=5000"))
        for agent in set(change.agents) & known.threads.keys():
            added_tokens = known.learnt.added_tokens(agent, known.with_guests(agent) - {agent})
            longest = max(thread.prompt_sizes()[0] for thread in known.threads[agent]) + added_tokens
            if change.tokens >= longest:
                raise InputError(f"the first prompt of {agent} has only {longest:,} tokens. Cut fewer.")
        return [change]

    @property
    def value(self) -> str:
        return str(self.tokens)

    @property
    def trials(self) -> Trials:
        return LESS_CONTEXT

    def title(self, known: Known) -> str:
        return f"Cut {self.tokens:,} tokens from the first prompt of {known.named(self.agents)}"
