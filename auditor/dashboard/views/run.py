"""One run: when each thread worked, and how a parent's context grew and would grow."""

from collections.abc import Callable
from datetime import UTC, datetime

import streamlit as st
from msgspec.structs import replace

from auditor.dashboard import parts, session, show
from auditor.dashboard.charts import growth, timeline
from auditor.dashboard.opened import Opened, planned
from auditor.dashboard.threads import Strand, strands, threads_table
from auditor.model import Run, Thread
from auditor.replay.script import Edges
from auditor.savings.runs import unpack
from auditor.study.growth import Growth, Prompt
from auditor.study.intake import Entry
from gates.words import listed
from reports.numbers import count, seconds, tokens
from reports.wording.common import arrow

_ORDERS: dict[str, Callable[[Entry], float]] = {
    "Those with subagents": lambda entry: not entry.edges,
    "Most model calls": lambda entry: -entry.model_calls,
    "Most boundaries": lambda entry: -len(entry.edges),
    "Slowest": lambda entry: -(entry.wall_s or 0),
    "Earliest": lambda entry: entry.start_s or 0,
    "Latest": lambda entry: -(entry.start_s or 0),
}
_MOST_ROWS = 200


def view(opened: Opened) -> None:
    show.title("One run")
    if opened.study is None:
        parts.needs_traces("Drawing a run")
        return
    entries = opened.study.entries
    if not entries:
        show.info("There is no run: this audit rests on the description alone.")
        return
    index = _choose_run(opened, entries)
    run = unpack(entries[index].packed)
    rows = strands(run)
    show.header("Timeline", "a row for each thread: one agent's context window")
    if chart := timeline.draw(rows):
        show.figure(chart)
        if run.wall_s is not None and any(call.waited_s for call in run.calls()):
            show.notes(
                f"The audit counts {seconds(run.wall_s)} for this run, without the waits for a person."
            )
    else:
        show.info("The traces give no times for this run, so it has no timeline.")
    _context(opened, index, run, rows)
    show.header("Threads", "as logged")
    show.table(threads_table(rows[:_MOST_ROWS]))
    show.notes(
        f"And {count(len(rows) - _MOST_ROWS, 'more thread')}." if len(rows) > _MOST_ROWS else "",
        f"From {listed([opened.without_folder(file) for file in run.files], 3)}." if run.files else "",
    )


def _choose_run(opened: Opened, entries: list[Entry]) -> int:
    wide, narrow = st.columns([3, 1])
    with narrow:
        order = list(_ORDERS)[show.pick("List first", list(_ORDERS), opened.key("order"))]
    ranked = sorted(
        range(len(entries)), key=lambda index: (_ORDERS[order](entries[index]), -entries[index].model_calls)
    )
    with wide:
        labels = [opened.without_folder(_label(index, entries[index])) for index in ranked]
        return ranked[show.pick("Run", labels, opened.key("run", order))]


def _label(index: int, entry: Entry) -> str:
    facts = [count(entry.model_calls, "model call"), seconds(entry.wall_s) if entry.wall_s else ""]
    if entry.start_s and 0 < entry.start_s < 2**37:
        facts.append(f"{datetime.fromtimestamp(entry.start_s, UTC):%Y-%m-%d %H:%M} UTC")
    return " · ".join(filter(None, [f"Run {index + 1:,}", *facts, entry.id]))


def _context(opened: Opened, index: int, run: Run, rows: list[Strand]) -> None:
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
    if options := _ways_to_inline(run, rows, row, planned(opened.audit())):
        with right:
            key = opened.key("inline", index, row.place, len(options))
            edges = list(options.values())[show.pick("Compare with inlining", list(options), key)]
    grown = opened.growth(index, row.place, edges)
    if grown.real:
        _growth(grown, row.thread, inlines=bool(edges))
    else:
        show.info("The traces do not give the size of each request in this thread.")


def _growth(grown: Growth, thread: Thread, *, inlines: bool) -> None:
    inlined = grown.inlined if grown.inlined != grown.real else []
    show.figure(growth.draw(replace(grown, inlined=inlined), thread.agent))
    compactions = sum(call.compacted for call in thread.calls)
    compacted = f"; {count(compactions, 'compaction')}" if compactions else ""
    show.lines(
        f"As it ran: {_sizes(grown.real)}{compacted}.",
        f"Inlined (estimated): {_sizes(inlined)}." if inlined else "",
    )
    if inlined:
        show.notes("Inlined, it writes no briefs, but it carries its subagents' instructions and reading.")
    elif not grown.inlined:
        show.info("With that inlined, this thread is itself merged into an earlier one. Choose that thread.")
    elif inlines:
        show.info("Inlining cannot be replayed here: the subagents' logs are missing or lack sizes.")
    if forced := sum(prompt.is_compaction for prompt in inlined):
        show.warning("It would overflow the context window.", f"That forces {count(forced, 'compaction')}.")


def _ways_to_inline(run: Run, rows: list[Strand], parent: Strand, plan: Edges) -> dict[str, Edges]:
    """The likeliest to be wanted comes first."""
    direct = frozenset(run.boundary(each) for each in run.crossings if each.parent == parent.place)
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


def _sizes(prompts: list[Prompt]) -> str:
    largest, total = max(prompt.tokens for prompt in prompts), sum(prompt.tokens for prompt in prompts)
    return (
        f"{count(len(prompts), 'request')}, the largest of {tokens(largest, digits=3)} tokens, "
        f"{tokens(total, digits=3)} in all"
    )


if __name__ == "__main__":
    view(session.current())
