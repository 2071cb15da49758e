"""The results of trials with real models, from `real_trials.toml`.

They set each estimate's likely range: the range in which a real model's result probably lies.
"""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from statistics import median
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

EvidenceName = Literal[
    "collapse",
    "restructuring",
    "compaction",
    "cheaper_model",
    "other_model",
    "cut_files",
    "cut_output",
    "untested",
]

_OUTLIER_SHARE = 0.1  # the share of the pairs that is dropped at each end


class RealTrials(Struct, frozen=True, forbid_unknown_fields=True):
    """The predicted and measured results of trials with real models, for one kind of change."""

    applies_to: Literal["runs", "agents", "saving"]
    sources: list[str]
    pairs: list[tuple[float, float]] = []  # (predicted, measured), each as cost after / cost before
    factors: list[float] = []
    borrows: str = ""  # the entry whose pairs to use, if this entry has none
    finding: str = ""  # a template with {low}, {high} and {low_share}

    @property
    def band(self) -> tuple[float, float]:
        """The (lowest, highest) ratio of measured to predicted result, rounded outwards to two decimals.

        The lowest and highest tenth of `pairs` are dropped as outliers. All of `factors` count.
        """
        ratios = sorted(self._ratios)
        outliers = int(_OUTLIER_SHARE * len(ratios))
        kept = [*ratios[outliers : len(ratios) - outliers], *self.factors]
        return math.floor(round(min(kept) * 100, 6)) / 100, math.ceil(round(max(kept) * 100, 6)) / 100

    @property
    def pairs_in_band(self) -> int:
        low, high = self.band
        return sum(low <= ratio <= high for ratio in self._ratios)

    @property
    def median_error(self) -> float:
        """The median factor by which an estimate missed its real result."""
        return _median_factor(self._ratios)

    @property
    def median_error_of_no_change(self) -> float:
        """The median factor by which a guess of "no effect" missed the real result.

        An estimate is useful only if `median_error` is lower.
        """
        return _median_factor(measured for _, measured in self.pairs)

    @property
    def _ratios(self) -> list[float]:
        return [measured / predicted for predicted, measured in self.pairs]


@cache
def real_trials() -> dict[str, RealTrials]:
    """Load `real_trials.toml`, the results of trials with real models, keyed by entry name.

    An entry whose `borrows` names another entry gets that entry's (predicted, measured) `pairs`.
    """
    found = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, RealTrials])
    return {name: replace(kind, pairs=found[kind.borrows or name].pairs) for name, kind in found.items()}


def _median_factor(ratios: Iterable[float]) -> float:
    return math.exp(median(abs(math.log(ratio)) for ratio in ratios))
