"""Check a `ChangeSpec` against a system, and turn it into changes that can be priced."""

from auditor.changes import KINDS, Change
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.system.problems import did_you_mean
from reports.audit.change import ChangeSpec


def kind_of(spec: ChangeSpec) -> type[Change]:
    kinds = {kind.kind: kind for kind in KINDS}
    if spec.kind not in kinds:
        remedy = did_you_mean(spec.kind, kinds, f"The kinds are {', '.join(sorted(kinds))}.")
        raise ChangeError(f"there is no such kind of change. {remedy}").about(spec)
    return kinds[spec.kind]


def resolve(spec: ChangeSpec, context: ChangeContext) -> list[Change]:
    """Turn a spec into changes. Raises `ChangeError` if an agent is unknown, or the value is invalid."""
    kind = kind_of(spec)
    try:
        return list(kind.from_spec(spec, context))
    except ChangeError as error:
        raise error.about(spec) from None
