"""Assemble runs from the spans of traces that belong together."""

from collections.abc import Iterator
from statistics import fmean

import msgspec

from auditor.model import Run
from auditor.readers.format import Context
from auditor.readers.spans import recorded_cases
from auditor.readers.spans.cases import split_cases
from auditor.readers.spans.doubts import doubts
from auditor.readers.spans.first_prompts import drop_later_prompts
from auditor.readers.spans.shown_results import drop_unneeded
from auditor.readers.spans.span import Excerpt, Span
from auditor.readers.spans.structure.agents import find_agents
from auditor.readers.spans.structure.boundaries import link
from auditor.readers.spans.structure.runs import build_run
from auditor.readers.spans.structure.tree import Tree, distinct
from auditor.readers.spans.structure.twins import drop_twin_traces, merge_twins

_decode = msgspec.msgpack.Decoder(Excerpt).decode

TWIN_TRACES = "two instrumentations logged the same requests in separate traces; each is counted once"


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    excerpts = [_decode(payload) for payload in payloads]
    files = sorted({excerpt.file for excerpt in excerpts})
    numbers = {file: number for number, file in enumerate(files)}
    traces: dict[str, list[Span]] = {}
    for excerpt in excerpts:
        for span in excerpt.spans:
            span.trace, span.file = excerpt.trace, numbers[excerpt.file]
        traces.setdefault(excerpt.trace, []).extend(excerpt.spans)

    passed = recorded_cases.take_outcomes(traces)
    tests = [test for spans in traces.values() for test in recorded_cases.split(spans)]
    cases = [case for spans in tests for case in split_cases(spans)]
    trees = sorted(map(_tree, cases), key=lambda tree: tree.order)
    trees, dropped = drop_twin_traces(trees)
    for span in dropped:
        context.gaps.add("doubtful_records", files[span.file], TWIN_TRACES, span.line)
    scores = {excerpt.trace: excerpt.scores for excerpt in excerpts if excerpt.scores}
    recorded_runs = []
    for joined in _joined(trees):
        agents = []
        for tree in joined:
            agents += (found := find_agents(tree))
            for kind, span, reason in doubts(tree, found):
                context.gaps.add(kind, files[span.file], reason, span.line)
        if agents:
            run = build_run(joined, link(agents), files)
            run.scores = _means([scores[tree.trace] for tree in joined if tree.trace in scores])
            if recorded := recorded_cases.case_of(joined[0].spans):
                recorded_runs.append((run, recorded))
            else:
                yield run
    recorded_cases.label(recorded_runs, passed)
    yield from (run for run, _ in recorded_runs)


def _means(scores: list[dict[str, float]]) -> dict[str, float]:
    """A run of several traces gets the mean of each metric."""
    metrics = sorted({metric for scored in scores for metric in scored})
    return {metric: fmean(scored[metric] for scored in scores if metric in scored) for metric in metrics}


def _tree(spans: list[Span]) -> Tree:
    by_id = distinct(spans)
    drop_later_prompts(by_id)
    drop_unneeded(by_id.values())
    merge_twins(tree := Tree(by_id))
    return tree


def _joined(trees: list[Tree]) -> list[list[Tree]]:
    """Group traces into runs by test, session or `traces.join_by`. Others came together to find twins."""
    runs: dict[tuple[str | None, str], list[Tree]] = {}
    for tree in trees:
        joins = (span.notes.join for span in tree.spans if span.notes and span.notes.join)
        join = recorded_cases.join_key(tree) or next(joins, None)
        runs.setdefault((join, "" if join else tree.trace), []).append(tree)
    return list(runs.values())
