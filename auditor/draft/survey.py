"""Summarise the agents, tools and boundaries in traces, keeping only a sample of the runs in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from auditor.model import Gap, Gaps, Run
from auditor.probes import fingerprint
from auditor.readers.collect import Batch, assemble_batch, collect
from auditor.system.model import System
from auditor.workers import Workers

Pair = tuple[str, str]

_SAMPLE_RUNS = 200


@dataclass
class Survey:
    runs: int = 0
    threads: Counter[str] = field(default_factory=Counter)  # by agent
    most_calls: Counter[str] = field(default_factory=Counter)  # model calls in an agent's longest thread
    used: Counter[Pair] = field(default_factory=Counter)  # calls, by agent and work tool
    offered: dict[str, set[str]] = field(default_factory=dict)
    not_work: set[str] = field(default_factory=set)  # tools that delegate, or serve a delegation
    edges: set[Pair] = field(default_factory=set)
    stages: set[Pair] = field(default_factory=set)
    handoffs: set[Pair] = field(default_factory=set)
    roots: set[str] = field(default_factory=set)
    # Uses by agent, including crossings that left no log.
    starts: Counter[str] = field(default_factory=Counter)
    sample: list[Run] = field(default_factory=list)
    models: set[tuple[str, str | None]] = field(default_factory=set)  # each model with its provider
    stacks: Counter[str] = field(default_factory=Counter)  # the number of runs on each stack

    @property
    def stack(self) -> str | None:
        return min(self.stacks, key=lambda name: (-self.stacks[name], name), default=None)

    def add_run(self, run: Run) -> None:
        self.runs += 1
        if run.stack:
            self.stacks[run.stack] += 1
        self.roots.add(run.threads[0].agent)
        self.sample.append(run)
        self.starts.update(thread.agent for thread in run.threads if not thread.housekeeping)
        self.starts.update(
            crossing.agent
            for crossing in run.crossings
            if crossing.child is None and not crossing.never_started
        )
        for thread in run.threads:
            self.models.update((call.model, call.provider) for call in thread.calls if call.model)
            if thread.housekeeping:
                continue
            self.threads[thread.agent] += 1
            self.most_calls[thread.agent] = max(self.most_calls[thread.agent], len(thread.calls))
            if thread.offered_tools is not None:
                self.offered.setdefault(thread.agent, set()).update(thread.offered_tools)
            for tool in thread.tool_calls():
                if tool.role == "work":
                    self.used[thread.agent, tool.name] += 1
                else:
                    self.not_work.add(tool.name)
        for crossing in run.crossings:
            self.edges.add(run.boundary(crossing))
            if crossing.kind == "stage":
                self.stages.add(run.boundary(crossing))
            elif crossing.kind == "handoff":
                self.handoffs.add(run.boundary(crossing))

    def add(self, other: "Survey") -> None:
        self.runs += other.runs
        self.stacks += other.stacks
        self.threads += other.threads
        self.most_calls |= other.most_calls
        self.used += other.used
        self.not_work |= other.not_work
        self.edges |= other.edges
        self.stages |= other.stages
        self.handoffs |= other.handoffs
        self.roots |= other.roots
        self.starts += other.starts
        both = sorted(self.sample + other.sample, key=lambda run: (fingerprint(run.id), run.id))
        self.sample = both[:_SAMPLE_RUNS]
        self.models |= other.models
        for agent, tools in other.offered.items():
            self.offered.setdefault(agent, set()).update(tools)


def survey_traces(paths: Sequence[str | Path], system: System, workers: Workers) -> tuple[Survey, Gaps]:
    collected, survey = collect(paths, system, workers), Survey()
    for part, gaps in workers.map(partial(_survey_batch, system), collected.batches, "Surveying"):
        survey.add(part)
        collected.gaps.extend(gaps)
    return survey, collected.gaps


def _survey_batch(system: System, batch: Batch) -> tuple[Survey, list[Gap]]:
    runs, gaps = assemble_batch(batch, system)
    survey = Survey()
    for run in runs:
        survey.add_run(run)
    return survey, gaps
