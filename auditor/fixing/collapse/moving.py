"""Rewrite an expression so that it has the same value at another place in the project."""

import ast
import builtins
import copy
import io
import re
import textwrap
import tokenize
from functools import partial, reduce
from pathlib import Path
from typing import Any, cast

from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.imports import (
    Imported,
    aliases,
    import_statement,
    imported,
    loaded_by,
    module_of,
    module_spelling,
)
from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import (
    SourceFile,
    bound_name,
    first_line,
    is_docstring,
    is_registration,
)
from auditor.system.source.python.tracing import READS, Evaluation
from auditor.system.source.python.values import Const, Function, Module, Scope, Value

# These names get the child's name as a prefix, or in the parent's module they would seem to be the parent's.
_GENERIC_NAME = re.compile(r"(?i)(system_)?(prompt|instructions?)")
_OF_THE_MODULE = ("__file__", "__name__", "__package__", "__doc__", "__spec__")


class Destination:
    """A place in the source to which expressions are moved. It rewrites them and adds their imports."""

    def __init__(self, reading: Reading, at: Evaluation, edits: Edits, label: str) -> None:
        """Prepare to rewrite expressions so that they work where the expression `at` stands in the source.

        Any imports or definitions that they need there are added to `edits`. `label`, the child's name, goes
        into any new variable names.
        """
        self._reading, self._at, self._edits = reading, at, edits
        self._label = re.sub(r"\W+|^(?=\d)", "_", label).lower()
        self.file = reading.file(at.file)
        self._new_names: dict[Imported, str] = {}

    def expression(self, value: Value, *, is_text: bool) -> ast.expr:
        """Return an expression that evaluates to `value` at the destination, or raise `RefusedError`.

        `is_text` says that the value is a string. Only then may the expression also construct new copies of
        the other objects that it depends on.
        """
        evaluations = self._reading.trace.evaluations_of(value)
        if not evaluations:
            raise RefusedError("not_editable", "No expression in the source gives all of its settings.")
        return self._moved(evaluations[0], is_text, may_copy=True)

    def has_name_for(self, value: Value) -> ast.expr | None:
        """Return an expression from the source that reads `value` and works unchanged at the destination.

        Return `None` if there is no such expression.
        """
        for evaluation in self._reading.trace.evaluations_of(value):
            names = _free_names(evaluation.node).values()
            if isinstance(evaluation.node, READS) and all(
                self._is_visible(name, evaluation) for name in names
            ):
                return evaluation.node
        return None

    def function_name(self, function: Function) -> str:
        """Return a name that refers to `function` at the destination, importing or copying it if necessary.

        This also works for a function that no expression names, such as one that is only decorated.
        """
        file, name = self._reading.file(function.at.file), ast.Name(function.name, ast.Load())
        file.parents[ast.copy_location(name, function.node)] = function.node  # as if it were a decorator
        evaluation = Evaluation(name, function.scope, None)
        if function.scope.parent and not self._is_visible(name, evaluation):
            return self._through_top_level(function.node, file, evaluation)
        return self._name(name, evaluation)

    def library_name(self, module: str, name: str) -> str:
        """Return the local name of `name` from a third-party module, importing it if necessary."""
        return self._import(Imported(module, name, False), name, self._at)

    def _moved(self, evaluation: Evaluation, is_text: bool, may_copy: bool) -> ast.expr:
        """Return code that gives the value of the expression `evaluation` at the destination.

        The code is a reference to the value, or a copy of its source. `may_copy` allows constructing a second
        object, provided that no method was called on the first. `is_text`, for a string, always allows that.
        """
        value = evaluation.value
        evaluations = self._reading.trace.evaluations_of(value)
        reads = (
            other for other in dict.fromkeys([evaluation, *evaluations]) if isinstance(other.node, READS)
        )
        ways = [partial(self._reference, other) for other in reads]
        # The outermost call that returned the value is the shortest to copy, so it is tried first.
        makers = [
            made
            for made in evaluations[0].outwards()
            if made in evaluations and not isinstance(made.node, ast.Name)
        ]
        # A second object would not share the state of the first.
        if (
            is_text
            or isinstance(value, Const)
            or evaluation in makers
            or (may_copy and not getattr(value, "calls", None))
        ):
            ways += [partial(self._repeated, made, is_text) for made in reversed(makers)]
        if is_text and (terms := _appended(self._reading, evaluations[0])):
            ways.append(partial(self._joined, terms))
        refusals = []
        for way in ways:
            pending = self._edits.snapshot(), dict(self._new_names)
            try:
                return way()
            except RefusedError as refusal:
                refusals.append(refusal)
                self._edits.restore(pending[0])
                self._new_names = pending[1]
        if isinstance(value, Function) and value.name and not value.args and not value.kwargs:
            return ast.Name(self.function_name(value))
        raise refusals[-1]

    def _joined(self, terms: list[Evaluation]) -> ast.expr:
        moved = [self._moved(term, is_text=True, may_copy=True) for term in terms]
        return reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), moved)

    def _repeated(self, made: Evaluation, is_text: bool) -> ast.expr:
        """Return a copy of the expression `made`, rewritten to work at the destination.

        `is_text` says that its value is a string, so that objects which it depends on may be constructed
        again.
        """
        if made.file != self.file.path and _free_names(made.node).keys() & _OF_THE_MODULE:
            return self._through_constant(made, is_text)
        return cast(ast.expr, self._rewritten(made.node, made, is_text, set(_stored_names(made.node))))

    def _rewritten(self, node: Any, owner: Evaluation, is_text: bool, own_names: set[str]) -> Any:
        """Return a copy of `node`, a part of the expression `owner`, rewritten to work at the destination.

        `own_names` are the variables that the expression binds itself, which stay as they are. `is_text` says
        that a string is being built, so that objects which it depends on may be constructed again.
        """
        if isinstance(node, list):
            return [self._rewritten(item, owner, is_text, own_names) for item in node]
        if not isinstance(node, ast.AST) or isinstance(node, ast.Constant):
            return node
        if isinstance(node, ast.Name) and node.id in own_names:
            return node
        # Inside a comprehension or a lambda, one expression may have many values.
        if not own_names and (part := owner.part(node)) and not isinstance(node, ast.FormattedValue):
            return self._moved(part, is_text, may_copy=not isinstance(node, READS))
        if isinstance(node, ast.Name):
            return ast.Name(self._name(node, owner))
        moved = copy.copy(node)
        for field, child in ast.iter_fields(node):
            setattr(moved, field, self._rewritten(child, owner, is_text, own_names))
        if isinstance(moved, ast.JoinedStr):
            moved.values = [part for value in moved.values for part in _folded(value)]
        return moved

    def _reference(self, evaluation: Evaluation) -> ast.expr:
        """Return the variable, attribute or subscript expression `evaluation`, rewritten for the destination.

        An import is added if necessary. Raises `RefusedError` if the value cannot be reached from there.
        """
        node = evaluation.node
        if isinstance(node, ast.Name):
            return ast.Name(self._name(node, evaluation))
        if all(self._is_visible(name, evaluation) for name in _free_names(node).values()) and not any(
            isinstance(part, ast.Call) for part in ast.walk(node)
        ):
            return node
        holder = evaluation.part(node.value) if isinstance(node, ast.Attribute) else None
        if holder and isinstance(holder.value, Module) and isinstance(node, ast.Attribute):
            return ast.Name(self._import(Imported(holder.value.path, node.attr, True), node.attr, evaluation))
        raise self._unreachable(node, evaluation)

    def _name(self, node: ast.Name, evaluation: Evaluation) -> str:
        """Return the destination's name for the variable that `node`, in the expression `evaluation`, reads.

        An import is added if necessary. Raises `RefusedError` if the variable cannot be reached from there.
        """
        if self._is_visible(node, evaluation):
            return node.id
        file = self._reading.file(evaluation.file)
        variable = file.variable(node.id, node)
        binders = file.bindings.get(variable, [])
        if len(binders) == 1 and isinstance(alias := binders[0], ast.alias):
            is_dotted = "." in alias.name and not alias.asname
            target = imported(self._reading.modules, file, alias)
            if not is_dotted:
                return self._import(target, node.id, evaluation)
            if not target.is_own and node.id not in self.file.words:
                self.add_import(f"import {alias.name}")
                return node.id
        elif len(binders) == 1 and file is not self.file and variable[0] is file.tree:
            is_in_loop = any(isinstance(outer, ast.For | ast.While) for outer in file.ancestors(binders[0]))
            if not is_in_loop and not file.is_in_self_test(binders[0]):
                return self._import(Imported(module_of(file.path), node.id, True), node.id, evaluation)
        raise self._unreachable(node, evaluation)

    def _is_visible(self, node: ast.Name, evaluation: Evaluation) -> bool:
        """Whether `node`, a name in the expression `evaluation`, reads the same variable at the destination.

        The variable must also have its final value by then.
        """
        file, name = self._reading.file(evaluation.file), node.id
        at_origin, at_destination = file.variable(name, node), self.file.variable(name, self._at.node)
        if at_origin not in file.bindings:
            return at_destination not in self.file.bindings and (
                file is self.file or (hasattr(builtins, name) and name[0] != "_")
            )
        is_same_call = evaluation.scope.owner(name) is self._at.scope.owner(name)
        return (
            at_origin == at_destination and is_same_call and (self._is_bound(name) or self._is_settled(node))
        )

    def _is_settled(self, node: ast.Name) -> bool:
        """Whether `node` names a parameter that has its final value both at `node` and at the destination.

        The parameter may be reassigned before both, as in `x = x or X()`.
        """
        file, places = self.file, (node, self._at.node)
        scope, _ = variable = file.variable(node.id, node)
        binders = file.bindings[variable]
        if not any(isinstance(binder, ast.arg) for binder in binders):
            return False
        if any(
            (isinstance(part, ast.For | ast.AsyncFor | ast.While) and {*ast.walk(part)} & {*binders})
            or isinstance(part, ast.Nonlocal)
            for part in ast.walk(scope)
        ):
            return False
        last = max(
            file.end(binder if isinstance(binder, ast.arg) else file.statement(binder)) for binder in binders
        )
        return all(last <= file.start(place) for place in places)

    def _is_bound(self, name: str) -> bool:
        """Whether `name` is bound exactly once, and surely before the code at the destination runs."""
        file, node = self.file, self._at.node
        scope, _ = variable = file.variable(name, node)
        binders = file.bindings.get(variable, [])
        if len(binders) != 1:
            return False
        around = set(file.ancestors(node))
        branches = (
            outer for outer in file.ancestors(binders[0]) if isinstance(outer, ast.If | ast.For | ast.While)
        )
        if not around.issuperset(branches):
            return False
        if isinstance(binders[0], ast.arg):
            return True
        running = (outer for outer in self._at.outwards() if outer.file == file.path)
        uses = [outer.node for outer in running if file.scopes(outer.node)[0] is scope]
        return all(file.end(file.statement(binders[0])) <= file.start(use) for use in uses)

    def _import(self, target: Imported, name: str, evaluation: Evaluation) -> str:
        """Return the name that refers to `target` at the destination, adding an import if there is none.

        `name` is the preferred name for a new import. `evaluation` is the expression that used `target`
        originally.
        """
        reading, file = self._reading, self.file
        if target.name and target.module == module_of(file.path):
            if file.variable(target.name, self._at.node)[0] is file.tree and self._is_bound(target.name):
                return target.name
            raise self._unreachable(evaluation.node, evaluation)
        for alias in aliases(file):
            local = bound_name(alias) or ""
            is_in_scope = file.bindings.get(file.variable(local, self._at.node)) == [alias]
            if is_in_scope and imported(reading.modules, file, alias) == target and self._is_bound(local):
                return local
        if target not in self._new_names:
            local = self._unused_name(name, file)
            spelling = self.spelling(target.module, evaluation.file) if target.is_own else target.module
            self.add_import(import_statement(spelling, target.name, local))
            self._new_names[target] = local
        return self._new_names[target]

    def spelling(self, module: str, known_to: str) -> str:
        """Return the dotted name by which this file can import a project module, or raise `RefusedError`.

        `known_to` is the path of another file whose imports may show how to reach the module.
        """
        reading = self._reading
        path = reading.modules.file_of(Module(module))
        if path and self.file.path in loaded_by(reading.modules, path, reading.file):
            raise RefusedError(
                "not_editable", f"Importing from `{reading.project.name(path)}` would make a cycle."
            )
        if not (found := module_spelling(reading.modules, module, self.file, [reading.file(known_to)])):
            raise RefusedError(
                "not_editable", f"No import shows how to reach `{reading.project.name(module)}`."
            )
        return found

    def add_import(self, statement: str) -> None:
        self._edits.add_import(self.file, statement, first_line(self.file.top_statement(self._at.node)))

    def _through_constant(self, made: Evaluation, is_text: bool) -> ast.expr:
        """Assign the expression `made` to a new constant in its own module, and return the imported name.

        This is for an expression whose value depends on its module, as with `__file__`. `is_text` says that
        the value is a string of instructions, and not a tool.
        """
        file = self._reading.file(made.file)
        top = file.top_statement(made.node)
        anchor = Evaluation(top, _module_scope(made.scope), None)  # type: ignore[arg-type]
        moved = Destination(self._reading, anchor, self._edits, self._label)._moved(made, is_text, True)
        name = f"{self._label.upper()}_{'INSTRUCTIONS' if is_text else 'TOOL'}"
        if name in file.words:
            raise self._unreachable(made.node, made)
        self._edits.insert_lines(file, first_line(top), f"{name} = {as_source(moved)}\n")
        return ast.Name(self._import(Imported(module_of(file.path), name, True), name, made))

    def _through_top_level(self, function: Any, file: SourceFile, evaluation: Evaluation) -> str:
        """Copy a nested function to the top level of `file`, and return its name at the destination.

        `evaluation` is the expression that names it. Raises `RefusedError` if it is a closure, its name is
        taken, or it holds a multi-line string.
        """
        name, around = function.name, set(file.scopes(function)) - {file.tree}
        decorators = [node for node in function.decorator_list if not is_registration(node)]
        parts = [part for node in (function.args, *function.body, *decorators) for part in ast.walk(node)]
        is_closure = any(
            isinstance(part, ast.Name) and file.variable(part.id, part)[0] in around for part in parts
        )
        # Removing the indentation would change a string of several lines.
        strings = (
            part for part in parts if isinstance(part, ast.Constant) and not is_docstring(file.parents[part])
        )
        if (
            is_closure
            or (file.tree, name) in file.bindings
            or any("\n" in file.source(part) for part in strings)
        ):
            raise self._unreachable(evaluation.node, evaluation)
        body = file.text[file.line_start(function.lineno) : file.end(function)].replace("\r\n", "\n")
        heads = "".join(f"@{as_source(node)}\n" for node in decorators)
        users = [function, self._at.node] if file is self.file else [function]
        line = min(first_line(file.top_statement(node)) for node in users)
        self._edits.insert_lines(file, line, f"{heads}{textwrap.dedent(body)}\n\n")
        return (
            name
            if file is self.file
            else self._import(Imported(module_of(file.path), name, True), name, evaluation)
        )

    def _unused_name(self, name: str, file: SourceFile) -> str:
        taken = file.words | set(self._new_names.values()) | set(dir(builtins))
        taken |= {name} if _GENERIC_NAME.fullmatch(name) else set()
        prefix = self._label.upper() if name.isupper() else self._label
        for candidate in (name, f"{prefix}_{name}"):
            if candidate not in taken:
                return candidate
        raise RefusedError("not_editable", f"The name `{name}` is taken in `{Path(file.path).name}`.")

    def _unreachable(self, node: ast.expr, evaluation: Evaluation) -> RefusedError:
        where = self._reading.where
        return RefusedError(
            "not_editable",
            f"`{ast.unparse(node)[:60]}` at {where(evaluation.file, node)} has no certain value at "
            f"{where(self.file.path, self._at.node)}, where the parent needs it.",
        )


