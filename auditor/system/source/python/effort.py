"""Bounds the work on each function, so that the whole is at most a constant times the size of the source."""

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

MOST_STATEMENTS = 5000  # followed in one function, over all its calls
_MOST_IDLE_STATEMENTS = 100  # in one that has neither made nor run anything of interest
_MOST_LOOK_UP_STATEMENTS = 1000  # in an idle one that is given a name, as to look up a prompt or a model


class Effort:
    def __init__(self) -> None:
        self.finds = 0  # the calls of interest so far
        self.cut_short: set[Place] = set()
        self._spent: Counter[ast.AST | str] = Counter()
        self._fruitful: set[ast.AST] = set()
        self._results: dict[Hashable, Value] = {}

    def spend(self, function: Function | None, file: str) -> bool:
        """Counts one statement, and says whether it may be followed."""
        payer = function.node if function else file
        self._spent[payer] += 1
        if self._spent[payer] <= MOST_STATEMENTS * (1 if function else 10):
            return True
        if not function or function.node in self._fruitful:
            self.cut_short.add(function.at if function else Place(file, 1))
        return False

    def instead_of(self, function: Function, given: tuple[Value, ...]) -> Value | None:
        """A result for a call that is not worth following again."""
        spent = self._spent[function.node]
        if function.node in self._fruitful or spent <= _MOST_IDLE_STATEMENTS:
            return None if self.spend(function, "") else UNKNOWN
        if (found := self._results.get(_key(function, given))) is not None:
            return replace(found, items=found.items.copy()) if isinstance(found, Seq | Map) else found  # type: ignore[arg-type]
        is_look_up = spent <= _MOST_LOOK_UP_STATEMENTS and any(text(each) for each in given)
        is_given_a_find = any(getattr(each, "is_find", False) for each in given)
        return None if (is_look_up or is_given_a_find) and self.spend(function, "") else UNKNOWN

    def note(self, function: Function, given: tuple[Value, ...], result: Value, finds_before: int) -> None:
        if self.finds > finds_before:
            self._fruitful.add(function.node)
        else:
            self._results[_key(function, given)] = result


def _key(function: Function, given: Iterable[Value]) -> Hashable:
    alike = (each.value if isinstance(each, Const) else not is_opaque(each) and each for each in given)
    return (function.node, function.scope, *alike)
