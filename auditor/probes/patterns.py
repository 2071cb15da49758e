"""Match the regular expressions in a JSON Schema with a time limit, so that none can hang the audit.

jsonschema uses `re`, which takes minutes for `^(\\w+\\s?)*$` on one sentence. `regex` does not retry what has
failed, and has a time limit for the few patterns that defeat it too.
"""

from collections.abc import Iterator
from typing import Any

import regex
from jsonschema import ValidationError
from jsonschema.validators import extend

_LIMIT_S = 1.0


class UnmatchableError(Exception):
    """A schema's pattern could not be matched within its limits, so the value cannot be checked."""


def with_safe_patterns(dialect: Any) -> Any:
    """Extend a jsonschema validator class so that a slow or invalid pattern raises `UnmatchableError`."""
    too_slow: set[str] = set()

    def matches(pattern: str, text: str) -> bool:
        if pattern in too_slow:
            raise UnmatchableError
        try:
            return regex.search(pattern, text, timeout=_LIMIT_S) is not None
        except (TimeoutError, regex.error):
            too_slow.add(pattern)
            raise UnmatchableError from None

    def pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not matches(pattern, value):
            yield ValidationError("no match")

    def by_pattern(validator: Any, schemas: Any, value: Any, _schema: Any) -> Iterator[ValidationError]:
        for key in value if isinstance(value, dict) else ():
            for pattern in (candidate for candidate in schemas if matches(candidate, key)):
                yield from validator.descend(value[key], schemas[pattern], path=key, schema_path=pattern)

    def others(validator: Any, allowed: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            rest = {
                key: item
                for key, item in value.items()
                if not any(matches(candidate, key) for candidate in patterns)
            }
            named = {"properties": schema.get("properties", {})}
            yield from dialect.VALIDATORS["additionalProperties"](validator, allowed, rest, named)

    keywords = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": others}
    return extend(dialect, keywords)  # type: ignore[no-untyped-call]
