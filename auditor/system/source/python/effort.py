"""Limit the work spent on each function, so that the total is linear in the size of the source."""

import ast
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace

from auditor.system.source.python.values import (
    UNKNOWN,
    Const,
    Function,
    Map,
    Place,
    Seq,
    Value,
    is_opaque,
    text,
)

MAX_STATEMENTS = 5000  # the most that are evaluated in one function, over all its calls
# The limit for an idle function, which has neither built nor run anything from a framework.
_MAX_IDLE_STATEMENTS = 100
# The limit for an idle function that is passed a string, since it may look up a prompt or a model.
_MAX_LOOK_UP_STATEMENTS = 1000


class Effort:
    """Limits how many statements of each function static analysis visits, over all its calls.

    It also caches the results of calls that use no agent framework.
    """

    def __init__(self) -> None:
        self.relevant_calls = 0  # the calls so far that the `Watcher` reported as relevant
        self.cut_short: set[Place] = set()  # the functions and modules that were not followed to their end
        self._spent: Counter[ast.AST | str] = Counter()
        self._productive: set[ast.AST] = set()
        self._results: dict[Hashable, Value] = {}

    def spend(self, function: Function | None, file: str) -> bool:
        """Count one analysed statement against the function's limit, or the file's for top-level code.

        Return whether the count is still within the limit.
        """
        payer = function.node if function else file
        self._spent[payer] += 1
        if self._spent[payer] <= MAX_STATEMENTS * (1 if function else 10):
            return True
        if not function or function.node in self._productive:
            self.cut_short.add(function.at if function else Place(file, 1))
        return False

    def shortcut(self, function: Function, given: tuple[Value, ...]) -> Value | None:
        """Return a result to use instead of analysing a call with the arguments `given`, or else `None`.

        That is a cached result or `UNKNOWN`, once too many of the function's statements have been analysed.
        The limit is lower for a function that has never used an agent framework.
        """
        spent = self._spent[function.node]
        if function.node in self._productive or spent <= _MAX_IDLE_STATEMENTS:
            return None if self.spend(function, "") else UNKNOWN
        if (found := self._results.get(_key(function, given))) is not None:
            return replace(found, items=found.items.copy()) if isinstance(found, Seq | Map) else found  # type: ignore[arg-type]
        is_look_up = spent <= _MAX_LOOK_UP_STATEMENTS and any(text(argument) for argument in given)
        has_relevant_argument = any(getattr(argument, "is_relevant", False) for argument in given)
        return None if (is_look_up or has_relevant_argument) and self.spend(function, "") else UNKNOWN

    def note(self, function: Function, given: tuple[Value, ...], result: Value, relevant_before: int) -> None:
        """After a call is analysed, mark the function as using an agent framework, or else cache its result.

        `given` has the call's arguments. `relevant_before` is how many framework calls had been seen before
        it.
        """
        if self.relevant_calls > relevant_before:
            self._productive.add(function.node)
        else:
            self._results[_key(function, given)] = result


def _key(function: Function, given: Iterable[Value]) -> Hashable:
    alike = (
        argument.value if isinstance(argument, Const) else not is_opaque(argument) and argument
        for argument in given
    )
    return (function.node, function.scope, *alike)
