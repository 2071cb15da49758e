"""Check that a function which runs the child only passes a request down and the answer back.

Removing such a function loses nothing. Any statement that is not known to be harmless prevents the collapse.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

from auditor.fixing.collapse.boundary import Boundary
from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import FUNCTIONS, callee, is_docstring, is_registration, last_word
from auditor.system.source.python.tracing import Evaluation
from auditor.system.source.python.values import (
    CallResult,
    Const,
    Function,
    Map,
    Seq,
    Value,
    known,
    members,
    options,
)

# The attributes and keys of a framework's result that give the whole answer, and not one field of it.
_WHOLE_ANSWER = {
    *("output", "data", "final_output", "messages", "message", "content", "text", "structured_response"),
    *("structured_output", "strip", "model_dump", "model_dump_json", "final_output_as", "new_items", "get"),
}
# These attributes hold the project's own output type, whose fields may have any name.
_OUTPUTS = {"output", "final_output", "final_output_as", "structured_output"}
_TO_TEXT = {"strip", "model_dump", "model_dump_json"}
_CONVERSIONS = {"str", "cast", "dumps", "run", "wait_for", "text_message_outputs"}
_TEXT_CALLS = {"str", "dict", "len", "format", "strip", "join", "dedent"}
_LOGGING = re.compile(
    r"(?i)print|[\w.]*(log|logger|logging|logfire|console)\.(debug|info|warning|error|exception|print|log)"
)
_SPANS = ("span", "trace", "start_as_current_span", "custom_span")
_CONTEXT_TYPES = re.compile(r"Context|Runtime|Injected|RunnableConfig")
_RUN_SETTINGS = {
    "usage",
    "usage_limits",
    "max_turns",
    "limits",
    "config",
    "run_config",
    "model_settings",
    "model",
}


def check_wrapper(boundary: Boundary) -> list[str]:
    """Check that the function which runs the child only passes a request down and the answer back.

    Return the fixed wording that it adds to a request, or raise `RefusedError` if it does more.
    """
    reading, body = boundary.reading, boundary.delegation.body
    if not body:
        return []
    runs = [run for run in reading.wiring.runs_of(boundary.child) if _is_for_a_model(reading, run, body)]
    made = reading.creation(runs[0]) if runs else None
    if not made:
        where = reading.where(body.at.file, body.node)
        raise RefusedError("used_by_code", f"The tool at {where} runs more than {boundary.child_name}.")
    # In each function on the way to the run, the first call is the one that leads there.
    calls = {evaluation.scope: evaluation for evaluation in reversed(list(made.outwards()))}
    for caller, call in zip(runs[0].stack, calls.values(), strict=False):
        _Wrapper(boundary, caller.function, call, set()).check()
    request = [*runs[0].args, *(value for key, value in runs[0].kwargs.items() if key not in _RUN_SETTINGS)]
    return [words for value in request for words in _strings(value) if len(words.split()) > 1]


def _is_for_a_model(reading: Reading, run: CallResult, body: Function) -> bool:
    """Whether `run`, a call that runs the child, happens only because a model calls the tool function `body`.

    It is false if static analysis reached it through project code that calls `body` directly.
    """
    made = reading.creation(run)
    is_own = made and run.stack and run.stack[0].function.node is body.node
    return bool(made and is_own and list(made.outwards())[-1].scope.parent is body.scope)


def _strings(value: Value) -> Iterator[str]:
    if isinstance(value, Const) and isinstance(value.value, str):
        yield value.value
    elif isinstance(value, Seq | Map):
        for item in value.items.values() if isinstance(value, Map) else value.items:
            yield from _strings(item)
    elif isinstance(value, CallResult) and value.name.endswith("Message"):
        yield from _strings(Seq([*value.args, *value.kwargs.values()]))


class _Wrapper:
    """Checks that a function between the parent and the child only passes on the request or the answer.

    The function is the parent's tool, a helper through which that calls the child, or a helper that converts
    the child's answer.
    """

    def __init__(
        self, boundary: Boundary, function: Function, call: Evaluation | None, answers: set[str]
    ) -> None:
        """Prepare to check `function`.

        `call` is the call in it that leads to the child's run, or `None` for a helper that only converts the
        answer. `answers` names the variables that hold the child's answer.
        """
        self._boundary, self._function, self._call, self._answers = boundary, function, call, answers
        spec = function.node.args
        parameters = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]
        self._contexts = {
            parameter.arg
            for parameter in parameters
            if parameter.arg in ("self", "ctx")
            or (parameter.annotation and _CONTEXT_TYPES.search(ast.unparse(parameter.annotation)))
        }
        # The variables that hold the arguments from the parent's model, or values derived only from those.
        self._requests = {parameter.arg for parameter in parameters} - self._contexts

    def check(self) -> None:
        node = self._function.node
        if isinstance(node, ast.Lambda):
            self._require(self._is_answer(node.body), node.body)
        else:
            self._block(node.body, is_fallback=False)
            results = (part.value for part in ast.walk(node) if isinstance(part, ast.Return) and part.value)
            self._require(any(map(self._is_answer, results)), node)

    def _block(self, statements: list[ast.stmt], is_fallback: bool) -> None:
        """Raise `RefusedError` if a statement does more than pass on the request or the answer.

        `is_fallback` says that the statements run only when the child fails or answers nothing.
        """
        for node in statements:
            if isinstance(node, ast.Try):
                self._block([*node.body, *node.orelse, *node.finalbody], is_fallback)
                for handler in node.handlers:
                    self._requests.add(handler.name or "")
                    self._block(handler.body, is_fallback=True)
            elif isinstance(node, ast.If):
                self._require(self._tests_for_an_answer(node.test), node)
                self._block([*node.body, *node.orelse], is_fallback=True)
                is_fallback |= isinstance(node.body[-1], ast.Return)
            elif isinstance(node, ast.With | ast.AsyncWith):
                self._require(all(last_word(item.context_expr) in _SPANS for item in node.items), node)
                self._block(node.body, is_fallback)
            else:
                self._require(self._is_harmless(node, is_fallback), node)

    def _is_harmless(self, node: ast.stmt, is_fallback: bool) -> bool:
        if isinstance(node, ast.Return) and node.value:
            return self._is_answer(node.value) or (is_fallback and self._is_request(node.value))
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if len(targets) > 1 or not isinstance(targets[0], ast.Name):
                return False
            if self._is_answer(node.value):
                self._answers.add(targets[0].id)
            elif self._is_request(node.value):
                self._requests.add(targets[0].id)
            else:
                self._requests.discard(targets[0].id)
                return targets[0].id not in self._answers and self._only_builds(node.value)
            return True
        if isinstance(node, ast.Expr):
            calls = [part for part in ast.walk(node) if isinstance(part, ast.Call)]
            is_logging = _LOGGING.fullmatch(ast.unparse(callee(node.value))) and all(
                last_word(call) in (*_TEXT_CALLS, "usage", "type") for call in calls[1:]
            )
            return is_docstring(node) or bool(is_logging) or is_registration(node.value)
        if isinstance(node, ast.Raise):
            return is_fallback
        return isinstance(node, (ast.Pass, ast.Import, ast.ImportFrom, *FUNCTIONS))

    def _is_answer(self, node: ast.expr) -> bool:
        """Whether the expression is the child's whole answer, at most converted to text and labelled."""
        if self._call and node is self._call.node and isinstance(node, ast.Call):
            self._check_request(node)
            return True
        match node:
            case ast.Name(id=name):
                return name in self._answers
            case ast.Await(value=inner) | ast.FormattedValue(value=inner):
                return self._is_answer(inner)
            case (
                ast.Attribute(value=inner, attr=part)
                | ast.Subscript(value=inner, slice=ast.Constant(value=str(part)))
            ):
                is_field = (
                    not isinstance(inner, ast.Name) and last_word(inner) in _OUTPUTS and part not in _TO_TEXT
                )
                return part in _WHOLE_ANSWER and not is_field and self._is_answer(inner)
            case ast.Subscript(value=inner, slice=index):
                return ast.unparse(index) in ("-1", "0") and self._is_answer(inner)
            case ast.JoinedStr(values=parts) | ast.BoolOp(values=parts) | ast.Dict(values=parts):
                return self._holds_answer(parts)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._holds_answer([left, right])
            case ast.IfExp(test=test, body=body, orelse=other):
                return self._tests_for_an_answer(test) and self._holds_answer([body, other])
        return isinstance(node, ast.Call) and self._converts_answer(node)

    def _holds_answer(self, parts: list[ast.expr]) -> bool:
        """Whether at least one of `parts` is the child's answer, and the rest are arguments or fixed text."""
        others = [part for part in parts if not self._is_answer(part)]
        return len(others) < len(parts) and all(map(self._is_request, others))

    def _converts_answer(self, node: ast.Call) -> bool:
        """Whether the call only converts the child's answer, as `str(answer)` or a harmless helper does."""
        if self._is_answer(node.func):
            key = getattr(node.args[0], "value", None) if node.args else None
            return last_word(node) != "get" or key in _WHOLE_ANSWER
        if not any(map(self._is_answer, node.args)):
            return False
        helpers = [value for value in self._values(node.func) if isinstance(value, Function)]
        if not helpers:
            return last_word(node) in _CONVERSIONS and (
                last_word(node) != "run" or "asyncio" in ast.unparse(node.func)
            )
        parameters = [parameter.arg for parameter in helpers[0].node.args.args][len(helpers[0].args) :]
        answers = {name for name, given in zip(parameters, node.args, strict=False) if self._is_answer(given)}
        if helpers[0].node is self._function.node:
            return False
        _Wrapper(self._boundary, helpers[0], None, answers).check()
        return True

    def _tests_for_an_answer(self, node: ast.expr) -> bool:
        """Whether the condition only tests the child's answer for emptiness or for its type."""
        match node:
            case (
                ast.UnaryOp(op=ast.Not(), operand=inner)
                | ast.Call(func=ast.Name(id="len" | "isinstance"), args=[inner, *_])
            ):
                return self._tests_for_an_answer(inner)
            case ast.Compare(left=inner, comparators=[ast.Constant(value=0 | None | "")]):
                return self._tests_for_an_answer(inner)
        return self._is_answer(node)

    def _check_request(self, call: ast.Call) -> None:
        """Raise `RefusedError` if the call gives the child anything but what the parent's model wrote.

        After a collapse, the parent would not have that extra input.
        """
        for keyword, node in [
            *((None, node) for node in call.args),
            *((given.arg, given.value) for given in call.keywords),
        ]:
            if keyword in _RUN_SETTINGS or ast.unparse(node) in self._contexts:
                continue
            if keyword in ("deps", "context"):
                is_known = ast.unparse(node) in (f"{context}.{keyword}" for context in self._contexts)
            else:
                is_known = any(map(self._makes_child, self._values(node))) or self._is_request(node)
            if not is_known:
                where = self._boundary.reading.where(self._function.at.file, node)
                name = self._boundary.child_name
                raise RefusedError(
                    "used_by_code", f"Code at {where} gives {name} more than its parent wrote."
                )

    def _makes_child(self, value: Value) -> bool:
        """Whether an argument's value is the child agent itself, one of its tools, or a list of its tools."""
        child = self._boundary.child
        tools = members(child.get("tools", self._boundary.keywords.tools["tools"]))
        given = members(value) if isinstance(value, Seq) else [value]
        return child in options(value) or all(item in tools for item in given)

    def _is_request(self, node: ast.AST) -> bool:
        """Whether the expression is made only of the tool's arguments and fixed text."""
        if isinstance(node, ast.Name) and node.id in self._requests:
            return True
        if (
            isinstance(node, ast.Name | ast.Attribute)
            and (values := self._values(node))
            and all(map(known, values))
        ):
            return True
        if isinstance(node, ast.Name | ast.Await | ast.Yield | ast.NamedExpr):
            return False
        if isinstance(node, ast.Call):
            name = last_word(node)
            parts = [*node.args, *node.keywords]
            if name in ("format", "strip", "join") and isinstance(node.func, ast.Attribute):
                parts.append(node.func.value)
            return (name in _TEXT_CALLS or name.endswith("Message")) and all(map(self._is_request, parts))
        return all(map(self._is_request, ast.iter_child_nodes(node)))

    def _only_builds(self, node: ast.expr) -> bool:
        """Whether the expression makes the child, or an object such as its model, and does nothing else."""
        if any(isinstance(part, ast.Name) and part.id in self._answers for part in ast.walk(node)):
            return False
        if self._call and self._call.node in ast.walk(node):
            return False
        child, trace = self._boundary.child, self._boundary.reading.trace
        for value in (child, *child.args, *child.kwargs.values()):
            if any(evaluation.node is node for evaluation in trace.evaluations_of(value)):
                return True
        return all(last_word(part)[:1].isupper() for part in ast.walk(node) if isinstance(part, ast.Call))

    def _values(self, node: ast.AST) -> list[Value]:
        evaluations = self._boundary.reading.trace.by_node.get(node, [])
        return [found.value for found in evaluations if not self._call or found.scope is self._call.scope]

    def _require(self, holds: bool, node: Any) -> None:
        if not holds:
            where = self._boundary.reading.where(self._function.at.file, node)
            child = self._boundary.child_name
            raise RefusedError(
                "used_by_code", f"Code at {where} uses the result of {child}, or does more than pass it on."
            )
