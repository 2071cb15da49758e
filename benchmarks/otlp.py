"""Time the whole audit of one OTLP file, compared with merely decoding that file with msgspec.

    python -m benchmarks.otlp [MEGABYTES]

The file is the demo's traces over and over, with new ids and times, and with 200 runs under way at once.
"""

import json
import lzma
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.measure import COMMAND, repeat

DEMO = Path(__file__).parents[1] / "fixtures" / "demo" / "traces.jsonl.xz"
RUNS_AT_ONCE = 200
SPANS_A_LINE = 64
CONTENT = ("messages", "instructions", "arguments", "result")
DECODE = "import sys, msgspec\nfor line in open(sys.argv[1], 'rb', 1 << 20): msgspec.json.decode(line)"

Span = dict[str, Any]


def demo_spans(content: bool) -> list[Span]:
    """Return the demo's spans. Without `content`, the attributes that hold text are removed."""
    with lzma.open(DEMO) as lines:
        resources = [resource for line in lines for resource in json.loads(line)["resourceSpans"]]
    spans = [span for resource in resources for scope in resource["scopeSpans"] for span in scope["spans"]]
    for span in spans if not content else ():
        span["attributes"] = [entry for entry in span["attributes"] if not entry["key"].endswith(CONTENT)]
    return spans


def moved(span: Span, later_s: int, **ids: str) -> Span:
    """Return a copy of the span that is `later_s` seconds later, and has the given ids."""
    times = {key: str(int(span[key]) + later_s * 10**9) for key in ("startTimeUnixNano", "endTimeUnixNano")}
    return span | times | ids


def interleaved(spans: list[Span], size_bytes: int) -> Iterator[Span]:
    """Yield about `size_bytes` of copies of the spans, with the spans of many runs interleaved."""
    copies = max(size_bytes // len(json.dumps(spans)), 1)
    at_once = RUNS_AT_ONCE // len({span["traceId"] for span in spans})
    by_trace: dict[str, list[Span]] = {}
    for span in spans:
        by_trace.setdefault(span["traceId"], []).append(span)
    for first in range(0, copies, at_once):
        for position in range(max(map(len, by_trace.values()))):
            for number in range(first, min(first + at_once, copies)):
                for trace, trace_spans in by_trace.items():
                    for span in trace_spans[position : position + 1]:
                        yield moved(span, number * 60, traceId=f"{number + 1:08x}"[::-1] + trace[8:])


def one_long_run(spans: list[Span], calls: int) -> Iterator[Span]:
    """Yield the spans of one run, in which the demo's lead repeats its first call and tool `calls` times."""
    root = next(span for span in spans if not span.get("parentSpanId"))
    own = sorted(
        (span for span in spans if span.get("parentSpanId") == root["spanId"]),
        key=lambda span: int(span["startTimeUnixNano"]),
    )
    for number in range(calls):
        for index, span in enumerate(own[:2]):
            yield moved(span, number, spanId=f"f{2 * number + index:015x}")
    yield root | {"endTimeUnixNano": moved(root, calls)["endTimeUnixNano"]}


def write(path: Path, spans: Iterable[Span]) -> None:
    left = iter(spans)
    with path.open("w") as file:
        while some := list(islice(left, SPANS_A_LINE)):
            file.write(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": some}]}]}) + "\n")


def main() -> None:
    size_bytes = int(sys.argv[1] if len(sys.argv) > 1 else 2000) * 10**6
    full, bare = demo_spans(content=True), demo_spans(content=False)
    inputs = {
        "with content, a tenth": interleaved(full, size_bytes // 10),
        "with content": interleaved(full, size_bytes),
        "content off": interleaved(bare, size_bytes // 10),
        "one run of 1,000 calls": one_long_run(bare, 1000),
        "one run of 10,000 calls": one_long_run(bare, 10_000),
    }
    print("| Input | MB | Decoding, s | Audit, s | CPU, s | Memory, MB | Wall, to decoding |")
    print("|---" + "|--:" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "traces.jsonl")
        for name, spans in inputs.items():
            write(path, spans)
            floor = repeat([sys.executable, "-c", DECODE, path])
            audit = repeat([COMMAND, "audit", path, "--format", "json"])
            size = f"{path.stat().st_size / 1e6:.0f}"
            ratio = audit.wall_s / floor.wall_s
            print(f"| {name} | {size} | {floor.wall_s:.2f} | {audit.cells()} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
