"""Time the program's start-up, and audits of systems with many agents.

    python -m benchmarks.shapes [--large]

`--large` adds 200 agents in 3,000 runs, which is a file of 580 MB and takes minutes.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.made_up_system import agent_names, write_traces
from benchmarks.measure import COMMAND, repeat

# Each shape is (the children of each agent, the number of agents, the number of runs).
SHAPES = [(6, 50, 3), (6, 500, 3), (500, 50, 3), (500, 500, 3), (1, 25, 3), (1, 250, 3), (6, 200, 300)]
LARGE = (6, 200, 3_000)


def main() -> None:
    print("| Command | Wall, s | CPU, s | Memory, MB |\n|---|--:|--:|--:|")
    for argument in ("--help", "demo"):
        print(f"| `{argument}` | {repeat([COMMAND, argument], rounds=9).cells()} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for fan_out, agents, runs in [*SHAPES, LARGE] if "--large" in sys.argv else SHAPES:
            path = write_traces(Path(folder, "traces.jsonl"), agent_names(agents), runs, fan_out)
            audit = repeat([COMMAND, "audit", path, "--format", "json"], rounds=3 if runs < 100 else 1)
            shape = "in a chain" if fan_out == 1 else "under one parent" if fan_out >= agents else "in a tree"
            print(f"| {agents} agents {shape}, {runs:,} runs | {audit.cells()} |", flush=True)


if __name__ == "__main__":
    main()
