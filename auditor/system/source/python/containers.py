"""Evaluate indexing, operators and the methods of strings, lists and dictionaries."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from auditor.system.source.python.values import (
    HOLE,
    MAX_CHARS,
    MAX_ITEMS,
    NONE,
    UNKNOWN,
    CallResult,
    Const,
    Either,
    External,
    Map,
    Seq,
    Truth,
    Value,
    either,
    elements,
    is_none,
    key_of,
    known,
    options,
    soften,
    text,
    truth,
    usual,
)

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_STRING_METHODS = {
    *("lower", "upper", "title", "capitalize", "casefold", "strip", "lstrip", "rstrip", "split", "rsplit"),
    *("removeprefix", "removesuffix", "startswith", "endswith", "partition", "rpartition"),
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: lambda left, right: left % (right or 1),
}


def computed(value: Any, *parts: Value) -> Value:
    """Wrap the result of constant folding on the operands `parts` as a `Const`, or a list as a `Seq`.

    The result has the location of the first constant operand, and is `soft` (may differ at run time) unless
    every operand is a fixed constant. An oversized string or integer gives `UNKNOWN`.
    """
    if isinstance(value, list | tuple):
        return Seq([computed(element, *parts) for element in value[:MAX_ITEMS]])
    if (isinstance(value, str) and len(value) > MAX_CHARS) or (isinstance(value, int) and abs(value) > 1e18):
        return UNKNOWN
    soft = any(not isinstance(part, Const) or part.soft for part in parts)
    return Const(value, next((part.at for part in parts if isinstance(part, Const)), None), soft, False)


def as_string(value: Value) -> str:
    """Return `str()` of a constant, or else `HOLE`, the character that marks text unknown until run time.

    Of a value with several alternatives, the one that holds under the program's default settings is used.
    """
    found = usual(value)
    return str(found.value) if isinstance(found, Const) else HOLE


def joined(parts: list[Value], glue: str = "") -> Value:
    pieces = [as_string(part) for part in parts]
    if sum(map(len, pieces)) + len(glue) * len(pieces) > MAX_CHARS:
        return UNKNOWN
    return computed(glue.join(pieces), *parts)


def map_options(value: Either, change: Callable[[Value], Value]) -> Value:
    """Apply `change` to everything that `value` may be at run time except `None`, and return the union."""
    found = options(value)
    return either(map(change, found), value.first_is_usual and not is_none(value.options[0]))


def item(holder: Value, key: Value, missing: Value = UNKNOWN) -> Value:
    """Statically infer `holder[key]`. An unknown key gives the union of all the items.

    `missing` is the result for a key that a dictionary lacks.
    """
    if isinstance(holder, Either):
        return map_options(holder, lambda option: item(option, key, missing))
    if isinstance(key, Either):
        return map_options(key, lambda option: item(holder, option, missing))
    index = known(key)
    if isinstance(holder, Map):
        if key_of(key) in holder.items:
            found = holder.items[key_of(key)]
            return found.as_default() if isinstance(found, Const) and index and index.soft else soften(found)
        if not index:
            return either(holder.values_and_rest())
        loose = [value for stored_key, value in holder.items.items() if isinstance(stored_key, Value)]
        if loose or holder.open:
            return either([*loose, missing] if loose else [missing, unknown_named(key)], not loose)
        return missing.as_default() if isinstance(missing, Const) else missing
    if isinstance(holder, Seq):
        if index and isinstance(index.value, int) and -len(holder.items) <= index.value < len(holder.items):
            return holder.items[index.value]
        # The index is out of range, so this path is never taken.
        if index and holder.items and not holder.open:
            return NONE.as_default()
        return either(holder.items_and_rest())
    if isinstance(holder, CallResult) and index and isinstance(index.value, str):
        return holder.get(index.value) or unknown_named(key)
    return unknown_named(key)


def unknown_named(key: Value) -> Value:
    """Return a placeholder for an unknown item, named after its `key`, since a key like "llm" is a hint.

    Return the nameless `UNKNOWN` if the key is not a string that is a valid identifier.
    """
    return External(f"?.{name}") if (name := text(key)) and name.isidentifier() else UNKNOWN


def sliced(holder: Value, bounds: list[Value]) -> Value:
    if not isinstance(holder, Seq):
        return UNKNOWN
    found = [known(bound) for bound in bounds]
    numbers = [const.value for const in found if const and isinstance(const.value, int | None)]
    if len(numbers) < len(bounds) or numbers[2] == 0:
        return Seq(list(holder.items), holder.open, doubtful=True)
    return Seq(holder.items[slice(*numbers)], holder.open, holder.doubtful)


def combined(left: Value, op: ast.operator, right: Value) -> Value:
    """Statically infer `left op right` for lists, dictionaries, strings, paths or integers.

    Anything else gives `UNKNOWN`.
    """
    if isinstance(op, ast.Add) and any(isinstance(option, Seq) for option in options(left) + options(right)):
        both = Seq()
        both.extend(elements(left))
        both.extend(elements(right))
        return both
    if isinstance(left, Map) and isinstance(right, Map):
        return Map(left.items | right.items, left.open or right.open, left.at)
    if text(left) is not None or text(right) is not None:
        if isinstance(op, ast.Add | ast.Div):
            return joined([left, right], "/" if isinstance(op, ast.Div) else "")
        if isinstance(op, ast.Mod) and (template := text(left)):
            return computed(re.sub(r"%(\(\w+\))?[sdrf]", HOLE, template), left)
    first, second = known(left), known(right)
    if first and second and isinstance(first.value, int) and isinstance(second.value, int):
        apply = _ARITHMETIC.get(type(op))
        return computed(apply(first.value, second.value), first, second) if apply else UNKNOWN
    return UNKNOWN


def compared(left: Value, op: ast.cmpop, right: Value) -> Truth:
    first, second = known(left), known(right)
    if isinstance(op, ast.In | ast.NotIn):
        found = _contains(right, first) if first else Truth()
    elif isinstance(op, ast.Is | ast.IsNot) and is_none(right) and not isinstance(left, Const):
        exists = Truth(True) if isinstance(left, Seq | Map) else truth(left)
        found = Truth(False, exists.soft) if exists.value else Truth()
    elif first and second and type(op) not in _COMPARISONS:
        found = Truth(first.value == second.value, first.soft or second.soft)
    elif first and second and isinstance(first.value, int) and isinstance(second.value, int):
        found = Truth(_COMPARISONS[type(op)](first.value, second.value), first.soft or second.soft)
    else:
        found = Truth()
    return negated(found) if isinstance(op, ast.NotIn | ast.IsNot | ast.NotEq) else found


def negated(found: Truth) -> Truth:
    return found if found.value is None else Truth(not found.value, found.soft)


def _contains(holder: Value, wanted: Const) -> Truth:
    if (whole := known(holder)) and isinstance(whole.value, str) and isinstance(wanted.value, str):
        return Truth(wanted.value in whole.value, whole.soft or wanted.soft)
    items = elements(holder)
    found = [known(element) for element in items.items]
    if any(const and const.value == wanted.value for const in found):
        return Truth(True, wanted.soft or items.doubtful)
    return Truth() if items.open or None in found else Truth(False, True)


def text_method(holder: Const, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
    whole, given = str(holder.value), [const.value for const in map(known, args) if const]
    if name == "format":
        return _formatted(holder, args, kwargs)
    if name == "join" and args:
        parts = elements(args[0])
        return joined([*parts.items, UNKNOWN] if parts.open or parts.doubtful else parts.items, whole)
    if name == "replace" and len(args) >= 2 and (old := text(args[0])):
        new = as_string(args[1])
        fits = whole.count(old) * len(new) < MAX_CHARS
        return computed(whole.replace(old, new), holder, *args) if fits else UNKNOWN
    if name in _STRING_METHODS and len(given) == len(args) and (known(holder) or name.endswith("strip")):
        try:
            return computed(getattr(whole, name)(*given), holder, *args)
        except (TypeError, ValueError):
            return UNKNOWN
    return UNKNOWN


def _formatted(template: Const, args: list[Value], kwargs: dict[str, Value]) -> Value:
    parts: list[Value] = []
    whole, done, unnamed = str(template.value), 0, iter(args)
    for found in _FIELD.finditer(whole):
        parts.append(Const(whole[done : found.start()], template.at))
        if found[1] is None:
            parts.append(Const(found[0][0]))
        else:
            parts.append(kwargs.get(found[1], UNKNOWN) if found[1] else next(unnamed, UNKNOWN))
        done = found.end()
    return joined([*parts, Const(whole[done:], template.at)])


def list_method(holder: Seq, name: str, args: list[Value], is_conditional: bool) -> Value:
    """Model `holder.name(*args)` on a list or set in the analysed source, and return the inferred result.

    `holder` is updated in place. `is_conditional` says that the call is in a branch that may not be taken.
    """
    if name in ("append", "add", "insert", "extend", "update") and args:
        new = elements(args[0]) if name in ("extend", "update") else Seq([args[-1]])
        size, index = len(holder.items), known(args[0])
        holder.extend(new)
        holder.doubtful |= is_conditional
        if name == "insert" and index and isinstance(index.value, int) and len(holder.items) > size:
            holder.items.insert(index.value, holder.items.pop())
        return NONE
    if name == "copy":
        return Seq(list(holder.items), holder.open, holder.doubtful)
    if name in ("pop", "remove", "clear", "discard", "sort", "reverse"):
        holder.doubtful = True
    return either(holder.items) if name == "pop" else UNKNOWN


def store(holder: Map, key: Value, value: Value, is_conditional: bool) -> None:
    """Model `holder[key] = value` on a dictionary in the analysed source, in place.

    If `is_conditional`, the assignment may not run, so the key may hold either value, the old one by default.
    """
    old = holder.items.get(key_of(key))
    if len(holder.items) >= MAX_ITEMS and not old:
        holder.open = True
    else:
        holder.items[key_of(key)] = either([old, value], True) if old and is_conditional else value


def mapping(args: list[Value], kwargs: dict[str, Value]) -> Map:
    """Statically infer the result of `dict(*args, **kwargs)` in the analysed source."""
    result = Map()
    if args and isinstance(source := usual(args[0]), Map):
        result = Map(dict(source.items), source.open, source.at, source.name)
    elif args:
        pairs = elements(args[0])
        result.open = pairs.open
        for pair in pairs.items:
            store(result, item(pair, Const(0)), item(pair, Const(1)), False)
    result.items.update(kwargs.items())
    return result


def dict_method(
    holder: Map, name: str, args: list[Value], kwargs: dict[str, Value], is_conditional: bool
) -> Value:
    if name in ("get", "pop", "setdefault") and args:
        found = item(holder, args[0], args[1] if len(args) > 1 else NONE)
        if name == "pop":
            holder.items.pop(key_of(args[0]), None)
        elif name == "setdefault" and len(args) > 1:
            return holder.items.setdefault(key_of(args[0]), args[1])
        return found
    if name == "update":
        new = mapping(args, kwargs)
        holder.open |= new.open
        for key, value in zip(elements(new).items, new.items.values(), strict=True):
            store(holder, key, value, is_conditional)
        return NONE
    keys, values = elements(holder), list(holder.items.values())
    if name == "items":
        return Seq([Seq([*pair]) for pair in zip(keys.items, values, strict=True)], holder.open)
    views: dict[str, Value] = {"keys": keys, "values": Seq(values, holder.open)}
    return mapping([holder], {}) if name == "copy" else views.get(name, UNKNOWN)
