"""A whole audit of Claude Code logs and of their pack, beside ccusage and beside merely decoding them.

    python -m benchmarks.claude_logs PATH/TO/ccusage FOLDER...

Each folder has a `projects` folder of logs in it. The commands take turns, to meet the same load.
"""

import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec

from benchmarks.measure import COMMAND, measure, typical

ROUNDS = 9


class Usage(msgspec.Struct, gc=False):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None


class Line(msgspec.Struct, gc=False):
    timestamp: str | None = None
    message: Message | None = None


def decode(path: Path) -> int:
    return len(msgspec.json.Decoder(Line).decode_lines(path.read_bytes()))


def compare(ccusage: str, folder: Path, home: str) -> None:
    """Time each command on the logs in `folder`, and print a table row for each. `home` is scratch space.

    Exit with an error if our token total differs from ccusage's.
    """
    scratch = {**os.environ, "HOME": home, "CLAUDE_CONFIG_DIR": str(folder.resolve())}
    pack = Path(home, "runs.parquet")
    packing = measure([COMMAND, "pack", folder, "--output", pack], scratch)  # it fills the caches too
    commands = {
        "audit of the logs": ([COMMAND, "audit", folder, "--format", "json"], None),
        "audit of the pack": ([COMMAND, "audit", pack, "--format", "json"], None),
        "ccusage": ([ccusage, "claude", "daily", "--offline", "--json", "--mode", "calculate"], scratch),
        "decoding only": ([sys.executable, "-m", "benchmarks.claude_logs", "--decode", folder], None),
    }
    rounds = [{name: measure(*command) for name, command in commands.items()} for _ in range(ROUNDS)]
    found = {name: typical([timings[name] for timings in rounds]) for name in commands}
    theirs = json.loads(found["ccusage"].output)["totals"]
    for name in ("audit of the logs", "audit of the pack"):
        ours = json.loads(found[name].output)["totals"]
        if ours["input_tokens"] + ours["output_tokens"] != theirs["totalTokens"]:
            sys.exit(f"The totals differ: {ours} and {theirs}")
    found[f"packing, once, to {pack.stat().st_size / 1e6:.1f} MB"] = packing
    megabytes = sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6
    for name, measured in found.items():
        ratio = measured.wall_s / found["ccusage"].wall_s
        print(f"| {megabytes:,.0f} MB | {name} | {measured.cells()} | {ratio:.2f} |", flush=True)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if sys.argv[1] == "--decode":
        with ProcessPoolExecutor() as pool:
            print(sum(pool.map(decode, Path(sys.argv[2]).rglob("*.jsonl"), chunksize=100)))
        return
    print(
        "| Logs | Command | Wall, s | CPU, s | Memory, MB | Wall, to ccusage's |\n|---|---|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as home:
        for folder in sys.argv[2:]:
            compare(sys.argv[1], Path(folder), home)


if __name__ == "__main__":
    main()
