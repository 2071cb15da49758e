"""The replay against real refactors and twins, the backtest, and the repair of output counts.

python -m benchmarks.accuracy CORPUS
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from msgspec.structs import replace

import auditor
from auditor.model import Run
from auditor.replay.learn.fits import fit
from benchmarks.read_runs import read_runs
from reports.wording.savings import word_finding

FIGURES = ("model_calls", "tokens", "cost_usd", "wall_s")


def real_pairs(corpus: Path) -> None:
    """Print predicted and measured cost ratios for real refactorings, as rows of `real_trials.toml`.

    Also print how often the range and the likely range of a collapse held the measured result.
    """
    inside = Counter[str]()
    for pair in map(json.loads, (corpus / "real" / "pairs.jsonl").read_text().splitlines()):
        files = [corpus / "real" / name for name in pair["files"]]
        plan = auditor.audit(files, collapse=pair["collapse"], changes=pair.get("change", ())).plan
        before_usd, after_usd = plan.before.cost_usd, plan.after.cost_usd
        assert before_usd and after_usd
        print(f"    [{after_usd / before_usd:.3f}, {pair['measured']}], # {files[0].parent.name}")
        for name in ("range", "likely") if pair["collapse"] else ():
            saved = getattr(plan.savings, name).cost_usd
            inside[name] += saved.low <= (1 - pair["measured"]) * before_usd <= saved.high
    print(f"Collapses inside each range: {dict(inside)}. {word_finding('collapse')}")


def twins(corpus: Path) -> None:
    """Print the replay's worst errors on corpus cases that also record the totals of the changed system."""
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in map(json.loads, (corpus / "cases.jsonl").read_text().splitlines()):
        if "collapse" not in case or "after" not in case["expect"]:
            continue
        files, changes = [corpus / file for file in case["files"]], case.get("args", [])[1::2]
        after = auditor.audit(files, collapse=case["collapse"], changes=changes).plan.after
        tokens = (after.input_tokens or 0) + (after.output_tokens or 0)
        predicted = dict(zip(FIGURES, (after.model_calls, tokens, after.cost_usd, after.wall_s), strict=True))
        kinds = sorted({change.partition(":")[0] for change in changes}) or ["collapse"]
        scenario = f"{Path(case['files'][0]).parent.name.partition('-')[0]}: {' and '.join(kinds)}"
        for name, real in case["expect"]["after"].items():
            if name in FIGURES:
                errors[scenario][name].append(abs((predicted[name] or 0) / real - 1))
    print("| Scenario | Pairs | Calls | Tokens | Cost | Time |\n|---" + "|--:" * 5 + "|")
    for scenario, by_figure in sorted(errors.items()):
        worst = " | ".join(f"{max(by_figure[name]):.1%}" for name in FIGURES)
        print(f"| {scenario} | {len(by_figure['tokens'])} | {worst} |")


def repair(runs: list[Run]) -> None:
    """Print the error of the estimate for placeholder output counts.

    The final counts of each half of the runs are hidden in turn, and estimated from the other half.
    """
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
    real_pairs(corpus)
    twins(corpus)


if __name__ == "__main__":
    main()
