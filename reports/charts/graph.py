"""The agent graph before and after the plan. A box's colour shows its verdict, and its height its cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gates.words import listed
from reports.audit.document import Audit, Boundary, GraphAfter
from reports.charts import layers, svg
from reports.charts.layers import Lane, Link, Row
from reports.numbers import Scale, count, usd
from reports.wording import basis, boundaries, totals
from reports.wording.common import VERDICT_MARKS, VERDICTS, arrow

MAX_AGENTS = 60
_SKETCH_AGENTS = 9
_SKETCH_WIDTH = 230
_SKETCH_HEIGHT = 22
_MAX_LANES = 8
_WIDTH = 380
_NARROWEST = 280  # the least width of the boxes; many side lines widen the picture instead
_LINE = 16
_LANE = 17
_MIN_BOX_HEIGHT = 38
_GROWTH = 54  # the height that the most expensive box adds to `_MIN_BOX_HEIGHT`
_NO_VERDICT = (svg.ACCENT, "#eef1f5")


class _Graph(NamedTuple):
    costs: Mapping[str, float | None]
    links: list[Link]
    absorbed: Mapping[str, list[str]]
    warning: str = ""
    is_sketch: bool = False  # small, with one line for each agent
    has_costs: bool = True


class _Box(NamedTuple):
    x: float
    y: float
    height: float
    right: float

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


def today(audit: Audit, width: int = _WIDTH) -> str | None:
    """Draw the agents before any change as SVG, with costs and verdicts. Return `None` if there are none."""
    links = [_link(boundary.parent, boundary.child, boundary) for boundary in audit.boundaries]
    return _draw(audit, "The agents today", _Graph(basis.by_agent_usd(audit), links, {}), width)


def sketch(audit: Audit) -> str | None:
    """Draw a small SVG of the agents before any change, without costs, to stand beside the table of gates.

    Return `None` if the audit has no boundaries.
    """
    links = [_link(boundary.parent, boundary.child, boundary) for boundary in audit.boundaries]
    costs = {agent: None for link in links for agent in (link.parent, link.child)}
    return _draw(audit, "The agents today", _Graph(costs, links, {}, is_sketch=True), _SKETCH_WIDTH)


def verdicts(audit: Audit, width: int = _WIDTH) -> str | None:
    """Draw the agents and their verdicts as SVG, without costs, for a page that prices them differently.

    Return `None` if there are no agents.
    """
    links = [_link(boundary.parent, boundary.child, boundary) for boundary in audit.boundaries]
    costs = {agent.name: None for agent in audit.agents}
    return _draw(audit, "The agents", _Graph(costs, links, {}, has_costs=False), width)


def after(audit: Audit, width: int = _WIDTH) -> str | None:
    """Draw the agents after the user's plan, or else after the roadmap, as SVG.

    Costs have the same period and scale as in `today`. Return `None` if no change is planned, or if the audit
    saved no graph of it.
    """
    if (graph := _graph_in_force(audit)) is None:
        return None

    def current_boundary(parent: str, child: str) -> Boundary | None:
        """Return the audited boundary whose verdict applies to this parent and child after the changes.

        Return `None` if the pair is a new boundary, which has no verdict. Merging sibling agents makes one.
        """
        parents, children = ([agent, *graph.absorbed.get(agent, [])] for agent in (parent, child))
        found = [b for b in audit.boundaries if b.parent in parents and b.child in children]
        if {b.child for b in found} - graph.cost_usd.keys() - collapsed:
            return None
        return min(found, key=lambda b: (b.child != child, b.parent != parent), default=None)

    collapsed = {edge.child for edge in audit.plan.collapse}
    links = [
        _link(edge.parent, edge.child, current_boundary(edge.parent, edge.child)) for edge in graph.edges
    ]
    warning = "Unsafe: do not carry out this plan." if audit.plan.unsafe else ""
    drawn = _Graph(_after_usd(audit), links, graph.absorbed, warning)
    return _draw(audit, "The agents after the plan", drawn, width)


def after_title(audit: Audit) -> str:
    """Return the title for the chart that `after` draws, or an empty string if there is no chart."""
    if _graph_in_force(audit) is None:
        return ""
    plan = "the roadmap" if audit.roadmap.steps else "the plan"
    plan = "the plan you asked for" if audit.plan.search == "given" else plan
    return f"After {plan} (estimated)" if basis.today(audit).runs else f"After {plan}"


def _graph_in_force(audit: Audit) -> GraphAfter | None:
    """Return the graph after the user's plan, or else after the roadmap. `None` if there is no such graph."""
    plan, steps = audit.plan, audit.roadmap.steps
    if plan.search == "given":
        return plan.graph if totals.changes_anything(plan) else None
    if audit.roadmap.graph.cost_usd:
        return audit.roadmap.graph
    # Release 1.0 saved no roadmap, and release 1.1 saved no graph of it.
    is_the_roadmap = [step.change for step in steps] == plan.changes
    return plan.graph if plan.collapse and is_the_roadmap else None


