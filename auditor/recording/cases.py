"""Assign spans to eval cases. A lane is one pytest process with its subprocesses, or the whole command."""

import secrets
import time
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path

from auditor.readers.spans import recorded_cases
from auditor.recording.result import CaseOutcome


@dataclass(eq=False)
class Case:
    """One run of an eval case during a recording: its times, outcome and files."""

    name: str
    number: int
    start_ns: int = field(default_factory=time.time_ns)
    end_ns: int | None = None
    id: str | None = None
    outcome: CaseOutcome | None = None
    failure: str = ""
    is_outcome_written: bool = False
    spans: int = 0
    refused_spans: int = 0
    files: set[Path] = field(default_factory=set)

    @property
    def attributes(self) -> dict[str, str]:
        return {recorded_cases.ID: self.id or "", recorded_cases.NAME: self.name}

    def covers(self, time_ns: int) -> bool:
        return self.start_ns <= time_ns and (self.end_ns is None or time_ns <= self.end_ns)


class Cases:
    def __init__(self) -> None:
        self._count = 0
        self._lanes: dict[str, list[Case]] = {}
        self._by_trace: dict[str, Case] = {}

    def start(self, name: str, lane: str) -> None:
        self._count += 1
        self._lanes.setdefault(lane, []).append(Case(name, self._count))

    def running(self, lane: str | None = None) -> list[Case]:
        lanes = self._lanes.values() if lane is None else [self._lanes.get(lane, [])]
        return [case for cases in lanes for case in cases[-1:] if case.outcome is None]

    def assign(self, lane: str, trace_id: str, start_ns: int) -> Case | None:
        """Return the eval case that was running when a span started, and remember it for the span's trace.

        `lane` identifies the pytest process that sent the span. If it ran no cases, all processes are
        searched. If no single case was running, return the case of the trace's earlier spans, or `None`.
        """
        # A server that was started beside pytest has no lane with cases.
        lanes = [self._lanes[lane]] if lane in self._lanes else self._lanes.values()
        found = []
        for cases in lanes:
            index = bisect_right(cases, start_ns, key=lambda case: case.start_ns)
            if index and cases[index - 1].covers(start_ns):
                found.append(cases[index - 1])
        case = found[0] if len(found) == 1 else self._by_trace.get(trace_id)
        if case:
            # The run keeps the id of its first trace, because a file of scores may name it so.
            case.id = case.id or (secrets.token_hex(16) if trace_id in self._by_trace else trace_id)
            self._by_trace[trace_id] = case
        return case
