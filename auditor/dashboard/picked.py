"""The changes that are ticked in a what-if."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.changes.resolve import resolve
from auditor.replay.script import Edges
from auditor.study.choices import with_collapse
from reports.audit.change import ChangeSpec


class Picked(Struct, frozen=True):
    """The changes that the user selected in the app: boundaries to collapse, models by agent, and the rest.

    Its methods raise `ChangeError` for an invalid change.
    """

    collapse: Edges = frozenset()  # ticked boundary by boundary
    models: dict[str, str] = {}  # chosen agent by agent
    changes: tuple[ChangeSpec, ...] = ()  # all the rest

    @classmethod
    def of(cls, specs: Iterable[ChangeSpec], context: ChangeContext) -> Self:
        picked = cls()
        for spec in specs:
            picked = picked.adding(spec, context)
        return picked

    def specs(self, context: ChangeContext) -> tuple[ChangeSpec, ...]:
        """Return all the ticked collapses, model swaps and other changes as one tuple of `ChangeSpec`."""
        swaps = (
            ChangeSpec(ChangeModel.kind, (agent,), model) for agent, model in sorted(self.models.items())
        )
        return with_collapse(self.collapse, [*swaps, *self.changes], context)

    def is_like(self, other: "Picked") -> bool:
        """Whether both have the same changes ticked, in any order."""
        return replace(self, changes=other.changes) == other and {*self.changes} == {*other.changes}

    def has(self, spec: ChangeSpec, context: ChangeContext) -> bool:
        return _edges(spec, context) <= self.collapse if spec.kind == Collapse.kind else spec in self.changes

    def adding(self, spec: ChangeSpec, context: ChangeContext) -> Self:
        resolve(spec, context)
        if spec.kind == Collapse.kind:
            return replace(self, collapse=self.collapse | _edges(spec, context))
        rest = self._without_models(set(spec.agents)) if spec.kind == ChangeModel.kind else self
        return replace(rest, changes=tuple(dict.fromkeys([*rest.changes, spec])))

    def dropping(self, spec: ChangeSpec, context: ChangeContext) -> Self:
        if spec.kind == Collapse.kind:
            return replace(self, collapse=self.collapse - _edges(spec, context))
        return replace(self, changes=tuple(other for other in self.changes if other != spec))

    def keeping(self, edges: Edges, context: ChangeContext) -> Self:
        """Return a copy in which the (parent, child) pairs `edges` are taken out of every collapse."""
        changes = []
        for spec in self.changes:
            if spec.edit != Collapse.kind or edges.isdisjoint(_edges(spec, context)):
                changes.append(spec)
            elif left := _edges(spec, context) - edges:
                changes.append(spec.for_agents(context.graph.names_of(left)))
        return replace(self, collapse=self.collapse - edges, changes=tuple(changes))

    def with_model(self, agent: str, model: str | None) -> Self:
        rest = self._without_models({agent})
        return replace(rest, models=rest.models | {agent: model}) if model else rest

    def all_models(self) -> dict[str, str]:
        swaps = (spec for spec in self.changes if spec.kind == ChangeModel.kind)
        return {agent: spec.value for spec in swaps for agent in spec.agents} | self.models

    def _without_models(self, agents: set[str]) -> Self:
        """Return a copy without any model change for these agents, so that a newer choice can replace it."""
        changes = (
            spec.for_agents(name for name in spec.agents if name not in agents)
            if spec.kind == ChangeModel.kind
            else spec
            for spec in self.changes
        )
        models = {agent: model for agent, model in self.models.items() if agent not in agents}
        return replace(self, models=models, changes=tuple(spec for spec in changes if spec.agents))


def _edges(spec: ChangeSpec, context: ChangeContext) -> Edges:
    return context.graph.closed(context.graph.named(spec.agents))
