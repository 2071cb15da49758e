"""The page for one run: its cost, its timeline, and each thread's context size with and without collapses."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import streamlit as st
from msgspec.structs import replace

from auditor.dashboard import parts, session, show
from auditor.dashboard.charts import growth, timeline
from auditor.dashboard.inputs import common_folder
from auditor.dashboard.opened import Opened
from auditor.dashboard.runs import Listed, most_expensive_first, priced, runs_table
from auditor.dashboard.threads import ThreadRow, strands, threads_table
from auditor.model import Run
from auditor.replay.bill import Ledger
from auditor.replay.script import Edges
from auditor.savings.bill_section import expensive_run
from auditor.study.growth import Growth, Prompt
from gates.words import listed
from reports.charts import money
from reports.homes import without_homes
from reports.numbers import count, seconds, tokens
from reports.wording import bill
from reports.wording.common import Table, arrow

_ORDERS: dict[str, Callable[[Listed], float]] = {
    "Most expensive": lambda run: -(run.cost.cost_usd or 0),
    "Those with subagents": lambda run: not run.entry.edges,
    "Most model calls": lambda run: -run.entry.model_calls,
    "Slowest": lambda run: -(run.entry.wall_s or 0),
    "Earliest": lambda run: run.entry.start_s or 0,
    "Latest": lambda run: -(run.entry.start_s or 0),
}
_MOST_ROWS = 200
_EXPENSIVE_IN_VIEW = 5


def view(opened: Opened) -> None:
    show.title("One run")
    study = opened.study
    if study is None:
        parts.needs_traces("Drawing a run")
        return
    if not opened.original.totals.runs:
        show.info("There is no run: this audit rests on the description alone.")
        return
    runs = most_expensive_first(study, opened.original)
    chosen = _choose(opened, runs)
    _costs(runs, chosen)
    run = chosen.entry.run
    rows = strands(run)
    show.header("Timeline", "a row for each thread: one agent's context window")
    if not show.fitted(partial(timeline.draw, rows), may_be_wide=True):
        show.info("The traces give no times for this run, so it has no timeline.")
    elif run.wall_s is not None and any(call.waited_s for call in run.calls()):
        show.notes(f"The audit counts {seconds(run.wall_s)} for this run, without the waits for a person.")
    _context(opened, chosen, run, rows)
    show.header("Threads", "tokens as logged")
    ledgers = [thread_bill.ledger for thread_bill in study.measured.runs.baseline(chosen.place).bills]
    show.table(threads_table(rows[:_MOST_ROWS], ledgers))
    show.notes(
        f"And {count(len(rows) - _MOST_ROWS, 'more thread')}." if len(rows) > _MOST_ROWS else "",
        f"From {listed(_sources(opened, run), 3)}." if run.files else "",
    )


def _sources(opened: Opened, run: Run) -> list[str]:
    """Return the run's file paths relative to the opened folder, since many logs share a file name."""
    above = common_folder(list(map(PurePath, opened.source.traces)))
    return [without_homes(file.removeprefix(f"{above}/")) for file in run.files]


def _choose(opened: Opened, runs: list[Listed]) -> Listed:
    wide, narrow = st.columns([3, 1])
    with narrow:
        order = list(_ORDERS)[show.pick("List first", list(_ORDERS), opened.key("order"))]
    ranked = sorted(runs, key=_ORDERS[order])
    with wide:
        labels = [without_homes(opened.source.hiding(run.label())) for run in ranked]
        return ranked[show.pick("Run", labels, opened.key("run", order))]


def _costs(runs: list[Listed], chosen: Listed) -> None:
    if chosen.cost.cost_usd is None:
        show.info("No call of this run has a price, so its cost is unknown.")
        return
    causes = expensive_run(chosen.cost).causes
    shares = bill.parts_of(causes)
    left, right = st.columns(2, gap="large")
    with left:
        show.header(f"{chosen.name} cost {chosen.price()}")
        show.fitted(lambda width: money.where_it_goes(shares, width))
        parts.smaller_causes(shares, bill.parts_of(causes, len(causes) + 1))
        show.notes("Costs include estimates for gaps in the logs, like the bill on the Summary.")
    if runs[1:]:
        with right:
            show.header("The most expensive runs")
            show.table(runs_table(runs[:_EXPENSIVE_IN_VIEW]))
            if rest := runs[_EXPENSIVE_IN_VIEW:_MOST_ROWS]:
                with st.expander(f"The next {count(len(rest), 'run')}"):
                    show.table(runs_table(rest))


