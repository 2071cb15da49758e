"""The prices of model calls, and the providers' rules for prompt caches and context windows."""

from auditor.pricing.pricer import Pricer
from auditor.pricing.provider_rules import ModelRules
from auditor.pricing.rates import Rates, Tier
from auditor.pricing.table import table_name

__all__ = ["ModelRules", "Pricer", "Rates", "Tier", "table_name"]
