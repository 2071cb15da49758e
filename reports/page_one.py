"""Page one of the text and Markdown reports: the decision, gates, trial, bill and roadmap."""

from collections.abc import Iterator

from reports.audit.document import Audit
from reports.outline import Bars, Block, Code, Heading, Item, Items, Paragraph
from reports.wording import (
    assumed,
    basis,
    bill,
    boundaries,
    doubts,
    findings,
    roadmap,
    savings,
    scorecard,
    totals,
    trial,
    trust,
)


def page_one(audit: Audit, *, is_tight: bool = False) -> list[Block]:
    """Return the blocks of the report's first page. `is_tight` leaves out lesser details, for a terminal."""
    decision, given = audit.decision, roadmap.given(audit)
    trial_is_first = trial.comes_first(audit)
    return [
        Heading(totals.title(audit), 1),
        Paragraph([f"{totals.scope(audit)}."]),
        Paragraph([decision.headline, decision.detail, assumed.addition(audit)], strong=True),
        Items([Item("Unsafe", reason) for reason in audit.plan.unsafe if reason not in decision.detail]),
        Items([Item("Check", sentence) for sentence in doubts.on_page_one(audit)]),
        *_scorecard(audit, 5 if is_tight else 8),
        *(_route(audit, given) if given else _collapse(audit)),
        *(_trial(audit) if trial_is_first else ()),
        *_money(audit, is_tight),
        *_roadmap(audit),
        *(() if trial_is_first else _trial(audit)),
        Paragraph(
            [" ".join([*trust.in_brief(audit), findings.in_brief(audit)]) if audit.totals.runs else ""]
        ),
    ]


def _scorecard(audit: Audit, most_rows: int) -> Iterator[Block]:
    if audit.boundaries:
        rows = scorecard.rows(audit, most_rows)
        yield Heading(f"{scorecard.TITLE}: {boundaries.tally(audit.boundaries)}")
        yield scorecard.table(audit, rows)
        yield Paragraph([scorecard.notes(audit, rows)])


def _collapse(audit: Audit) -> Iterator[Block]:
    if (found := audit.next_trial) and found.is_collapse:
        yield Heading(f"{trial.STAKE_TITLE}: estimated {basis.span(audit)}")
        yield Paragraph([*trial.at_stake(audit, found), savings.findings(found.savings)])


def _trial(audit: Audit) -> Iterator[Block]:
    if found := audit.next_trial:
        yield Heading(trial.title(audit))
        yield Paragraph([trial.advice(audit, found)])
        yield Code(trial.command(audit, found), "sh")


def _money(audit: Audit, is_tight: bool) -> Iterator[Block]:
    if not basis.today(audit).runs:
        return
    yield Heading(f"Where the money goes: {basis.bill(audit)}")
    if parts := bill.parts(audit):
        yield Bars("Cause" if audit.bill.causes else "Agent", parts)
    else:
        yield Paragraph([bill.no_parts(audit)])
    yield Paragraph(doubts.open_cause_sentences(audit, 1 if is_tight else 2))
    yield Items([] if is_tight else [Item("", line) for line in bill.highlights(audit)])


def _roadmap(audit: Audit) -> Iterator[Block]:
    if route := roadmap.recommended(audit):
        yield from _route(audit, route)
    elif nothing := roadmap.nothing_to_do(audit):
        yield Heading("The roadmap")
        yield Paragraph([nothing])


def _route(audit: Audit, route: roadmap.Route) -> Iterator[Block]:
    """Yield the report section for `route`, a formatted roadmap or plan: title, steps, total and caveats."""
    yield Heading(route.title)
    yield roadmap.table(route)
    yield Paragraph([" ".join([roadmap.total(audit, route), *roadmap.caveats(audit, route)])])
