"""Check values against the description's JSON Schemas."""

from typing import Any

_SLOW = (
    "a pattern in one of the description's schemas cannot be matched within a second, so some values were "
    "not checked against that schema; simplify the pattern"
)
_UNRESOLVED = (
    "a $ref in one of the description's schemas leads nowhere, or too deep, so some values were not checked "
    "against that schema; put what it refers to under $defs"
)


class SchemaCheck:
    """Validates values against one JSON Schema.

    Faults are described in the schema's words alone, since the library's messages quote the value.
    """

    def __init__(self, schema: dict[str, Any], doubts: set[str]) -> None:
        """Compile the schema. If a value later cannot be checked, the reason is added to `doubts`."""
        from jsonschema import Draft202012Validator
        from jsonschema.validators import validator_for
        from referencing import Registry

        from auditor.probes.patterns import with_safe_patterns

        self._doubts = doubts
        dialect = with_safe_patterns(validator_for(schema, Draft202012Validator))
        # At a reference to a schema that names its dialect, jsonschema would go back to its own patterns.
        schema = {key: value for key, value in schema.items() if key != "$schema"}
        # An empty registry has no way to retrieve, so a remote `$ref` fails instead of being fetched.
        self._validator = dialect(schema, registry=Registry())

    def fault(self, value: Any) -> str | None:
        """Describe the first way in which the value breaks the schema.

        Return "" if the value fits, or `None` if the schema cannot be applied.
        """
        from referencing.exceptions import Unresolvable

        from auditor.probes.patterns import UnmatchableError

        try:
            error = next(iter(self._validator.iter_errors(value)), None)
        except (Unresolvable, UnmatchableError, RecursionError) as cause:
            self._doubts.add(_SLOW if isinstance(cause, UnmatchableError) else _UNRESOLVED)
            return None
        if error is None:
            return ""
        place = _properties_on(list(error.absolute_schema_path))
        if error.validator == "required" and isinstance(error.validator_value, list):
            given: Any = error.instance
            missing = next(key for key in error.validator_value if key not in given)
            return f"{'.'.join([*place, missing])} is missing"
        subject = ".".join(place) or "the whole"
        return f"{subject} breaks the schema's {error.validator or 'false'} rule"


def _properties_on(schema_path: list[str | int]) -> list[str]:
    """Return the property names along a path into a schema: each step that follows `properties`."""
    steps = iter(schema_path)
    return [str(next(steps, "")) for step in steps if step == "properties"]
