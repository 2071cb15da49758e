"""Pricing sets of collapses and model swaps, each only once."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from statistics import median

from auditor.replay.change import Change
from auditor.replay.script import Edge, Edges
from auditor.study.alone import replay_alone
from auditor.study.assumptions import Explanation, explain
from auditor.study.joint import Joint, replay_jointly
from auditor.study.savings import Scale
from auditor.study.stage import Stage
from auditor.study.tally import Tally
from auditor.workers import Workers
from gates.words import briefly, listed
from reports.audit.savings import Savings
from reports.numbers import count

_DEARER = 1.1  # a smaller difference is a region or a release of the same model

_Key = tuple[Edges, tuple[tuple[str, str], ...]]


class Replays:
    def __init__(self, stage: Stage, edges: list[Edge], onward: set[Edge], workers: Workers | None) -> None:
        """`onward` are the handoffs and stages."""
        self.stage = stage
        self._onward = onward
        self.alone = replay_alone(stage, {edge: self.change(self.unit(edge)) for edge in edges}, workers)
        self.replayable = frozenset(
            edge for edge, its in self.alone.crossings.items() if any(each.replayable for each in its.each)
        )
        self._joints: dict[_Key, Joint] = {}
        self._explanations: dict[_Key, Explanation] = {}

    def unit(self, edge: Edge) -> Edges:
        """Two agents that pass the work back and forth can only merge in both directions."""
        both = frozenset({edge, (edge[1], edge[0])})
        return both if both <= self._onward else frozenset({edge})

    def closed(self, edges: Edges) -> Edges:
        return frozenset().union(*map(self.unit, edges))

    def change(self, edges: Edges, models: Mapping[str, str] | None = None) -> Change:
        return Change.of(edges, self.stage.kit.standing, models)

    def joint(self, change: Change, workers: Workers | None) -> Joint:
        if _key(change) not in self._joints:
            self._joints[_key(change)] = replay_jointly(self.stage, change, workers)
        return self._joints[_key(change)]

    def of_boundary(self, edge: Edge, scale: Scale) -> Savings:
        if edge not in self.replayable:
            why = (
                "one side makes no model call, or the sizes of its requests are not logged"
                if self.alone.crossings[edge].each
                else "no trace crosses it"
            )
            return Savings(notes=[f"It cannot be replayed: {why}."])
        return self._savings(self.alone.tallies[edge], self.change(self.unit(edge)), scale)

    def of_change(self, change: Change, scale: Scale, workers: Workers | None) -> Savings:
        return self._savings(self.joint(change, workers).tally, change, scale)

    def of_sample(self, edges: Edges, scale: Scale) -> Savings:
        """For figures that only inform: exact on small inputs, and extrapolated on large ones."""
        change = self.change(self.closed(edges) & self.replayable)
        if not change.edges:
            return Savings()
        if self.stage.is_whole:
            return self.of_change(change, scale, None)
        explanation, tally = self._explanation(change), Tally()
        tally.merge(explanation.same_steps)
        for baseline, weight in self.stage.sample:
            if not change.alters_steps_of(baseline):
                tally.add(change.saving(baseline, self.stage.kit.engines), weight, idle=True)
        return scale.savings(tally, explanation, from_sample=True)

    def _savings(self, tally: Tally, change: Change, scale: Scale) -> Savings:
        new_models = sorted(set(change.models.values()) - self.stage.kit.fits.latency.keys())
        notes = self._notes(change)
        if new_models:
            notes.append(f"The time is unknown: the traces do not show how fast {listed(new_models)} is.")
        return scale.savings(tally, self._explanation(change), tuple(notes), timed=not new_models)

    def _explanation(self, change: Change) -> Explanation:
        if _key(change) not in self._explanations:
            self._explanations[_key(change)] = explain(self.stage, change)
        return self._explanations[_key(change)]

    def _is_dearer(self, agent: str, other: str) -> bool:
        return self._output_usd.get(agent, 0.0) > _DEARER * self._output_usd.get(other, float("inf"))

    @cached_property
    def _output_usd(self) -> dict[str, float]:
        """By agent, the median price of a token that it writes."""
        prices = defaultdict(list)
        for baseline, _ in self.stage.sample:
            for thread in baseline.script.threads:
                if thread and thread.steps and (rates := thread.steps[0].engine.rates):
                    prices[thread.agent].append(rates.base.output_usd)
        return {agent: median(its) for agent, its in prices.items()}

    def _notes(self, change: Change) -> list[str]:
        notes = []
        crossed = [each for edge in change.edges for each in self.alone.crossings[edge].each]
        if left := sum(each.left_out_of_replay for each in crossed):
            notes.append(
                f"It leaves out {left:,} of {count(len(crossed), 'crossing')}, which left no usable log."
            )
        prompts = self.stage.kit.standing.prompts
        children = sorted({child for _, child in change.edges if child in prompts})
        if hidden := [
            each for each in children if prompts[each].basis == "harness" and not prompts[each].own_tokens
        ]:
            notes.append(
                f"The logs do not hold the instructions of {briefly(hidden)}, so carrying them is not priced."
            )
        inlined = {child for parent, child in change.edges if parent != child}
        calls = self.alone.crossings.keys() - change.edges - self._onward
        if below := sorted({child for parent, child in calls if parent in inlined}):
            notes.append(f"The reports of {briefly(below)} would go straight into the merged context.")
        if any(self.unit(edge) != {edge} for edge in change.edges):
            notes.append("Agents that pass the work back and forth are merged in both directions.")
        for host, model in self.stage.kit.standing.models_after(change.edges).items():
            if change.models[host] == model:
                notes.append(f"{host} would run on {model}, like the agent whose work it takes over.")
        moved = {child for parent, child in change.edges - self._onward if self._is_dearer(child, parent)}
        if moved:
            notes.append(
                f"The work of {briefly(sorted(moved))} would move to a cheaper model, which is part of the "
                "saving and needs an eval."
            )
        if change.models:
            notes.append("Another model is assumed to take the same steps and count the same tokens.")
        return notes


def _key(change: Change) -> _Key:
    return change.edges, tuple(sorted(change.models.items()))
