"""How one thread's context grew, and how it would grow with children inlined."""

from msgspec import Struct

from auditor.replay.bill import requests, window_tokens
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


def context_growth(study: Study, run: int, logged_thread: int, edges: Edges) -> Growth:
    """`run` is an index into `study.entries`. A thread without request sizes has no prompts."""
    script, replays = study.stage.baseline(run).script, study.replays
    change = replays.change(replays.closed(edges) & replays.replayable)
    real = script.threads[logged_thread]
    inlined = change.apply(script.threads, script.crossings, study.stage.kit.engines)[logged_thread]
    window = window_tokens(real, real.steps[-1]) if real and real.sized else None
    return Growth(_prompts(real, script), _prompts(inlined, script), window)


def _prompts(thread: ThreadScript | None, script: Script) -> list[Prompt]:
    if thread is None or not thread.sized:
        return []
    agent_of = {id(step.call): each.agent for each in script.threads if each for step in each.steps}
    return [
        Prompt(agent_of[id(each.step.call)], each.input_tokens, each.is_compaction)
        for each in requests(thread)
    ]
