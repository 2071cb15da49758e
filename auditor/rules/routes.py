"""Compare the agent that each labelled run was routed to with the one that was expected."""

from collections import Counter

from auditor.rules.case import Case
from auditor.rules.observation import Routing
from auditor.rules.scene import Scene
from reports.audit.findings import Route


def routing_of(scene: Scene) -> Routing | None:
    """Return the agent that the run should have been routed to, and the agents that it reached.

    Return `None` if its trace does not name an expected agent.
    """
    if scene.run.expected_route is None:
        return None
    root = scene.run.threads[0]
    reached = list(dict.fromkeys(crossing.agent for crossing in scene.crossings))
    # In a pipeline the early stages prepare the choice, and the last one is what was chosen.
    first = next((crossing for crossing in scene.crossings if crossing.kind != "stage"), None)
    first = first or next(reversed(scene.crossings), None)
    place = scene.place(first or root)
    return Routing(root.agent, scene.run.expected_route, reached, first.agent if first else None, place)


def routed(case: Case) -> list[tuple[Routing, str | None]]:
    """Pair each run that names an expected agent with the one it was routed to, or `None` if none.

    That is the first agent reached that any run expects, or else the first that was delegated to (in a
    pipeline, the last). A run that expects its top-level agent and never delegates is paired with that agent.
    """
    routings = case.observed.routings
    destinations = {routing.expected for routing in routings}
    return [(routing, _actual(routing, destinations)) for routing in routings]


def confusion_table(case: Case) -> list[Route]:
    cells = Counter((routing.expected, actual) for routing, actual in routed(case))
    return [Route(*cell, cells[cell]) for cell in sorted(cells, key=lambda cell: (cell[0], cell[1] or ""))]


def _actual(routing: Routing, destinations: set[str]) -> str | None:
    if not routing.reached and routing.expected == routing.router:
        return routing.router
    return next((name for name in routing.reached if name in destinations), routing.first_choice)
