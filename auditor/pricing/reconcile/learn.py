"""Infer the prices of an unlisted model, where the costs that a log states determine them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import isclose
from typing import NamedTuple

from msgspec.structs import replace

from auditor.pricing import Pricer
from auditor.pricing.reconcile.counts import Counts
from auditor.system.model import Model, System
from reports.audit.document import InferredPrice

# Dollars per million tokens, in the order of `Counts`. None for a kind of token that no bill has.
_Prices = tuple[float | None, ...]

# The usual ratios of each price to the input price, in the order of `Counts`.
_PROPORTIONS = list(product([1], [2, 3, 4, 5, 6, 8], [0.025, 0.05, 0.1, 0.2, 0.25, 0.5], [1, 1.25], [2]))
_EXACT = 1e-9
_MAX_ERROR = 0.01  # the largest relative error in a price that rounded costs may cause


class StatedBill(NamedTuple):
    """Token counts, with the cost that a log states for them."""

    counts: Counts
    cost_usd: float


def learn_prices(bills_by_model: Mapping[str, Sequence[StatedBill]]) -> list[InferredPrice]:
    """Infer prices per million tokens for each model, from the token counts and costs that logs state.

    A model is left out unless those figures determine at least its input and output prices.
    """
    inferred_prices = []
    for model, stated in sorted(bills_by_model.items()):
        bills = sorted({bill for bill in stated if any(bill.counts)})
        prices = (_solved(bills) or _in_usual_proportions(bills)) if bills else None
        if prices and prices[0] is not None and prices[1] is not None:
            inferred_prices.append(InferredPrice(model, prices[0], prices[1], *prices[2:]))
    return inferred_prices


def with_prices(system: System, inferred_prices: Iterable[InferredPrice]) -> System:
    """Return the system with the inferred prices added. Prices from the description or the table win."""
    models = dict(system.models)
    for inferred in inferred_prices:
        keys = [key for key in InferredPrice.__struct_fields__ if key != "model"]
        given = models.get(inferred.model, Model())
        if Pricer(models).rates(inferred.model) is None:
            missing = {key: getattr(inferred, key) for key in keys if getattr(given, key) is None}
            models[inferred.model] = replace(given, **missing)
    return replace(system, models=models)


def _solved(bills: list[StatedBill]) -> _Prices | None:
    """Solve by least squares for prices per million tokens, or return `None` if `bills` do not fix them.

    A bill is token counts with their logged cost. There must be more bills than prices, since only the extra
    ones can confirm the solution. The prices are in the order of `Counts`, with `None` for an unused kind.
    """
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
    if (numpy.linalg.norm(inverse, axis=1) * 3 * misfit_usd > _MAX_ERROR * prices).any():
        return None
    solved = iter(prices)
    return tuple(float(f"{next(solved):.5g}") if is_used else None for is_used in used)


def _in_usual_proportions(bills: list[StatedBill]) -> _Prices | None:
    """Infer prices per million tokens by trying the usual ratios of each price to the input price.

    This is for when there are too few `bills` (token counts with their logged cost) to solve for them. Return
    `None` unless exactly one set of ratios, at a round input price, reproduces every bill. The prices are in
    the order of `Counts`, with `None` for an unused kind.
    """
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
