"""The interface that the client of each trace store implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, ClassVar

from msgspec import Struct

from auditor.check.scores.row import BadScoresError, score_of
from auditor.errors import InputError
from auditor.pulling.http import Http
from auditor.pulling.login import Login
from auditor.pulling.window import Window

Row = dict[str, Any]  # a span, as the store gave it

_MOST_NAMES = 8


class Listed(Struct):
    """A store's entry for a trace that is yet to be fetched. It is kept on disk, so it holds no prompt."""

    id: str
    start_s: float
    is_judge: bool = False  # the store's own evaluator made it, so it is not the system's spend
    details: Row = {}


class Trace(Struct):
    id: str
    spans: list[Row]
    ended: bool  # it has a root span, and that span has ended
    scores: list[tuple[str, object]] = []  # each metric's name and value, which may be a label
    info: Row = {}  # what the store says of the whole trace


class Store(ABC):
    name: ClassVar[str]
    server: ClassVar[str]  # names the server versions that have the API routes used, for messages
    traces_at_once = 1

    @staticmethod
    @abstractmethod
    def login(url: str | None) -> Login: ...

    @abstractmethod
    def __init__(self, http: Http, project: str) -> None:
        """Look the project up in the store, which also verifies the address and the keys."""

    @abstractmethod
    def traces_in(self, window: Window) -> Iterator[Listed]:
        """List the traces that start in the time window. The same trace may be listed twice."""

    @abstractmethod
    def fetch(self, wanted: list[Listed]) -> list[Trace]:
        """Fetch the wanted traces that the store has, with all their spans, even outside the window."""


def no_such_project(store: str, kind: str, project: str, names: Iterable[str]) -> InputError:
    known = sorted(names)
    shown = get_close_matches(project, known, _MOST_NAMES, 0.0)
    others = f" It has {', '.join(shown)}{' and more' if len(known) > len(shown) else ''}." if shown else ""
    return InputError(f"{store} has no {kind} {project!r} that you may read. Check --project.{others}")


def score_value(value: object) -> float | None:
    """Convert a number, or a label such as `pass`, to a score. Return `None` for any other value."""
    try:
        return score_of(value, "")
    except BadScoresError:
        return None
