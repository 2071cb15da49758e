"""The threads of a run in reading order: each child under its parent."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from auditor.dashboard.runs import priced
from auditor.model import Crossing, Run, Thread
from auditor.replay.bill import Ledger
from gates.words import listed
from reports.numbers import UNKNOWN, tokens
from reports.wording.common import Table

OUTCOMES = {
    "ok": "ok",
    "error": "failed",
    "limit": "hit a limit",
    "interrupted": "interrupted",
    "unfinished": "unfinished",
}


class ThreadRow(NamedTuple):
    name: str  # numbered, where its agent has several threads
    thread: Thread
    place: int | None  # the index in `Run.threads`; None for a child that left no log
    crossing: Crossing | None  # the crossing that started this thread; None for a root
    ancestors: tuple[int, ...]
    depth: int  # a stage or a handoff follows its parent, and is no deeper


def strands(run: Run) -> list[ThreadRow]:
    """Return a row for each of the run's threads, depth first, including children that left no log."""
    children = defaultdict(list)
    for crossing in run.crossings:
        child = Thread(crossing.agent) if crossing.child is None else run.threads[crossing.child]
        children[crossing.parent].append((child, crossing))
    entered = {crossing.child for crossing in run.crossings}
    waiting = [
        ThreadRow(thread.agent, thread, index, None, (), 0)
        for index, thread in reversed(list(enumerate(run.threads)))
        if index not in entered
    ]
    rows = []
    while waiting:
        rows.append(row := waiting.pop())
        if row.place is not None:
            for child, crossing in reversed(children[row.place]):
                depth = row.depth + (crossing.kind in ("call", "fork"))
                waiting.append(
                    ThreadRow(
                        child.agent, child, crossing.child, crossing, (*row.ancestors, row.place), depth
                    )
                )
    return _numbered(rows)


def threads_table(rows: Sequence[ThreadRow], ledgers: Sequence[Ledger]) -> Table:
    """Return a table of a run's threads with their usage. `ledgers` are in the order of the run's threads."""
    head = ["Thread", "Started by", "Ended", "Models", "Model calls", "Tool calls", "Tokens in", "Tokens out"]
    names = {row.place: row.name for row in rows}
    cells = [[row.name, *_start_and_end(row, names), *_work(row), _cost(row, ledgers)] for row in rows]
    return Table([*head, "Cost"], cells, (4, 5, 6, 7, 8))


def _cost(row: ThreadRow, ledgers: Sequence[Ledger]) -> str:
    if row.place is None:
        return UNKNOWN
    return priced(ledgers[row.place].known_cost_usd, is_partial=bool(ledgers[row.place].unpriced_calls))


def _numbered(rows: list[ThreadRow]) -> list[ThreadRow]:
    threads, seen = Counter(row.name for row in rows), Counter[str]()
    numbered = []
    for row in rows:
        seen[row.name] += 1
        numbered.append(row._replace(name=f"{row.name} ({seen[row.name]})") if threads[row.name] > 1 else row)
    return numbered


def _start_and_end(row: ThreadRow, names: dict[int | None, str]) -> list[str]:
    if row.crossing is None:
        return ["the harness" if row.thread.housekeeping else "", ""]
    how = row.crossing.kind + (", in the background" if row.crossing.background else "")
    return [f"{names[row.crossing.parent]} ({how})", OUTCOMES[row.crossing.outcome]]


def _work(row: ThreadRow) -> list[str]:
    if row.place is None:
        return ["left no log", *[UNKNOWN] * 4]
    calls = row.thread.calls
    return [
        listed(sorted({call.model for call in calls if call.model}), 2),
        f"{len(calls):,}",
        f"{sum(1 for _ in row.thread.tool_calls()):,}",
        _sum([None if call.estimated else call.input_tokens for call in calls], is_whole=True),
        _sum(
            [None if call.estimated else call.output_tokens for call in calls],
            is_whole=all(call.output_final for call in calls),
        ),
    ]


def _sum(counts: list[int | None], *, is_whole: bool) -> str:
    """Format the sum of the known token counts, with "at least" if any is missing or not `is_whole`."""
    logged = [size for size in counts if size is not None]
    if counts and not logged:
        return UNKNOWN
    return ("" if is_whole and len(logged) == len(counts) else "at least ") + tokens(sum(logged), exact=True)
