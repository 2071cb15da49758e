"""Gaps record what a reader could not use. They are values, so that they reach the report."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

GapKind = Literal[
    "skipped_lines",  # damaged records
    "skipped_files",  # traces that could not be read, or not to their end
    "unrelated_files",  # not traces at all
    "dropped_attributes",  # spans that the exporter cut
    "unlinked_threads",  # children whose parent is not in the input
    "doubtful_records",  # read, but on an assumption that `reason` states
    "differing_totals",  # the log's own total differs from ours
]

# A machine-readable cause, so that no code has to test the wording of `reason`. Most gaps have none.
GapCode = Literal["counts_disagree", "unread_format"] | UnsetType

_MOST_LINES = 10


class Gap(Struct, frozen=True, order=True):
    """One problem with one input file, with the number of times that it occurred and where."""

    kind: GapKind
    file: str
    reason: str  # the cause and a remedy; never text from the trace
    line: int = 0  # the first line it happened on; 0 for the whole file
    count: int = 1
    later_lines: tuple[int, ...] = ()  # the next few lines that it happened on
    code: GapCode = UNSET


class Gaps:
    """Collects gaps, and merges those with the same kind, file and reason into one with a count."""

    def __init__(self) -> None:
        self._seen: dict[tuple[GapKind, str, str], tuple[list[int], int, GapCode]] = {}

    def add(
        self, kind: GapKind, file: str, reason: str, line: int = 0, count: int = 1, code: GapCode = UNSET
    ) -> None:
        lines, before, known_code = self._seen.get((kind, file, reason), ([], 0, UNSET))
        if len(lines) < _MOST_LINES or line < lines[-1]:
            lines = sorted({*lines, line})[:_MOST_LINES]
        self._seen[kind, file, reason] = (lines, before + count, code or known_code)

    def extend(self, gaps: Iterable[Gap]) -> None:
        for gap in gaps:
            self.add(gap.kind, gap.file, gap.reason, gap.line, gap.count, gap.code)
            for line in gap.later_lines:
                self.add(gap.kind, gap.file, gap.reason, line, count=0)

    def __iter__(self) -> Iterator[Gap]:
        for key, (lines, count, code) in sorted(self._seen.items()):
            yield Gap(*key, lines[0], count, tuple(lines[1:]), code)
