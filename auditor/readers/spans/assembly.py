"""Assemble runs from the spans of traces that belong together."""

from collections.abc import Iterator
from statistics import fmean

import msgspec

from auditor.model import Run
from auditor.readers.format import Context
from auditor.readers.spans import recorded_cases
from auditor.readers.spans.cases import split_cases
from auditor.readers.spans.doubts import CODES, doubts
from auditor.readers.spans.first_prompts import drop_later_prompts
from auditor.readers.spans.shown_results import drop_unneeded
from auditor.readers.spans.span import Excerpt, Span
from auditor.readers.spans.structure.agents import find_agents
from auditor.readers.spans.structure.boundaries import link
from auditor.readers.spans.structure.conventions import share_conventions
from auditor.readers.spans.structure.extent import follow_links, split_late_runs
from auditor.readers.spans.structure.runs import build_run
from auditor.readers.spans.structure.tree import Tree, distinct
from auditor.readers.spans.structure.twins import drop_twin_traces, merge_twins

_decode = msgspec.msgpack.Decoder(Excerpt).decode

TWIN_TRACES = "two instrumentations logged the same requests in separate traces; each is counted once"
JUDGES = "model calls under an evaluator's span are taken for an eval's judge, and left out of the bill"
NO_RUN = "embedding requests in traces with no model call belong to no run, so the cost leaves them out"


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    excerpts = [_decode(payload) for payload in payloads]
    files = sorted({excerpt.file for excerpt in excerpts})
    numbers = {file: number for number, file in enumerate(files)}
    traces: dict[str, list[Span]] = {}
    for excerpt in excerpts:
        for span in excerpt.spans:
            span.trace, span.file = excerpt.trace, numbers[excerpt.file]
        traces.setdefault(excerpt.trace, []).extend(excerpt.spans)

    def report(spans: list[Span], reason: str) -> None:
        for span in spans:
            context.gaps.add("doubtful_records", files[span.file], reason, span.line)

    passed = recorded_cases.take_outcomes(traces)
    traces = follow_links(traces)
    scores = {excerpt.spans[0].trace: excerpt.scores for excerpt in excerpts if excerpt.scores}
    trees = []
    for test in (test for spans in traces.values() for test in recorded_cases.split(spans)):
        cases, judged = split_cases(test)
        report(judged, JUDGES)
        trees += [_tree(run) for case in cases for run in split_late_runs(case)]
    trees, dropped = drop_twin_traces(sorted(trees, key=lambda tree: tree.order))
    report(dropped, TWIN_TRACES)
    recorded_runs = []
    for joined in _joined(trees):
        agents = []
        for tree in joined:
            agents += (found := find_agents(tree))
            for kind, span, reason in doubts(tree, found):
                context.gaps.add(
                    kind, files[span.file], reason, span.line, code=CODES.get(reason, msgspec.UNSET)
                )
        if not agents:
            report([span for tree in joined for span in tree.spans if span.kind == "embedding"], NO_RUN)
            continue
        run = build_run(joined, link(agents), files)
        run.scores = _means([scores[tree.trace] for tree in joined if tree.trace in scores])
        if recorded := recorded_cases.case_of(joined[0].spans):
            recorded_runs.append((run, recorded))
        else:
            yield run
    recorded_cases.label(recorded_runs, passed)
    yield from (run for run, _ in recorded_runs)


def _means(scores: list[dict[str, float]]) -> dict[str, float]:
    """Return each metric's mean, by name, over the traces that have it. `scores` has a dict per trace."""
    metrics = sorted({metric for scored in scores for metric in scored})
    return {metric: fmean(scored[metric] for scored in scores if metric in scored) for metric in metrics}


def _tree(spans: list[Span]) -> Tree:
    by_id = distinct(spans)
    drop_later_prompts(by_id)
    drop_unneeded(by_id.values())
    merge_twins(tree := Tree(by_id))
    share_conventions(tree.spans)
    return tree


def _joined(trees: list[Tree]) -> list[list[Tree]]:
    """Group traces into runs, and return one list of traces for each run.

    Traces form one run if they share the test that `record` was running, or else the value of the attribute
    that the description's `traces.join_by` names, or else a session id. Any other trace is a run alone.
    """
    runs: dict[tuple[str | None, str], list[Tree]] = {}
    for tree in trees:
        joins = (span.notes.join for span in tree.spans if span.notes and span.notes.join)
        join = recorded_cases.join_key(tree) or next(joins, None)
        runs.setdefault((join, "" if join else tree.trace), []).append(tree)
    return list(runs.values())
