"""Compute how one thread's context grew in the log, and how it would grow with children inlined."""

from itertools import zip_longest

from msgspec import Struct, field

from auditor.changes.collapse import Collapse
from auditor.replay.bill import Ledger, bill
from auditor.replay.requests import Request, requests
from auditor.replay.script import Edges, Script, ThreadScript
from auditor.study.study import Study


class Prompt(Struct, frozen=True):
    """The size of one model call's prompt."""

    agent: str  # the agent that made the call in the logged run
    tokens: int
    is_compaction: bool = False  # the context is compacted after this call


class Growth(Struct, frozen=True):
    """One thread's prompt sizes call by call, as logged and with children inlined."""

    real: list[Prompt]
    inlined: list[Prompt]  # empty if the thread itself is inlined into another
    window_tokens: int | None
    # The totals of the whole run, so that before and after can be compared.
    run_before: Ledger = field(default_factory=Ledger)
    run_after: Ledger = field(default_factory=Ledger)

    @property
    def overflows(self) -> int:
        """How many more compactions the thread needs with its children inlined than it had in the log."""
        real, inlined = (sum(prompt.is_compaction for prompt in side) for side in (self.real, self.inlined))
        return max(inlined - real, 0)


def context_growth(study: Study, run: int, thread: int, edges: Edges) -> Growth:
    """Return a thread's prompt sizes, as logged and with the boundaries `edges` collapsed.

    `run` is the run's index in the study, and `thread` is the thread's index in the run.
    """
    baseline, context = study.measured.runs.baseline(run), study.context
    script = baseline.script
    merged = Collapse.of(context.graph.closed(edges) & context.replayable).apply(script, context.calibration)
    real, inlined = _requests(script.threads[thread]), _requests(merged.threads[thread])
    window = logged.window if (logged := script.threads[thread]) else None
    return Growth(
        _prompts(real, script),
        _prompts(inlined, script),
        window.tokens if window else None,
        baseline.ledger,
        Ledger.of(bill(thread).ledger for thread in merged.threads if thread),
    )


def _requests(thread: ThreadScript | None) -> list[Request]:
    return requests(thread) if thread and thread.sized else []


def _prompts(made: list[Request], script: Script) -> list[Prompt]:
    return [
        Prompt(script.agent_of(request.step.thread), request.input_tokens, _restarts(following, request))
        for request, following in zip_longest(made, made[1:])
    ]


def _restarts(request: Request | None, before: Request) -> bool:
    """Whether the context was compacted or started anew between `before` and the next request, `request`.

    An inlined child's own compaction starts no new prompt, so it counts only if the prompt shrank.
    """
    if request is None:
        return False
    step = request.step
    return step.prompt_tokens is not None or (
        step.call.compacted and request.input_tokens < before.input_tokens
    )
