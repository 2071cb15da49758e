"""Read the patched source again, and check that the collapse is the only thing that changed."""

import ast
import builtins
import re
from collections.abc import Iterator

from auditor.fixing.collapse.boundary import Boundary
from auditor.fixing.collapse.prompt import is_built_from_rows
from auditor.fixing.collapse.reading import Reading, Texts
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import REGISTRATIONS, SourceFile, last_word, parse
from auditor.fixing.mentions import heading
from auditor.system.source.agents import AgentSite
from auditor.system.source.python.tracing import READS, Evaluation
from auditor.system.source.python.values import HOLE, Class, Function, text

_WORD = re.compile(r"[^\W\d]+")  # not numbers, since a list may be numbered or counted
_SETS = ("set", "frozenset")
_AGENT_NAMES = {"name", "agent_name", "author"}  # where a framework's events say which agent ran


def read_back(boundary: Boundary, texts: Texts) -> Reading:
    """Analyse the source with `texts` applied and return the analysis.

    Raises `RefusedError` if the edit broke a file, or changed anything other than the collapse.
    """
    before = boundary.reading
    check_syntax(before, texts)
    for path, new in texts.items():
        if path.endswith(".py") and (names := _undefined(new or "") - _undefined(before.text(path))):
            raise _unverified(f"`{min(names)}` would be undefined in `{before.project.name(path)}`")
    after = before.after(texts)
    if problem := next(_differences(boundary, after), None):
        raise _unverified(problem)
    return after


def check_syntax(reading: Reading, texts: Texts) -> None:
    for path, new in texts.items():
        if path.endswith(".py") and not parse(new or ""):
            raise _unverified(f"`{reading.project.name(path)}` would not parse")


def _unverified(problem: str) -> RefusedError:
    return RefusedError("not_verified", f"The edit was tried and withdrawn, since {problem}.")


def _undefined(source: str) -> set[str]:
    """Return the names that the file reads and never binds. Built-in names count as bound."""
    file = SourceFile("", source, parse(source) or ast.Module([], []))
    names = (node for node in file.parents if isinstance(node, ast.Name))
    return {node.id for node in names if file.variable(node.id, node) not in file.bindings} - {*dir(builtins)}


def _differences(boundary: Boundary, after: Reading) -> Iterator[str]:
    """Yield a phrase for each way in which the edited source differs from a correct collapse."""
    parent, child = boundary.parent_name, boundary.child_name
    old, new = boundary.reading.found, after.found
    for name in sorted((old.agents.keys() | new.agents.keys()) - {parent}):
        if not (name == child and _is_idle(child, after)) and _facts(old.agents.get(name)) != _facts(
            new.agents.get(name)
        ):
            yield f"{name} would change too"
    if parent not in new.agents:
        yield f"{parent} would be lost"
        return
    links = {
        link
        for link in old.links
        if link[:2] != (parent, child) and (child in new.agents or link[0] != child)
    }
    links |= {
        (parent, target, kind) for source, target, kind in old.links if source == child and target != parent
    }
    for source, target, _ in sorted(links ^ new.links.keys()):
        yield f"the boundary from {source} to {target} would be wrong"
    merged, sources = new.agents[parent], (old.agents[parent], old.agents[child])
    if merged.tools.keys() != (sources[0].tools.keys() - {boundary.tool_name}) | sources[1].tools.keys():
        yield f"{parent} would not have the tools of both agents"
    whole = "".join(merged.instructions.split())
    kept = sources[1:] if _only_unlists_child(boundary, merged) else sources
    pieces = (piece for site in kept for prompt in site.prompts for piece in (text(prompt) or "").split(HOLE))
    if any("".join(piece.split()) not in whole for piece in pieces):
        yield f"{parent} would not have the instructions of both agents, word for word"


def _is_idle(child: str, after: Reading) -> bool:
    """Whether the edited source `after` has no child, or one that no agent calls.

    It is false if the section meant for the parent's prompt was added to the child's by mistake. An uncalled
    child need not match its old self: a factory with no caller is analysed without its arguments.
    """
    site = after.found.agents.get(child)
    is_called = any(target == child for _, target, _ in after.found.links)
    return not site or not (is_called or heading(child) in site.instructions)


