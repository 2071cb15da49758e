"""Collapsing boundaries: the parent does the children's work in its own context."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.known import Known
from auditor.replay.calibration import Calibration
from auditor.replay.edit.inline import Closing, can_inline, inline
from auditor.replay.edit.model import on_model
from auditor.replay.merging import absorbed
from auditor.replay.script import Edge, Edges, Script
from gates.words import briefly
from reports.numbers import count

_DEARER = 1.1  # a smaller difference is a region or a release of the same model


class Collapse(Change, frozen=True):
    kind: ClassVar[str] = "collapse"

    edges: Edges = frozenset()
    closing: Closing = "answer written later"
    adds_instructions: bool = True

    @classmethod
    def of(cls, edges: Iterable[Edge]) -> Self:
        edges = frozenset(edges)
        return cls(tuple(sorted({child for _, child in edges})), edges)

    def acts_on(self, script: Script) -> bool:
        return not script.by_edge.keys().isdisjoint(self.edges)

    def padding(self, learnt: Calibration) -> tuple[str, int] | None:
        added = self._added_tokens(learnt)
        return None if len(added) != 1 or learnt.standing.models_after(self.edges) else added.popitem()

    def _added_tokens(self, learnt: Calibration) -> dict[str, int]:
        if not self.adds_instructions:
            return {}
        return {host: learnt.added_tokens(host, guests) for host, guests in absorbed(self.edges).items()}

    def apply(self, script: Script, learnt: Calibration) -> Script:
        for host, model in learnt.standing.models_after(self.edges).items():
            script = script.with_threads(
                {index: on_model(thread, model, learnt.engines) for index, thread in script.of([host])}
            )
        crossings = [each for edge in self.edges for each in script.by_edge.get(edge, ())]
        script = inline(script, [each for each in crossings if can_inline(each, script)], self.closing)
        added = self._added_tokens(learnt)
        return script.with_threads(
            {
                index: replace(thread, added_tokens=added[thread.agent])
                for index, thread in script.of(added)
                if added[thread.agent]
            }
        )

    def variants(self, known: Known) -> Mapping[str, Change]:
        found = {}
        if self.edges - known.graph.onward:
            found["the answer is not written at all"] = replace(self, closing="answer not written")
            found["the parent needs one more call"] = replace(self, closing="call made")
        if any(map(known.learnt.standing.is_unseen, self.agents)):
            found["the parent has the child's instructions already"] = replace(self, adds_instructions=False)
        return found

    def title(self, known: Known) -> str:
        hosts = sorted({parent for parent, _ in self.edges} - set(self.agents)) or ["one agent"]
        return f"Collapse {briefly(self.agents)} into {briefly(hosts)}"

    def detail(self, known: Known) -> str:
        subject = "It passes" if len(self.agents) == 1 else "They pass"
        return f"{subject} no gate. Confirm the saving, and the quality, with boundary-audit check."

    def notes(self, known: Known) -> list[str]:
        notes, graph, standing = [], known.graph, known.learnt.standing
        crossed = [each for edge in self.edges for each in known.crossings[edge].each]
        if left := sum(each.left_out_of_replay for each in crossed):
            notes.append(
                f"It leaves out {left:,} of {count(len(crossed), 'crossing')}, which left no usable log."
            )
        prompts = {each: standing.prompts[each] for each in self.agents if each in standing.prompts}
        if hidden := [name for name, its in prompts.items() if its.basis == "harness" and not its.own_tokens]:
            notes.append(
                f"The logs do not hold the instructions of {briefly(hidden)}, so carrying them is not priced."
            )
        inlined = {child for parent, child in self.edges if parent != child}
        below = (
            {edge for agent in inlined for edge in graph.out_of.get(agent, ())} - self.edges - graph.onward
        )
        if below:
            names = briefly(sorted({child for _, child in below}))
            notes.append(f"The reports of {names} would go straight into the merged context.")
        if any(graph.unit(edge) != {edge} for edge in self.edges):
            notes.append("Agents that pass the work back and forth are merged in both directions.")
        for host, model in standing.models_after(self.edges).items():
            notes.append(f"{host} would run on {model}, like the agent whose work it takes over.")
        if moved := self.moved_to_a_cheaper_model(known):
            notes.append(
                f"The work of {briefly(moved)} would move to a cheaper model, which is part of the "
                "saving and needs an eval."
            )
        return notes

    def moved_to_a_cheaper_model(self, known: Known) -> list[str]:
        usd = known.output_usd
        return sorted(
            {
                child
                for parent, child in self.edges - known.graph.onward
                if usd.get(child, 0.0) > _DEARER * usd.get(parent, float("inf"))
            }
        )
