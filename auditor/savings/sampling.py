"""Choose the sample of a large input, on which changes are searched for and options are priced."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from msgspec import Struct

from auditor.model import Kind, Run
from auditor.model.compressed import from_compressed
from auditor.replay.script import Edge

WHOLE_CALLS, WHOLE_RUNS = 15_000, 300  # up to both of these, the sample is every run
SAMPLE_CALLS, SAMPLE_RUNS = 5_000, 150  # otherwise it is about this large, plus the runs of rare boundaries
RUNS_PER_BOUNDARY = 15
# A large run has this share of all tokens, and this many times the mean.
_LARGE_SHARE, _LARGE_FACTOR = 0.005, 3


class StoredRun(Struct, gc=False):
    """A compressed run, with the sizes and boundaries that are needed to choose the sample."""

    model_calls: int
    input_tokens: int
    edges: dict[Edge, Kind]  # the boundaries that the run crosses
    unsized_edges: tuple[Edge, ...]  # those of `edges` for which the run logs no size of the child's requests
    compressed: bytes

    @property
    def run(self) -> Run:
        return from_compressed(self.compressed, Run)


def sample_weights(runs: Sequence[StoredRun]) -> dict[int, float]:
    """Map the index of each sampled run to the number of runs that it represents.

    The largest runs are all taken. The runs of a rare boundary are a stratum of their own, sampled at a
    higher rate, so that every boundary is priced on runs that cross it.
    """
    if sum(run.model_calls for run in runs) <= WHOLE_CALLS and len(runs) <= WHOLE_RUNS:
        return dict.fromkeys(range(len(runs)), 1.0)
    weights = dict.fromkeys(_largest(runs), 1.0)
    rest = [index for index in range(len(runs)) if index not in weights]
    calls = sum(runs[index].model_calls for index in rest)
    rate = min(SAMPLE_RUNS / max(1, len(rest)), SAMPLE_CALLS / max(1, calls))
    strata, draw = _strata(runs, rest, rate), Random(0).random
    fewest = max(1, min(RUNS_PER_BOUNDARY, SAMPLE_RUNS // max(1, len(strata))))
    for edge, indices in strata.items():
        count = min(len(indices), max(fewest if edge else 1, round(rate * len(indices))))
        # One run from each band of size, since savings follow size.
        indices.sort(key=lambda index: runs[index].input_tokens)
        for start, end in pairwise(band * len(indices) // count for band in range(count + 1)):
            weights[indices[start + int(draw() * (end - start))]] = float(end - start)
    return dict(sorted(weights.items()))


def _strata(runs: Sequence[StoredRun], indices: list[int], rate: float) -> dict[Edge | None, list[int]]:
    """Group the runs at `indices` by the rarest boundary that each crosses, for stratified sampling.

    A boundary is rare if fewer than half of the runs cross it, and sampling at `rate` would draw too few of
    them. The key `None` has the runs with no rare boundary.
    """
    edges = {index: runs[index].edges.keys() - runs[index].unsized_edges for index in indices}
    uses = Counter(edge for crossed in edges.values() for edge in crossed)
    strata = defaultdict(list)
    for index, crossed in edges.items():
        rare = (
            edge
            for edge in crossed
            if uses[edge] * rate < RUNS_PER_BOUNDARY and 2 * uses[edge] < len(indices)
        )
        strata[min(rare, key=lambda edge: (uses[edge], edge), default=None)].append(index)
    return strata


def _largest(runs: Sequence[StoredRun]) -> list[int]:
    """Return the indices of the few very large runs, which are often much of the bill."""
    all_tokens, found, calls = sum(run.input_tokens for run in runs), [], 0
    least_tokens = max(_LARGE_SHARE, _LARGE_FACTOR / len(runs)) * all_tokens
    for index in sorted(range(len(runs)), key=lambda index: -runs[index].input_tokens):
        if runs[index].input_tokens <= least_tokens or calls >= SAMPLE_CALLS:
            break
        found.append(index)
        calls += runs[index].model_calls
    return found
