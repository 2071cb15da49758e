"""Collapse boundaries, so that the parent does its children's work in its own context.

Each class is one "reading": an assumption about how the parent would do that work.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change, refuse_value
from auditor.changes.collapse_notes import collapse_notes
from auditor.changes.context import ChangeContext
from auditor.replay.calibration import Calibration
from auditor.replay.edit.inline import Closing, can_inline, inline
from auditor.replay.edit.model import on_model
from auditor.replay.edit.readings import in_one_pass, without_detours, without_held_reads
from auditor.replay.merging import absorbed
from auditor.replay.script import CrossingScript, Edge, Edges, Script, ThreadScript
from gates.words import briefly
from reports.audit.change import ChangeSpec
from reports.audit.real_trials import EvidenceName
from reports.audit.savings import SHARED_INSTRUCTIONS


class Collapse(Change, frozen=True):
    """Collapse assuming "one context": the parent makes its children's calls, but reads nothing twice."""

    kind: ClassVar[str] = "collapse"
    order_title: ClassVar[str] = "Collapse {agents}"
    order_result: ClassVar[str] = "no crossing into {agents}"
    reading: ClassVar[str] = "one context"

    edges: Edges = frozenset()
    closing: Closing = "answer written later"  # what happens to the call in which a child writes its answer
    adds_instructions: bool = True  # whether the parent's prompt grows by the children's instructions

    @classmethod
    def of(cls, edges: Iterable[Edge]) -> Self:
        edges = frozenset(edges)
        return cls(tuple(sorted({child for _, child in edges})), edges)

    def acts_on(self, script: Script) -> bool:
        return not script.by_edge.keys().isdisjoint(self.edges)

    def can_replay(self, script: Script) -> bool:
        return any(
            can_inline(crossing, script) for edge in self.edges for crossing in script.by_edge.get(edge, ())
        )

    def prompt_growth(self, calibration: Calibration) -> tuple[str, int] | None:
        hosts = absorbed(self.edges)
        if (
            len(self.edges) != 1
            or not self.adds_instructions
            or calibration.agent_prompts.models_after(self.edges)
        ):
            return None
        ((host, guests),) = hosts.items()
        return host, calibration.added_tokens(host, guests)

    def apply(self, script: Script, calibration: Calibration) -> Script:
        crossed = {
            edge: [crossing for crossing in script.by_edge[edge] if can_inline(crossing, script)]
            for edge in sorted(script.by_edge.keys() & self.edges)
        }
        # Where a run shows nothing of a child's work, it does not pay for the child's instructions either.
        edges = self.edges - {edge for edge, inlinable in crossed.items() if not inlinable}
        script = self._with_hosts_ready(script, edges, calibration)
        crossings = [crossing for inlinable in crossed.values() for crossing in inlinable]
        script = inline(self._with_children_ready(script, crossings), crossings, self.closing)
        hosts = {script.host_of(crossing.logged.parent) for crossing in crossings}
        merged = {index: thread for index in hosts if (thread := script.threads[index]) and thread.sized}
        return script.with_threads(
            {at: self._merged(thread, at, calibration) for at, thread in merged.items()}
        )

    def _with_hosts_ready(self, script: Script, edges: Edges, calibration: Calibration) -> Script:
        """Return the script with each parent's prompt grown by the instructions of its children in `edges`.

        A parent also moves to a child's more expensive model if that child took over the work and did not
        return.
        """
        models, changed = calibration.agent_prompts.models_after(edges), {}
        for host, guests in absorbed(edges).items():
            for index in map(script.host_of, script.by_agent.get(host, ())):
                if not (thread := script.threads[index]) or not thread.sized:
                    continue
                if host in models:
                    thread = on_model(thread, models[host], script.run, calibration.engines)
                tokens = calibration.added_tokens(thread.agent, thread.guests | guests)
                tokens -= calibration.added_tokens(thread.agent, thread.guests)
                if tokens and self.adds_instructions:
                    thread = replace(
                        thread, added_tokens=thread.added_tokens + tokens, guests=thread.guests | guests
                    )
                changed[index] = thread
        return script.with_threads(changed)

    def _with_children_ready(self, script: Script, crossings: list[CrossingScript]) -> Script:
        """Return the script with the children of `crossings` edited, before their calls move to the parent.

        The base class changes nothing. Subclasses override this.
        """
        return script

    def _merged(self, thread: ThreadScript, index: int, calibration: Calibration) -> ThreadScript:
        """Return a parent's thread, which now has its children's calls, less reads of what it already has.

        `index` is the thread's index in the script. Subclasses drop more calls, or none.
        """
        return without_held_reads(thread, index)

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        refuse_value(spec)
        return [cls.of(context.graph.closed(context.graph.named(spec.agents)))]

    def spec(self, context: ChangeContext) -> ChangeSpec:
        return ChangeSpec(self.kind, tuple(context.graph.names_of(self.edges)))

    @classmethod
    def outranks(cls, spec: ChangeSpec, other: ChangeSpec) -> bool:
        return True  # the agent is gone

    def variants(self, context: ChangeContext) -> Mapping[str, Change]:
        fields = self.agents, self.edges
        found: dict[str, Change] = {
            SameSteps.reading: SameSteps(*fields),
            Collapse.reading: Collapse(*fields),
        }
        found[Checklist.reading] = _CheapEnd(*fields)
        del found[self.reading]
        if self.edges - context.graph.onward:
            found["the parent needs one more call"] = replace(self, closing="call made")
        if any(map(context.calibration.agent_prompts.is_unseen, self.agents)):
            found[SHARED_INSTRUCTIONS] = replace(self, adds_instructions=False)
        return found

    def evidence(self, context: ChangeContext) -> EvidenceName:
        return "collapse"

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        return True

    def guests(self, context: ChangeContext) -> tuple[str, ...]:
        """Return the agents that are merged into another."""
        merged = context.graph.merges(self.edges).values()
        return tuple(sorted({guest for guests in merged for guest in guests})) or self.agents

    def title(self, context: ChangeContext) -> str:
        hosts = briefly(list(context.graph.merges(self.edges)))
        reading = "" if self.reading == Collapse.reading else f" ({self.reading})"
        return f"Collapse {briefly(self.guests(context))} into {hosts}{reading}"

    def detail(self, context: ChangeContext) -> str:
        subject = "It passes" if len(self.agents) == 1 else "They pass"
        return f"{subject} no gate. Confirm the saving, and the quality, with boundary-audit trial."

    def notes(self, context: ChangeContext) -> list[str]:
        return collapse_notes(self.edges, context)

    @property
    def action_kind(self) -> str:
        return "collapse"


