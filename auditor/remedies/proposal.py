"""What a remedy is given, and what it hands back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.evidence.permission import Permissions
from auditor.replay.learn.engines import Engines
from auditor.replay.learn.standing import Standing
from auditor.replay.script import Edge, Script, Threads, ThreadScript
from auditor.system.model import System
from gates.words import briefly
from reports.audit.savings import ActionKind


@dataclass(frozen=True)
class Ground:
    scripts: Sequence[Script]
    system: System
    engines: Engines
    standing: Standing
    permissions: Permissions
    kept: Collection[Edge]  # the boundaries that pass a gate

    @cached_property
    def threads(self) -> dict[str, list[ThreadScript]]:
        """By agent, those that can be replayed."""
        found = defaultdict(list)
        for script in self.scripts:
            for thread, logged_thread in zip(script.threads, script.run.threads, strict=True):
                if thread and thread.sized and not logged_thread.housekeeping:
                    found[thread.agent].append(thread)
        return dict(sorted(found.items()))

    @cached_property
    def children(self) -> list[str]:
        return sorted(
            {crossing.edge[1] for script in self.scripts for crossing in script.crossings}
            & self.threads.keys()
        )

    def named(self, agents: Sequence[str]) -> str:
        everyone = len(agents) > 2 and set(agents) == {
            each.edge[1] for s in self.scripts for each in s.crossings
        }
        return f"all {len(agents)} subagents" if everyone else briefly(agents)


@dataclass(frozen=True)
class Proposal:
    kind: ActionKind
    agents: list[str]  # only runs with one of these change
    title: str
    detail: str
    apply: Callable[[Script], Threads]
    timed: bool = True  # False where nothing in the traces says how fast the result would be
    model: str | None = None
    instead_of: str | None = None  # of the proposals that share this, only the best is reported
