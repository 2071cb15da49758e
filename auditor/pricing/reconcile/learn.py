"""The rates of a model that no table lists, where a log's own dollars settle them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import isclose
from typing import NamedTuple

from msgspec.structs import replace

from auditor.pricing import Pricer
from auditor.pricing.reconcile.counts import Counts
from auditor.system.model import Model, System
from reports.audit.document import InferredPrice

# Dollars a million tokens, in the order of `Counts`. None for a kind of token that no bill has.
_Prices = tuple[float | None, ...]

# The proportions to the input price that providers use.
_PROPORTIONS = list(product([1], [2, 3, 4, 5, 6, 8], [0.025, 0.05, 0.1, 0.2, 0.25, 0.5], [1, 1.25], [2]))
_EXACT = 1e-9
_MOST_ERROR = 0.01  # of a price, that the rounding of the log's dollars could cause


class StatedBill(NamedTuple):
    counts: Counts
    cost_usd: float


def learn_prices(bills_by_model: Mapping[str, Sequence[StatedBill]]) -> list[InferredPrice]:
    inferred_prices = []
    for model, its in sorted(bills_by_model.items()):
        bills = sorted({bill for bill in its if any(bill.counts)})
        prices = (_solved(bills) or _in_usual_proportions(bills)) if bills else None
        if prices and prices[0] is not None and prices[1] is not None:
            inferred_prices.append(InferredPrice(model, prices[0], prices[1], *prices[2:]))
    return inferred_prices


def with_prices(system: System, inferred_prices: Iterable[InferredPrice]) -> System:
    """A price from the description or the table stands."""
    models = dict(system.models)
    for each in inferred_prices:
        keys = [key for key in InferredPrice.__struct_fields__ if key != "model"]
        given = models.get(each.model, Model())
        if Pricer(models).rates(each.model) is None:
            missing = {key: getattr(each, key) for key in keys if getattr(given, key) is None}
            models[each.model] = replace(given, **missing)
    return replace(system, models=models)


def _solved(bills: list[StatedBill]) -> _Prices | None:
    """It takes more bills than prices, since only the spare ones show that the prices are right."""
    import numpy

    counts = numpy.array([bill.counts for bill in bills], dtype=float) / 1e6
    costs_usd = numpy.array([bill.cost_usd for bill in bills])
    used = counts.any(axis=0)
    counts = counts[:, used]
    if not numpy.linalg.matrix_rank(counts) == used.sum() < len(bills):
        return None
    inverse = numpy.linalg.pinv(counts)
    prices = inverse @ costs_usd
    misfit_usd = max(abs(counts @ prices - costs_usd).max(), 1e-13)
    if (numpy.linalg.norm(inverse, axis=1) * 3 * misfit_usd > _MOST_ERROR * prices).any():
        return None
    found = iter(prices)
    return tuple(float(f"{next(found):.5g}") if is_used else None for is_used in used)


def _in_usual_proportions(bills: list[StatedBill]) -> _Prices | None:
    """For a few bills: the one usual set of proportions that gives them all exactly, at a round price."""
    used = [any(column) for column in zip(*(bill.counts for bill in bills), strict=True)]
    used[0] = True
    fitting = set()
    for shares in _PROPORTIONS:
        weights = [sum(n * share for n, share in zip(bill.counts, shares, strict=True)) for bill in bills]
        exact_usd = bills[0].cost_usd * 1e6 / weights[0]
        for input_usd in (float(f"{exact_usd:.2g}"), round(exact_usd * 4) / 4):
            costs_usd = zip((weight * input_usd / 1e6 for weight in weights), bills, strict=True)
            if all(isclose(cost_usd, bill.cost_usd, rel_tol=_EXACT) for cost_usd, bill in costs_usd):
                prices = zip(shares, used, strict=True)
                fitting.add(tuple(round(input_usd * share, 9) if seen else None for share, seen in prices))
    return fitting.pop() if len(fitting) == 1 else None
