"""The model of agents that become one conversation."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from auditor.replay.script import Edge, Script


class Takeover(Struct, frozen=True):
    """A triage agent on a small model must not look like a way to run its specialist on that model too."""

    edges: frozenset[Edge] = frozenset()  # the handoffs and stages
    models: dict[str, tuple[float, str]] = {}  # by agent, the output price and name of its usual model

    def dearer_model(self, host: str, guests: set[str]) -> str | None:
        """The dearest of the guests' models, if it is dearer than the host's."""
        if host not in self.models:
            return None
        price_usd, model = max(self.models[each] for each in (host, *guests) if each in self.models)
        return model if price_usd > self.models[host][0] else None


def measure_takeover(scripts: Sequence[Script]) -> Takeover:
    edges = frozenset(
        crossing.edge for script in scripts for crossing in script.crossings if not crossing.returns
    )
    agents = {agent for edge in edges for agent in edge}
    calls: dict[str, Counter[str]] = defaultdict(Counter)
    prices_usd = {}
    for thread in (
        thread for script in scripts for thread in script.threads if thread and thread.agent in agents
    ):
        for step in thread.steps:
            if step.engine.name and step.engine.rates:
                calls[thread.agent][step.engine.name] += 1
                prices_usd[step.engine.name] = step.engine.rates.base.output_usd
    usual = {agent: its.most_common(1)[0][0] for agent, its in calls.items()}
    return Takeover(edges, {agent: (prices_usd[model], model) for agent, model in usual.items()})