def as_source(node: ast.expr) -> str:
    """Return the expression on one line, with double quotes where that needs no escape."""
    try:
        text = ast.unparse(node)
    except ValueError:  # before Python 3.12, an f-string cannot hold every expression
        raise RefusedError("not_editable", "Its instructions cannot be written as one expression.") from None
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        is_plain = token.type == tokenize.STRING and token.string.count("'") == 2 and '"' not in token.string
        if is_plain and "\n" not in text and "f'" not in text and 'f"' not in text:
            text = text[: token.start[1]] + token.string.replace("'", '"') + text[token.end[1] :]
    return text


def _appended(reading: Reading, read: Evaluation) -> list[Evaluation]:
    """Return the right-hand sides of `x = a` and each later `x += b`, where `read` is a use of `x`.

    The list is empty unless the variable is built in just that way, with no branch, before `read`.
    """
    if not isinstance(read.node, ast.Name):
        return []
    file = reading.file(read.file)
    binders = sorted(file.bindings.get(file.variable(read.node.id, read.node), []), key=file.start)
    statements: list[Any] = [file.parents[binder] for binder in binders]
    if len(statements) < 2 or not isinstance(statements[0], ast.Assign):
        return []
    block = file.scopes(read.node)[0]
    is_sum = all(isinstance(getattr(statement, "op", None), ast.Add) for statement in statements[1:])
    is_straight = all(file.parents[statement] is block for statement in statements)
    if not (is_sum and is_straight and file.end(statements[-1]) <= file.start(read.node)):
        return []
    by_node = reading.trace.by_node
    terms = [
        term for statement in statements for term in by_node[statement.value] if term.scope is read.scope
    ]
    return terms if len(terms) == len(statements) else []


def _folded(part: ast.expr) -> list[ast.expr]:
    """Return what replaces `part` in an f-string: the text of a field like `{"text"}`, or else `[part]`."""
    match part:
        case ast.FormattedValue(value=ast.Constant(value=str()) as words, conversion=-1, format_spec=None):
            return [words]
        case ast.FormattedValue(value=ast.JoinedStr(values=inner), conversion=-1, format_spec=None):
            return inner
    return [part]


def _stored_names(node: ast.AST) -> list[str]:
    return [
        name
        for part in ast.walk(node)
        if (name := getattr(part, "arg", None) if isinstance(part, ast.arg) else bound_name(part))
    ]


def _free_names(node: ast.AST) -> dict[str, ast.Name]:
    own = _stored_names(node)
    return {part.id: part for part in ast.walk(node) if isinstance(part, ast.Name) and part.id not in own}


def _module_scope(scope: Scope) -> Scope:
    return scope.owner("")
