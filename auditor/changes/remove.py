"""Remove an agent, so that its work is not done at all."""

from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.replay.calibration import Calibration
from auditor.replay.edit.inline import inline
from auditor.replay.edit.remove import threads_below
from auditor.replay.script import Script, ThreadScript
from reports.audit.change import ChangeSpec


class Remove(Change, frozen=True):
    kind: ClassVar[str] = "remove"
    order_title: ClassVar[str] = "Remove {agents}"
    order_result: ClassVar[str] = "no calls by {agents}"

    def apply(self, script: Script, calibration: Calibration) -> Script:
        """Return the script without these agents' work, their subagents, and the messages to and from them.

        Agents that code runs after a removed one still run.
        """
        crossings = [
            crossing
            for crossing in script.crossings
            if crossing.edge[1] in self.agents and crossing.child is not None
        ]
        changed: dict[int, ThreadScript | None] = {}
        for crossing in crossings:
            if crossing.child in changed or not (child := script.threads[crossing.child or 0]):
                continue
            onward = tuple(crossing for crossing in child.started() if crossing.logged.kind == "stage")
            changed |= dict.fromkeys(threads_below(set(child.started()) - set(onward), script))
            changed[crossing.child or 0] = replace(child, steps=[], opening=onward)
        script = script.with_threads(changed)
        # Inlining the emptied child removes its brief and its report from the parent's steps.
        parents = ((crossing, script.threads[crossing.logged.parent]) for crossing in crossings)
        return inline(
            script,
            [crossing for crossing, parent in parents if parent and parent.sized],
            "answer written later",
        )

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        (change,) = super().from_spec(spec, context)
        if roots := [agent for agent in change.agents if agent not in context.graph.into]:
            raise ChangeError(
                f"{roots[0]} starts the runs, so they cannot do without it. Name a subagent.",
                starts_with_name=True,
            )
        into = (edge for agent in change.agents for edge in context.graph.into[agent])
        if handed := [edge[1] for edge in into if edge in context.graph.onward - context.graph.coded]:
            raise ChangeError(
                f"{handed[0]} takes over the conversation, so without it nobody would answer. "
                f"Try collapse:{handed[0]}.",
                starts_with_name=True,
            )
        return [change]

    @classmethod
    def outranks(cls, spec: ChangeSpec, other: ChangeSpec) -> bool:
        return True  # the agent is gone

    def title(self, context: ChangeContext) -> str:
        return f"Remove {context.named(self.agents)}"

    def notes(self, context: ChangeContext) -> list[str]:
        return ["It assumes that no other agent makes up for the work that is not done."]