def _context(opened: Opened, chosen: Listed, run: Run, rows: list[ThreadRow]) -> None:
    index = chosen.place
    parents = {crossing.parent for crossing in run.crossings}
    working = [row for row in rows if row.thread.calls]
    if not working:
        return
    working.sort(key=lambda row: row.place not in parents)
    show.header("Context", "the size of each request")
    left, right = st.columns(2)
    with left:
        row = working[show.pick("Thread", [row.name for row in working], opened.key("thread", index))]
    assert row.place is not None
    edges: Edges = frozenset()
    if options := _ways_to_inline(run, rows, row, opened.in_force()):
        with right:
            key = opened.key("inline", index, row.place, len(options))
            edges = list(options.values())[show.pick("Compare with collapsing", list(options), key)]
    grown = opened.growth(index, row.place, edges)
    if grown.real:
        _growth(grown, row.thread.agent, chosen, inlines=bool(edges))
    else:
        show.info("The traces do not give the size of each request in this thread.")


def _growth(grown: Growth, agent: str, chosen: Listed, *, inlines: bool) -> None:
    inlined = grown.inlined if grown.inlined != grown.real else []
    show.fitted(partial(growth.draw, replace(grown, inlined=inlined), agent), may_be_wide=True)
    columns = {"As it ran": _figures(grown.run_before, grown.real, chosen)}
    if inlined:
        columns["Collapsed (estimated)"] = _figures(grown.run_after, inlined, chosen)
    labels = [f"{what} of the whole run" for what in ("Cost", "Tokens", "Model calls")]
    labels += [f"Largest request of {agent}, in tokens", f"Compactions of {agent}"]
    show.table(Table(["", *columns], list(map(list, zip(labels, *columns.values(), strict=True))), (1, 2)))
    if inlined:
        show.notes(
            "After a collapse it writes no briefs, but it carries its subagents' instructions and reading."
        )
    elif not grown.inlined:
        show.info(
            "With that collapsed, this thread is itself merged into an earlier one. Choose that thread."
        )
    elif inlines:
        show.info("A collapse cannot be replayed here: the subagents' logs are missing or lack sizes.")
    if inlined and grown.overflows:
        show.warning(
            "It would overflow the context window.",
            f"That forces {count(grown.overflows, 'more compaction')}.",
        )


def _figures(run: Ledger, prompts: list[Prompt], chosen: Listed) -> list[str]:
    return [
        priced(run.known_cost_usd, is_partial=chosen.is_partial or bool(run.unpriced_calls)),
        tokens(run.tokens, digits=3),
        f"{run.model_calls:,}",
        tokens(max(prompt.tokens for prompt in prompts), digits=3),
        f"{sum(prompt.is_compaction for prompt in prompts):,}",
    ]


def _ways_to_inline(run: Run, rows: list[ThreadRow], parent: ThreadRow, plan: Edges) -> dict[str, Edges]:
    """Map each option's label to the (parent, child) pairs that it would collapse below the thread `parent`.

    The likeliest option is first. `rows` are all the run's threads, and `plan` holds the pairs that the
    current plan collapses.
    """
    direct = frozenset(
        run.boundary(crossing) for crossing in run.crossings if crossing.parent == parent.place
    )
    below = frozenset(
        run.boundary(row.crossing) for row in rows if row.crossing and parent.place in row.ancestors
    )
    ways = {
        "The boundaries in the plan": plan & below if plan & direct else frozenset(),
        "All its subagents": direct if len(direct) > 1 else frozenset(),
        **{arrow(*edge): frozenset({edge}) for edge in sorted(direct)},
        "Every agent below it": below if below != direct else frozenset(),
    }
    return {name: edges for name, edges in ways.items() if edges}


if __name__ == "__main__":
    view(session.current())
