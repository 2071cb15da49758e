"""The rules, by id. The rule `missing-budget` is `RULE` in `missing_budget.py`."""

from importlib import import_module

from auditor.rules.rule import Rule

_GROUPS = {
    "contract": (
        "missing-return-schema",
        "no-refusal-state",
        "incomplete-brief",
        "missing-budget",
        "missing-acceptance-check",
        "compound-question",
        "contract-version-mismatch",
        "unowned-shared-value",
        "missing-module-artifact",
        "missing-human-release",
        "lethal-trifecta",
        "privilege-through-child",
        "ineffective-restriction",
        "role-casting",
    ),
    "conduct": (
        "undeclared-agent",
        "boundary-mismatch",
        "tool-not-allowed",
        "invalid-arguments",
        "path-out-of-scope",
        "unused-grant",
        "budget-exceeded",
        "return-schema-violation",
        "approval-missing",
        "write-before-read",
        "continued-after-refusal",
        "unverified-completion",
        "misrouted",
        "answered-anyway",
    ),
    "waste": (
        "transcript-handoff",
        "repeated-work",
        "unused-result",
        "pass-through",
        "delegation-cycle",
        "runaway",
        "fixed-sequence",
    ),
}

RULES: dict[str, Rule] = {
    name: import_module(f"auditor.rules.{group}.{name.replace('-', '_')}").RULE
    for group, names in _GROUPS.items()
    for name in names
}
