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
    """A change to a system that can be priced: `apply` turns a run's replay script into a changed one.

    It is built from a `ChangeSpec` that was checked against the system. A subclass must define `kind`,
    `apply` and `title`.
    """

    kind: ClassVar[str]  # its name in `--change`
    takes_one_value: ClassVar[bool] = False  # True if two values for one agent would conflict
    # Templates for a work order: the step's title, and what an audit of new traces shows once it is made.
    order_title: ClassVar[str] = "Make the change {kind} to {agents}"
    order_result: ClassVar[str] = "a lower cost for {agents}"

    agents: tuple[str, ...]

    # These methods apply the change to a run. Worker processes call them too.

    def apply(self, script: Script, calibration: Calibration) -> Script:
        """Return the run's script with this change applied, or the same object if nothing changes.

        `calibration` has facts about the whole system, such as the size of each agent's instructions.
        """
        raise NotImplementedError

    def acts_on(self, script: Script) -> bool:
        """Whether the run contains the agents or boundaries that the change is about."""
        return any(agent in script.by_agent for agent in self.agents)

    def can_replay(self, script: Script) -> bool:
        """Whether the run logs enough about the affected agents to replay the change."""
        return any(script.of(self.agents))

    def prompt_growth(self, calibration: Calibration) -> tuple[str, int] | None:
        """Return (agent, tokens) if the change only adds tokens to one prompt where `acts_on` is false.

        For example, a parent carries a collapsed child's instructions even in runs that never called the
        child. Return `None` if the change has no effect on such runs, or any other effect.
        """
        return None

    # These methods create changes, and convert them to and from specs.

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

    # These methods say how certain the saving is.

    def variants(self, context: ChangeContext) -> Mapping[str, "Change"]:
        """Return this change under each alternative assumption, keyed by a short label.

        The variants' savings give the range of the estimate.
        """
        return {}

    def evidence(self, context: ChangeContext) -> EvidenceName | None:
        """Return the name of the set of past trials of similar changes that gives the saving's range.

        It is `None` for a change that is invisible to the model, such as caching.
        """
        return None if self.kind in UNSEEN_KINDS else "untested"

    def is_timed(self, context: ChangeContext) -> bool:
        """Whether the traces show how fast the changed system would be."""
        return True

    # These methods give the report's wording.

    def title(self, context: ChangeContext) -> str:
        """Return the change's title, in the imperative and without its saving."""
        raise NotImplementedError

    def detail(self, context: ChangeContext) -> str:
        """Return sentences on why the change is proposed, and what it assumes."""
        return ""

    @property
    def detail_has_counts(self) -> bool:
        """Whether the text of `detail` includes counts, which on large input are those of the sample."""
        return False

    def caveat(self, context: ChangeContext) -> str:
        """Return a warning to show with this step on the report's first page, or an empty string."""
        return ""

    def notes(self, context: ChangeContext) -> list[str]:
        """Return sentences on what the estimated saving leaves out."""
        return []

    def objections(self, context: ChangeContext) -> list[str]:
        """Return a sentence for each reason why the change should not be made."""
        return []

    @classmethod
    def order_words(cls, value: str) -> dict[str, str]:
        """Map the placeholders in `order_title` and `order_result`, such as `value`, to their text.

        Those templates describe the change in the output of `fix`. `value` is the value in the change's spec.
        """
        return {"value": f"{int(value):,}" if value.isdigit() else value}

    @property
    def action_kind(self) -> str:
        """The name of this kind of change in the JSON report's `actions[].kind`, such as `cap_results`."""
        return self.kind.replace("-", "_")


Changes = tuple[Change, ...]


def refuse_value(spec: ChangeSpec) -> None:
    if spec.value:
        raise ChangeError("it takes no value.", correction=ChangeSpec(spec.kind, spec.agents))


def whole_number(text: str, kind: str, example: str) -> int:
    """Parse a positive integer, or raise a `ChangeError` that shows `example` as a value for `kind`."""
    digits = text.strip().replace("_", "")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 13 and int(digits)):
        raise ChangeError("it needs a whole number above 0", example=ChangeSpec(kind, ("AGENT",), example))
    return int(digits)
