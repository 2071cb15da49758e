"""The replay against twins, the backtest, and the repair of output counts.

python -m benchmarks.accuracy CORPUS
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

import auditor
from auditor.model import Run
from auditor.readers.collect import read_runs
from auditor.replay.learn.fits import fit

FIGURES = ("model_calls", "tokens", "cost_usd", "wall_s")


def twins(corpus: Path) -> None:
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in map(json.loads, (corpus / "cases.jsonl").read_text().splitlines()):
        if "collapse" not in case:
            continue
        after = auditor.audit([corpus / each for each in case["files"]], collapse=case["collapse"]).plan.after
        tokens = (after.input_tokens or 0) + (after.output_tokens or 0)
        predicted = dict(zip(FIGURES, (after.model_calls, tokens, after.cost_usd, after.wall_s), strict=True))
        scenario = Path(case["files"][0]).parent.name.partition("-")[0]
        for name, real in case["expect"]["after"].items():
            if name in FIGURES:
                errors[scenario][name].append(abs((predicted[name] or 0) / real - 1))
    print("| Scenario | Pairs | Calls | Tokens | Cost | Time |\n|---" + "|--:" * 5 + "|")
    for scenario, its in sorted(errors.items()):
        worst = " | ".join(f"{max(its[name]):.1%}" for name in FIGURES)
        print(f"| {scenario} | {len(its['tokens'])} | {worst} |")


def repair(runs: list[Run]) -> None:
    """Final counts are hidden in one half of the runs, and estimated from the other half."""
    real = estimated = calls = 0
    for half in (0, 1):
        fits = fit(runs[1 - half :: 2])
        for call in (call for run in runs[half::2] for call in run.calls()):
            if call.output_final and call.output_tokens and call.output_chars:
                calls, real = calls + 1, real + call.output_tokens
                estimated += fits.output_tokens(replace(call, output_tokens=1, output_final=False))
    print(f"Repair of {calls:,} hidden output counts: their sum is off by {estimated / real - 1:+.1%}.")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    corpus = Path(sys.argv[1])
    logs = corpus / "public" / "claude-code"
    print(auditor.audit(logs).backtest.sentence)
    repair(read_runs([logs])[0])
    twins(corpus)


if __name__ == "__main__":
    main()
