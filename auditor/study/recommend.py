"""Which boundaries to collapse together."""

from collections.abc import Sequence
from functools import partial

from auditor.evidence.permission import Permissions
from auditor.replay.learn.standing import absorbed
from auditor.replay.script import Edges
from auditor.study.joint import Joint
from auditor.study.replays import Replays
from auditor.study.search import Found, Search
from auditor.workers import Workers
from reports.audit.document import Boundary

_ROUNDS = 4
_GUARD_RUNS = 5


def recommend(
    boundaries: Sequence[Boundary], replays: Replays, permissions: Permissions, workers: Workers | None
) -> Found:
    """The search looks at a sample, so its answer is replayed on every run before it is given."""
    collapsible = {(each.parent, each.child) for each in boundaries if each.verdict == "collapse"}
    units = {replays.unit(edge): replays.alone.tallies[edge] for edge in sorted(collapsible)}
    candidates = {unit: tally for unit, tally in units.items() if unit <= collapsible}
    stuck = {
        unit & collapsible: "The boundary in the other direction stays." for unit in units.keys() - candidates
    }
    search = Search(replays.stage, candidates, partial(unsafe, permissions))
    for _ in range(_ROUNDS):
        found = search.best()
        joint = replays.joint(replays.change(found.edges), workers) if found.edges else Joint()
        runs = [index for index, overflowed in enumerate(joint.overflows) if overflowed]
        if not runs and joint.tally.worth >= 0:
            return Found(found.edges, found.search, found.left_out | stuck)
        if not runs:
            break
        search.must_fit(map(replays.stage.baseline, runs[:_GUARD_RUNS]))
    safe = [unit for unit in candidates if unit <= found.edges and not unsafe(permissions, unit)]
    best = max(safe, key=lambda unit: candidates[unit].worth, default=frozenset())
    why = "some runs would pass the window" if runs else "it would cost more than it saves"
    rest = dict.fromkeys(candidates.keys() - {best}, f"With the other collapses, {why}.")
    return Found(best, "greedy", rest | stuck)


def unsafe(permissions: Permissions, edges: Edges) -> list[str]:
    groups = absorbed(edges)
    return list(
        dict.fromkeys(why for host in sorted(groups) for why in permissions.unsafe(host, groups[host]))
    )
