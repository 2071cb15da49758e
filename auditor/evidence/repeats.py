"""Find tool calls that another thread of the run had already made, with the same result."""

from collections import defaultdict

from msgspec import Struct

from auditor.model import Crossing, Run, ToolCall


class Repeat(Struct, frozen=True, gc=False):
    """A tool call that repeats the work of another thread."""

    thread: int  # index into Run.threads
    call: int  # index into that thread's calls
    tool: ToolCall
    first_thread: int  # the index of another thread that made the same tool call earlier
    # The parent had made the call before it started this child, and had not compacted since.
    held_by_parent: bool


def repeats(run: Run) -> list[Repeat]:
    """Return the tool calls that another thread had already made with the same arguments and result.

    Equal arguments suffice if results are not logged. Failed calls never count.
    """
    if len(run.threads) < 2:
        return []
    calls_by_key: dict[tuple[str, int, int | None], list[tuple[float, int, int, ToolCall]]] = defaultdict(
        list
    )
    for index, thread in enumerate(run.threads):
        for at, call in enumerate(thread.calls):
            for tool in call.tools:
                if tool.role == "work" and tool.arguments_print is not None and tool.outcome != "error":
                    key = (tool.name, tool.arguments_print, tool.result_print)
                    calls_by_key[key].append((tool.start_s or call.end_s or 0.0, index, at, tool))
    into = {crossing.child: crossing for crossing in run.crossings}
    repeated = []
    for same in calls_by_key.values():
        if len(same) < 2:
            continue
        if all(entry[0] for entry in same):
            same.sort(key=lambda entry: entry[:3])
        else:
            same.sort(key=lambda entry: _call_order(entry[1], entry[2], run, into))
        first_thread = same[0][1]
        first_made_at: dict[int, int] = {}
        last_made_at: dict[int, int] = {}
        for _, index, at, tool in same:
            if len(last_made_at) > (index in last_made_at):
                crossing, held = into.get(index), False
                if crossing and crossing.parent in last_made_at:
                    end = None if crossing.asked_at is None else crossing.asked_at + 1
                    since = run.threads[crossing.parent].calls[last_made_at[crossing.parent] + 1 : end]
                    in_time = end is None or first_made_at[crossing.parent] < end
                    held = in_time and not any(call.compacted for call in since)
                other = first_thread if first_thread != index else next(t for t in last_made_at if t != index)
                repeated.append(Repeat(index, at, tool, other, held))
            first_made_at.setdefault(index, at)
            last_made_at[index] = at
    return sorted(repeated, key=lambda repeat: (repeat.thread, repeat.call))


def _call_order(thread: int, call: int, run: Run, into: dict[int | None, Crossing]) -> list[int]:
    """Return a sort key for calls without times: a child's calls follow the call that asked for it.

    `thread` and `call` are indices, and `into` maps a thread's index to the crossing that started it.
    """
    path = [call, thread]
    while crossing := into.get(thread):
        thread = crossing.parent
        path += [len(run.threads[thread].calls) if crossing.asked_at is None else crossing.asked_at, thread]
    return path[::-1]
