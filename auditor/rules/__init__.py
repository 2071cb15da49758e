"""The rules that produce findings. `observe` summarises one run, and `review` judges all the summaries."""

from auditor.rules.apply import Review, flagged_work, observe, review, with_costs
from auditor.rules.ignores import check_ignores
from auditor.rules.observation import Observation
from auditor.rules.observed import Observed

__all__ = [
    "Observation",
    "Observed",
    "Review",
    "check_ignores",
    "flagged_work",
    "observe",
    "review",
    "with_costs",
]
