"""Helpers shared by the readers of coding agents' logs: check token counts, and build a run from threads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta

from auditor.model import Crossing, Gaps, ModelCall, Run, Thread
from auditor.readers.timing import time_run

ROOT_AGENT = "main"
MOST_CHARS_PER_TOKEN = 12  # no text has more, so an output count that implies more is a placeholder

_TOTAL_SLACK = 0.01

Count = Annotated[int, Meta(ge=0, le=10**12)]


def include_cache(call: ModelCall, file: str, gaps: Gaps) -> None:
    """Add the cached tokens to a call's input count if they exceed it, and record a gap.

    An input count below the cached count shows that the log left the cached tokens out of it.
    """
    cached_tokens = (call.cache_read_tokens or 0) + call.cache_write_tokens
    if call.input_tokens is not None and cached_tokens > call.input_tokens:
        call.input_tokens += cached_tokens
        reason = "a request has more cached tokens than input tokens, so they were added to its input"
        gaps.add("doubtful_records", file, reason, call.line)


def check_total(call: ModelCall, total_tokens: int | None, file: str, gaps: Gaps) -> None:
    """Add a gap if the call's input and output tokens differ by over 1% from the logged `total_tokens`."""
    counted_tokens = (call.input_tokens or 0) + (call.output_tokens or 0)
    if total_tokens and counted_tokens and abs(total_tokens - counted_tokens) > _TOTAL_SLACK * total_tokens:
        reason = "a request's input and output do not add up to its own total; they are billed as logged"
        gaps.add("doubtful_records", file, reason, call.line, code="counts_disagree")


@dataclass(eq=False)
class Node:
    """A thread with the crossings that leave it, each paired with its child's node (None if it has no log).

    `build_run` fills in the crossings' `parent` and `child` indices.
    """

    thread: Thread
    links: list[tuple[Crossing, "Node | None"]] = field(default_factory=list)


def build_run(
    run_id: str,
    files: list[str],
    tops: Iterable[Node],
    placed: set[Node],
    longest_run_s: Mapping[str, float] | None = None,
) -> Run:
    """Build a `Run` from the threads `tops`, root first, and all their descendants, and set its times.

    Threads in `placed` are skipped and new ones are added to it, which also cuts any cycle. `longest_run_s`
    maps a tool's name to the duration above which it is taken to have waited for a person.
    """
    run = Run(run_id, files, [])
    for top in tops:
        if top not in placed:
            _place(top, run, placed)
    run.crossings.sort(key=lambda crossing: crossing.start_s or 0.0)
    time_run(run, longest_run_s)
    return run


def _place(top: Node, run: Run, placed: set[Node]) -> None:
    """Append the threads and crossings of `top` and its descendants to the run, breadth first.

    Descendants in `placed`, the threads that are already in a run, are skipped. The rest are added to it.
    """
    first, queue = len(run.threads), [top]
    placed.add(top)
    for index, node in enumerate(queue, first):
        run.threads.append(node.thread)
        for crossing, child in node.links:
            crossing.parent = index
            run.crossings.append(crossing)
            if child is not None and child not in placed:
                placed.add(child)
                crossing.child = first + len(queue)
                queue.append(child)