def caption(audit: Audit) -> str:
    return f"costs {basis.span(audit)}" + (", as logged" if _is_only_logged(audit) else "")


def _is_only_logged(audit: Audit) -> bool:
    """Whether the bill includes estimates for gaps in the logs, but the agents' costs do not.

    That happens in an audit that was saved without `bill.by_agent`.
    """
    return not audit.bill.by_agent and basis.is_repaired(audit)


def _after_usd(audit: Audit) -> dict[str, float | None]:
    costs = (_graph_in_force(audit) or GraphAfter()).cost_usd.items()
    return {
        agent: None if _is_only_logged(audit) else basis.scaled(audit, cost_usd) for agent, cost_usd in costs
    }


def _link(parent: str, child: str, boundary: Boundary | None) -> Link:
    if boundary is None:
        return Link(parent, child, None, follows=False)
    follows = boundary.kind in ("stage", "handoff")
    return Link(parent, child, boundary.verdict, follows, is_provisional=boundaries.is_starred(boundary))


def _with_one_unlogged_box(audit: Audit, graph: _Graph) -> _Graph:
    """Return the graph with the agents that left no log merged into one box, if there are several."""
    linked = {link.child for link in graph.links}
    unlogged = {boundary.child for boundary in boundaries.without_log(audit)} & linked
    if len(unlogged) < 2:
        return graph
    name = boundaries.no_log_label(len(unlogged))
    links = [
        Link(link.parent, name, "unknown", False) if link.child in unlogged else link for link in graph.links
    ]
    costs = {agent: cost_usd for agent, cost_usd in graph.costs.items() if agent not in unlogged}
    return graph._replace(costs=costs, links=list(dict.fromkeys(links)))


def _cost_words(audit: Audit, agent: str, graph: _Graph, partly_priced: set[str]) -> str:
    if (cost_usd := graph.costs.get(agent)) is None:
        return "cost ?" if audit.totals.cost_usd else ""
    words = usd(cost_usd, exact=True) if cost_usd < 100 else Scale(cost_usd).usd(cost_usd)
    is_floor = not partly_priced.isdisjoint([agent, *graph.absorbed.get(agent, [])])
    return f"at least {words}" if is_floor else words


def _agents_with_partial_cost(audit: Audit) -> set[str]:
    """Return the agents whose cost is only a lower bound, because some calls lack a log or a price.

    If the gaps cannot be traced to particular agents, every agent is returned.
    """
    coverage, found = audit.coverage, set()
    if coverage.children_without_log:
        missing = Counter[str]()
        for boundary in audit.boundaries:
            missing[boundary.child] += boundary.crossings
        found |= set(missing - Counter({agent.name: agent.threads for agent in audit.agents}))
    if unpriced := {entry.model for entry in coverage.unpriced_models}:
        found |= {agent.name for agent in audit.agents if unpriced & set(agent.models)}
        uses = (use for run in audit.runs for use in run.agents)
        found |= {use.agent for use in uses if any(usage.model is None for usage in use.usage)}
    is_explained = (found or boundaries.without_log(audit)) and not coverage.calls_without_usage
    if basis.today(audit).cost_is_partial and not is_explained:
        return {agent.name for agent in audit.agents}
    return found


