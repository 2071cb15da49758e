"""Price an audit's runs at the rates of one day, so that two audits can be compared."""

from datetime import UTC, date, datetime, time

from msgspec import Struct

from auditor.pricing import Pricer, Rates, Tier
from auditor.pricing.provider_rules import as_of_s
from reports.audit.document import Audit
from reports.audit.runs import RunRecord, Usage

UNNAMED_MODEL = "(unnamed)"
SLIGHT_SHARE = 0.01  # a share of tokens; less than this without a price cannot sway a verdict


class Line(Struct, frozen=True):
    """One line of a run's bill: an agent's usage of one model, with the rates for it."""

    agent: str
    model: str  # the canonical name, whichever spelling was logged
    usage: Usage
    rates: Rates | None
    unlisted_tier: bool = False  # its price tier is not listed, so it has the standard rates

    @property
    def tokens(self) -> int:
        return self.usage.input_tokens + self.usage.output_tokens

    @property
    def cost_usd(self) -> float | None:
        if self.rates is None:
            return None
        return self.cost_at(self.rates.tier(self.usage.largest_prompt_tokens)) + self.usage.media_usd

    @property
    def spans_tiers(self) -> bool:
        """Whether the calls summed here fall in several long-context price tiers at the current rates.

        They were in one tier when the audit was saved, and are all priced in that of the largest prompt. The
        sign is that their mean prompt is too small for that tier.
        """
        usage = self.usage
        if self.rates is None or not usage.largest_prompt_tokens:
            return False
        return usage.input_tokens / usage.calls <= self.rates.tier(usage.largest_prompt_tokens).above_tokens

    def cost_at(self, tier: Tier) -> float:
        usage = self.usage
        return tier.cost_usd(
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.cache_write_1h_tokens,
            usage.output_tokens,
        )


class PricedRun(Struct, frozen=True):
    record: RunRecord
    lines: list[Line]
    cost_usd: float | None  # the sum of the lines that have a price; None if none has
    tokens: int | None


def price_day(audit: Audit) -> date:
    """Return the day whose prices apply: that of the newest run, so that no result depends on today.

    An audit without dates gets the date of the pricing data that ships with this package.
    """
    try:
        return date.fromisoformat(audit.last_day or "")
    except ValueError:
        return datetime.fromtimestamp(as_of_s(), UTC).date()


def noon_s(day: date) -> float:
    return datetime.combine(day, time(12), UTC).timestamp()


def price(audit: Audit, pricer: Pricer, day: date) -> list[PricedRun]:
    at_s = noon_s(day)
    runs = []
    for record in sorted(audit.runs, key=lambda record: record.id):
        lines = [
            Line(
                agent.agent,
                pricer.listed_name(usage.model, usage.provider) or UNNAMED_MODEL,
                usage,
                pricer.rates(usage.model, usage.provider, at_s, usage.price_tier),
                bool(
                    usage.price_tier and pricer.unlisted_tiers(usage.model, usage.provider, usage.price_tier)
                ),
            )
            for agent in record.agents
            for usage in agent.usage
        ]
        costs = [cost for line in lines if (cost := line.cost_usd) is not None]
        tokens = sum(line.tokens for line in lines)
        runs.append(PricedRun(record, lines, sum(costs) if costs else None, tokens if lines else None))
    return runs


def unpriced_share(runs: list[PricedRun]) -> float:
    """Return the share of the runs' tokens that have no price."""
    unpriced = sum(line.tokens for run in runs for line in run.lines if line.rates is None)
    return unpriced / sum(run.tokens or 0 for run in runs) if unpriced else 0.0
