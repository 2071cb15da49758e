"""Price a finding, by replaying the runs without the work that it flags."""

from collections import defaultdict
from functools import lru_cache
from typing import ClassVar

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.evidence.waste import RunKey, Waste, Wastes, key_of
from auditor.replay.calibration import Calibration
from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.script import Script, ThreadScript


class LeaveOut(Change, frozen=True):
    """Removes from runs the work that a finding flags as waste, in order to estimate what that work costs.

    Only the audit's rules create this change, and it is never combined with others.
    """

    kind: ClassVar[str] = "leave-out"

    wastes: frozenset[tuple[RunKey, Waste]]

    def acts_on(self, script: Script) -> bool:
        return key_of(script.run) in _by_run(self.wastes)

    def can_replay(self, script: Script) -> bool:
        return False  # a run that stays the same does not log the size of the flagged work

    def apply(self, script: Script, calibration: Calibration) -> Script:
        if (waste := _by_run(self.wastes).get(key_of(script.run))) is None:
            return script
        calls = defaultdict(set)
        for index, at in waste.model_calls:
            calls[index].add(at)
        script = script.with_threads(
            {index: _without(thread, calls[index]) for index in calls if (thread := script.threads[index])}
        )
        for index, tokens in waste.opening_tokens:
            if (thread := script.threads[index]) and thread.sized:
                cut_tokens = min(tokens, min(thread.prompt_sizes()) - 1)
                script = script.with_threads({index: replace(thread, added_tokens=-cut_tokens)})
        return script.with_threads(dict.fromkeys(waste.threads))


@lru_cache(maxsize=256)
def _by_run(wastes: frozenset[tuple[RunKey, Waste]]) -> Wastes:
    return dict(wastes)


def _without(thread: ThreadScript, calls: set[int]) -> ThreadScript | None:
    """Return the thread without the model calls at these indices, or `None` if no call is left.

    Their tool results stay in the context, since the agent still needs them.
    """
    chain, unsaid_tokens = Chain(), 0
    for at, step in enumerate(thread.steps):
        step, unsaid_tokens = shrunk(step, unsaid_tokens) if unsaid_tokens else step, 0
        if at in calls:
            chain.skip(step)
            unsaid_tokens = step.kept_tokens
        else:
            chain.make(step)
    return replace(thread, steps=steps) if (steps := chain.finish()) else None