def _draw(audit: Audit, label: str, graph: _Graph, width: int) -> str | None:
    costs, links, absorbed, warning, is_sketch, has_costs = graph = _with_one_unlogged_box(audit, graph)
    named = [*costs, *(agent for link in links for agent in (link.parent, link.child))]
    rank = {agent.name: index for index, agent in enumerate(audit.agents)}
    agents = sorted(dict.fromkeys(named), key=lambda agent: rank.get(agent, len(rank)))
    if not agents:
        return None
    starts = Counter({agent.name: agent.threads for agent in audit.agents})
    for boundary in audit.boundaries:
        starts[boundary.child] -= boundary.crossings
    rows = _most_expensive(
        layers.rows(agents, links, starts), agents, _SKETCH_AGENTS if is_sketch else MAX_AGENTS
    )
    shown = {row.agent for row in rows}
    lanes = layers.lanes(rows, [link for link in links if link.parent in shown and link.child in shown])
    drawn = [lane for lane in lanes if lane.track < _MAX_LANES]
    beside = max((_LANE * (lane.track + 1) + 16 for lane in drawn), default=2)
    right = max(width - beside, min(_NARROWEST, width * 0.8))

    every_cost = [*basis.by_agent_usd(audit).values(), *_after_usd(audit).values()]
    highest_usd = max((cost for cost in every_cost if cost), default=1)
    heights = {agent: _MIN_BOX_HEIGHT + _GROWTH * (costs.get(agent) or 0) / highest_usd for agent in shown}
    heights = dict.fromkeys(shown, _SKETCH_HEIGHT) if is_sketch else heights
    boxes = _place(rows, heights, absorbed, top=29 if warning else 1, right=right)
    parts = [svg.text(1, 11, warning, size=14, fill=svg.LOSS, bold=True)] if warning else []
    parts += [_branch(row, boxes) for row in rows]
    parts += [part for lane in drawn for part in _lane(lane, boxes)]
    parts += [_badge(link, lane, boxes) for lane in drawn for link in lane.links]
    partly_priced = _agents_with_partial_cost(audit)
    for row in rows:
        cost = _cost_words(audit, row.agent, graph, partly_priced) if has_costs else ""
        box = boxes[row.agent]
        parts.append(
            _small_node(row, box) if is_sketch else _node(row, box, cost, absorbed.get(row.agent, []))
        )

    bottom = max(box.y + box.height for box in boxes.values()) + 2
    hidden = [
        (len(agents) - len(rows), "cheaper agent"),
        (sum(len(lane.links) for lane in lanes if lane.track >= _MAX_LANES), "link"),
    ]
    if left_out := [count(number, noun) for number, noun in hidden if number]:
        parts.append(svg.text(1, bottom + 14, f"Not drawn: {listed(left_out)}.", fill=svg.MUTED))
        bottom += 26
    alt_text = f"{label}: {listed([row.agent for row in rows], 12)}. {warning}".strip()
    return svg.picture(right + beside, bottom, alt_text, parts)


def _most_expensive(rows: list[Row], agents: Sequence[str], most: int) -> list[Row]:
    """Return at most `most` of the chart's rows: those of the most expensive agents and their ancestors.

    A row stands for one agent. `agents` is ordered with the most expensive first.
    """
    parents = {row.agent: row.link.parent for row in rows if row.link}
    kept: set[str] = set()
    for agent in agents:
        ancestry = [agent]
        while ancestry[-1] in parents:
            ancestry.append(parents[ancestry[-1]])
        if len(kept.union(ancestry)) <= most:
            kept.update(ancestry)
    return [row for row in rows if row.agent in kept]


def _place(
    rows: list[Row], heights: Mapping[str, float], absorbed: Mapping[str, list[str]], top: float, right: float
) -> dict[str, _Box]:
    """Map each agent to its box, stacked downwards from y = `top` and indented by its depth in the tree.

    Every box ends at x = `right`. `heights` and `absorbed` are keyed by agent. `absorbed` lists the agents
    that were merged into it, which take one more line in its box.
    """
    indent = min(32, right / 4 / max(1, *(row.depth for row in rows)))
    gap = 8 if len(rows) <= 15 else 4
    boxes, y = {}, top
    for index, row in enumerate(rows):
        if index:
            y += 18 if row.in_line or row.link is None else gap
        height = heights[row.agent] + _LINE * bool(absorbed.get(row.agent))
        boxes[row.agent] = _Box(1 + row.depth * indent, y, height, right)
        y += height
    return boxes


def _node(row: Row, box: _Box, cost: str, absorbed: list[str]) -> str:
    """Return the SVG of an agent's box: its name, verdict, `cost`, and the agents `absorbed` into it.

    The name has a line to itself, so that it stays readable on a phone.
    """
    verdict = row.link.verdict if row.link else None
    ink, tint = svg.VERDICT_COLOURS.get(verdict or "", _NO_VERDICT)
    words = f"{VERDICT_MARKS[verdict]} {_verdict(row.link)}" if row.link and verdict else ""
    y = box.middle - _LINE * (1 + bool(absorbed)) / 2
    left, right = box.x + 9, box.right - 8
    merged_note = f"takes in {listed(absorbed)}" if absorbed else ""
    if svg.width(merged_note) > right - left:
        merged_note = f"takes in {count(len(absorbed), 'agent')}"
    name = svg.fit(row.agent, right - left, 13, bold=True)
    return svg.with_tooltip(
        "; ".join(filter(None, [row.agent, words, cost, listed(absorbed, 20)])),
        svg.element(
            "rect", x=box.x, y=box.y, width=box.right - box.x, height=box.height, rx=5, fill=tint, stroke=ink
        ),
        svg.text(left, y if words or cost or merged_note else box.middle, name, size=13, bold=True),
        svg.text(left, y + _LINE, words, fill=ink, bold=True) if words else "",
        svg.text(right, y + _LINE, cost, anchor="end") if cost else "",
        svg.text(left, y + 2 * _LINE, merged_note, fill=svg.MUTED) if merged_note else "",
    )


