"""The gates' thresholds. A description's `gates` section overrides them by these names."""

from msgspec import Struct


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True):
    compression_ratio: float = 10.0
    min_kept_out_tokens: int = 2_000  # below this, a good ratio is not worth a boundary
    any_ratio_kept_out_tokens: int = 20_000
    incident_rate: float = 0.02
    repeated_calls: int = 3  # the same call with the same result this often is a loop
    runaway_calls: int = 10
    runaway_factor: float = 3.0  # a runaway makes this many times the boundary's median number of model calls
    looping_calls: int = 5  # a limit only matters for a child that makes this many calls
    few_crossings: int = 5
    many_crossings: int = 20
    many_runs: int = 5
