"""Match each total that a log states to the calls that it covers, and count tokens by price category."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from auditor.model import ModelCall, Run, Stated


class Counts(NamedTuple):
    """Token counts of the five separately priced kinds, without overlap, in the order of `Tier`'s prices.

    They are uncached input, output, cache reads, ordinary cache writes and one-hour cache writes.
    """

    plain: int
    output: int
    read: int
    written: int
    written_1h: int

    @classmethod
    def of(cls, calls: Iterable[ModelCall]) -> "Counts":
        plain = output = read = written = written_1h = 0
        for call in calls:
            cached = call.cache_read_tokens or 0
            plain += max(0, (call.input_tokens or 0) - cached - call.cache_write_tokens)
            output += call.output_tokens or 0
            read += cached
            written += call.cache_write_tokens
            written_1h += call.cache_write_1h_tokens
        return cls(plain, output, read, written - written_1h, written_1h)

    @property
    def cached(self) -> int:
        return self.read + self.written + self.written_1h


class Covered(NamedTuple):
    """A total that a log states, with the calls that it covers."""

    total: Stated
    calls: list[ModelCall]

    @property
    def model(self) -> str | None:
        """The model's name as the calls give it, or else as the total does. `None` if there are several."""
        models = {call.model for call in self.calls} or {self.total.model}
        return models.pop() if len(models) == 1 else None

    def stated_counts(self) -> Counts | None:
        """Return the total's token counts, filling in any that it omits from the calls that it covers.

        Return `None` if the total has no input count.
        """
        total, own = self.total, Counts.of(self.calls)
        if total.input_tokens is None:
            return None
        read = own.read if total.cache_read_tokens is None else total.cache_read_tokens
        own_written = own.written + own.written_1h
        written = own_written if total.cache_write_tokens is None else total.cache_write_tokens
        written_1h = total.cache_write_1h_tokens
        if written_1h is None:
            written_1h = written * own.written_1h // own_written if own_written else 0
        output = own.output if total.output_tokens is None else total.output_tokens
        return Counts(total.input_tokens - read - written, output, read, written - written_1h, written_1h)


def covered(run: Run) -> Iterator[Covered]:
    """Yield each of the run's stated totals with the calls that it covers.

    A total may use the model name that was requested, and the calls the name in the response. So if some
    calls match no total by name, the totals that match no call are summed, and cover those calls.
    """
    if not run.stated:
        return
    by_model: dict[str | None, list[ModelCall]] = defaultdict(list)
    for call in run.calls():
        if not call.estimated:
            by_model[call.model].append(call)
    unmatched = []
    for total in run.stated:
        if total.model is not None and total.model in by_model:
            yield Covered(total, by_model.pop(total.model))
        else:
            unmatched.append(total)
    if rest := [call for calls in by_model.values() for call in calls]:
        nothing = Stated(input_tokens=0, output_tokens=0, cache_read_tokens=0, cache_write_tokens=0)
        nothing.file, nothing.line = run.stated[0].file, run.stated[0].line
        yield Covered(Stated.sum_of(unmatched) if unmatched else nothing, rest)
    else:
        yield from (Covered(total, []) for total in unmatched)
