"""Save and load an audit as JSON. The file is the source of every report, and the baseline of `check`."""

import json
import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NoReturn, get_args

import msgspec
from msgspec.structs import replace

from gates.thresholds import Thresholds
from reports.audit.document import SCHEMA_VERSION, Audit
from reports.escape import HIDDEN

BASELINE_CODE = "baseline"  # the `decision.code` of a file that holds only what `check` reads

_LINE_COLUMNS = 110
_SAVE_AGAIN = "Save it again with `boundary-audit audit TRACES --format json --output FILE`."
_KEY_OR_BRACE = re.compile(r'"((?:[^"\\]|\\.)*)(?:"\s*(:)?|\\?$)|(\{)|(\})', re.DOTALL)
_FIRST_KEYS = ("schema_version", "name", "decision")  # `is_audit` looks for them at the start of a file
_SELDOM_CHANGED = ("rules",)
_encode = json.JSONEncoder(ensure_ascii=False).encode


class SavedAuditError(ValueError):
    """A file cannot be loaded as a saved audit.

    The message gives the cause and a remedy. The caller puts the file's name before it.
    """


def dumps(audit: Audit) -> str:
    """Serialise an audit as indented JSON.

    Each run and each list of points takes one line, so that a diff stays small.
    """
    return "".join(_pieces(audit))


def encoded(audit: Audit) -> Iterator[bytes]:
    """Yield the output of `dumps` in UTF-8 chunks, so that a large audit is never in memory twice."""
    return map(str.encode, _pieces(audit))


def _pieces(audit: Audit) -> Iterator[str]:
    """Yield the audit's JSON in chunks. The runs can be nearly all of it, so each is a chunk of its own."""
    document = dict.fromkeys(_FIRST_KEYS) | _finite(msgspec.to_builtins(replace(audit, runs=[])))
    for at, (key, value) in enumerate(document.items()):
        yield f"{',' if at else '{'}\n  {_one_line(key)}: "
        if key == "runs" and audit.runs:
            for number, run in enumerate(audit.runs):
                yield f"{',' if number else '['}\n    {_one_line(_finite(msgspec.to_builtins(run)))}"
            yield "\n  ]"
        else:
            yield _lay_out(value, (key,))
    yield "\n}\n"


