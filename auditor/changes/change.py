"""What every kind of change is."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal, Self

from msgspec import Struct

from auditor.changes.context import ChangeContext
from auditor.errors import InputError
from auditor.replay.calibration import Calibration
from auditor.replay.script import Script


class TrialEvidence(Struct, frozen=True):
    """How changes of a kind turned out with real models: what was measured, over what was predicted."""

    of: Literal["saving", "cost after"]
    best: float
    worst: float


# In The Complexity Trap, summaries and masked results cost 0.84 to 1.34 times what was predicted,
# which was about half the bill.
LESS_CONTEXT = TrialEvidence("saving", best=1.16, worst=0.66)


class Change(Struct, frozen=True):
    """A small value that turns one script into another. Only `apply` and `title` have no default."""

    kind: ClassVar[str]  # as `--change` spells it
    needs_eval: ClassVar[bool] = True  # the model can see it
    takes_one_value: ClassVar[bool] = False  # for each agent, so that two would contradict each other

    agents: tuple[str, ...]

    # What it does to a run. These are called in worker processes too.

    def apply(self, script: Script, calibration: Calibration) -> Script:
        """The same script, if there is nothing to change."""
        raise NotImplementedError

    def acts_on(self, script: Script) -> bool:
        """Whether the run has what the change is about."""
        return any(agent in script.by_agent for agent in self.agents)

    def can_replay(self, script: Script) -> bool:
        """Whether the run shows enough of that."""
        return any(script.of(self.agents))

    def padding(self, calibration: Calibration) -> tuple[str, int] | None:
        """An agent and some tokens, if all it does to the runs that it does not act on is to add those."""
        return None

    # Where it comes from.

    @classmethod
    def parse(cls, names: str, value: str | None, context: ChangeContext) -> list[Self]:
        """From the two sides of `AGENTS=VALUE`."""
        if value is not None:
            raise InputError(f"it takes no value. Write {cls.kind}:{names}.")
        return [cls(context.agents_named(names))]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        """Changes worth pricing. Those of one tuple are rivals, of which the best is taken."""
        return iter(())

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        """A setting makes it so, and its figure could be promised. Otherwise it is only an action."""
        return False

    @property
    def value(self) -> str:
        return ""

    def spec(self, context: ChangeContext) -> str:
        """As `--change` takes it, with nothing left to work out."""
        return f"{self.kind}:{','.join(self.agents)}" + f"={self.value}" * bool(self.value)

    # How sure its saving is.

    def variants(self, context: ChangeContext) -> Mapping[str, "Change"]:
        """The same change under other assumptions, each by a short phrase. They make its range."""
        return {}

    @property
    def trials(self) -> TrialEvidence | None:
        """These widen the range."""
        return None

    def is_timed(self, context: ChangeContext) -> bool:
        """False where nothing in the traces says how fast the result would be."""
        return True

    # What is said of it.

    def title(self, context: ChangeContext) -> str:
        """Imperative, and without its saving."""
        raise NotImplementedError

    def detail(self, context: ChangeContext) -> str:
        """Why it is proposed, and what it assumes."""
        return ""

    def notes(self, context: ChangeContext) -> list[str]:
        """What its saving leaves out."""
        return []

    def objections(self, context: ChangeContext) -> list[str]:
        """Why it should not be made."""
        return []

    @property
    def action_kind(self) -> str:
        return self.kind.replace("-", "_")


Changes = tuple[Change, ...]


def whole_number(value: str | None, example: str) -> int:
    digits = (value or "").strip().replace("_", "")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 13 and int(digits)):
        raise InputError(f"it needs a whole number above 0, as in {example}.")
    return int(digits)
