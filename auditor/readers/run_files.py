"""Maintain the indices into `Run.files` by which calls and crossings name their file."""

from collections.abc import Iterable

from auditor.model import Crossing, ModelCall, Run, Stated, ToolCall


def set_file(file: int, calls: Iterable[ModelCall], loose_tools: Iterable[ToolCall] = ()) -> None:
    """Set `file`, an index into `Run.files`, on the calls, their tool calls and `loose_tools`.

    `loose_tools` are tool calls that no model call asked for. The index is known only when the run is
    assembled.
    """
    for tool in loose_tools:
        tool.file = file
    for call in calls:
        call.file = file
        for tool in call.tools:
            tool.file = file


def keep_own_files(run: Run, also: Iterable[int] = ()) -> Run:
    """Reduce `run.files` to the files that the run refers to, and those in `also`, and renumber them."""
    tools = (tool for thread in run.threads for tool in thread.tool_calls())
    placed: list[ModelCall | ToolCall | Crossing | Stated] = [
        *run.calls(),
        *tools,
        *run.crossings,
        *run.stated,
    ]
    index = {
        file: position for position, file in enumerate(sorted({item.file for item in placed}.union(also)))
    }
    run.files = [run.files[file] for file in index]
    for item in {id(item): item for item in placed}.values():
        item.file = index[item.file]
    return run
