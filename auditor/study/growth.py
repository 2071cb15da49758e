"""How one thread's context grew, and how it would grow with children inlined."""

from msgspec import Struct

from auditor.changes.collapse import Collapse
from auditor.replay.requests import requests
from auditor.replay.script import Edges, Script, ThreadScript
from auditor.study.study import Study


class Prompt(Struct, frozen=True):
    agent: str  # whose step the call was in the real run
    tokens: int
    is_compaction: bool = False  # needed to stay inside the window


class Growth(Struct, frozen=True):
    real: list[Prompt]
    inlined: list[Prompt]  # empty if the thread itself is inlined into another
    window_tokens: int | None


def context_growth(study: Study, run: int, thread: int, edges: Edges) -> Growth:
    """`run` is an index into `study.entries`. A thread without request sizes has no prompts."""
    script, known = study.runs.baseline(run).script, study.known
    collapse = Collapse.of(known.graph.closed(edges) & known.replayable)
    real, inlined = script.threads[thread], collapse.apply(script, known.learnt).threads[thread]
    window = real.window.tokens if real and real.window else None
    return Growth(_prompts(real, script), _prompts(inlined, script), window)


def _prompts(thread: ThreadScript | None, script: Script) -> list[Prompt]:
    if thread is None or not thread.sized:
        return []
    return [
        Prompt(script.agent_of(each.step.thread), each.input_tokens, each.step.compacts is not None)
        for each in requests(thread)
    ]
