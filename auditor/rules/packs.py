"""Mark the rules that cannot be checked on packed runs, which lack the text or paths that they need."""

from collections import Counter

from msgspec.structs import replace

from auditor.model import Aspect
from auditor.rules.observed import Observed
from reports.audit.findings import RuleStatus
from reports.numbers import count

NEEDS: dict[str, tuple[Aspect, ...]] = {
    "approval-missing": ("approvals",),
    "continued-after-refusal": ("approvals", "refusals"),
    "ineffective-restriction": ("writers",),
    "invalid-arguments": ("arguments",),
    "misrouted": ("route",),
    "path-out-of-scope": ("paths", "path_arguments"),
    "return-schema-violation": ("returns",),
    "unverified-completion": ("acceptance", "refusals"),
    "write-before-read": ("path_arguments",),
}
_ANONYMOUS = "needs real paths, and the pack is anonymous"
_UNDESCRIBED = (
    "needs the traces' text, and this description was not given at packing; pack them again with --system"
)


def lacking(rule: str, withheld: tuple[Aspect, ...]) -> Aspect | None:
    """Return the first kind of data, such as "paths", that the rule needs and a pack has `withheld`.

    Return `None` if the pack left out nothing that the rule needs.
    """
    return next((aspect for aspect in NEEDS.get(rule, ()) if aspect in withheld), None)


def noting_packs(status: RuleStatus, observed: Observed) -> RuleStatus:
    """Return a rule's status with a note on the runs whose pack lacks the text or paths that the rule needs.

    "found" stays as it is. "passed" becomes "not_checked" if no run could be checked.
    """
    if status.rule not in NEEDS:
        return status
    causes: Counter[Aspect] = Counter()
    for withheld, runs in observed.withheld.items():
        if aspect := lacking(status.rule, withheld):
            causes[aspect] += runs
    if not causes:
        return status
    why = _ANONYMOUS if "paths" in causes else _UNDESCRIBED
    if status.status == "not_checked" or (status.status == "passed" and causes.total() == observed.runs):
        return replace(status, status="not_checked", reason=f"It {why}.")
    note = f"Not checked in {count(causes.total(), 'run')}: it {why}."
    return replace(status, reason=" ".join(filter(None, (status.reason, note))))
