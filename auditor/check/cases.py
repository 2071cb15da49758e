"""Whether the two sides ran the same cases of the same system."""

import math

from auditor.check import measures
from auditor.check.pairing import Sample, runs_in, unpaired
from auditor.check.priced import PricedRun
from auditor.check.verdict import judge
from gates.words import briefly
from reports.check.document import Pairing, Result, Status
from reports.check.words import step
from reports.numbers import count


def same_system(before: list[PricedRun], after: list[PricedRun], sample: Sample) -> list[Result]:
    """On the same cases, new names may be a rewrite."""
    old, new = ({each.agent for run in side for each in run.record.agents} for side in (before, after))
    if not old or not new or old & new or (sample.paired and min(len(old), len(new)) == 1):
        return []
    shared = "no agent" if sample.paired else "no agent and no case"
    sentence = f"The baseline may be of another system: the two sides have {shared} in common."
    details = [
        f"The baseline has {briefly(sorted(old))}; these runs have {briefly(sorted(new))}.",
        "Check the two paths. If all agents were renamed, save a new baseline.",
    ]
    return [Result("system", "Same system", "inconclusive" if sample.paired else "fail", sentence, details)]


def cases(
    pairing: Pairing, before: list[PricedRun], after: list[PricedRun], sample: Sample, limit: float
) -> list[Result]:
    """A case that did not run may be the one that got dear, and so may a run that belongs to no case."""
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
    if whole and whole.estimate and judge(whole.estimate, math.log1p(limit)).status == "fail":
        status = "fail"
        sentences.append(f"Over all runs, cost per run changed by {step(whole.shown.change, 'usd')}.")
    elif pairing.by:
        sentences.append("Only the cases on both sides are compared.")
    details = [f"Missing: {name}" for name in pairing.missing] + [f"Added: {name}" for name in pairing.added]
    details += [f"No case: run {run.record.id}" for run in nameless]
    return [Result("cases", "Cases", status, " ".join(sentences), details)]


def strays(pairing: Pairing, after: list[PricedRun], sample: Sample) -> list[PricedRun]:
    """The runs that pairing left out for want of a case."""
    if pairing.by not in ("case", "prompt"):
        return []
    compared = {run.record.id for run in runs_in(sample.after)}
    return [run for run in after if run.record.id not in compared and getattr(run.record, pairing.by) is None]
