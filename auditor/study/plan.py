"""The plan as the report gives it: totals and graph, before and after."""

from collections.abc import Collection

from msgspec.structs import replace

from auditor.evidence.permission import Permissions
from auditor.replay.baseline import Ledger
from auditor.replay.learn.standing import absorbed
from auditor.replay.script import Edge, Edges
from auditor.study.choices import Choices
from auditor.study.intake import Intake
from auditor.study.joint import Joint
from auditor.study.recommend import unsafe
from auditor.study.replays import Replays
from auditor.study.savings import Scale, rounded
from auditor.study.search import Found
from auditor.study.tally import Tally
from auditor.study.totals import estimated_totals
from auditor.workers import Workers
from reports.audit import document
from reports.audit.document import GraphAfter, Plan
from reports.audit.savings import Savings
from reports.numbers import count


def make_plan(
    recommended: Found,
    choices: Choices,
    intake: Intake,
    replays: Replays,
    permissions: Permissions,
    scale: Scale,
    workers: Workers | None,
) -> Plan:
    edges, left_out = _chosen(recommended, choices, replays)
    gone = _gone(replays.alone.crossings.keys(), edges, intake) & choices.models.keys()
    models = {agent: model for agent, model in sorted(choices.models.items()) if agent not in gone}
    uncounted = {agent for agent in models if not replays.alone.ledgers.get(agent, Ledger()).tokens}
    counted = {agent: model for agent, model in models.items() if agent not in uncounted}
    change = replays.change(edges & replays.replayable, counted)
    if change.edges or change.models:
        joint, savings = replays.joint(change, workers), replays.of_change(change, scale, workers)
    else:
        joint = Joint(ledgers=replays.alone.ledgers, walls_s=intake.walls_s)
        unknown = edges or models or not intake.entries
        savings = Savings(notes=["There is nothing to replay."]) if unknown else scale.savings(Tally())
    moot = [f"{agent} is collapsed, so another model for it changes nothing." for agent in sorted(gone)]
    moot += [
        f"{agent} has no token counts, so another model for it is not priced." for agent in sorted(uncounted)
    ]
    savings = replace(savings, notes=[*savings.notes, *moot])
    ledger = Ledger.of(joint.ledgers[agent] for agent in sorted(joint.ledgers))
    if savings.cost_usd is not None and joint.tally.cost_usd.unknown_runs:
        # The runs that the saving leaves out stay at their known cost, so that the two totals compare.
        cost_usd = scale.before.cost_usd - joint.tally.cost_usd.total
        ledger = replace(ledger, cost_usd=cost_usd, unpriced_calls=scale.before.unpriced_calls)
    untimed = savings.wall_s is None and bool(edges or models)
    walls_s = [None if untimed else wall_s for wall_s in joint.walls_s]
    objections = unsafe(permissions, edges)
    if savings.overflow_runs:
        objections.append(f"{count(savings.overflow_runs, 'run')} would pass the context window.")
    return Plan(
        collapse=[document.Edge(*edge) for edge in sorted(edges)],
        before=estimated_totals(scale.before, intake.logged, intake.walls_s, scale.runs_per_month),
        after=estimated_totals(ledger, intake.logged, walls_s, scale.runs_per_month),
        savings=savings,
        models=models,
        search="given" if choices.collapse is not None or choices.models else recommended.search,
        unsafe=objections,
        left_out=sorted(f"{edge[0]} → {edge[1]}: {why}" for unit, why in left_out.items() for edge in unit),
        graph=_graph_after(replays.alone.crossings.keys(), edges, joint),
    )


def _chosen(recommended: Found, choices: Choices, replays: Replays) -> tuple[Edges, dict[Edges, str]]:
    if choices.collapse is not None:
        return replays.closed(choices.collapse), {}
    # Whoever names a model for an agent means to keep the agent.
    kept = replays.closed(frozenset(edge for edge in recommended.edges if edge[1] in choices.models))
    return recommended.edges - kept, recommended.left_out | {kept: "It was given a model of its own."}


def _gone(edges: Collection[Edge], collapsed: Edges, intake: Intake) -> set[str]:
    """The agents that no longer run by themselves."""
    inlined = {child for _, child in collapsed} - {
        child for parent, child in edges if (parent, child) not in collapsed
    }
    return inlined - {entry.root for entry in intake.entries}


def _graph_after(edges: Collection[Edge], collapsed: Edges, joint: Joint) -> GraphAfter:
    """A child that another parent still calls, or that could not be inlined somewhere, stays in the graph."""
    taken_in = absorbed(collapsed)
    staying = [edge for edge in edges if edge not in collapsed]
    left = {parent for parent, _ in edges} - {child for _, child in collapsed}
    left |= {child for _, child in staying} | joint.ledgers.keys()
    after = {
        (host, child)
        for host in left
        for parent, child in staying
        if parent == host or parent in taken_in.get(host, ())
    }
    return GraphAfter(
        cost_usd={
            agent: rounded(joint.ledgers.get(agent, Ledger()).known_cost_usd) for agent in sorted(left)
        },
        absorbed={host: sorted(taken_in[host]) for host in sorted(left & taken_in.keys())},
        edges=[document.Edge(*edge) for edge in sorted(after)],
    )
