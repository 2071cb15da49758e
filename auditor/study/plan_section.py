"""The plan as the report gives it: totals and graph, before and after."""

from collections.abc import Collection

from msgspec.structs import replace

from auditor.changes import Changes
from auditor.changes.collapse import Collapse
from auditor.changes.graph import Graph
from auditor.changes.model import ChangeModel
from auditor.replay.bill import Ledger
from auditor.replay.merging import absorbed
from auditor.replay.script import Edge, Edges
from auditor.savings.estimate import Estimator
from auditor.savings.plan import unsafe
from auditor.savings.price import Question
from auditor.savings.search import Found
from auditor.savings.spending import Spending
from auditor.savings.sums import Total
from auditor.study.choices import Choices
from auditor.study.intake import Intake
from auditor.study.totals import estimated_totals
from auditor.workers import Workers
from reports.audit import document
from reports.audit.document import GraphAfter, Plan
from reports.audit.savings import Savings
from reports.numbers import count, rounded


def make_plan(
    recommended: Found,
    choices: Choices,
    intake: Intake,
    spending: Spending,
    estimator: Estimator,
    workers: Workers | None,
) -> Plan:
    known, before = estimator.known, estimator.before
    edges, left_out = _chosen(recommended, choices, known.graph)
    gone = _gone(known.graph, edges) & choices.models.keys()
    models = {agent: model for agent, model in sorted(choices.models.items()) if agent not in gone}
    uncounted = {agent for agent in models if not spending.by_agent.get(agent, Ledger()).tokens}
    changes: Changes = (Collapse.of(edges & known.replayable),) if edges & known.replayable else ()
    changes += tuple(
        ChangeModel((agent,), model) for agent, model in models.items() if agent not in uncounted
    )
    question = Question(changes, in_detail=True)
    estimator.prices.work_out([question] if changes else [], workers)
    total, savings = estimator.prices.of_all(question), estimator.savings(question)
    if not changes and (edges or models or not intake.entries):
        savings = Savings(notes=["There is nothing to replay."])
    moot = [f"{agent} is collapsed, so another model for it changes nothing." for agent in sorted(gone)]
    moot += [
        f"{agent} has no token counts, so another model for it is not priced." for agent in sorted(uncounted)
    ]
    savings = replace(savings, notes=[*savings.notes, *moot])
    ledgers = _ledgers_after(spending, total)
    ledger = Ledger.of(ledgers.values())
    if savings.cost_usd is not None and total.cost_usd.unknown_runs:
        # The runs that the saving leaves out stay at their known cost, so that the two totals compare.
        cost_usd = before.cost_usd - total.cost_usd.total
        ledger = replace(ledger, cost_usd=cost_usd, unpriced_calls=before.unpriced_calls)
    untimed = savings.wall_s is None and bool(edges or models)
    walls_s = [
        None if untimed or wall_s is None else wall_s - total.saved_s.get(run, 0.0)
        for run, wall_s in enumerate(intake.walls_s)
    ]
    objections = unsafe(known.permissions, edges)
    if savings.overflow_runs:
        objections.append(f"{count(savings.overflow_runs, 'run')} would pass the context window.")
    return Plan(
        collapse=[document.Edge(*edge) for edge in sorted(edges)],
        before=estimated_totals(before, intake.logged, intake.walls_s, estimator.runs_per_month),
        after=estimated_totals(ledger, intake.logged, walls_s, estimator.runs_per_month),
        savings=savings,
        models=models,
        search="given" if choices.collapse is not None or choices.models else recommended.search,
        unsafe=objections,
        left_out=sorted(f"{edge[0]} → {edge[1]}: {why}" for unit, why in left_out.items() for edge in unit),
        graph=_graph_after(known.graph.edges, edges, ledgers),
    )


def _ledgers_after(spending: Spending, total: Total) -> dict[str, Ledger]:
    """Of the agents that still have a thread."""
    both = spending.by_agent, total.by_agent
    ledgers = {
        agent: Ledger.of(its[agent] for its in both if agent in its) for agent in sorted(spending.by_agent)
    }
    return {agent: ledger for agent, ledger in ledgers.items() if ledger.threads}


def _chosen(recommended: Found, choices: Choices, graph: Graph) -> tuple[Edges, dict[Edges, str]]:
    if choices.collapse is not None:
        return graph.closed(choices.collapse), {}
    # Whoever names a model for an agent means to keep the agent.
    kept = graph.closed(edge for edge in recommended.edges if edge[1] in choices.models)
    return recommended.edges - kept, recommended.left_out | {kept: "It was given a model of its own."}


def _gone(graph: Graph, collapsed: Edges) -> set[str]:
    """The agents that no longer run by themselves."""
    return {child for _, child in collapsed if collapsed.issuperset(graph.into[child])} - graph.roots


def _graph_after(edges: Collection[Edge], collapsed: Edges, ledgers: dict[str, Ledger]) -> GraphAfter:
    """A child that another parent still calls, or that could not be inlined somewhere, stays in the graph."""
    taken_in = absorbed(collapsed)
    staying = [edge for edge in edges if edge not in collapsed]
    left = {parent for parent, _ in edges} - {child for _, child in collapsed}
    left |= {child for _, child in staying} | ledgers.keys()
    after = {
        (host, child)
        for host in left
        for parent, child in staying
        if parent == host or parent in taken_in.get(host, ())
    }
    return GraphAfter(
        cost_usd={agent: rounded(ledgers.get(agent, Ledger()).known_cost_usd) for agent in sorted(left)},
        absorbed={host: sorted(taken_in[host]) for host in sorted(left & taken_in.keys())},
        edges=[document.Edge(*edge) for edge in sorted(after)],
    )