def as_baseline(document: dict[str, Any]) -> str:
    """Serialise `document`, an audit cut down to what `check` compares new runs with, as JSON.

    Its `cases` key comes right after the keys that identify the file. Each run or other record takes one
    line.
    """
    lines = []
    for key, value in (dict.fromkeys((*_FIRST_KEYS, "cases")) | _finite(document)).items():
        text = _one_line(value)
        if isinstance(value, list) and value and key not in _SELDOM_CHANGED:
            text = "[\n    " + ",\n    ".join(map(_one_line, value)) + "\n  ]"
        lines.append(f"  {_one_line(key)}: {text}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def loads(text: str) -> Audit:
    """Parse a saved audit, or raise `SavedAuditError`. Keys that a later release added are ignored."""
    document = _parse(text)
    if not isinstance(document, dict) or "schema_version" not in document:
        raise SavedAuditError(f"not a saved audit: it has no `schema_version`. {_SAVE_AGAIN}")
    version = document["schema_version"]
    if type(version) not in (int, float) or version < 1:
        raise SavedAuditError(f"not a saved audit: `schema_version` is not a version number. {_SAVE_AGAIN}")
    if version > SCHEMA_VERSION:
        raise SavedAuditError(
            f"saved with schema version {version}, and this release reads up to {SCHEMA_VERSION}. "
            "Upgrade boundary-audit, or audit the traces again with this release."
        )
    if "decision" not in document and "totals" not in document:
        raise SavedAuditError(f"not a saved audit: it has no `decision` and no `totals`. {_SAVE_AGAIN}")
    if isinstance(thresholds := document.get("thresholds"), dict):
        # A description must not misspell a threshold, but a saved audit may hold newer ones.
        document["thresholds"] = {k: v for k, v in thresholds.items() if k in Thresholds.__struct_fields__}
    try:
        return msgspec.convert(document, Audit, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SavedAuditError(f"the saved audit is damaged: {error}. {_SAVE_AGAIN}") from None


def is_audit(head: str) -> bool:
    """Whether a file that starts with `head` is meant as a saved audit. A few kilobytes are enough."""
    text = head.lstrip()
    if not text.startswith("{"):
        return False
    keys = _outer_keys(text)
    if ("schema_version",) in keys and keys & {("decision",), ("totals",)}:
        return True
    # If another tool reordered the keys, one long list may fill `head`. Then the keys inside that list
    # decide.
    ours = keys & _audit_keys()
    return sum(len(path) == 2 for path in ours) >= 2 and len(ours) > len(keys - ours)


def unparsable(text: str, cause: str) -> SavedAuditError:
    """Return the error for a file whose `text` is not valid JSON, with `cause` in the message.

    The message calls the file a damaged audit if it starts like one, and otherwise not an audit.
    """
    what = "the saved audit is damaged or cut short" if is_audit(text[:4096]) else "not a saved audit"
    return SavedAuditError(f"{what} ({cause}). {_SAVE_AGAIN}")


def _outer_keys(text: str) -> set[tuple[str, ...]]:
    """Return the paths of the keys in the first two levels of a JSON text, which may be cut short."""
    keys, depth, outer = set[tuple[str, ...]](), 0, ""
    for found in _KEY_OR_BRACE.finditer(text):
        string, colon, opens, closes = found.groups()
        depth += bool(opens) - bool(closes)
        if depth == 0:
            break
        if colon and depth == 1:
            outer = string
            keys.add((outer,))
        elif colon and depth == 2:
            keys.add((outer, string))
    return keys


@cache
def _audit_keys() -> set[tuple[str, ...]]:
    """Return the paths of the keys in the first two levels of an `Audit`."""
    keys = set[tuple[str, ...]]()
    for field in msgspec.structs.fields(Audit):
        keys.add((field.name,))
        for kind in get_args(field.type) or [field.type]:
            keys.update((field.name, inner) for inner in getattr(kind, "__struct_fields__", ()))
    return keys


def _parse(text: str) -> Any:
    if not text.strip():
        raise SavedAuditError(f"the file is empty. {_SAVE_AGAIN}")
    try:
        return json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: {error.msg.removesuffix(' at')}"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise unparsable(text, cause)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, and raise `ValueError` if a key appears twice.

    A badly resolved merge leaves both sides' figures, and the last must not win silently.
    """
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in found if keys.count(key) > 1)!a} appears twice")
    return found


def _finite(value: Any) -> Any:
    """Replace infinity and NaN, which JSON lacks, with `None` throughout a dict or list, and return it.

    The value is changed in place, since a large audit has millions of numbers.
    """
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, float):
            if not math.isfinite(item):
                value[key] = None
        elif isinstance(item, dict | list):
            _finite(item)
        elif isinstance(item, tuple):
            value[key] = _finite(list(item))
    return value


def _lay_out(value: Any, path: tuple[str, ...]) -> str:
    """Return `value` as indented JSON, with short nested containers on one line.

    `path` holds the keys that lead to the value, with an empty string for a list item.
    """
    if not isinstance(value, dict | list) or path == ("boundaries", "", "points"):
        return _one_line(value)
    margin = "  " * len(path)
    if len(path) > 1 or not value:
        line = _one_line(value)
        if not value or len(margin) + len(path[-1]) + len(line) <= _LINE_COLUMNS:
            return line
    if isinstance(value, dict):
        opens, closes = "{}"
        items = [f"{_one_line(key)}: {_lay_out(item, (*path, str(key)))}" for key, item in value.items()]
    else:
        opens, closes = "[]"
        items = [_lay_out(item, (*path, "")) for item in value]
    return f"{opens}\n{margin}  " + f",\n{margin}  ".join(items) + f"\n{margin}{closes}"


def _one_line(value: Any) -> str:
    # Names stay readable in any script, but the file is also printed to terminals.
    return HIDDEN.sub(lambda found: json.dumps(found[0])[1:-1], _encode(value))
