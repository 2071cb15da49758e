"""How long the app takes to answer a what-if, from the click to the finished page.

    python -m benchmarks.what_if [--runs N] [--agents N] [TRACES...]

It drives the real app without a browser, and exits with 1 if an answer takes over a second.
Each change is new, so none is answered from a cache.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streamlit.testing.v1 import AppTest

from auditor.dashboard.opened import Opened
from auditor.dashboard.opening import open_inputs
from auditor.dashboard.server import LAUNCHER
from auditor.dashboard.session import script
from benchmarks.made_up_system import agent_names, write_traces

TARGET_S = 1.0


def changes(app: AppTest) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield the name of each what-if, with a function that sets the app's widgets for it."""

    def press(label: str) -> object:
        return next(button for button in app.button if button.label == label).click()

    def widget(kind: str, key: str, at: int = 0) -> Any:
        return [element for element in getattr(app, kind) if repr(key) in element.key][at]

    def flip(key: str, at: int = 0) -> object:
        return widget("checkbox", key, at).set_value(not widget("checkbox", key, at).value)

    def swap() -> object:
        box = widget("selectbox", "model", 1)
        return box.set_value(next(model for model in reversed(box.options) if model != box.value))

    def add() -> object:
        widget("multiselect", "agents").set_value(widget("multiselect", "agents").options[:1])
        widget("text_input", "value").set_value("1h")
        return press("Add")

    def type_in(key: str, value: str) -> object:
        return widget("text_input", key).set_value(value)

    yield "Tick or untick a boundary", lambda: flip("tick")
    yield "Another boundary", lambda: flip("tick", -1)
    yield "Tick or untick a change", lambda: flip("change", -1)
    yield "Add a change", add
    yield "Swap a model", swap
    yield "Tick every boundary", lambda: press("All")
    yield "Set the monthly volume", lambda: type_in("volume", "12345")
    yield "Back to the roadmap", lambda: press("Back to the roadmap")
    yield "Raise the compression line", lambda: type_in("compression_ratio", "1000")
    yield "Raise the tokens that always pass", lambda: type_in("any_ratio_kept_out_tokens", "1000000")


def measure(opened: Opened) -> float:
    """Make each what-if in the app, print its wall and CPU time, and return the slowest wall time."""
    app = AppTest.from_file(LAUNCHER, default_timeout=600)
    app.session_state["audit"] = opened
    app.session_state["arguments_tried"] = True
    app.run().switch_page(str(script("what_if"))).run()
    slowest_s = 0.0
    print(f"{'Change':36}{'Wall':>8}{'CPU':>8}")
    for name, change in changes(app):
        before = opened.what_if
        change()
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        app.run()
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        if app.exception or opened.what_if == before:
            sys.exit(f"{name}: the app did not make the change.")
        print(f"{name:36}{wall_s:6.2f} s{cpu_s:6.2f} s")
        slowest_s = max(slowest_s, wall_s)
    return slowest_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", help="in place of the made-up system")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--agents", type=int, default=6)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        made_up = Path(folder) / "traces.jsonl"
        traces = given.traces or [str(write_traces(made_up, agent_names(given.agents), given.runs))]
        opened = open_inputs(traces, [])
    totals = opened.original.totals
    print(f"{totals.runs:,} runs, {totals.model_calls:,} model calls, {len(opened.original.agents)} agents")
    slowest_s = measure(opened)
    print(f"The slowest took {slowest_s:.2f} s; the target is {TARGET_S:g} s.")
    sys.exit(slowest_s > TARGET_S)


if __name__ == "__main__":
    main()
