"""The decision in words: a headline with money in it, and the detail under it."""

from reports.audit.document import AuditFacts, Decision
from reports.audit.stakes import Stakes, Stance
from reports.wording.decision import design, traces


def word_decision(stance: Stance, audit: AuditFacts, stakes: Stakes) -> Decision:
    if audit.assumed and stance == "design":
        return Decision(*design.on_design(audit, audit.assumed), code=stance)
    return Decision(*traces.on_traces(stance, audit, stakes), code=stance)
