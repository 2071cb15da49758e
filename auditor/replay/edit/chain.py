"""Build a new sequence of steps from old ones."""

from msgspec.structs import replace

from auditor.replay.script import CrossingScript, Step


class Chain:
    """Builds a thread's list of steps one call at a time, where some calls are left out.

    What preceded a call that is left out (prompt growth, a wait, a cache miss, reports) carries over to the
    next call that is made.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.opening: tuple[CrossingScript, ...] = ()
        self._reset()
        self._deferred: list[Step] = []

    def _reset(self) -> None:
        self._pending = False
        self._grown_tokens = 0
        self._prompt_tokens: int | None = None
        self._compacted_from_tokens = 0
        self._miss: tuple[int, bool] | None = None
        self._since_s: float | None = None
        self._receives: tuple[CrossingScript, ...] = ()

    def grow(self, tokens: int) -> None:
        """Add `tokens` to the prompt of the next call that is made."""
        self._grown_tokens += tokens
        self._pending = True

    def pause(self, since_s: float) -> None:
        """Set the time from the start of the last appended model call to the start of the next.

        It does nothing if an earlier `pause` or `skip` has already set that time.
        """
        if self._since_s is None:
            self._since_s, self._pending = since_s, True

    def receive(self, crossings: tuple[CrossingScript, ...]) -> None:
        """Make the next appended model call wait for the results of the subagents in `crossings`."""
        self._receives += crossings
        self._pending = True

    def start(self, crossings: tuple[CrossingScript, ...]) -> None:
        """Have the subagents in `crossings` start after the last appended model call, or before the first.

        If other subagents already start there, these run once those have ended.
        """
        if not crossings:
            return
        earlier = self.steps[-1].starts if self.steps else self.opening
        first_wave = earlier[-1].wave + 1 if earlier else 0
        crossings = earlier + tuple(
            replace(crossing, wave=first_wave + crossing.wave) for crossing in crossings
        )
        if self.steps:
            self.steps[-1] = replace(self.steps[-1], starts=crossings)
        else:
            self.opening = crossings

    def skip(self, step: Step) -> None:
        """Leave out the step's model call, and carry its prompt growth, wait and cache miss over to the next.

        The next step's `grown_tokens` still includes this call's output, which the caller must subtract.
        """
        if step.prompt_tokens is None:
            self._grown_tokens += step.grown_tokens
        else:
            self._prompt_tokens, self._grown_tokens = step.prompt_tokens, 0
            self._compacted_from_tokens = step.compacted_from_tokens
        if step.miss_read_tokens is not None and (self._miss is None or not step.expired):
            self._miss = (step.miss_read_tokens, step.expired)
        self._since_s = step.since_s if self._since_s is None else self._since_s + step.waited_s
        self._receives += step.receives
        self._pending = True

    def defer(self, step: Step) -> None:
        """Leave out the step's model call as `skip` does, but add its output to the next appended call."""
        self.skip(step)
        self._deferred.append(step)

    def make(self, step: Step) -> None:
        """Append the step, adding the prompt growth, waits and output left by the calls just omitted."""
        if not self._pending:
            self.steps.append(step)
            return
        self.skip(step)
        miss_read_tokens, expired = self._miss or (None, False)
        written = unkept = 0
        for deferred in self._deferred:
            written += deferred.output_tokens
            unkept += deferred.unkept_tokens
        self.steps.append(
            replace(
                step,
                grown_tokens=self._grown_tokens,
                prompt_tokens=None
                if self._prompt_tokens is None
                else max(1, self._prompt_tokens + self._grown_tokens),
                output_tokens=step.output_tokens + written,
                unkept_tokens=step.unkept_tokens + unkept,
                answer_tokens=step.answer_tokens + written,
                compacted_from_tokens=self._compacted_from_tokens,
                miss_read_tokens=miss_read_tokens,
                expired=expired,
                since_s=self._since_s or 0.0,
                receives=self._receives,
            )
        )
        self._reset()
        self._deferred = []
        if written:
            self.grow(written - unkept)

    def finish(self) -> list[Step]:
        """Return the finished list of steps.

        If no call has followed the last `defer` to take over its output, the omitted call is appended after
        all.
        """
        if self._deferred:
            last = self._deferred.pop()
            self.make(replace(last, grown_tokens=0, prompt_tokens=None, miss_read_tokens=None, receives=()))
        return self.steps


def shrunk(step: Step, tokens: int) -> Step:
    """Return the step with up to `tokens` removed from its prompt.

    `tokens` is an estimate and the step's sizes are measured, so `grown_tokens` is never cut below zero. A
    step that starts a new prompt keeps at least half of its `prompt_tokens`.
    """
    if step.prompt_tokens is not None:
        return replace(step, prompt_tokens=max(step.prompt_tokens // 2, step.prompt_tokens - tokens))
    return replace(step, grown_tokens=step.grown_tokens - max(0, min(tokens, step.grown_tokens)))
