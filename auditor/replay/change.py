"""A set of collapses and model swaps, and the assumptions under which it is replayed."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from auditor.replay.baseline import Baseline, Saving
from auditor.replay.caching import on_another_model
from auditor.replay.edit.inline import Closing, inline
from auditor.replay.learn.engines import Engines
from auditor.replay.learn.standing import Standing
from auditor.replay.script import CrossingScript, Edge, Threads, ThreadScript


class Change(Struct, frozen=True):
    edges: frozenset[Edge] = frozenset()
    added_tokens: dict[str, int] = {}  # by agent
    models: dict[str, str] = {}  # by agent

    @classmethod
    def of(
        cls, edges: frozenset[Edge], standing: Standing, models: Mapping[str, str] | None = None
    ) -> "Change":
        return cls(edges, standing.after(edges), standing.models_after(edges) | dict(models or {}))

    def is_idle_in(self, baseline: Baseline) -> bool:
        """The run crosses none of the boundaries or, if there are none, has none of the agents."""
        return (
            baseline.edges.isdisjoint(self.edges) if self.edges else baseline.agents.isdisjoint(self.models)
        )

    def alters_steps_of(self, baseline: Baseline) -> bool:
        """Otherwise it can at most add instructions to the run."""
        return not (baseline.edges.isdisjoint(self.edges) and baseline.agents.isdisjoint(self.models))

    def touches(self, baseline: Baseline) -> bool:
        gaining = (agent for agent, tokens in self.added_tokens.items() if tokens)
        return self.alters_steps_of(baseline) or not baseline.agents.isdisjoint(gaining)

    def saving(
        self, baseline: Baseline, engines: Engines, closing: Closing = "answer written later"
    ) -> Saving:
        script = baseline.script
        return baseline.saving(
            baseline.bills_of(self.apply(script.threads, script.crossings, engines, closing))
        )

    def apply(
        self,
        threads: Threads,
        crossings: list[CrossingScript],
        engines: Engines,
        closing: Closing = "answer written later",
    ) -> Threads:
        if self.models:
            threads = [
                _on_model(thread, self.models[thread.agent], engines)
                if thread and thread.agent in self.models
                else thread
                for thread in threads
            ]
        return inline(threads, crossings, self.edges, self.added_tokens, closing) if self.edges else threads


def _on_model(thread: ThreadScript, model: str, engines: Engines) -> ThreadScript:
    """Token counts are kept, although another tokenizer would count differently."""
    steps = []
    for step in thread.steps:
        call = step.call
        engine = engines.get(model, call.provider, call.start_s or call.end_s)
        if engine.rates is None or not engines.pricer.same_family(model, call.model):
            engine = engines.get(model, None, call.start_s or call.end_s)
        if model not in engines.fits.latency:
            engine = replace(engine, latency=step.engine.latency)
        steps.append(replace(step, engine=engine))
    cache = on_another_model(thread.cache, thread.steps[0], steps[0]) if steps else thread.cache
    return replace(thread, steps=steps, cache=cache, windowed=thread.sized)
