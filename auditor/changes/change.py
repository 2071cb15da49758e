"""The base class of every kind of change."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Self

from msgspec import Struct

from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.replay.calibration import Calibration
from auditor.replay.script import Script
from reports.audit.change import UNSEEN_KINDS, ChangeSpec
from reports.audit.real_trials import EvidenceName


class Change(Struct, frozen=True):
    """A `ChangeSpec` that was checked against a system, and that turns one script into another.

    A subclass must define `kind`, `apply` and `title`.
    """

    kind: ClassVar[str]  # its name in `--change`
    takes_one_value: ClassVar[bool] = False  # two values for one agent would contradict each other
    # Templates for a work order: the step's title, and what an audit of new traces shows once it is made.
    order_title: ClassVar[str] = "Make the change {kind} to {agents}"
    order_result: ClassVar[str] = "a lower cost for {agents}"

    agents: tuple[str, ...]

    # What the change does to a run. Worker processes call these too.

    def apply(self, script: Script, calibration: Calibration) -> Script:
        """Return the run's script with this change applied, or the same object if nothing changes."""
        raise NotImplementedError

    def acts_on(self, script: Script) -> bool:
        """Whether the run contains the agents or boundaries that the change is about."""
        return any(agent in script.by_agent for agent in self.agents)

    def can_replay(self, script: Script) -> bool:
        """Whether the run logs enough about those agents to replay the change."""
        return any(script.of(self.agents))

    def prompt_growth(self, calibration: Calibration) -> tuple[str, int] | None:
        """Return whose prompt grows, and by how many tokens, in runs that the change does not act on.

        Return `None` if the change does anything else to those runs.
        """
        return None

    # Where the change comes from.

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        """Build the changes that a user asked for. Raises `ChangeError` if they do not fit the system."""
        refuse_value(spec)
        return [cls(context.checked_agents(spec.agents))]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        """Yield changes worth pricing. Each tuple holds alternatives, of which only the best is kept."""
        return iter(())

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        """Whether the change may be a roadmap step. Otherwise it is only listed as an option."""
        return False

    @property
    def value(self) -> str:
        return ""

    def spec(self, context: ChangeContext) -> ChangeSpec:
        """Return the spec that gives exactly this change, with every default filled in."""
        return ChangeSpec(self.kind, self.agents, self.value)

    @classmethod
    def outranks(cls, spec: ChangeSpec, other: ChangeSpec) -> bool:
        """Whether `spec`, of this kind, makes `other` needless for an agent that is given both."""
        return other.kind == spec.kind

    # How certain its saving is.

    def variants(self, context: ChangeContext) -> Mapping[str, "Change"]:
        """Return this change under each alternative assumption, by a short label.

        Their savings give the range.
        """
        return {}

    def evidence(self, context: ChangeContext) -> EvidenceName | None:
        """Name the real trials that give the change's likely range, or `None` if the model cannot see it."""
        return None if self.kind in UNSEEN_KINDS else "untested"

    def is_timed(self, context: ChangeContext) -> bool:
        """Whether the traces show how fast the changed system would be."""
        return True

    # What the report says about it.

    def title(self, context: ChangeContext) -> str:
        """Name the change in the imperative, without its saving."""
        raise NotImplementedError

    def detail(self, context: ChangeContext) -> str:
        """Say why the change is proposed, and what it assumes."""
        return ""

    @property
    def detail_has_counts(self) -> bool:
        """Whether the text of `detail` includes counts, which on large input are those of the sample."""
        return False

    def caveat(self, context: ChangeContext) -> str:
        """Say what a reader must know before agreeing to this step. Page one shows it."""
        return ""

    def notes(self, context: ChangeContext) -> list[str]:
        """Say what the estimated saving leaves out."""
        return []

    def objections(self, context: ChangeContext) -> list[str]:
        """Give the reasons why the change should not be made."""
        return []

    @classmethod
    def order_words(cls, value: str) -> dict[str, str]:
        """Return the words that the work order's templates need for this value."""
        return {"value": f"{int(value):,}" if value.isdigit() else value}

    @property
    def action_kind(self) -> str:
        """The kind as the JSON key `actions[].kind` names it."""
        return self.kind.replace("-", "_")


Changes = tuple[Change, ...]


def refuse_value(spec: ChangeSpec) -> None:
    if spec.value:
        raise ChangeError("it takes no value.", correction=ChangeSpec(spec.kind, spec.agents))


def whole_number(text: str, kind: str, example: str) -> int:
    digits = text.strip().replace("_", "")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 13 and int(digits)):
        raise ChangeError("it needs a whole number above 0", example=ChangeSpec(kind, ("AGENT",), example))
    return int(digits)
