"""Find cases whose cost changed far more than the others'. An interval would take them for noise."""

import math
from statistics import fmean, stdev

from auditor.check.measures import case_means
from auditor.check.pairing import Sample, case_name
from reports.check.document import Mover

# Real repeats of a task do differ twentyfold, but only among tasks that all vary widely.
_SUSPECT = math.log(3)
_CERTAIN, _CERTAIN_SPREADS = math.log(30), 8
_STEADY_SPREADS = 50
_FEWEST_OTHERS = 4
_FEWEST_UNPAIRED, _BEYOND_DEAREST = 10, math.log(10)
_FLUKE_FACTOR = 5


def runaways(sample: Sample, limit: float) -> list[Mover]:
    """Return the eval cases whose cost rose so far beyond the others' that it is not noise, largest first.

    A case must have at least tripled, and more where the others vary widely. The list is empty unless those
    cases alone raise the bill by more than `limit`, a fraction.
    """
    if not sample.paired:
        return _unpaired_runaways(sample, limit)
    moves = [move for move in case_moves(sample) if move.before_usd and move.after_usd]
    logs = [math.log(move.after_usd / move.before_usd) for move in moves]
    others = [log_ratio for log_ratio in logs if log_ratio < _SUSPECT]
    if len(others) < 2:
        return []
    spread = stdev(others)
    threshold = max(_SUSPECT, _CERTAIN_SPREADS * spread, min(_CERTAIN, _STEADY_SPREADS * spread))
    if len(others) < _FEWEST_OTHERS:  # their spread says little
        threshold = max(_CERTAIN, _STEADY_SPREADS * spread)
    found = [move for move, log_ratio in zip(moves, logs, strict=True) if log_ratio >= threshold]
    bill_usd = sum(move.before_usd for move in moves)
    if min(_rise_usd(found), _rise_usd(moves)) <= limit * bill_usd:
        return []
    return sorted(found, key=lambda move: move.before_usd - move.after_usd)


def _unpaired_runaways(sample: Sample, limit: float) -> list[Mover]:
    """Return the unpaired cases that cost far more than the baseline's most expensive case.

    Return none unless those cases alone raise the bill by more than `limit`.
    """
    before, after = (case_means(side, lambda run: run.cost_usd) for side in (sample.before, sample.after))
    logs = [math.log(cost_usd) for cost_usd in before if cost_usd]
    if len(logs) < _FEWEST_UNPAIRED or fmean(after) <= (1 + limit) * fmean(before):
        return []
    threshold = max(max(logs) + _BEYOND_DEAREST, fmean(logs) + _CERTAIN_SPREADS * stdev(logs))
    moves = map(Mover, map(case_name, sample.after), [fmean(before)] * len(after), after)
    found = [move for move in moves if move.after_usd and math.log(move.after_usd) >= threshold]
    alone = _rise_usd(found) > limit * fmean(before) * len(after)
    return sorted(found, key=lambda move: -move.after_usd) if alone else []


def rose_but_for_flukes(sample: Sample) -> bool:
    """Whether the total cost of the paired cases rose, leaving out those whose cost fell fivefold or more.

    Such a case was an outlier in the baseline, and would hide a rise in the others.
    """
    return (
        _rise_usd([move for move in case_moves(sample) if move.before_usd < _FLUKE_FACTOR * move.after_usd])
        > 0
    )


def case_moves(sample: Sample) -> list[Mover]:
    """Return each paired case's mean cost before and after, or an empty list if there are no pairs."""
    if not sample.paired:
        return []
    before, after = (case_means(side, lambda run: run.cost_usd) for side in (sample.before, sample.after))
    names = (case_name(now + was) for was, now in zip(sample.before, sample.after, strict=True))
    return list(map(Mover, names, before, after))


def _rise_usd(moves: list[Mover]) -> float:
    return sum(move.after_usd - move.before_usd for move in moves)
