"""What every kind of change is."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Self

from msgspec import Struct

from auditor.changes.known import Known
from auditor.replay.calibration import Calibration
from auditor.replay.script import Script


class Change(Struct, frozen=True):
    """A small value that turns one script into another. Only `apply` and `title` have no default."""

    kind: ClassVar[str]  # as `--change` spells it

    agents: tuple[str, ...]

    # What it does to a run. These are called in worker processes too.

    def apply(self, script: Script, learnt: Calibration) -> Script:
        """The same script, if there is nothing to change."""
        raise NotImplementedError

    def acts_on(self, script: Script) -> bool:
        """Whether the run has what the change is about."""
        return any(agent in script.by_agent for agent in self.agents)

    def padding(self, learnt: Calibration) -> tuple[str, int] | None:
        """An agent and some tokens, if all it does to the runs that it does not act on is to add those."""
        return None

    # Where it comes from, and what is said of it.

    @classmethod
    def propose(cls, known: Known) -> Iterator[tuple[Self, ...]]:
        """Changes worth pricing. Those of one tuple are rivals, of which the best is taken."""
        return iter(())

    def variants(self, known: Known) -> Mapping[str, "Change"]:
        """The same change under other assumptions, each by a short phrase. They make its range."""
        return {}

    def title(self, known: Known) -> str:
        """Imperative, and without figures."""
        raise NotImplementedError

    def detail(self, known: Known) -> str:
        """Why it is proposed, and what it assumes."""
        return ""

    def notes(self, known: Known) -> list[str]:
        """What its saving leaves out."""
        return []

    def is_timed(self, known: Known) -> bool:
        """False where nothing in the traces says how fast the result would be."""
        return True

    @property
    def action_kind(self) -> str:
        return self.kind.replace("-", "_")


Changes = tuple[Change, ...]
