"""Check that the baseline and the new runs are of the same system and the same eval cases."""

import math

from auditor.check import measures
from auditor.check.jackknife import Estimate
from auditor.check.pairing import Sample, runs_in, unpaired
from auditor.check.priced import PricedRun
from auditor.check.verdict import judge
from gates.words import briefly
from reports.check.document import Pairing, Result, Status
from reports.check.words import step
from reports.numbers import count

_STRAY_FACTOR = 3  # a run is expensive above this multiple of the baseline's most expensive run


def same_system(before: list[PricedRun], after: list[PricedRun], sample: Sample) -> list[Result]:
    """Return one result if the baseline's runs (`before`) may be of another system, and else an empty list.

    The sign is too few agent names in common with `after`; one, such as `main`, proves nothing. The result
    fails if the tasks differ too, and is otherwise inconclusive, since new names on the same cases may be a
    rewrite. `sample` says whether the eval cases were paired.
    """
    old, new = ({agent.agent for run in side for agent in run.record.agents} for side in (before, after))
    fewest, shared = min(len(old), len(new)), old & new
    same_tasks = sample.paired and not _all_differ(before, after, "prompt")
    if (
        not fewest
        or len(shared) > 1
        or (sample.paired and (shared or fewest == 1))
        or (shared and fewest <= 2)
    ):
        return []
    other_tasks = _all_differ(before, after, "case") if shared else not same_tasks
    agents = f"only the agent {min(shared)}" if shared else "no agent"
    tasks = f" and no {'prompt' if sample.paired else 'case'}" if other_tasks else ""
    sentence = f"The baseline may be of another system: the two sides have {agents}{tasks} in common."
    details = [
        f"The baseline has {briefly(sorted(old))}; these runs have {briefly(sorted(new))}.",
        "Check the two paths. If all agents were renamed, save a new baseline.",
    ]
    return [Result("system", "Same system", "fail" if other_tasks else "inconclusive", sentence, details)]


def _all_differ(before: list[PricedRun], after: list[PricedRun], key: str) -> bool:
    """Whether every run has the field `key`, and no value of it occurs both before and after."""
    old, new = ({getattr(run.record, key) for run in side} for side in (before, after))
    return None not in old | new and not old & new


def cases(
    pairing: Pairing, before: list[PricedRun], after: list[PricedRun], sample: Sample, limit: float
) -> list[Result]:
    """Return one result that lists missing and added eval cases and runs with no case, or else an empty list.

    Their runs are left out of the paired `sample`, so they may hide a rise in cost. Missing cases and runs
    with no case make the result inconclusive. With the latter, it fails if the cost per run over all runs
    rose by more than `limit`, a fraction.
    """
    nameless = strays(pairing, after, sample)
    if not pairing.added and not pairing.missing and not nameless:
        return []
    status: Status = "inconclusive" if pairing.missing or nameless else "pass"
    sentences = []
    if pairing.added or pairing.missing:
        sentences.append(f"{count(len(pairing.missing), 'case')} missing and {len(pairing.added):,} added.")
    if nameless:
        sentences.append(f"No case is named for {count(len(nameless), 'run')}.")
    whole = measures.cost(unpaired(before, after)) if nameless else None
    if whole and whole.estimate and _is_over(whole.estimate, before, nameless, limit):
        status = "fail"
        sentences.append(f"Over all runs, cost per run changed by {step(whole.shown.change, 'usd')}.")
    elif pairing.by:
        sentences.append("Only the cases on both sides are compared.")
    details = [f"Missing: {name}" for name in pairing.missing] + [f"Added: {name}" for name in pairing.added]
    details += [f"No case: run {run.record.id}" for run in nameless]
    return [Result("cases", "Cases", status, " ".join(sentences), details)]


def _is_over(whole: Estimate, before: list[PricedRun], nameless: list[PricedRun], limit: float) -> bool:
    """Whether cost per run rose by more than `limit`, a fraction. `whole` is its log ratio over all runs.

    A few expensive runs can make the interval too wide to tell. So a measured rise above the limit also
    counts if the expensive runs with no eval case (in `nameless`) alone cost more than `limit` times the bill
    of the baseline's runs, `before`.
    """
    threshold_usd = _STRAY_FACTOR * max(run.cost_usd or 0.0 for run in before)
    expensive_usd = sum(run.cost_usd for run in nameless if run.cost_usd and run.cost_usd > threshold_usd)
    alone = expensive_usd > limit * sum(run.cost_usd or 0.0 for run in before)
    log_limit = math.log1p(limit)
    return judge(whole, log_limit).status == "fail" or (alone and whole.change > log_limit)


def strays(pairing: Pairing, after: list[PricedRun], sample: Sample) -> list[PricedRun]:
    """Return the new runs (`after`) that are not in `sample` because they lack the key used for pairing.

    That key is the eval case's id or the first prompt. With any other pairing, or none, the list is empty.
    """
    if pairing.by not in ("case", "prompt"):
        return []
    compared = {run.record.id for run in runs_in(sample.after)}
    return [run for run in after if run.record.id not in compared and getattr(run.record, pairing.by) is None]
