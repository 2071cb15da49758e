"""The results of real trials, from `real_trials.toml`. They give each estimate its likely range."""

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

_OUTLIER_SHARE = 0.1  # of the pairs, at each end


class RealTrials(Struct, frozen=True, forbid_unknown_fields=True):
    """The predicted and measured results of trials with real models, for one kind of change."""

    applies_to: Literal["runs", "agents", "saving"]
    sources: list[str]
    pairs: list[tuple[float, float]] = []  # predicted and measured
    factors: list[float] = []
    borrows: str = ""  # the entry whose pairs stand in for its own
    finding: str = ""  # a template with {low}, {high} and {low_share}

    @property
    def band(self) -> tuple[float, float]:
        """The lowest and highest ratio of real result to estimate, without outliers and rounded outwards."""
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
        """The median factor by which a guess of "no effect" missed. An estimate has to beat this."""
        return _median_factor(measured for _, measured in self.pairs)

    @property
    def _ratios(self) -> list[float]:
        return [measured / predicted for predicted, measured in self.pairs]


@cache
def real_trials() -> dict[str, RealTrials]:
    found = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, RealTrials])
    return {name: replace(kind, pairs=found[kind.borrows or name].pairs) for name, kind in found.items()}


def _median_factor(ratios: Iterable[float]) -> float:
    return math.exp(median(abs(math.log(ratio)) for ratio in ratios))
