"""Look up a model's prices, provider rules and latency."""

from auditor.pricing import Pricer
from auditor.replay.learn.fits import Fits
from auditor.replay.script import Engine

_PRICE_PERIOD_S = 1_800  # off-peak prices start on the half hour


class Engines:
    """Builds and caches an `Engine` (prices, rules and latency) for each model, provider, time and tier."""

    def __init__(self, pricer: Pricer, fits: Fits) -> None:
        self.pricer, self.fits = pricer, fits
        self._cache: dict[tuple[str | None, str | None, float | None, str | None], Engine] = {}

    def get(
        self, model: str | None, provider: str | None, at_s: float | None, price_tier: str | None = None
    ) -> Engine:
        key = (model, provider, at_s and at_s - at_s % _PRICE_PERIOD_S, price_tier)
        engine = self._cache.get(key)
        if engine is None:
            rates, rules = self.pricer.rates(*key), self.pricer.rules(*key[:3])
            engine = self._cache[key] = Engine(model, rates, rules, self.fits.latency_of(model))
        return engine
