"""The check as a list of blocks, which the text and Markdown renderings lay out."""

from collections.abc import Iterator

from gates.words import listed
from reports.check import history
from reports.check.document import Check, ComparedSaving, Difference, PriceSource, Result, Unit
from reports.check.words import STATUS, amount, interval, per_million, signed_usd, step
from reports.numbers import count, usd
from reports.outline import Block, Heading, Item, Items, Paragraph
from reports.wording.common import Table, arrow

_ORDER = ["fail", "inconclusive", "pass", "not_checked"]
_LONGEST_CELL = 36  # characters; a list of models would push the table past 80 columns
_PRICE_SOURCES: dict[PriceSource, str] = {
    "description": "from the description",
    "audit": "as saved with the newer audit",
    "baseline": "as saved with the baseline",
    "logs": "inferred from the logs",
}


def outline(check: Check, most: int) -> list[Block]:
    """Return the check's report as blocks. A list is cut to `most` items, and the rest are counted."""
    return [
        Paragraph([check.headline], strong=True),
        *_figures(check),
        *_results(check, most),
        *_explanation(check, most),
        *_predictions(check, most),
        *history.section(check.history),
        Heading("How it was compared"),
        Items(
            [
                Item("", check.pairing.sentence),
                _prices(check, most),
                *(Item("", warning) for warning in _first(check.warnings, most // 2)),
            ]
        ),
    ]


def _prices(check: Check, most: int) -> Item:
    table = f"{check.price_table} as of {check.price_date}"
    own = [
        f"{price.model}, {_PRICE_SOURCES[price.source]}: {per_million(price)}."
        for price in check.prices
        if price.source != "table"
    ]
    if not own:
        return Item("", f"Both sides are priced with {table}.")
    lead = f"with {table}, except" if len(own) < len(check.prices) else "alike"
    return Item("", f"Both sides are priced {lead}:", tuple(_first(own, most // 2)))


def _figures(check: Check) -> Iterator[Block]:
    rows = []
    for result in check.results:
        if result.measured and result.measured.before is not None:
            limit = "" if result.limit is None else step(result.limit, result.measured.unit)
            rows.append([result.title, *_cells(result.measured), limit])
        if result.cold and result.name == "cost":
            rows.append(["On a cold cache", *_cells(result.cold), ""])
        if result.typical and result.typical.before is not None:
            rows.append(["Typical case", *_cells(result.typical), ""])
    if rows:
        yield Table(["", "Baseline", "Now", "Change", "95% interval", "Limit"], rows, (1, 2, 3, 4, 5))


def _cells(shown: Difference) -> list[str]:
    unit = shown.unit
    return [amount(shown.before, unit), amount(shown.after, unit), step(shown.change, unit), interval(shown)]


def _results(check: Check, most: int) -> Iterator[Block]:
    # A figure that has no limit is in the table already.
    shown = [result for result in check.results if result.limit is not None or result.measured is None]
    shown.sort(key=lambda result: _ORDER.index(result.status))
    yield Heading("Checks")
    yield Items([_item(result, most) for result in shown[:most]])
    if len(shown) > most:
        yield Paragraph([_more(len(shown) - most)])


def _item(result: Result, most: int) -> Item:
    label = "" if result.status == "not_checked" else STATUS[result.status]  # its sentence says so
    return Item(label, result.sentence, tuple(_first(result.details, most // 2)))


def _explanation(check: Check, most: int) -> Iterator[Block]:
    if not check.explanation:
        return
    shown = check.explanation if len(check.explanation) <= most + 1 else check.explanation[:most]
    below = [part for part in shown if len(part.detail) > _LONGEST_CELL]
    rows = [
        [
            f"{part.agent}: {part.label}",
            signed_usd(part.cost_usd),
            "see below" if part in below else part.detail,
        ]
        for part in shown
    ]
    if rest := check.explanation[len(shown) :]:
        rows.append([count(len(rest), "smaller part"), signed_usd(sum(part.cost_usd for part in rest)), ""])
    yield Heading("Why cost per run changed" if check.pairing.runs else "Why cost per run would change")
    yield Table(
        ["Agent and cause", "A run", "What changed"],
        [*rows, ["Total", signed_usd(check.change_usd), ""]],
        (1,),
    )
    if below:
        yield Items([Item(f"{part.agent}: {part.label}", part.detail) for part in below])
    bill = check.results[0].measured
    if check.pairing.runs and bill and (bill.low is None or bill.high is None or bill.low < 0 < bill.high):
        yield Paragraph(["The total may be noise, and so may any of its parts."])
    if check.movers:
        yield Paragraph(["The cases that moved most:"])
        yield Items(
            [
                Item(
                    "", f"{mover.case}: {usd(mover.before_usd, digits=3)} → {usd(mover.after_usd, digits=3)}"
                )
                for mover in check.movers
            ]
        )


def _predictions(check: Check, most: int) -> Iterator[Block]:
    collapse, trial = check.collapse, check.trial
    if collapse or trial:
        yield Heading("Predicted and measured", is_essential=True)
    if collapse:
        gone = listed([arrow(*edge) for edge in collapse.boundaries], most)
        yield Paragraph([f"Gone since the baseline: {gone}."])
    if collapse and not (trial and trial.source == "plan"):  # a plan's prediction holds its collapses
        yield from _predicted_and_measured(collapse.savings, collapse.sentence)
    if trial:
        label = "Step" if trial.source == "roadmap" else "Change"
        yield Items([Item(f"{label} {n}", f"{change}.") for n, change in enumerate(trial.changes[:most], 1)])
        yield from _predicted_and_measured(trial.savings[:most], trial.sentence)


def _predicted_and_measured(savings: list[ComparedSaving], sentence: str) -> Iterator[Block]:
    """Yield a table of the predicted and measured savings, followed by `sentence`."""
    rows = [
        [
            saved.title,
            _saving(saved.predicted, saved.predicted_share, saved.unit),
            _saving(saved.measured, saved.measured_share, saved.unit),
            _interval(saved),
        ]
        for saved in savings
    ]
    yield Table(["Per run", "Predicted", "Measured", "95% interval"], rows, (1, 2, 3))
    yield Paragraph([sentence])


def _saving(value: float | None, share: float | None, unit: Unit) -> str:
    """Format a saving as a signed change, such as `-$2 (-10%)`, since words would not fit 80 columns.

    `share` is the saving as a fraction of the baseline. If either figure is zero or `None`, only `value` is
    shown, with its sign as given, or as "unknown".
    """
    if not value or not share:
        return amount(value, unit)
    return f"{'+' if value < 0 else '-'}{amount(abs(value), unit)} ({step(-share, unit)})"


def _interval(saved: ComparedSaving) -> str:
    if saved.low_share is None or saved.high_share is None:
        return "none"
    return interval(Difference(saved.unit, None, None, None, 0.0 - saved.high_share, 0.0 - saved.low_share))


def _first(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most + 1 else [*lines[:most], _more(len(lines) - most)]


def _more(number: int) -> str:
    return f"And {number:,} more, in the JSON result."