def _only_unlists_child(boundary: Boundary, merged: AgentSite) -> bool:
    """Whether the parent's original instructions are a generated list of subagents that has only lost words.

    That happens when the child is dropped from the list. `merged` is the parent after the edit. The appended
    section with the child's instructions must be there, and is not compared.
    """
    own, checklist, _ = merged.instructions.rpartition(f"{heading(boundary.child_name)}\n")
    old = iter(_WORD.findall(boundary.delegation.parent.instructions))
    is_shortened = all(word in old for word in _WORD.findall(own))
    return bool(checklist) and is_shortened and is_built_from_rows(boundary)


def _facts(site: AgentSite | None) -> object:
    return site and (site.instructions, sorted(site.tools), site.model and site.model.const.value)


def check_not_needed(boundary: Boundary, after: Reading) -> None:
    """Raise `RefusedError` if code still uses the child or looks it up by name, though no agent calls it.

    `after` is the analysis of the source with the collapse made.
    """
    child, tool = boundary.child_name, boundary.tool_name
    if any(target == child for _, target, _ in after.found.links):
        return
    instances = filter(None, (site.instance for site in after.sites(child)))
    for use in (use for instance in instances for use in after.trace.evaluations_of(instance)):
        if _does_something_with(after, use):
            raise RefusedError(
                "used_by_code", f"Code at {after.where(use.file, use.node)} also uses {child}."
            )
    trees = {path: tree for path in after.modules.files if (tree := after.modules.tree(path))}
    for name in dict.fromkeys((tool, child)):
        variables = {variable for tree in trees.values() for variable in _variables_holding(name, tree)}
        for path, tree in trees.items():
            for node in ast.walk(tree):
                if _looks_for(node, name, variables, is_tool=name == tool) or _matches_part(node, name):
                    where = after.where(path, node)
                    raise RefusedError("used_by_code", f"Code at {where} looks for `{name}` by name.")


def _variables_holding(name: str, tree: ast.Module) -> Iterator[str]:
    """Yield the module's variables that are set to the name, or to a collection that lists it."""
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            value = node.value
            if isinstance(value, ast.Call) and last_word(value) in _SETS and value.args:
                value = value.args[0]
            items = getattr(value, "elts", [value])
            if any(isinstance(item, ast.Constant) and item.value == name for item in items):
                yield from map(last_word, node.targets if isinstance(node, ast.Assign) else [node.target])


def _looks_for(node: ast.AST, name: str, variables: set[str], is_tool: bool) -> bool:
    """Whether the node is a comparison or setting that refers to `name`, or to `variables` that hold it.

    An agent's name may be a common word, so unless `is_tool`, the node must also read something like `.name`.
    """
    is_setting = isinstance(node, ast.keyword) and node.arg in ("interrupt_on", "tool_choice")
    if not (is_setting or isinstance(node, ast.Compare | ast.MatchValue)):
        return False
    parts = list(ast.walk(node))
    words = {last_word(part) for part in parts if isinstance(part, ast.Name | ast.Attribute)}
    is_named = any(isinstance(part, ast.Constant) and part.value == name for part in parts)
    return (is_named or bool(words & variables)) and (is_tool or bool(words & _AGENT_NAMES))


def _matches_part(node: ast.AST, name: str) -> bool:
    """Whether the node tests a tool's or agent's name for a text that is part of `name`."""
    match node:
        case ast.Call(ast.Attribute(subject, "startswith" | "endswith"), [pattern]):
            pass
        case ast.Compare(pattern, [ast.In() | ast.NotIn()], [subject]):
            pass
        case _:
            return False
    words = {last_word(part) for part in ast.walk(subject) if isinstance(part, ast.Name | ast.Attribute)}
    texts = (part.value for part in ast.walk(pattern) if isinstance(part, ast.Constant))
    is_of_a_name = bool(words & {*_AGENT_NAMES, "tool_name"})
    return is_of_a_name and any(isinstance(part, str) and part[2:] and part in name for part in texts)


def _does_something_with(reading: Reading, use: Evaluation) -> bool:
    """Whether `use`, a reference to an agent, reads an attribute of it or passes it to a library.

    A use in a `__main__` block does not count. Nor does passing the agent to the project's own functions, or
    registering a function on it with `.tool` or the like.
    """
    file = reading.file(use.file)
    holder = file.parents[use.node]
    if not isinstance(use.node, READS) or file.is_in_self_test(use.node):
        return False
    if isinstance(holder, ast.Attribute):
        return holder.attr not in REGISTRATIONS
    called = (
        use.outer.part(use.outer.node.func) if use.outer and isinstance(use.outer.node, ast.Call) else None
    )
    return called is not None and not isinstance(called.value, Function | Class)
