"""Word the outcome of a check in a few sentences, with the change in dollars."""

from collections import defaultdict

from reports.check.document import CostPart, Result
from reports.check.words import signed_usd
from reports.numbers import usd

_MAIN_SHARE = 0.5  # a cause is named as the reason if it makes up this share of the change


def headline(
    results: list[Result],
    parts: list[CostPart],
    change_usd: float | None,
    month_usd: float | None,
    *,
    passed: bool,
) -> str:
    cost = results[0]
    failed = [result for result in results if result.status == "fail"]
    doubtful = [result for result in results if result.status == "inconclusive"]
    # Broken runs, or runs of another system, would explain the other results, so they come first.
    first = min(failed or doubtful or [cost], key=lambda result: result.name not in ("system", "outcomes"))
    if failed:
        outcome = "Failed"
    elif doubtful:
        outcome = (
            "Inconclusive, which fails only a strict check"
            if passed
            else "Inconclusive, which fails a strict check"
        )
    else:
        outcome = "Passed"
    sentences = [f"{outcome}.", first.sentence]
    if first is cost and change_usd and parts and cost.status != "inconclusive" and not cost.warmth:
        month = f", or {signed_usd(month_usd, digits=2)} a month" if month_usd else ""
        sentences.append(f"That is {signed_usd(change_usd)} a run{month}.")
        sentences += _main_cause(parts, change_usd) if change_usd > 0 else []
    if others := [result.title for result in failed if result is not first]:
        sentences.append(f"Also failed: {', '.join(others)}.")
    return " ".join(sentences)


def _main_cause(parts: list[CostPart], change_usd: float) -> list[str]:
    by_label = defaultdict(list)
    for part in parts:
        by_label[part.label].append(part)
    label, largest = max(by_label.items(), key=lambda item: sum(part.cost_usd for part in item[1]))
    cost_usd = sum(part.cost_usd for part in largest)
    if cost_usd < _MAIN_SHARE * change_usd:
        return []
    agents = largest[0].agent if len(largest) == 1 else f"{len(largest)} agents, most in {largest[0].agent}"
    return [f"The largest cause is {label} ({usd(cost_usd, digits=3)} in {agents})."]
