"""Evaluate expressions."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace

from auditor.system.source.python import containers, library
from auditor.system.source.python.calls import Calls
from auditor.system.source.python.objects import UNKNOWN_KEYWORDS, Frame, Keywords
from auditor.system.source.python.values import (
    HOLE,
    NONE,
    UNKNOWN,
    CallResult,
    Class,
    Const,
    External,
    Function,
    Map,
    Module,
    Place,
    Scope,
    Seq,
    Truth,
    Value,
    either,
    elements,
    is_opaque,
    known,
    last_name,
    options,
    truth,
    usual,
)

PIPE = "|"  # the path of the `CallResult` for `a | b` on external objects

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(Calls):
    """The part of the static analyser of Python source that infers the values of expressions.

    `evaluate` dispatches on the node's type: `ast.Name` goes to `_name`, and so on.
    """

    def place(self, node: ast.expr | ast.stmt) -> Place:
        end = (node.end_lineno or 0, node.end_col_offset or 0)
        return Place(self.frame.scope.file, node.lineno, node.col_offset, *end)

    def can_afford(self) -> bool:
        """Count one statement or comprehension iteration, and return whether static analysis may go on.

        Each function, and each module's top level, has a limit on how many are analysed.
        """
        return self.effort.spend(self.frame.function, self.frame.scope.file)

    def evaluate(self, node: ast.expr) -> Value:
        handler: Callable[[ast.expr], Value] | None = getattr(self, f"_{type(node).__name__.lower()}", None)
        return handler(node) if handler else UNKNOWN

    def assign(self, target: ast.expr, value: Value, names_it: bool = True) -> None:
        """Model `target = value` in the analysed source, updating the variable, attribute or item.

        With `names_it`, an assigned object also records the target's name, which may become an agent's name.
        """
        if isinstance(target, ast.Name):
            self.set_name(target.id, value)
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.evaluate(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            key = self.evaluate(target.slice)
            for holder in options(self.evaluate(target.value)):
                if isinstance(holder, Map):
                    containers.store(holder, key, value, self.is_conditional_for(holder))
            if names_it and (constant := known(key)):
                self._name_it(value, str(constant.value))
        elif isinstance(target, ast.Tuple | ast.List):
            starred = False
            for index, element in enumerate(target.elts):
                starred |= isinstance(element, ast.Starred)
                self.assign(element, containers.item(value, UNKNOWN if starred else Const(index)), names_it)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, Seq([value], doubtful=True), False)
        if names_it and isinstance(target, ast.Name | ast.Attribute):
            self._name_it(value, target.id if isinstance(target, ast.Name) else target.attr)

    def _name_it(self, value: Value, name: str) -> None:
        """Note on each object that `value` may be that it was assigned to the variable or key `name`.

        An agent that the source does not name may be named after it.
        """
        found = options(value)
        for option in found:
            # If the value has several options, only those without a name get this one.
            if (
                isinstance(option, CallResult)
                and len(option.variables) < 20
                and not (found[1:] and option.variables)
            ):
                # Only the code that created the object, or one of that code's callers, names it.
                callers = zip(self.stack, option.stack, strict=False)
                if len(self.stack) <= len(option.stack) and all(ours is theirs for ours, theirs in callers):
                    option.variables.append((len(self.stack), name))

    def set_name(self, name: str, value: Value) -> None:
        scope = self.frame.scope
        if name not in scope.outer_names:
            scope.names[name] = value
            return
        while scope.parent and (scope is self.frame.scope or name not in scope.names):
            scope = scope.parent
        scope.names[name] = either([scope.names.get(name, NONE), value])

    def make_function(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope
    ) -> Function:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        pairs = [
            *zip(reversed(positional), reversed(spec.defaults), strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.evaluate(default) for parameter, default in pairs if default}
        return Function(node, scope, self.place(node), defaults=defaults)

    def _constant(self, node: ast.Constant) -> Value:
        if isinstance(node.value, str):
            return Const(node.value.replace(HOLE, ""), self.place(node))
        is_small = isinstance(node.value, int | float) and abs(node.value) < 1e18
        return Const(node.value, self.place(node)) if is_small or node.value is None else UNKNOWN  # type: ignore[arg-type]

    def _name(self, node: ast.Name) -> Value:
        return self.look_up(node.id)

    def _attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _lambda(self, node: ast.Lambda) -> Value:
        return self.make_function(node, self.frame.scope)

    def _joinedstr(self, node: ast.JoinedStr) -> Value:
        parts = [
            self.evaluate(getattr(part, "value", part) if _is_field(part) else part) for part in node.values
        ]
        found = containers.joined(parts)
        return replace(found, at=self.place(node)) if isinstance(found, Const) else found

    def _list(self, node: ast.List | ast.Tuple | ast.Set) -> Seq:
        return self._spread(node.elts)

    _tuple = _set = _list

    def _spread(self, nodes: list[ast.expr]) -> Seq:
        """Statically infer the items of a list literal or argument list, expanding any `*iterable`."""
        result = Seq()
        for node in nodes:
            if isinstance(node, ast.Starred):
                result.extend(elements(self.evaluate(node.value)))
            else:
                result.extend(Seq([self.evaluate(node)]))
        return result

    def _dict(self, node: ast.Dict) -> Value:
        result = Map(at=self.place(node))
        for key, value_node in zip(node.keys, node.values, strict=True):
            if key is None:
                containers.dict_method(result, "update", [self.evaluate(value_node)], {}, False)
                continue
            name, value = self.evaluate(key), self.evaluate(value_node)
            containers.store(result, name, value, False)
            if isinstance(value_node, ast.Call) and (constant := known(name)):
                self._name_it(value, str(constant.value))
        return result

    def _subscript(self, node: ast.Subscript) -> Value:
        holder = self.evaluate(node.value)
        if isinstance(node.slice, ast.Slice):
            bounds = (node.slice.lower, node.slice.upper, node.slice.step)
            return containers.sliced(holder, [self.evaluate(bound) if bound else NONE for bound in bounds])
        key = self.evaluate(node.slice)
        if last_name(holder) == "Literal":
            return either(key.items if isinstance(key, Seq) else [key])
        if isinstance(holder, Class) or (isinstance(holder, External) and last_name(holder)[:1].isupper()):
            return holder  # a generic class
        if isinstance(holder, External) and holder.path == "builtins.list" and isinstance(key, Class):
            return External(f"builtins.list[{key.name}]")
        if isinstance(node.value, ast.Attribute) and node.value.attr == "parents" and (steps := known(key)):
            path = getattr(holder, "holder", UNKNOWN)
            for _ in range(min(steps.value, 20) + 1 if isinstance(steps.value, int) else 0):
                path = library.parent(path)
            return path
        return containers.item(holder, key)

    def _binop(self, node: ast.BinOp) -> Value:
        return self.operate(self.evaluate(node.left), node.op, self.evaluate(node.right), self.place(node))

    def operate(self, left: Value, op: ast.operator, right: Value, at: Place) -> Value:
        if isinstance(op, ast.BitOr) and any(map(is_opaque, options(left) + options(right))):
            return CallResult(PIPE, at, [left, right], stack=self.stack)
        return containers.combined(left, op, right)

    def _unaryop(self, node: ast.UnaryOp) -> Value:
        operand = self.evaluate(node.operand)
        if isinstance(node.op, ast.Not):
            return _as_value(containers.negated(truth(operand)))
        return containers.combined(Const(0), ast.Sub(), operand) if isinstance(node.op, ast.USub) else UNKNOWN

    def _compare(self, node: ast.Compare) -> Value:
        left, *rest = map(self.evaluate, [node.left, *node.comparators])
        return UNKNOWN if rest[1:] else _as_value(containers.compared(left, node.ops[0], rest[0]))

    def _boolop(self, node: ast.BoolOp) -> Value:
        stops_at = isinstance(node.op, ast.Or)
        likely: list[Value] = []
        unlikely: list[Value] = []
        settled = False
        for operand in node.values:
            value = self.evaluate(operand)
            found = truth(value)
            if found.value is not (not stops_at) or operand is node.values[-1]:
                (unlikely if settled else likely).append(value)
            elif found.soft:
                unlikely.append(UNKNOWN if isinstance(value, Const) else value)
            settled |= found.value is stops_at
            if found == Truth(stops_at):
                break
        if stops_at and likely[1:] and not any(map(_is_truthy, likely[:-1])) and _is_truthy(likely[-1]):
            likely, unlikely = likely[-1:], likely[:-1] + unlikely  # `given or default`
        return either(likely + unlikely, len(likely) == 1)

    def _ifexp(self, node: ast.IfExp) -> Value:
        found = truth(self.evaluate(node.test))
        first, second = (node.orelse, node.body) if found.value is False else (node.body, node.orelse)
        if found.value is not None and not found.soft:
            return self.evaluate(first)
        before, ends, values = self.flow.last, set[int](), []
        for branch in (first, second):
            self.flow.last = before
            with self.conditional_branch():
                values.append(self.evaluate(branch))
            ends |= self.flow.last
        self.flow.last = frozenset(ends)
        return either(values, found.soft)

    def _namedexpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.evaluate(node.value))
        return value

    def _await(self, node: ast.Await) -> Value:
        value = self.evaluate(node.value)
        self.flow.wait()
        return value

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.evaluate(node.value) if node.value else NONE
        self.frame.yields = self.frame.yields or Seq(doubtful=True)
        self.frame.yields.extend(Seq([value]) if isinstance(node, ast.Yield) else elements(value))
        return UNKNOWN

    _yieldfrom = _yield

    def evaluate_callee(self, node: ast.expr) -> Value:
        """Statically infer what is called, given `node`, the expression before a call's parentheses.

        A library object's keyword arguments are normally read as its attributes. But if `obj.name(...)` finds
        a constant or a list that way, it cannot be called, so the library's method `name` is returned.
        """
        found = self.evaluate(node)
        if isinstance(found, Const | Seq) and isinstance(node, ast.Attribute) and _is_plain_read(node.value):
            holder = self.evaluate(node.value)
            if isinstance(holder, CallResult) and holder.path and node.attr in holder.kwargs:
                return External(f"{holder.path}.{node.attr}", holder)
        return found

    def _call(self, node: ast.Call) -> Value:
        callee, args = self.evaluate_callee(node.func), self._spread(node.args)
        kwargs: Keywords = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                kwargs[keyword.arg] = value
                continue
            given = usual(value)
            if isinstance(given, Map):
                kwargs |= {key: argument for key, argument in given.items.items() if isinstance(key, str)}
            if not isinstance(given, Map) or given.open or not all(isinstance(k, str) for k in given.items):
                kwargs[UNKNOWN_KEYWORDS] = UNKNOWN
        if isinstance(callee, External) and callee.path == "importlib.import_module" and args.items:
            name = known(args.items[0])
            return self.import_module(str(name.value)) if name and name.value else UNKNOWN
        if isinstance(callee, External) and callee.path == "builtins.isinstance" and len(args.items) == 2:
            return _is_instance(*args.items)
        return self.call(callee, args.items, kwargs, self.place(node))

    def import_module(self, dotted: str) -> Module | External:
        name = dotted.lstrip(".")
        return self.project.find(self.frame.scope.file, name, len(dotted) - len(name))

    def _listcomp(self, node: _Comprehension) -> Value:
        result, outer = Seq(), self.frame
        with self.within(Frame(Scope(outer.scope.file, outer.scope), outer.function)):
            for _ in self._rounds(node.generators, result):
                parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                values = [self.evaluate(part) for part in parts]
                result.extend(Seq([Seq(values) if values[1:] else values[0]]))
        return containers.mapping([result], {}) if isinstance(node, ast.DictComp) else result

    _setcomp = _generatorexp = _dictcomp = _listcomp

    def _rounds(self, loops: list[ast.comprehension], result: Seq) -> Iterator[None]:
        """Step through a comprehension's `for` clauses statically, setting their variables before each yield.

        It yields once for each iteration that may pass the filters. Where that is uncertain, `result`, the
        list being built, is marked as `open` (it has unknown items) or `doubtful` (some items may be absent).
        """
        if not loops:
            yield
            return
        items = elements(self.evaluate(loops[0].iter))
        result.doubtful |= items.doubtful or items.open
        might_pass = False
        for item in items.items_and_rest():
            if not self.can_afford():
                result.open = True
                return
            self.assign(loops[0].target, item, names_it=False)
            tests = [truth(self.evaluate(test)) for test in loops[0].ifs]
            if all(test.value is not False for test in tests):
                result.doubtful |= any(test.value is None for test in tests)
                yield from self._rounds(loops[1:], result)
            elif all(test.value is not False or test.soft for test in tests):
                might_pass = True
        result.open |= might_pass and not result.items


def _is_plain_read(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_plain_read(node.value))


def _is_field(part: ast.expr) -> bool:
    return not isinstance(part, ast.Constant)


def _is_truthy(value: Value) -> bool:
    return bool(truth(value).value)


def _as_value(found: Truth) -> Value:
    return UNKNOWN if found.value is None else Const(found.value, soft=found.soft)


def _is_instance(value: Value, cls: Value) -> Value:
    """Statically infer `isinstance(value, cls)`, as a boolean `Const` or else `UNKNOWN`.

    Only the project's classes, `list`, `tuple`, `dict` and `str` can be decided.
    """
    if isinstance(cls, Class) and isinstance(value, CallResult) and value.cls:
        return Const(cls in value.cls.lineage)
    kind = last_name(cls)
    is_constructed = isinstance(value, Seq | Map | Function) or (
        isinstance(value, CallResult) and value.name[:1].isupper()
    )
    if kind in ("list", "tuple", "dict", "str") and (is_constructed or isinstance(value, Const)):
        if isinstance(value, Seq) and kind in ("list", "tuple"):
            return Const(True, soft=True)
        is_text = isinstance(value, Const) and isinstance(value.value, str)
        return Const(isinstance(value, Map) if kind == "dict" else is_text and kind == "str", soft=True)
    return UNKNOWN
