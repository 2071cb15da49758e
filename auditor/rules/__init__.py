"""Findings about contracts, conduct and waste. `observe` looks at one run, and `review` judges them all."""

from auditor.rules.apply import Review, observe, review, with_costs
from auditor.rules.ignores import check_ignores
from auditor.rules.observation import Observation
from auditor.rules.observed import Observed

__all__ = ["Observation", "Observed", "Review", "check_ignores", "observe", "review", "with_costs"]
