"""Find which keys of a graph's shared state each node gives to its model, and which it writes."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from auditor.system.source.agents import AgentSite
from auditor.system.source.frameworks import langchain
from auditor.system.source.python.objects import Frame
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import CallResult, Const, Function, Seq, Value, text, usual

_WHOLE_STATE = "*"
_CONVERSATION_KEY = re.compile(r"\*|(\w+_)?(messages|history)")
_METHODS_THAT_KEEP_THE_STATE = ("copy", "items", "values", "dict", "model_dump", "model_dump_json")
_CALLS_THAT_DROP_THE_TEXT = ("len", "bool", "isinstance")
_MAX_HELPER_DEPTH = 3


class _StateRef(NamedTuple):
    """A reference to one key of the graph's shared state, or to only the last items under that key."""

    key: str
    is_end: bool = False  # only the last items of a list


_StateRefs = frozenset[_StateRef]


@dataclass
class StateUse:
    """The keys of the graph's shared state that one node reads and writes."""

    reads: set[_StateRef] = field(default_factory=set)  # the state that reaches a model
    writes: set[str] = field(default_factory=set)  # empty if the keys are not known
    removes_messages: bool = False


def use_of_runnable(prompts: Iterable[Value]) -> StateUse:
    """Return the keys of the graph's state that a node reads if it is a ready-made agent or a chain.

    That is all of them, unless the chain's parts, `prompts`, include templates whose variables name the keys.
    """
    return _narrowed(StateUse({_StateRef(_WHOLE_STATE)}), prompts)


def use_of_function(function: Function, prompts: Iterable[Value], resolver: Resolver) -> StateUse:
    """Return the keys of the graph's state that a node's function passes to a model, and those it writes.

    If it passes the whole state, and the `prompts` of its model calls include templates with variables, only
    those variables count as read.
    """
    use = StateUse()
    _Tracker(function, [frozenset({_StateRef(_WHOLE_STATE)})], {}, use, resolver, 0).result()
    return _narrowed(use, prompts)


def mark_reader(
    agent: AgentSite,
    use: StateUse,
    earlier: Mapping[AgentSite, StateUse],
    previous: Collection[AgentSite],
    *,
    is_cleared: bool,
) -> None:
    """Set `agent.sees` (all messages, or the last) and `agent.reads_from` from the state keys in `use`.

    `reads_from` gets the agents that write those keys, or stays empty if the graph's order implies them.
    `earlier` has the keys of each agent that can run before it, and `previous` the agents just before it.
    `is_cleared` says that some node of the graph removes messages.
    """
    whole_keys = {part.key for part in use.reads if not part.is_end}
    end_keys = {part.key for part in use.reads if part.is_end}
    conversations = set(filter(_CONVERSATION_KEY.fullmatch, whole_keys))
    if is_cleared:  # what is left of the conversation is only known at run time
        whole_keys, end_keys, conversations = whole_keys - conversations, end_keys | conversations, set()
    sources = _writers(earlier, whole_keys)
    if _writers(earlier, conversations):
        agent.sees = "history"
        is_usual = all(other in sources or other.is_supervisor for other in earlier)
    else:
        if _writers(earlier, end_keys) or (agent.is_supervisor and not sources):
            agent.sees = "last_answer"
        is_usual = set(sources) <= set(previous)
    agent.reads_from = [] if is_usual else sources


def _writers(uses: Mapping[AgentSite, StateUse], keys: set[str]) -> list[AgentSite]:
    """Return the agents that write any of these `keys` of the graph's state, where "*" means any key.

    `uses` has what each agent reads and writes. One whose writes are not known is taken to add to the message
    list, unless it is a supervisor.
    """
    has_conversation = any(map(_CONVERSATION_KEY.fullmatch, keys))
    return [
        agent
        for agent, use in uses.items()
        if _WHOLE_STATE in keys
        or keys & use.writes
        or (has_conversation and not use.writes and not agent.is_supervisor)
    ]


def _narrowed(use: StateUse, prompts: Iterable[Value]) -> StateUse:
    """Narrow a read of the whole state to the keys that the prompt templates name, if there are any."""
    keys = {key for prompt in prompts if langchain.is_template(prompt) for key in _variables(prompt, 0)}
    if keys and _StateRef(_WHOLE_STATE) in use.reads:
        use.reads = use.reads - {_StateRef(_WHOLE_STATE)} | set(map(_StateRef, keys))
    return use


def _variables(value: Value, depth: int) -> Iterator[str]:
    """Yield the names of a prompt template's variables. `depth` counts the recursion, to limit it."""
    if isinstance(value, Const) and isinstance(value.value, str):
        yield from re.findall(r"\{(\w+)\}", value.value)
    elif isinstance(value, CallResult) and value.name == "MessagesPlaceholder":
        yield text(value.get("variable_name", 0)) or "messages"
    elif isinstance(value, Seq | CallResult) and depth < 8:
        inner = (
            value.items if isinstance(value, Seq) else [*value.args, *value.kwargs.values(), value.receiver]
        )
        for item in filter(None, inner):
            yield from _variables(item, depth + 1)


