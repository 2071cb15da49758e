"""The changes that are ticked in a what-if. Nothing here knows a kind but collapses and models."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from auditor.changes import Change
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.changes.parse import parse
from auditor.replay.script import Edges


class Picked(Struct, frozen=True):
    """A change is named as `--change` takes it. Each method raises `InputError` for one that is wrong."""

    collapse: Edges = frozenset()
    models: dict[str, str] = {}  # chosen agent by agent
    changes: tuple[str, ...] = ()  # all the rest

    @classmethod
    def of(cls, specs: Iterable[str], context: ChangeContext) -> Self:
        picked = cls()
        for spec in specs:
            picked = picked.adding(spec, context)
        return picked

    def is_like(self, other: "Picked") -> bool:
        return replace(self, changes=other.changes) == other and {*self.changes} == {*other.changes}

    def has(self, spec: str, context: ChangeContext) -> bool:
        edges = _plain_collapse(spec, context)
        return edges <= self.collapse if edges else spec in self.changes

    def adding(self, spec: str, context: ChangeContext) -> Self:
        if edges := _plain_collapse(spec, context):
            return replace(self, collapse=self.collapse | edges)
        swapped = {
            agent for each in parse(spec, context) if type(each) is ChangeModel for agent in each.agents
        }
        rest = self._without_models(swapped, context) if swapped else self
        return replace(rest, changes=tuple(dict.fromkeys([*rest.changes, spec])))

    def dropping(self, spec: str, context: ChangeContext) -> Self:
        changes = tuple(each for each in self.changes if each != spec)
        return replace(self, collapse=self.collapse - _plain_collapse(spec, context), changes=changes)

    def keeping(self, edges: Edges, context: ChangeContext) -> Self:
        """These boundaries stay, whichever reading had collapsed them."""
        changes = []
        for spec in self.changes:
            first = parse(spec, context)[0]
            if not isinstance(first, Collapse) or edges.isdisjoint(first.edges):
                changes.append(spec)
            elif left := first.edges - edges:
                changes.append(first.of(left).spec(context))
        return replace(self, collapse=self.collapse - edges, changes=tuple(changes))

    def with_model(self, agent: str, model: str | None, context: ChangeContext) -> Self:
        rest = self._without_models({agent}, context)
        return replace(rest, models=rest.models | {agent: model}) if model else rest

    def all_models(self, context: ChangeContext) -> dict[str, str]:
        swaps = (each for each in self.parsed(context) if isinstance(each, ChangeModel))
        return {agent: each.model for each in swaps for agent in each.agents} | self.models

    def parsed(self, context: ChangeContext) -> list[Change]:
        return [each for spec in self.changes for each in parse(spec, context)]

    def _without_models(self, agents: set[str], context: ChangeContext) -> Self:
        """An agent has one model, so the newest choice for it wins."""
        changes = []
        for spec in self.changes:
            first = parse(spec, context)[0]
            if not isinstance(first, ChangeModel) or agents.isdisjoint(first.agents):
                changes.append(spec)
            elif left := tuple(agent for agent in first.agents if agent not in agents):
                changes.append(replace(first, agents=left).spec(context))
        models = {agent: model for agent, model in self.models.items() if agent not in agents}
        return replace(self, models=models, changes=tuple(changes))


def _plain_collapse(spec: str, context: ChangeContext) -> Edges:
    """Its boundaries, if it is the reading that a tick beside a boundary means."""
    first = parse(spec, context)[0]
    return first.edges if type(first) is Collapse else frozenset()
