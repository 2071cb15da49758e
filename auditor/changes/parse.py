"""From `KIND:AGENTS[=VALUE]` to changes."""

from auditor.changes import KINDS, Change
from auditor.changes.context import ChangeContext
from auditor.errors import InputError
from auditor.system.problems import did_you_mean, quoted


def kind_of(spec: str) -> type[Change]:
    kinds = {kind.kind: kind for kind in KINDS}
    name = spec.partition(":")[0].strip()
    if name not in kinds:
        remedy = did_you_mean(name, kinds, f"The kinds are {', '.join(sorted(kinds))}.")
        raise InputError(f"--change {quoted(spec)}: there is no such kind of change. {remedy}")
    return kinds[name]


def parse(spec: str, context: ChangeContext) -> list[Change]:
    kind, rest = kind_of(spec), spec.partition(":")[2]
    names, sign, value = _sides(rest, context)
    try:
        if not names.strip(", "):
            raise InputError(f"it names no agent. Write {kind.kind}:AGENT.")
        return list(kind.parse(names.strip(), value.strip() if sign else None, context))
    except InputError as error:
        raise InputError(f"--change {quoted(spec)}: {error}") from None


def _sides(text: str, context: ChangeContext) -> tuple[str, str, str]:
    """Split at the first = that is not part of an agent's name."""
    masked = text
    for name in sorted((name for name in context.agents if "=" in name), key=lambda name: (-len(name), name)):
        masked = masked.replace(name, "_" * len(name))
    at = len(masked.partition("=")[0])
    return text[:at], text[at : at + 1], text[at + 1 :]
