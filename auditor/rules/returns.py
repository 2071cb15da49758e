"""Inspect an agent's return schema, or infer one from the structure of its results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from auditor.model.observed import Shape
from auditor.probes.answers import STATUS_KEYS

Schema = dict[str, Any]


def required_fields(schema: Schema) -> set[str]:
    return {name for part in _parts(schema) for name in part.get("required", ())}


def states_its_limits(schema: Schema) -> bool:
    """Whether the schema has a field for the result's confidence or coverage."""
    names = required_fields(schema).union(*(part.get("properties", ()) for part in _parts(schema)))
    return any(word in str(name).lower() for name in names for word in ("confidence", "coverage"))


def allowed_statuses(schema: Schema) -> list[str] | None:
    """Return the values that the schema allows for a status field, or `None` if it lists none."""
    fields = [
        option
        for part in _parts(schema)
        for key in STATUS_KEYS
        for option in _parts(part.get("properties", {}).get(key), schema)
    ]
    listed = [value for field in fields for value in field.get("enum", [field.get("const")]) if value]
    return list(map(str, listed)) or None


def inferred(shapes: Sequence[Shape]) -> Schema:
    """Infer a JSON Schema from an agent's results, each given as a list of (JSON path, type).

    A top-level field is required if every result has it. A key seen only once may be data, and is left out.
    """
    types: dict[str, set[str]] = defaultdict(set)
    results_with: Counter[str] = Counter()
    for shape, results in Counter(map(tuple, shapes)).items():
        for place, kind in shape:
            types[place].add(kind)
        results_with.update(dict.fromkeys((place for place, _ in shape), results))
    # Only the first items of a list were seen, so the types of its items are left open.
    schemas = {place: {} if ".[]" in place else _typed(kinds) for place, kinds in sorted(types.items())}
    for place, schema in schemas.items():
        above, _, key = place.rpartition(".")
        if key == "[]":
            schemas[above]["items"] = schema
        elif key and results_with[place] >= min(2, len(shapes)):
            schemas[above].setdefault("properties", {})[key] = schema
            if not above and results_with[place] == len(shapes):
                schemas[above].setdefault("required", []).append(key)
    return schemas[""]


def _typed(kinds: set[str]) -> Schema:
    names = sorted(kinds - {"integer"} if "number" in kinds else kinds)
    return {"type": names[0] if len(names) == 1 else names}


def _parts(schema: object, root: Schema | None = None) -> Iterator[Schema]:
    """Yield the schema and those that it reaches through `$ref`, `items`, `allOf`, `anyOf` and `oneOf`."""
    pending, seen = [schema], set()
    while pending:
        part = pending.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        pending += [branch for key in ("allOf", "anyOf", "oneOf") for branch in part.get(key, ())]
        pending.append(part.get("items"))
        if isinstance(reference := part.get("$ref"), str) and reference.startswith("#/"):
            target = root or schema
            for step in reference[2:].split("/"):
                target = target.get(step) if isinstance(target, dict) else None
            pending.append(target)
