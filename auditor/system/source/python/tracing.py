"""An evaluator that records each evaluation, so that a value can be traced back to its expressions."""

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace

from auditor.system.source.python.flow import Flow
from auditor.system.source.python.objects import Frame, Watcher
from auditor.system.source.python.project import Project
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import UNKNOWN, Const, External, Place, Scope, Value

READS = (ast.Name, ast.Attribute, ast.Subscript)  # expressions that pass on a value made elsewhere


@dataclass(eq=False)
class Evaluation:
    """A record of one visit to an expression by static analysis, with the value that it inferred.

    An expression in a function has one for each analysed call of the function.
    """

    node: ast.expr
    scope: Scope
    outer: "Evaluation | None"  # the enclosing expression, or else the call of the enclosing function
    value: Value = UNKNOWN
    inner: list["Evaluation"] = field(default_factory=list)

    @property
    def file(self) -> str:
        return self.scope.file

    def part(self, node: ast.AST) -> "Evaluation | None":
        """Return the record of analysing the direct subexpression `node`, or `None` if it was skipped."""
        return next((inner for inner in self.inner if inner.node is node), None)

    def outwards(self) -> Iterator["Evaluation"]:
        """Yield this record, then those of the expressions and calls that enclose it, innermost first."""
        current: Evaluation | None = self
        while current:
            yield current
            current = current.outer


class TracingResolver(Resolver):
    def __init__(self, project: Project, watcher: Watcher) -> None:
        super().__init__(project, watcher)
        self.by_node: dict[ast.AST, list[Evaluation]] = defaultdict(list)
        self._by_value: dict[Hashable, list[Evaluation]] = defaultdict(list)
        self._current: Evaluation | None = None

    def evaluations_of(self, value: Value) -> list[Evaluation]:
        """Return the records of the analysed expressions that gave this very value, its creator first."""
        return self._by_value.get(_identity(value), [])

    def evaluate(self, node: ast.expr) -> Value:
        evaluation = self._current = Evaluation(node, self.frame.scope, self._current)
        try:
            evaluation.value = _traceable(super().evaluate(node), evaluation)
        finally:
            self._current = evaluation.outer
        if evaluation.outer:
            evaluation.outer.inner.append(evaluation)
        self.by_node[node].append(evaluation)
        self._by_value[_identity(evaluation.value)].append(evaluation)
        return evaluation.value

    def _isolated(self, at: Place, frame: Frame, follow: Callable[[], Value]) -> tuple[Flow, Value]:
        outer, self._current = self._current, None
        try:
            return super()._isolated(at, frame, follow)
        finally:
            self._current = outer


def _traceable(value: Value, evaluation: Evaluation) -> Value:
    """Return `value` in a form whose identity leads back to the analysed expression that created it.

    `evaluation` records the expression that just gave `value`. Constants are copied freely, so one is tagged
    with that record unless the expression only read it. The shared `UNKNOWN` is replaced by a new object.
    Other values are unchanged.
    """
    if value is UNKNOWN:
        return External(UNKNOWN.path)
    if not isinstance(value, Const):
        return value
    made = value.origin.value if isinstance(value.origin, Evaluation) else None
    # A literal that has become a mere default no longer stands for the variable that holds it.
    is_same = isinstance(evaluation.node, READS) and isinstance(made, Const) and made.literal == value.literal
    return value if is_same else replace(value, origin=evaluation)


def _identity(value: Value) -> Hashable:
    return value.origin or value if isinstance(value, Const) else value
