"""Building a new sequence of steps out of old ones."""

from msgspec.structs import replace

from auditor.replay.script import CrossingScript, Step


class Chain:
    """What comes before a call that is not made (growth, a wait, a cache miss) passes to the next that is."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.opening: tuple[CrossingScript, ...] = ()
        self._reset()
        self._unwritten: list[Step] = []

    def _reset(self) -> None:
        self._pending = False
        self._grown_tokens = 0
        self._prompt_tokens: int | None = None
        self._compacted_from_tokens = 0
        self._miss: tuple[int, bool] | None = None
        self._since_s: float | None = None
        self._receives: tuple[CrossingScript, ...] = ()

    def grow(self, tokens: int) -> None:
        self._grown_tokens += tokens
        self._pending = True

    def pause(self, since_s: float) -> None:
        """Sets the time from the last call made to the next, if no skipped call has."""
        if self._since_s is None:
            self._since_s, self._pending = since_s, True

    def receive(self, crossings: tuple[CrossingScript, ...]) -> None:
        self._receives += crossings
        self._pending = True

    def start(self, crossings: tuple[CrossingScript, ...]) -> None:
        """After everything that the last call started."""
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
        """The call is not made. Its output is not taken out of the next step's growth: callers do that."""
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
        """The call is not made, and its output is written in the next one that is."""
        self.skip(step)
        self._unwritten.append(step)

    def make(self, step: Step) -> None:
        if not self._pending:
            self.steps.append(step)
            return
        self.skip(step)
        miss_read_tokens, expired = self._miss or (None, False)
        written = unkept = 0
        for each in self._unwritten:
            written += each.output_tokens
            unkept += each.unkept_tokens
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
        self._unwritten = []
        if written:
            self.grow(written - unkept)

    def finish(self) -> list[Step]:
        if self._unwritten:  # no later call could write the answer, so its own call is made after all
            last = self._unwritten.pop()
            self.make(replace(last, grown_tokens=0, prompt_tokens=None, miss_read_tokens=None, receives=()))
        return self.steps


def shrunk(step: Step, tokens: int) -> Step:
    """Never below no growth: the tokens taken out are estimates, and the growth is measured."""
    if step.prompt_tokens is not None:
        return replace(step, prompt_tokens=max(step.prompt_tokens // 2, step.prompt_tokens - tokens))
    return replace(step, grown_tokens=step.grown_tokens - max(0, min(tokens, step.grown_tokens)))
