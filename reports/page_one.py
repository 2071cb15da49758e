"""Page one of the text and Markdown reports: the decision, the money, the roadmap and the boundaries."""

from collections.abc import Iterator

from reports.audit.document import Audit
from reports.outline import Bars, Block, Heading, Item, Items, Paragraph
from reports.wording import assumed, basis, bill, boundaries, findings, overview, roadmap, totals, trust


def page_one(audit: Audit, *, is_tight: bool = False) -> list[Block]:
    """`is_tight` is for one screen of a terminal."""
    decision = audit.decision
    return [
        Heading(totals.title(audit), 1),
        Paragraph([f"{totals.scope(audit)}."]),
        Paragraph([decision.headline, decision.detail, assumed.addition(audit)], strong=True),
        Items([Item("Unsafe", reason) for reason in audit.plan.unsafe if reason not in decision.detail]),
        *_money(audit, is_tight),
        *_routes(audit, is_tight),
        *_boundaries(audit, is_tight),
    ]


def _money(audit: Audit, is_tight: bool) -> Iterator[Block]:
    if not basis.today(audit).runs:
        return
    yield Heading(f"Where the money goes: {basis.bill(audit)}")
    if parts := bill.parts(audit, 5 if is_tight else 7):
        yield Bars("Cause" if audit.bill.causes else "Agent", parts)
    else:
        yield Paragraph([bill.no_parts(audit)])
    yield Items([] if is_tight else [Item("", line) for line in bill.highlights(audit)])
    yield Paragraph([" ".join(trust.in_brief(audit))])


def _routes(audit: Audit, is_tight: bool) -> Iterator[Block]:
    routes = roadmap.routes(audit)
    for route in routes:
        yield Heading(route.title)
        if route is routes[0] or not is_tight:
            yield roadmap.table(route)
        yield Paragraph([roadmap.total(audit, route), " ".join(roadmap.caveats(audit, route))])
    if nothing := roadmap.nothing_to_do(audit):
        yield Heading("The roadmap")
        yield Paragraph([nothing])


def _boundaries(audit: Audit, is_tight: bool) -> Iterator[Block]:
    if audit.boundaries:
        rows = overview.rows(audit, 6 if is_tight else 12)
        yield Heading(f"Boundaries: {boundaries.tally(audit.boundaries)}")
        yield overview.table(audit, rows)
        yield Paragraph(overview.notes(audit, rows))
    if audit.totals.runs:
        yield Paragraph([findings.in_brief(audit)])
