"""The work that a rule flags as wasted. The replay prices its removal, like any other change."""

from collections.abc import Iterable

from msgspec import Struct

from auditor.model import Run

CHARS_PER_TOKEN = 4  # rough, so only for sizes that are given as estimates


class Waste(Struct, frozen=True, array_like=True, gc=False):
    """The wasted parts of one run, as indices into `Run.threads` and `Thread.calls`."""

    threads: tuple[int, ...] = ()  # threads whose own model calls are all wasted, but not their children's
    model_calls: tuple[tuple[int, int], ...] = ()  # a thread, and one of its calls
    opening_tokens: tuple[tuple[int, int], ...] = ()  # a thread, and the wasted tokens of its first prompt

    def __add__(self, other: "Waste") -> "Waste":
        return Waste(
            self.threads + other.threads,
            self.model_calls + other.model_calls,
            self.opening_tokens + other.opening_tokens,
        )


RunKey = tuple[str, float | None]  # a run's id and start time
Wastes = dict[RunKey, Waste]


def key_of(run: Run) -> RunKey:
    return run.id, run.start_s


def joined(parts: Iterable[Wastes | None]) -> Wastes | None:
    """Merge several maps from a run to its wasted work into a new one. Return `None` if any is `None`."""
    whole: Wastes | None = {}
    for part in parts:
        whole = add_wastes(whole, part)
    return whole


def add_wastes(whole: Wastes | None, part: Wastes | None) -> Wastes | None:
    """Merge `part` into `whole` in place, and return it. Each maps a run to its wasted work.

    `None` means unknown, so the result is `None` if either is.
    """
    if whole is None or part is None:
        return None
    for run, waste in part.items():
        whole[run] = whole[run] + waste if run in whole else waste
    return whole
