"""Evaluate calls of the project's functions and classes, and of external code."""

import ast

from auditor.system.source.python import containers, library
from auditor.system.source.python.containers import map_options
from auditor.system.source.python.objects import UNKNOWN_KEYWORDS, Frame, Keywords, Method, Objects
from auditor.system.source.python.values import (
    NONE,
    UNKNOWN,
    Caller,
    CallResult,
    Class,
    Const,
    Either,
    External,
    Function,
    Map,
    Place,
    Scope,
    Seq,
    Super,
    Value,
    either,
    elements,
    last_name,
    options,
    text,
    usual,
)

_MAX_CALL_DEPTH = 30
_PLAIN_BASES = ("builtins.", "abc.", "typing", "enum.", "pydantic.", "pydantic_settings.")
# Calls that start a function concurrently, each with the position of that function among its arguments.
_STARTERS = {"to_thread": 0, "submit": 0, "run_in_executor": 1, "start_soon": 0, "add_task": 0}
_WAITERS = {"asyncio.run", "anyio.run", "run_until_complete", "result", "as_completed"}


class Calls(Objects):
    """The part of the static analyser of Python source that follows calls of functions and classes."""

    def call(self, callee: Value, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        if isinstance(callee, Either):
            return self._call_options(callee, args, kwargs, at)
        if isinstance(callee, Function):
            return self._call_function(callee, args, kwargs)
        if isinstance(callee, Class):
            return self.instantiate(callee, args, kwargs, at)
        if isinstance(callee, CallResult):
            return self.call(self.attribute(callee, "__call__"), args, kwargs, at)
        if isinstance(callee, Method):
            return self._call_method(callee, args, kwargs, at)
        return self._call_external(callee, args, kwargs, at) if isinstance(callee, External) else UNKNOWN

    def _call_options(self, callee: Either, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        """Analyse a call whose target is one of several functions, and return the union of their results.

        Each is treated as a branch that may not be taken.
        """
        before, ends = self.flow.last, set[int]()

        def call_one(option: Value) -> Value:
            self.flow.last = before
            with self.conditional_branch():
                found = self.call(option, args, kwargs, at)
            if isinstance(found, CallResult) and isinstance(option, External):
                found.is_unusual = usual(callee) not in (None, option)
            ends.update(self.flow.last)
            return found

        found = map_options(callee, call_one)
        self.flow.last = frozenset(ends - before) or before
        return found

    def _call_method(self, method: Method, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        holder, name = method.holder, method.name
        if isinstance(holder, Seq):
            return containers.list_method(holder, name, args, self.is_conditional_for(holder))
        if isinstance(holder, Map):
            return containers.dict_method(holder, name, args, kwargs, self.is_conditional_for(holder))
        if not isinstance(holder.value, str):
            return UNKNOWN
        found = library.path_method(holder, name, args, at, self.project)
        return found or containers.text_method(holder, name, args, kwargs)

    def _call_external(self, callee: External, args: list[Value], kwargs: Keywords, at: Place) -> Value:
        """Return the inferred result of a call to a library, or to anything else outside the project.

        If its behaviour is not modelled, the result is a `CallResult` that records the arguments, and it is
        passed to `watcher.notice`, which recognises agent frameworks.
        """
        call = CallResult(callee.path, at, args, kwargs, callee.receiver, None, self.stack)
        call.open = UNKNOWN_KEYWORDS in kwargs
        if found := self._follow_external(call) or library.follow(call, self.project):
            if call.path in _WAITERS:
                self.flow.wait()
            return found
        if call.path in _WAITERS or call.name in _WAITERS:
            self.flow.wait()
        if call.receiver:
            call.receiver.calls.append(call)
        return self._notify(call)

    def _notify(self, instance: CallResult) -> CallResult:
        instance.is_relevant = self.watcher.notice(instance)
        self.effort.relevant_calls += instance.is_relevant
        return instance

    def _follow_external(self, call: CallResult) -> Value | None:
        """Model a call that acts on the analysed project's own values, such as `super`, `getattr` or `map`.

        Return its inferred result, or `None` for any other call.
        """
        args, owner, function = call.args, call.receiver, self.frame.function
        if call.path == "builtins.super" and function and function.owner and self.stack[-1].given:
            return Super(self.stack[-1].given[0], function.owner)
        if call.path == "builtins.getattr" and len(args) > 1:
            found = self.attribute(args[0], name) if (name := text(args[1])) else UNKNOWN
            return either([args[2], found], True) if len(args) > 2 and isinstance(found, External) else found
        if call.name in ("setattr", "__setattr__") and len(args) == 3 and (name := text(args[1])):
            self.set_attribute(args[0], name, args[2])
            return NONE
        if call.name == "__init__" and (target := owner or next(iter(args), None)):
            if isinstance(target, CallResult):
                target.args, target.open = args if owner else args[1:], call.open
                target.kwargs.update(call.kwargs)
            return NONE
        # This mutates a list attribute that the constructor was not given, so the list starts empty.
        if owner and call.name in ("append", "extend", "insert"):
            name = call.path.split(".")[-2]
            if call.path == f"{owner.path}.{name}.{call.name}":
                self.set_attribute(owner, name, items := Seq(created_at=owner.created_at))
                return containers.list_method(items, call.name, args, self.is_conditional_for(items))
        if call.name == "get" and len(args) == 2 and call.package == "?":
            default = args[1].as_default() if isinstance(args[1], Const) else args[1]
            return either([default, containers.unknown_named(args[0])], True)
        return self._follow_callback(call)

    def _follow_callback(self, call: CallResult) -> Value | None:
        """Analyse the function passed to `map`, a thread or an executor, and return the inferred result.

        Return `None` for any other call.
        """
        position, before = _STARTERS.get(call.name), self.flow.last
        if call.name == "map" and len(call.args) == 2 and _is_mapped(call):
            items = elements(call.args[1])
            given = items.items_and_rest()
            return Seq([self.call(call.args[0], [item], {}, call.at) for item in given], doubtful=items.open)
        if call.path == "threading.Thread" and (target := call.get("target")):
            self.call(target, elements(call.get("args")).items, {}, call.at)
            found: Value = call
        elif position is not None and position < len(call.args):
            found = self.call(call.args[position], call.args[position + 1 :], call.kwargs, call.at)
        else:
            return None
        self.flow.run_concurrently(before)
        return found

    def instantiate(self, cls: Class, args: list[Value], kwargs: Keywords | None, at: Place) -> Value:
        """Model `cls(*args, **kwargs)` in the analysed source, including `__init__`, and return the object.

        `kwargs` is `None` if the arguments are unknown.
        """
        if cls.is_enum:
            return args[0] if args else UNKNOWN
        base = next((path for path in cls.external_bases if not path.startswith(_PLAIN_BASES)), "")
        instance = CallResult(base, at, cls=cls, stack=self.stack)
        fields = list(dict.fromkeys(name for ancestor in reversed(cls.lineage) for name in ancestor.fields))
        for name in fields:
            default = self._of_class(cls.lineage, name, cls)
            if isinstance(default, CallResult) and (factory := default.kwargs.get("default_factory")):
                instance.kwargs[name] = self.call(factory, [], {}, at)
        cls.instances.append(instance)
        for base_class in cls.lineage[1:]:
            base_class.subclass_instance = base_class.subclass_instance or instance
        if isinstance(start := self._of_class(cls.lineage, "__init__", instance), Function):
            self._call_function(start, args, kwargs)
        else:
            instance.args, instance.open = args, kwargs is None or UNKNOWN_KEYWORDS in kwargs
            instance.kwargs |= ({} if base else dict(zip(fields, args, strict=False))) | (kwargs or {})
        for name in ("__post_init__", "model_post_init"):
            if isinstance(later := self._of_class(cls.lineage, name, instance), Function):
                self._call_function(later, [], {})
        return self._notify(instance)

    def instance_of(self, cls: Class) -> Value:
        """Return the first instance of the class, or else of a subclass, that static analysis has seen.

        If there is none, model a new one with unknown arguments.
        """
        return (
            cls.instances[0]
            if cls.instances
            else cls.subclass_instance or self.instantiate(cls, [], None, cls.at)
        )

    def call_unseen(self, function: Function) -> Value:
        """Statically analyse the function with unknown arguments, and return what it may return."""
        return self._call_function(function, [], None)

    def _call_function(self, function: Function, args: list[Value], kwargs: Keywords | None) -> Value:
        """Statically analyse a call of one of the project's functions, and return what it may return.

        If calls nest too deeply, or too many of its statements have been analysed, the result is a cached one
        or `UNKNOWN`. `kwargs` is `None` if the arguments are unknown.
        """
        node = function.node
        if sum(caller.function.node is node for caller in self.stack) > 1:
            return UNKNOWN
        if len(self.stack) >= _MAX_CALL_DEPTH:
            self.effort.cut_short.add(self.stack[0].function.at)
            return UNKNOWN
        given, relevant_calls = (*function.args, *args), self.effort.relevant_calls
        values = (*given, *(kwargs or {}).values())
        if found := self.effort.shortcut(function, values):
            return found
        self.entered.add(node)
        scope, stack, flow = Scope(function.scope.file, function.scope), self.stack, self.flow
        before, in_progress, branch_entered_at = flow.last, flow.in_progress, self.branch_entered_at
        self.stack = (*stack, Caller(function, values))
        flow.in_progress = frozenset()
        try:
            with self.within(Frame(scope, function)):
                self._bind(function, given, kwargs)
                found = self.run_body(function)
        finally:
            self.stack, self.branch_entered_at = stack, branch_entered_at
        if isinstance(node, ast.AsyncFunctionDef):
            flow.wait()
            flow.run_concurrently(before)
        flow.in_progress |= in_progress
        self.effort.note(function, values, found, relevant_calls)
        return found

    def _bind(self, function: Function, args: tuple[Value, ...], kwargs: Keywords | None) -> None:
        """Set the parameters of the function being analysed, as local variables, from a call's arguments.

        One that is not passed gets its default or a placeholder. `kwargs` is `None` if the arguments are
        unknown.
        """
        spec, names = function.node.args, self.frame.scope.names
        given = function.kwargs | (kwargs or {})
        is_open = given.pop(UNKNOWN_KEYWORDS, None) is not None or kwargs is None
        positional = [*spec.posonlyargs, *spec.args]
        names.update(zip((parameter.arg for parameter in positional), args, strict=False))
        for parameter in (*positional[len(args) :], *spec.kwonlyargs):
            default = function.defaults.get(parameter.arg)
            if parameter.arg in given:
                names[parameter.arg] = given.pop(parameter.arg)
            elif isinstance(default, CallResult) and default.path == "fastapi.Depends" and default.args:
                names[parameter.arg] = self._dependency(default.args[0], default.at)
            elif default is None or (is_open and not options(default)):
                placeholder = self._placeholder(parameter)
                names[parameter.arg] = either([default, placeholder], True) if default else placeholder
            else:
                names[parameter.arg] = (
                    default.as_default() if is_open and isinstance(default, Const) else default
                )
        if spec.vararg:
            names[spec.vararg.arg] = Seq(list(args[len(positional) :]), open=kwargs is None)
        if spec.kwarg:
            names[spec.kwarg.arg] = Map(dict(given.items()), is_open)

    def _dependency(self, provider: Value, at: Place) -> Value:
        """Infer what FastAPI passes for `Depends(provider)`: what the provider returns or yields."""
        found = self.call(provider, [], {}, at)
        return either(found.items) if isinstance(found, Seq) and found.doubtful else found

    def _placeholder(self, parameter: ast.arg) -> Value:
        """Return a value for a parameter that was not passed, based on its annotation.

        If the annotation names one of the project's classes, this is an existing instance of that class,
        wrapped in a context object for `RunContext[Deps]` and the like. Otherwise it is an unknown value
        named after the parameter.
        """
        annotation, name = parameter.annotation, parameter.arg
        if isinstance(annotation, ast.Subscript) and isinstance(annotation.slice, ast.Name):
            held = self.evaluate(annotation.slice)
            holder = last_name(self.evaluate(annotation.value))
            if isinstance(held, Class) and held.instances:
                return self.watcher.placeholder(name, holder, held.instances[0]) or External(f"?.{name}")
        found = self.evaluate(annotation) if isinstance(annotation, ast.Name | ast.Attribute) else UNKNOWN
        if isinstance(found, Class) and not found.external_bases and found.instances:
            return found.instances[0]
        return External(f"?.{last_name(found)}.{name}")


def _is_mapped(call: CallResult) -> bool:
    return call.path == "builtins.map" or isinstance(call.args[0], Function)
