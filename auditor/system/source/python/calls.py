"""Calls of functions, classes and whatever comes from outside."""

import ast

from auditor.system.source.python import containers, library
from auditor.system.source.python.containers import each_of
from auditor.system.source.python.objects import UNKNOWN_KEYWORDS, Frame, Keywords, Method, Objects
from auditor.system.source.python.values import (
    NONE,
    UNKNOWN,
    Caller,
    Class,
    Const,
    Either,
    Function,
    Map,
    Outside,
    Place,
    Scope,
    Seq,
    Super,
    Thing,
    Value,
    either,
    elements,
    last_name,
    options,
    text,
    usual,
)

_DEEPEST_CALLS = 30
_PLAIN_BASES = ("builtins.", "abc.", "typing", "enum.", "pydantic.", "pydantic_settings.")
# By name, the position of the function that it starts.
_STARTERS = {"to_thread": 0, "submit": 0, "run_in_executor": 1, "start_soon": 0, "add_task": 0}
_WAITERS = {"asyncio.run", "anyio.run", "run_until_complete", "result", "as_completed"}


class Calls(Objects):
    def call(self, callee: Value, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        if isinstance(callee, Either):
            return self._call_each(callee, args, kwargs, at)
        if isinstance(callee, Function):
            return self._call_function(callee, args, kwargs)
        if isinstance(callee, Class):
            return self.instantiate(callee, args, kwargs, at)
        if isinstance(callee, Thing):
            return self.call(self.attribute(callee, "__call__"), args, kwargs, at)
        if isinstance(callee, Method):
            return self._call_method(callee, args, kwargs, at)
        return self._call_outside(callee, args, kwargs, at) if isinstance(callee, Outside) else UNKNOWN

    def _call_each(self, callee: Either, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        before, ends = self.flow.last, set[int]()

        def call_one(each: Value) -> Value:
            self.flow.last = before
            with self.in_doubt():
                found = self.call(each, args, kwargs, at)
            if isinstance(found, Thing) and isinstance(each, Outside):
                found.is_unusual = usual(callee) not in (None, each)
            ends.update(self.flow.last)
            return found

        found = each_of(callee, call_one)
        self.flow.last = frozenset(ends - before) or before
        return found

    def _call_method(self, method: Method, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        holder, name = method.holder, method.name
        if isinstance(holder, Seq):
            return containers.list_method(holder, name, args, self.may_not_happen_to(holder))
        if isinstance(holder, Map):
            return containers.dict_method(holder, name, args, kwargs, self.may_not_happen_to(holder))
        if not isinstance(holder.value, str):
            return UNKNOWN
        found = library.path_method(holder, name, args, at, self.project)
        return found or containers.text_method(holder, name, args, kwargs)

    def _call_outside(self, callee: Outside, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        call = Thing(callee.path, at, args, kwargs, callee.receiver, None, self.stack)
        call.open = UNKNOWN_KEYWORDS in kwargs
        if found := self._follow(call) or library.follow(call, self.project):
            if call.path in _WAITERS:
                self.flow.wait()
            return found
        if call.path in _WAITERS or call.name in _WAITERS:
            self.flow.wait()
        if call.receiver:
            call.receiver.calls.append(call)
        return self._noticed(call)

    def _noticed(self, made: Thing) -> Thing:
        made.is_find = self.watcher.notice(made)
        self.effort.finds += made.is_find
        return made

    def _follow(self, call: Thing) -> Value | None:
        """The calls from outside that reach back into the project's own values."""
        args, owner, function = call.args, call.receiver, self.frame.function
        if call.path == "builtins.super" and function and function.owner and self.stack[-1].given:
            return Super(self.stack[-1].given[0], function.owner)
        if call.path == "builtins.getattr" and len(args) > 1:
            found = self.attribute(args[0], name) if (name := text(args[1])) else UNKNOWN
            return either([args[2], found], True) if len(args) > 2 and isinstance(found, Outside) else found
        if call.name in ("setattr", "__setattr__") and len(args) == 3 and (name := text(args[1])):
            self.set_attribute(args[0], name, args[2])
            return NONE
        if call.name == "__init__" and (target := owner or next(iter(args), None)):
            if isinstance(target, Thing):
                target.args, target.open = args if owner else args[1:], call.open
                target.kwargs.update(call.kwargs)
            return NONE
        if owner and call.name in ("append", "extend", "insert"):  # to a list that its maker left empty
            name = call.path.split(".")[-2]
            if call.path == f"{owner.path}.{name}.{call.name}":
                self.set_attribute(owner, name, made := Seq(born=owner.born))
                return containers.list_method(made, call.name, args, self.may_not_happen_to(made))
        if call.name == "get" and len(args) == 2 and call.package == "?":
            default = args[1].as_default() if isinstance(args[1], Const) else args[1]
            return either([default, containers.unknown_named(args[0])], True)
        return self._start(call)

    def _start(self, call: Thing) -> Value | None:
        position, before = _STARTERS.get(call.name), self.flow.last
        if call.name == "map" and len(call.args) == 2 and _is_mapped(call):
            items = elements(call.args[1])
            given = items.items + [UNKNOWN] * items.open
            return Seq([self.call(call.args[0], [each], {}, call.at) for each in given], doubtful=items.open)
        if call.path == "threading.Thread" and (target := call.get("target")):
            self.call(target, elements(call.get("args")).items, {}, call.at)
            found: Value = call
        elif position is not None and position < len(call.args):
            found = self.call(call.args[position], call.args[position + 1 :], call.kwargs, call.at)
        else:
            return None
        self.flow.set_aside(before)
        return found

    def instantiate(self, cls: Class, args: list[Value], kwargs: Keywords | None, at: Place) -> Value:
        """With `kwargs` None, no call of the class was seen."""
        if cls.is_enum:
            return args[0] if args else UNKNOWN
        base = next((each for each in cls.outside_bases if not each.startswith(_PLAIN_BASES)), "")
        made = Thing(base, at, cls=cls, stack=self.stack)
        fields = list(dict.fromkeys(name for each in reversed(cls.lineage) for name in each.fields))
        for name in fields:
            default = self._of_class(cls.lineage, name, cls)
            if isinstance(default, Thing) and (factory := default.kwargs.get("default_factory")):
                made.kwargs[name] = self.call(factory, [], {}, at)
        cls.instances.append(made)
        for base_class in cls.lineage[1:]:
            base_class.heir = base_class.heir or made
        if isinstance(start := self._of_class(cls.lineage, "__init__", made), Function):
            self._call_function(start, args, kwargs)
        else:
            made.args, made.open = args, kwargs is None or UNKNOWN_KEYWORDS in kwargs
            made.kwargs |= ({} if base else dict(zip(fields, args, strict=False))) | (kwargs or {})
        for name in ("__post_init__", "model_post_init"):
            if isinstance(later := self._of_class(cls.lineage, name, made), Function):
                self._call_function(later, [], {})
        return self._noticed(made)

    def instance_of(self, cls: Class) -> Value:
        return cls.instances[0] if cls.instances else cls.heir or self.instantiate(cls, [], None, cls.at)

    def call_unseen(self, function: Function) -> Value:
        """As some caller that is not in the source would."""
        return self._call_function(function, [], None)

    def _call_function(self, function: Function, args: list[Value], kwargs: Keywords | None) -> Value:
        node = function.node
        if sum(each.function.node is node for each in self.stack) > 1:
            return UNKNOWN
        if len(self.stack) >= _DEEPEST_CALLS:
            self.effort.cut_short.add(self.stack[0].function.at)
            return UNKNOWN
        given, finds = (*function.args, *args), self.effort.finds
        values = (*given, *(kwargs or {}).values())
        if found := self.effort.instead_of(function, values):
            return found
        self.entered.add(node)
        scope, stack, flow = Scope(function.scope.file, function.scope), self.stack, self.flow
        before, under_way, doubt_since = flow.last, flow.under_way, self.doubt_since
        self.stack = (*stack, Caller(function, values))
        flow.under_way = frozenset()
        try:
            with self.within(Frame(scope, function)):
                self._bind(function, given, kwargs)
                found = self.run_body(function)
        finally:
            self.stack, self.doubt_since = stack, doubt_since
        if isinstance(node, ast.AsyncFunctionDef):
            flow.wait()
            flow.set_aside(before)
        flow.under_way |= under_way
        self.effort.note(function, values, found, finds)
        return found

    def _bind(self, function: Function, args: tuple[Value, ...], kwargs: Keywords | None) -> None:
        spec, names = function.node.args, self.frame.scope.names
        given = function.kwargs | (kwargs or {})
        is_open = given.pop(UNKNOWN_KEYWORDS, None) is not None or kwargs is None
        positional = [*spec.posonlyargs, *spec.args]
        names.update(zip((each.arg for each in positional), args, strict=False))
        for each in (*positional[len(args) :], *spec.kwonlyargs):
            default = function.defaults.get(each.arg)
            if each.arg in given:
                names[each.arg] = given.pop(each.arg)
            elif isinstance(default, Thing) and default.path == "fastapi.Depends" and default.args:
                names[each.arg] = self._provided(default.args[0], default.at)
            elif default is None or (is_open and not options(default)):
                stand_in = self._stand_in(each)
                names[each.arg] = either([default, stand_in], True) if default else stand_in
            else:
                names[each.arg] = default.as_default() if is_open and isinstance(default, Const) else default
        if spec.vararg:
            names[spec.vararg.arg] = Seq(list(args[len(positional) :]), open=kwargs is None)
        if spec.kwarg:
            names[spec.kwarg.arg] = Map(dict(given.items()), is_open)

    def _provided(self, provider: Value, at: Place) -> Value:
        """What a web framework passes for `Depends(provider)`, which may yield it."""
        found = self.call(provider, [], {}, at)
        return either(found.items) if isinstance(found, Seq) and found.doubtful else found

    def _stand_in(self, parameter: ast.arg) -> Value:
        """Its annotation may name one of the project's classes, or at least say what it is."""
        annotation, name = parameter.annotation, parameter.arg
        if isinstance(annotation, ast.Subscript) and isinstance(annotation.slice, ast.Name):
            held = self.evaluate(annotation.slice)
            holder = last_name(self.evaluate(annotation.value))
            if isinstance(held, Class) and held.instances:
                return self.watcher.stand_in(name, holder, held.instances[0]) or Outside(f"?.{name}")
        found = self.evaluate(annotation) if isinstance(annotation, ast.Name | ast.Attribute) else UNKNOWN
        if isinstance(found, Class) and not found.outside_bases and found.instances:
            return found.instances[0]
        return Outside(f"?.{last_name(found)}.{name}")


def _is_mapped(call: Thing) -> bool:
    return call.path == "builtins.map" or isinstance(call.args[0], Function)