def _small_node(row: Row, box: _Box) -> str:
    verdict = row.link.verdict if row.link else None
    ink, tint = svg.VERDICT_COLOURS.get(verdict or "", _NO_VERDICT)
    width = box.right - box.x
    return svg.with_tooltip(
        row.agent,
        svg.element("rect", x=box.x, y=box.y, width=width, height=box.height, rx=5, fill=tint, stroke=ink),
        svg.text(box.x + 7, box.middle, svg.fit(row.agent, width - 28, 13), size=13),
        svg.text(
            box.right - 6, box.middle, VERDICT_MARKS.get(verdict or "", ""), fill=ink, anchor="end", bold=True
        ),
    )


def _verdict(link: Link) -> str:
    return VERDICTS[link.verdict or "unknown"] + ("*" if link.is_provisional else "")


def _branch(row: Row, boxes: Mapping[str, _Box]) -> str:
    """Draw the arrow from a row's parent in the tree to the row's box. A root has none."""
    if row.link is None:
        return ""
    parent, box = boxes[row.link.parent], boxes[row.agent]
    top = parent.y + parent.height
    if row.in_line:
        x = parent.x + 9
        return _connector("M", x, top, "V", box.y - 6) + _arrowhead(x, box.y, 0, 1)
    x = (parent.x + box.x) / 2 - 2
    bend = min(6, (box.x - x) / 3)
    line = _connector("M", x, top, "V", box.middle - bend, "q", 0, bend, bend, bend, "H", box.x - 4)
    return line + _arrowhead(box.x, box.middle, 1, 0)


def _lane(lane: Lane, boxes: Mapping[str, _Box]) -> Iterator[str]:
    """Yield the SVG arrows from each parent in `lane` to their common child, routed right of the boxes.

    `boxes` is keyed by agent. An arrow leaves a box above the box's middle, and enters one below its middle.
    """
    box = boxes[lane.links[0].child]
    end, right = box.middle + 7, box.right
    for link in lane.links:
        x, start = _corner(link, lane, boxes)
        bend = 5 if end > start else -5
        yield _connector("M", right, start, "H", x, "V", end - bend, "q", 0, bend, -5, bend, "H", right + 6)
    yield _arrowhead(right, end, -1, 0)


def _badge(link: Link, lane: Lane, boxes: Mapping[str, _Box]) -> str:
    """Return the SVG verdict mark on a parent-to-child arrow beside the boxes, or "" if it has no verdict."""
    if link.verdict is None:
        return ""
    x, y = _corner(link, lane, boxes)
    return svg.with_tooltip(
        f"{arrow(link.parent, link.child)}: {_verdict(link)}",
        svg.element("circle", cx=x, cy=y, r=7, fill=svg.VERDICT_COLOURS[link.verdict][0]),
        svg.text(x, y, VERDICT_MARKS[link.verdict], size=11, fill=svg.PAPER, anchor="middle", bold=True),
        svg.text(x + 5, y - 7, "*", bold=True) if link.is_provisional else "",
    )


def _corner(link: Link, lane: Lane, boxes: Mapping[str, _Box]) -> tuple[float, float]:
    """Return the (x, y) at which an arrow that leaves the parent's box turns onto `lane`'s vertical line."""
    return boxes[link.parent].right + 7 + _LANE * (lane.track + 1), boxes[link.parent].middle - 7


def _connector(*steps: str | float) -> str:
    return svg.path(*steps, stroke_width=1.3)


def _arrowhead(x: float, y: float, dx: int, dy: int) -> str:
    """Draw an arrowhead at (x, y), pointing along (dx, dy)."""
    back_x, back_y = x - 7 * dx, y - 7 * dy
    corners = (back_x - 4 * dy, back_y - 4 * dx, "L", back_x + 4 * dy, back_y + 4 * dx)
    return svg.path("M", x, y, "L", *corners, "Z", stroke="none", fill=svg.MUTED)