class _Tracker:
    """A data-flow analysis of the graph's state through one function and its helpers, ignoring branches."""

    def __init__(
        self,
        function: Function,
        args: list[_StateRefs],
        kwargs: dict[str, _StateRefs],
        use: StateUse,
        resolver: Resolver,
        depth: int,
    ) -> None:
        self._function, self._use, self._resolver, self._depth = function, use, resolver, depth
        parameters = [*function.node.args.posonlyargs, *function.node.args.args][len(function.args) :]
        self._names = dict(zip((parameter.arg for parameter in parameters), args, strict=False)) | kwargs
        self._returned: _StateRefs = frozenset()

    def result(self) -> _StateRefs:
        """Add the keys of the graph's state that the function reads and writes to the constructor's `use`.

        Return the keys whose contents reach the function's return value.
        """
        body = self._function.node.body
        if not isinstance(body, list):
            return self._parts(body)
        self._all(body)
        return self._returned

    def _all(self, nodes: Iterable[ast.AST]) -> _StateRefs:
        return frozenset().union(*map(self._parts, nodes))

    def _parts(self, node: ast.AST) -> _StateRefs:
        match node:
            case ast.Name(id=name):
                return self._names.get(name, frozenset())
            case ast.Call():
                return self._call(node)
            case ast.Subscript(value=value, slice=index):
                return _indexed(self._parts(value), index)
            case ast.Attribute(value=value, attr=name):
                parts = self._parts(value)
                return parts if name in _METHODS_THAT_KEEP_THE_STATE else _keyed(parts, name)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, self._parts(value))
            case (
                ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.AugAssign(target=target, value=value)
            ):
                self._assign([target], self._parts(value))
            case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
                self._assign([target], self._parts(value))
                return self._all(ast.iter_child_nodes(node))
            case ast.Return(value=ast.expr() as value):
                self._returned |= self._parts(value)
            case ast.Dict(keys=keys, values=values):
                self._use.writes.update(filter(None, map(_string, keys)))
                return self._all(values)
            case ast.Compare():
                pass
            case _:
                return self._all(ast.iter_child_nodes(node))
        return frozenset()

    def _assign(self, targets: Iterable[ast.expr], parts: _StateRefs) -> None:
        for target in targets:
            if isinstance(target, ast.Name):
                self._names[target.id] = self._names.get(target.id, frozenset()) | parts
            elif isinstance(target, ast.Tuple):
                self._assign(target.elts, parts)
            elif isinstance(target, ast.Subscript) and (key := _string(target.slice)):
                self._use.writes.add(key)

    def _call(self, call: ast.Call) -> _StateRefs:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        self._use.removes_messages |= name == "RemoveMessage"
        written_before = set(self._use.writes)
        args = [self._parts(argument) for argument in call.args]
        kwargs = {keyword.arg or "**": self._parts(keyword.value) for keyword in call.keywords}
        given = frozenset[_StateRef]().union(*args, *kwargs.values())
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
        if receiver and name in langchain.RUNS | langchain.ASYNC_RUNS:
            self._use.reads |= given
            self._use.writes = written_before  # a dictionary in the input is no update of the state
            return frozenset()
        if receiver and name == "get" and call.args:
            return _indexed(self._parts(receiver), call.args[0])
        if receiver and name in ("append", "extend", "insert"):
            self._assign([receiver], given)
            return frozenset()
        if name == "trim_messages":
            return frozenset(part._replace(is_end=True) for part in given)
        if name in _CALLS_THAT_DROP_THE_TEXT:
            return frozenset()
        if given and self._depth < _MAX_HELPER_DEPTH and (helper := self._helper(call.func)):
            return _Tracker(helper, args, kwargs, self._use, self._resolver, self._depth + 1).result()
        return given | self._parts(call.func)

    def _helper(self, callee: ast.expr) -> Function | None:
        """Return the project's function that a call of `name` or `self.name` refers to, or else `None`."""
        function, resolver = self._function, self._resolver
        found = None
        if isinstance(callee, ast.Name):
            with resolver.within(Frame(function.scope)):
                found = usual(resolver.evaluate(callee))
        elif (
            isinstance(callee, ast.Attribute) and getattr(callee.value, "id", "") == "self" and function.args
        ):
            found = usual(resolver.attribute(function.args[0], callee.attr))
        return found if isinstance(found, Function) else None


def _string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _keyed(parts: _StateRefs, key: str) -> _StateRefs:
    return frozenset(_StateRef(key) if part.key == _WHOLE_STATE else part for part in parts)


def _indexed(parts: _StateRefs, index: ast.expr) -> _StateRefs:
    """Return the keys of the graph's state that `value[index]` holds, if `value` holds those in `parts`.

    A string selects a key of the whole state, and a negative index only a key's last items. A constant index
    such as `[0]` gives nothing, since the first message is the task, which no agent wrote.
    """
    if key := _string(index):
        return _keyed(parts, key)
    start = index.lower if isinstance(index, ast.Slice) else index
    if isinstance(start, ast.UnaryOp):  # `[-1]` or `[-4:]`
        return frozenset(part._replace(is_end=True) for part in parts)
    # `[0]` is the task, which no agent wrote.
    return frozenset() if isinstance(index, ast.Constant) else parts
