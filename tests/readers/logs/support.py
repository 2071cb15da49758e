"""Writes small logs, reads them back, and checks what must hold of every run."""

import json
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from benchmarks.read_runs import read_runs

FIXTURES = Path(__file__).parents[3] / "fixtures" / "logs"
START_S = datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()


def stamp(second):
    moment = datetime.fromtimestamp(START_S + second, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write(folder, files):
    """A list is written as JSON Lines, and anything else as one document."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        records = content if isinstance(content, list) else [content]
        path.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records))
    return folder


def read(folder, files=None):
    runs, gaps = read_runs([write(folder, files or {})])
    for run in runs:
        assert_sound(run)
    return runs, list(gaps)


def only_run(folder, files=None):
    runs, gaps = read(folder, files)
    assert gaps == []
    (run,) = runs
    return run


def inputs(thread):
    return [call.input_tokens for call in thread.calls]


def totals(*runs):
    calls = [call for run in runs for call in run.calls() if not call.remainder]
    return len(calls), sum(c.input_tokens or 0 for c in calls), sum(c.output_tokens or 0 for c in calls)


def without_places(runs):
    runs = msgspec.msgpack.decode(msgspec.msgpack.encode(runs), type=list[type(runs[0])])
    for run in runs:
        run.files = []
        tools = [tool for thread in run.threads for tool in thread.tool_calls()]
        for item in (*run.calls(), *tools, *run.crossings, *run.stated):
            item.file = item.line = 0
    return runs


def assert_sound(run):
    children = [crossing.child for crossing in run.crossings if crossing.child is not None]
    assert len(children) == len(set(children))
    assert run.wall_s is None or run.wall_s >= 0
    calls = list(run.calls())
    assert len(calls) == len(set(map(id, calls)))
    for call in calls:
        assert call.file < len(run.files)
        assert call.waited_s >= 0
    for crossing in run.crossings:
        parent = run.threads[crossing.parent]
        assert crossing.agent
        if crossing.child is not None:
            assert crossing.parent < crossing.child
            assert run.threads[crossing.child].agent == crossing.agent
        if crossing.tool_at is not None:
            assert parent.calls[crossing.asked_at].tools[crossing.tool_at].role == "delegate"
        if crossing.returned_at is not None:
            assert (crossing.asked_at or 0) <= crossing.returned_at < len(parent.calls)
