"""What is known of a system when changes to it are proposed or described."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.changes.graph import Graph
from auditor.evidence.boundary import Crossings
from auditor.evidence.permission import Permissions
from auditor.replay.calibration import Calibration
from auditor.replay.script import Edge, Edges, Script, ThreadScript
from gates.words import briefly


@dataclass(frozen=True)
class Known:
    scripts: Sequence[Script]  # of the sample
    learnt: Calibration
    graph: Graph
    permissions: Permissions
    crossings: Mapping[Edge, Crossings]  # of every run
    kept: Collection[Edge] = ()  # the boundaries that pass a gate

    @cached_property
    def threads(self) -> dict[str, list[ThreadScript]]:
        """By agent, those of the sample that can be replayed."""
        found = defaultdict(list)
        for script in self.scripts:
            for thread, logged in zip(script.threads, script.run.threads, strict=True):
                if thread and thread.sized and not logged.housekeeping:
                    found[thread.agent].append(thread)
        return dict(sorted(found.items()))

    @cached_property
    def children(self) -> list[str]:
        return sorted(self.graph.into.keys() & self.threads.keys())

    @cached_property
    def replayable(self) -> Edges:
        """The boundaries with a crossing that can be inlined."""
        return frozenset(
            edge for edge, its in self.crossings.items() if any(each.replayable for each in its.each)
        )

    @cached_property
    def output_usd(self) -> dict[str, float]:
        """By agent, the price of a token that its usual model writes."""
        return {agent: usd for agent, (usd, _) in self.learnt.standing.usual_models.items()}

    def named(self, agents: Sequence[str]) -> str:
        everyone = len(agents) > 2 and set(agents) == self.graph.into.keys()
        return f"all {len(agents)} subagents" if everyone else briefly(agents)
