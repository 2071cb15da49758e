"""Evaluate statements. Every branch that may be taken is evaluated, and their variables are merged."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from auditor.system.source.python import containers
from auditor.system.source.python.expressions import Expressions
from auditor.system.source.python.flow import Steps
from auditor.system.source.python.objects import Frame, Watcher
from auditor.system.source.python.project import Project
from auditor.system.source.python.values import (
    NONE,
    UNKNOWN,
    CallResult,
    Class,
    Const,
    Function,
    Import,
    Module,
    Scope,
    Seq,
    Truth,
    Value,
    either,
    elements,
    is_opaque,
    last_name,
    soften,
    tick,
    truth,
)

Branch = Callable[[], bool]  # follows some code, and returns whether execution continues after it


class _State(NamedTuple):
    names: dict[str, Value]
    last: Steps


@dataclass
class _Loop:
    breaks: list[_State] = field(default_factory=list)
    continues: list[_State] = field(default_factory=list)


class Statements(Expressions):
    """The part of the static analyser of Python source that handles statements.

    `follow` dispatches on the node's type: `ast.If` goes to `_do_if`, and so on.
    """

    def __init__(self, project: Project, watcher: Watcher) -> None:
        super().__init__(project, watcher)
        self.functions: dict[ast.AST, Function] = {}  # every function seen, as it was first defined
        self._loop_names: dict[ast.stmt, dict[str, bool]] = {}
        self._loops: list[_Loop] = []
        self._class: tuple[Class, Scope] | None = None  # the class whose body is being followed

    def run_body(self, function: Function) -> Value:
        """Analyse a function's body, its parameters already set, and infer what it may return or yield."""
        if isinstance(function.node, ast.Lambda):
            return self.evaluate(function.node.body)
        frame = self.frame
        if self.follow(function.node.body):
            self._note_return(NONE)
        self.flow.last = frame.ends or self.flow.last
        if frame.yields:
            is_manager = any("contextmanager" in last_name(decorator) for decorator in function.decorators)
            return either(frame.yields.items) if is_manager else frame.yields
        likely = [value for value, is_usual in frame.returns if is_usual]
        return either([*likely, *(value for value, _ in frame.returns)], len(likely) == 1)

    def follow(self, body: Sequence[ast.stmt]) -> bool:
        """Statically analyse the statements in order, and return whether execution can reach their end."""
        for node in body:
            if not self.can_afford():
                self._note_return(UNKNOWN)
                return False
            handler = getattr(self, f"_do_{type(node).__name__.lower()}", None)
            if handler and handler(node) is False:
                return False
        return True

    def _state(self) -> _State:
        return _State(dict(self.frame.scope.names), self.flow.last)

    def _restore(self, state: _State) -> None:
        self.frame.scope.names, self.flow.last = dict(state.names), state.last

    def _merge(self, states: list[_State], first_is_usual: bool = False) -> bool:
        """Join branches: set each variable to the union of its values in `states`, one for each branch's end.

        Return false if `states` is empty, so that the code after them is unreachable. `first_is_usual` says
        that the other branches run only if a setting is changed or something fails.
        """
        if not states:
            return False
        names = dict(states[0].names)
        for state in states[1:]:
            for name, value in state.names.items():
                if names.setdefault(name, value) is not value:
                    names[name] = either([names[name], value], first_is_usual)
        self.frame.scope.names = names
        self.flow.last = frozenset().union(*(state.last for state in states)) or self.flow.last
        return True

    def _branch(self, branches: list[Branch], first_is_usual: bool) -> bool:
        """Analyse each branch from the same variables, then merge the variables that the branches leave.

        Return whether execution can continue after any of them. `first_is_usual` says that the other branches
        run only if a setting is changed or something fails.
        """
        frame, start, ends = self.frame, self._state(), []
        was_unusual, first_goes_on = frame.unusual, False
        jumps = self._jumps()
        for index, branch in enumerate(branches):
            self._restore(start)
            frame.unusual = was_unusual or (first_is_usual and index > 0)
            with self.conditional_branch():
                if branch():
                    ends.append(self._state())
                    first_goes_on |= index == 0
        frame.unusual = was_unusual or (first_is_usual and not first_goes_on and bool(frame.returns))
        if self._jumps() > jumps:  # the rest of the loop's body may be skipped
            self.branch_entered_at = tick()
        return self._merge(ends, first_is_usual and first_goes_on)

    def _jumps(self) -> int:
        return sum(len(loop.breaks) + len(loop.continues) for loop in self._loops[-1:])

    def _choose(self, test: Truth, yes: Branch, no: Branch) -> bool:
        """Statically analyse an if-else, and return whether execution can continue after it.

        `yes` and `no` each analyse one branch. If `test` is certain, only the one that it selects is called.
        Otherwise both are, the likelier first.
        """
        branches = [no, yes] if test.value is False else [yes, no]
        return (
            branches[0]() if test.value is not None and not test.soft else self._branch(branches, test.soft)
        )

    def _do_if(self, node: ast.If) -> bool:
        test = truth(self.evaluate(node.test))
        if test.value is None and _supplies_default(node):
            test = Truth(True, True)
        return self._choose(test, partial(self.follow, node.body), partial(self.follow, node.orelse))

    def _do_match(self, node: ast.Match) -> bool:
        return self._cases(self.evaluate(node.subject), node.cases)

    def _cases(self, subject: Value, cases: list[ast.match_case]) -> bool:
        if not cases:
            return True
        pattern, test = cases[0].pattern, Truth()
        if isinstance(pattern, ast.MatchValue):
            test = containers.compared(subject, ast.Eq(), self.evaluate(pattern.value))
        elif isinstance(pattern, ast.MatchAs) and not pattern.pattern:
            test = Truth(True)
        body, rest = partial(self.follow, cases[0].body), partial(self._cases, subject, cases[1:])
        return self._choose(Truth() if cases[0].guard else test, body, rest)

    def _do_try(self, node: ast.Try) -> bool:
        goes_on = self.follow(node.body) and self.follow(node.orelse)
        if node.handlers:
            handlers = [partial(self._handle, handler.body) for handler in node.handlers]
            goes_on = self._branch([lambda: goes_on, *handlers], first_is_usual=True)
        return self.follow(node.finalbody) and goes_on

    _do_trystar = _do_try

    def _handle(self, body: list[ast.stmt]) -> bool:
        """Statically analyse an `except` body, and return whether execution can continue after it.

        If the handler runs no agent or model, its `return`, `break` or `continue` adds no edge to the
        control-flow graph. Such an edge would connect the steps on either side of those that it skips.
        """
        ends, steps = self.frame.ends, len(self.flow.steps)
        jumps = [
            (states, len(states)) for loop in self._loops[-1:] for states in (loop.breaks, loop.continues)
        ]
        goes_on = self.follow(body)
        if len(self.flow.steps) == steps:
            self.frame.ends = ends
            for states, before in jumps:
                states[before:] = [state._replace(last=frozenset()) for state in states[before:]]
        return goes_on

    def _do_with(self, node: ast.With | ast.AsyncWith) -> bool:
        for item in node.items:
            value = self.evaluate(item.context_expr)
            if isinstance(value, CallResult) and value.cls:
                for name in ("__enter__", "__aenter__"):
                    if isinstance(enter := self.attribute(value, name), Function):
                        self.call(enter, [], {}, enter.at)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        goes_on = self.follow(node.body)
        self.flow.wait()
        return goes_on

    _do_asyncwith = _do_with

    def _do_for(self, node: ast.For | ast.AsyncFor) -> bool:
        items = elements(self.evaluate(node.iter))
        if isinstance(node, ast.AsyncFor):
            self.flow.wait()
        loop, branch_entered_at = _Loop(), self.branch_entered_at
        goes_on = True
        for item in list(items.items):
            self.branch_entered_at = tick() if items.doubtful else branch_entered_at
            self.assign(node.target, item, names_it=False)
            if not (goes_on := self._round(loop, node.body)):
                break
        if items.open and goes_on:
            self.assign(node.target, UNKNOWN, names_it=False)
            # A loop over `range` refines one piece of work, so it gets a back edge. A loop over data does a
            # separate piece of work in each iteration.
            is_counted = isinstance(node.iter, ast.Call) and getattr(node.iter.func, "id", "") == "range"
            self._repeat(loop, node, leads_back=is_counted)
            goes_on = True
        self.branch_entered_at = branch_entered_at
        ends = [self._state()] if goes_on and self.follow(node.orelse) else []
        return self._merge(ends + loop.breaks)

    _do_asyncfor = _do_for

    def _do_while(self, node: ast.While) -> bool:
        loop, test = _Loop(), truth(self.evaluate(node.test))
        # Each round of a loop that calls `input` is a separate run.
        self._repeat(loop, node, leads_back="input" not in self._names_in(node))
        is_endless = isinstance(node.test, ast.Constant) and test.value and loop.breaks
        return self._merge(loop.breaks if is_endless else [self._state(), *loop.breaks])

    def _repeat(self, loop: _Loop, node: ast.For | ast.AsyncFor | ast.While, leads_back: bool) -> None:
        """Analyse the body of a loop of unknown length once, treating the variables it assigns as uncertain.

        `loop` collects the variables at each `break` and `continue`. With `leads_back`, the control-flow
        graph gets an edge from the end of the body to its start.
        """
        names = self.frame.scope.names
        for name, is_bound in self._names_in(node).items():
            if is_bound and name in names:
                names[name] = soften(names[name])
        start, steps = self._state(), len(self.flow.steps)
        head = self.flow.add(None)
        with self.conditional_branch():
            goes_on = self._round(loop, node.body)
        if goes_on and leads_back:
            self.flow.lead_to(head)
        ran = len(self.flow.steps) > steps + 1
        ends = [self._state()] if goes_on else []
        self._merge([*ends, start._replace(last=ends[0].last if ends and ran else start.last)])

    def _names_in(self, loop: ast.stmt) -> dict[str, bool]:
        """Map each name that the loop uses to whether the loop assigns it."""
        if loop not in self._loop_names:
            found = [node for node in ast.walk(loop) if isinstance(node, ast.Name)]
            bound = {node.id for node in found if isinstance(node.ctx, ast.Store)}
            self._loop_names[loop] = {node.id: node.id in bound for node in found}
        return self._loop_names[loop]

    def _round(self, loop: _Loop, body: list[ast.stmt]) -> bool:
        """Statically analyse a loop's body once, and return whether another iteration can follow.

        `loop` collects the variables at each `break` and `continue`.
        """
        self._loops.append(loop)
        try:
            ends = [self._state()] if self.follow(body) else []
        finally:
            self._loops.pop()
        ends, loop.continues = ends + loop.continues, []
        return self._merge(ends)

    def _do_break(self, node: ast.Break | ast.Continue) -> bool:
        for loop in self._loops[-1:]:
            (loop.breaks if isinstance(node, ast.Break) else loop.continues).append(self._state())
        return False

    _do_continue = _do_break

    def _do_return(self, node: ast.Return) -> bool:
        self._note_return(self.evaluate(node.value) if node.value else NONE)
        return False

    def _note_return(self, value: Value) -> None:
        self.frame.returns.append((value, not self.frame.unusual))
        self.frame.ends |= self.flow.last

    def _do_raise(self, _: ast.Raise) -> bool:
        # Continue after a module's top-level `raise`, since its definitions still count.
        return not self.frame.function and self.branch_entered_at < 0

    def _do_expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _do_assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _do_annassign(self, node: ast.AnnAssign) -> None:
        if self._class and self._class[1] is self.frame.scope and isinstance(node.target, ast.Name):
            self._class[0].fields.append(node.target.id)
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _do_augassign(self, node: ast.AugAssign) -> None:
        old, value = self.evaluate(node.target), self.evaluate(node.value)
        if isinstance(old, Seq):
            containers.list_method(old, "extend", [value], self.is_conditional_for(old))
        else:
            self.assign(node.target, soften(self.operate(old, node.op, value, self.place(node))))

    def _do_global(self, node: ast.Global | ast.Nonlocal) -> None:
        if self.frame.scope.parent:
            self.frame.scope.outer_names.update(node.names)

    _do_nonlocal = _do_global

    def _do_import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._load_early(module := self.import_module(alias.name))
            first = alias.name.partition(".")[0]
            self.set_name(alias.asname or first, module if alias.asname else self.import_module(first))

    def _do_importfrom(self, node: ast.ImportFrom) -> None:
        scope = self.frame.scope
        for alias in node.names:
            module = self.project.find(scope.file, node.module or "", node.level, alias.name)
            if alias.name == "*":
                self._load_early(module)
                scope.stars.append(module)
            elif not isinstance(module, Module):
                self.set_name(alias.asname or alias.name, self.attribute(module, alias.name))
            else:
                below = self.project.below(module, alias.name)
                self._load_early(below or module)
                is_own = below and self.project.file_of(module) == scope.file
                self.set_name(
                    alias.asname or alias.name, below if below and is_own else Import(module, alias.name)
                )

    def _load_early(self, module: Value) -> None:
        """Analyse an imported module now if it uses an agent framework, since it may fill a registry.

        Other modules are only analysed when a name from them is used.
        """
        if isinstance(module, Module) and self.project.file_of(module) in self.project.of_interest:
            self.scope_of(module)

    def _do_functiondef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        scope = self.frame.scope
        owner = self._class[0] if self._class and self._class[1] is scope else None
        function = self.make_function(node, scope.parent if owner and scope.parent else scope)
        function.owner = owner
        self.functions.setdefault(node, function)
        self._decorate(function, node.decorator_list)
        self.set_name(node.name, function)

    _do_asyncfunctiondef = _do_functiondef

    def _decorate(self, definition: Function | Class, nodes: list[ast.expr]) -> None:
        """Record the decorators `nodes` on `definition`, and analyse those that might register it somewhere.

        Their results are discarded, so the decorated name still refers to the original definition.
        """
        for node in reversed(nodes):
            definition.decorators.append(decorator := self.evaluate_callee(node))
            if not is_opaque(decorator) or getattr(decorator, "receiver", None):
                wrapper = self.call(decorator, [definition], {}, self.place(node))
                if isinstance(wrapper, Function) and wrapper is not definition:
                    self.entered.add(wrapper.node)

    def _do_classdef(self, node: ast.ClassDef) -> None:
        cls = Class(node.name, self.place(node), [self.evaluate(base) for base in node.bases])
        above = (ancestor for base in cls.bases if isinstance(base, Class) for ancestor in base.lineage)
        cls.lineage = list(dict.fromkeys([cls, *above]))[:50]
        scope = Scope(self.frame.scope.file, self.frame.scope)
        outer, self._class = self._class, (cls, scope)
        try:
            with self.within(Frame(scope, self.frame.function)):
                self.follow(node.body)
        finally:
            self._class = outer
        cls.names = scope.names
        for name, value in cls.names.items() if "enum.StrEnum" in cls.external_bases else ():
            if last_name(value) == "auto":
                cls.names[name] = Const(name.lower(), cls.at, literal=False)
        if docstring := ast.get_docstring(node):
            cls.names["__doc__"] = Const(docstring)
        self.set_name(node.name, cls)
        self._decorate(cls, node.decorator_list)


def _supplies_default(node: ast.If) -> bool:
    """Whether the `if` gives a variable its default, as in `if not model: model = ...`."""
    test, first = node.test, node.body[0]
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        tested = test.operand
    elif isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is):
        tested = test.left
    else:
        return False
    targets = first.targets if isinstance(first, ast.Assign) else []
    return any(
        isinstance(target, ast.Name) and target.id == getattr(tested, "id", None) for target in targets
    )