class SameSteps(Collapse, frozen=True):
    """Collapse assuming "same steps", the most expensive case: the parent repeats every child call."""

    kind: ClassVar[str] = "same-steps"
    reading: ClassVar[str] = "same steps"

    def _merged(self, thread: ThreadScript, index: int, calibration: Calibration) -> ThreadScript:
        return thread


class Checklist(Collapse, frozen=True):
    """Collapse assuming "one pass": one model call requests all the tools of children that start together."""

    kind: ClassVar[str] = "checklist"
    reading: ClassVar[str] = "one pass"

    def _with_children_ready(self, script: Script, crossings: list[CrossingScript]) -> Script:
        changed: dict[int, ThreadScript] = {}
        for siblings in self._rounds(script, crossings):
            changed |= in_one_pass(siblings, script)
        return script.with_threads(changed)

    def _rounds(self, script: Script, crossings: list[CrossingScript]) -> list[list[CrossingScript]]:
        """Group the crossings whose children start together, as from one model call of the parent.

        A crossing is left out if its child does not return to the parent, or has children of its own.
        """
        rounds = defaultdict(list)
        for crossing in sorted(crossings, key=lambda crossing: crossing.logged.tool_at or 0):
            child = script.threads[crossing.child or 0]
            if crossing.returns and child and not any(child.started()):
                asked_at = crossing.logged.asked_at
                rounds[crossing.logged.parent, (-1, crossing.wave) if asked_at is None else asked_at].append(
                    crossing
                )
        return list(rounds.values())


class _CheapEnd(Checklist, frozen=True):
    """The most optimistic assumption about a collapse, which gives the cheap end of its range.

    For children that start together, one model call requests all their tools. Any other child writes no final
    answer. Calls that only explore, such as searches and listings, are dropped.
    """

    def _with_children_ready(self, script: Script, crossings: list[CrossingScript]) -> Script:
        together = [crossing for crossing in crossings if _starts_with_others(crossing, script)]
        script = super()._with_children_ready(script, together)
        lone = {crossing.child or 0 for crossing in crossings if crossing.returns} - {
            crossing.child for crossing in together
        }
        return script.with_threads(
            {index: _without_report(child) for index in lone if (child := script.threads[index])}
        )

    def _merged(self, thread: ThreadScript, index: int, calibration: Calibration) -> ThreadScript:
        return without_detours(super()._merged(thread, index, calibration), index, calibration.effects)


def collapsed_by(changes: Iterable[Change]) -> Edges:
    """Return the boundaries that the changes collapse, counting every subclass of `Collapse`."""
    return frozenset(edge for change in changes if isinstance(change, Collapse) for edge in change.edges)


def _starts_with_others(crossing: CrossingScript, script: Script) -> bool:
    logged = crossing.logged
    if logged.asked_at is None:
        parent = script.threads[logged.parent]
        return parent is not None and sum(opening.wave == crossing.wave for opening in parent.opening) > 1
    calls = script.run.threads[logged.parent].calls[logged.asked_at : logged.asked_at + 1]
    return sum(tool.role == "delegate" for call in calls for tool in call.tools) > 1


def _without_report(child: ThreadScript) -> ThreadScript:
    """Drop the child's closing report, unless that is its only call and so is the work itself."""
    *steps, last = child.steps
    if last.uses or last.starts or not steps:
        return child
    return replace(child, steps=[*steps, replace(last, output_tokens=0, unkept_tokens=0)])
