"""The report as a list of blocks, which the text and Markdown renderings lay out.

The order is the reader's: the decision, the boundaries, the actions, the findings, how far to trust it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gates.words import listed
from reports.audit.document import Audit, Boundary
from reports.numbers import count
from reports.wording import assumed, boundaries, findings, outcomes, savings, source, totals, trust
from reports.wording.common import GATES, Section, Table, sentences

MAX_ACTIONS = 5


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    lines: list[str]  # each starts on a line of its own; empty ones are dropped
    strong: bool = False  # the first line


class Item(NamedTuple):
    label: str
    text: str
    notes: tuple[str, ...] = ()  # empty ones are dropped


class Items(NamedTuple):
    items: list[Item]
    numbered: bool = False


class Code(NamedTuple):
    text: str
    language: str


Block = Heading | Paragraph | Items | Table | Code


class Depth(NamedTuple):
    """How much a medium has room for. Whatever is left out is counted."""

    rows: int
    reasons: int
    rules: int
    warnings: int
    remedies: bool  # with findings; also what moves into a parent, and drafted contracts


def outline(audit: Audit, depth: Depth) -> list[Block]:
    return [
        *_decision(audit),
        *_plan(audit),
        *_sections(assumed.sections(audit), depth),
        *_boundaries(audit, depth),
        *_actions(audit),
        *_sections(source.sections(audit), depth),
        *_findings(audit, depth),
        *_trust(audit, depth),
        *(_contracts(audit, depth) if depth.remedies else ()),
    ]


def _sections(sections: list[Section], depth: Depth) -> Iterator[Block]:
    for section in sections:
        tables, lines = [each for each in section.tables if each.rows], list(filter(None, section.lines))
        if tables or lines:
            yield Heading(section.title)
        for table in tables:
            yield table._replace(rows=table.rows[: 2 * depth.rows])
            yield Paragraph([_more(len(table.rows) - 2 * depth.rows, "more row")])
        yield Items([Item("", line) for line in _first(lines, depth.rows)])


def _decision(audit: Audit) -> Iterator[Block]:
    yield Paragraph([audit.decision.headline, audit.decision.detail, assumed.addition(audit)], strong=True)
    yield Items(
        [Item("Unsafe", reason) for reason in audit.plan.unsafe if reason not in audit.decision.detail]
    )
    scope = f"{audit.name or 'Audited'}: {totals.scope(audit)}."
    yield Paragraph([scope, totals.logged(audit.totals), outcomes.failures(audit), trust.coverage(audit)])


def _plan(audit: Audit) -> Iterator[Block]:
    plan = audit.plan
    changes = totals.changes_anything(plan)
    if changes:
        yield Heading("The plan")
        yield Paragraph([*totals.plan_steps(plan), totals.plan_search(plan)])
    if audit.totals.runs:
        yield totals.plan_table(audit)
        spreads = [savings.assumption_range(plan.savings), savings.sampling_interval(plan.savings)]
        yield Paragraph(
            [
                *([*spreads, *savings.caveats(plan.savings)] if changes else []),
                (audit.backtest.sentence or trust.backtest(audit))
                if audit.boundaries or audit.actions
                else "",
                totals.table_notes(audit),
            ]
        )
    yield Items([Item("Not in the plan", reason) for reason in _first(plan.left_out, 5)])


def _boundaries(audit: Audit, depth: Depth) -> Iterator[Block]:
    if not audit.boundaries:
        return
    shown = boundaries.weightiest(audit, depth.rows)
    parent = boundaries.only_parent(audit.boundaries)
    named = [(boundaries.title(b) if parent is None else b.child, b) for b in shown]
    line = audit.thresholds.compression_ratio

    yield Heading(f"Boundaries: {boundaries.tally(audit.boundaries)}")
    head = ["Boundary" if parent is None else f"Under {parent}", "Gate 1", "Gate 2", "Gate 3", "Verdict"]
    rows = [[*head, "If collapsed"], *([name, *_scores(boundary, line)] for name, boundary in named)]
    if not audit.totals.runs:
        rows = [row[:-1] for row in rows]
    yield Table(rows[0], rows[1:])
    gates = ", ".join(f"{n} {label.lower()}" for n, label in enumerate(GATES.values(), 1))
    yield Paragraph(
        [
            _more(len(audit.boundaries) - len(shown), "more boundary"),
            f"Gates: {gates}.",
            boundaries.footnote(audit, shown),
        ]
    )
    yield from _reasons(named, line, depth)


def _scores(boundary: Boundary, line: float) -> list[str]:
    first, *others = (
        "?" if gate.status == "unknown" else gate.status for _, gate in boundaries.gates(boundary)
    )
    first = f"{first} {boundaries.compression_ratio(boundary, line)}".strip()
    return [first, *others, boundaries.verdict(boundary), savings.brief(boundary.savings)]


def _reasons(named: list[tuple[str, Boundary]], line: float, depth: Depth) -> Iterator[Block]:
    """Boundaries with the same story share it. Unknown verdicts come first, as they ask for something."""
    stories = defaultdict(list)
    for name, boundary in sorted(named, key=lambda pair: pair[1].verdict != "unknown"):
        moves = "; ".join(move.rstrip(".") for move in boundary.review.moves_into_parent)
        story = (
            sentences(boundaries.reason(boundary, line), boundaries.provisional(boundary)),
            boundaries.at_stake(boundary),
            boundaries.to_settle(boundary),
            f"Moves into the parent: {moves}." if moves and depth.remedies else "",
        )
        stories[story].append(name)
    items = []
    for (reason, *notes), names in stories.items():
        label = names[0] if len(names) == 1 else f"{listed(names, 4)} (each)"
        items.append(Item("" if reason.startswith(f"{label} ") else label, reason, tuple(notes)))
    yield Items(items[: depth.reasons])
    if items[depth.reasons :]:
        yield Paragraph(["The HTML and JSON reports give the other reasons."])


def _actions(audit: Audit) -> Iterator[Block]:
    if not audit.actions:
        return
    yield Heading("Actions, in order of worth")
    items = [
        Item(
            action.title.rstrip(".") + (" (needs an eval)" if action.needs_eval else ""),
            "",
            (
                sentences(savings.summary(action.savings), savings.at_volume(action.savings)),
                savings.assumption_range(action.savings, cost_only=True),
                savings.sampling_interval(action.savings, cost_only=True)
                if savings.sign_in_doubt(action.savings)
                else "",
                sentences(action.detail, savings.overflow(action.savings)),
            ),
        )
        for action in audit.actions[:MAX_ACTIONS]
    ]
    yield Items(items, numbered=True)
    yield Paragraph(
        [
            savings.footnote(totals.today(audit).runs, len(items), "action"),
            _more(len(audit.actions) - len(items), "smaller action"),
        ]
    )


def _findings(audit: Audit, depth: Depth) -> Iterator[Block]:
    if not audit.findings and not audit.rules:
        return
    yield Heading("Findings")
    yield Paragraph([findings.tally(audit)])
    shown = findings.shown(audit)
    yield Items(
        [
            Item(
                f"{finding.rule} ({finding.severity})",
                findings.message(finding),
                (
                    f"Remedy: {finding.remedy}" if depth.remedies and finding.remedy else "",
                    findings.places(finding) if depth.remedies else "",
                ),
            )
            for finding in shown[: depth.rules]
        ]
    )
    if rest := list(dict.fromkeys(finding.rule for finding in shown[depth.rules :])):
        yield Paragraph([f"Also found: {listed(rest, 8)}. The HTML report has them all."])
    if lines := findings.undeclared(audit, short=True):
        yield Paragraph([f"{findings.UNDECLARED}."])
        yield Items([Item("", line) for line in _first(lines, depth.rules)])
    if depth.remedies:
        yield Items([Item("Ignored", line) for line in _first(findings.ignored(audit), depth.rules)])


def _trust(audit: Audit, depth: Depth) -> Iterator[Block]:
    lines = [*_first(audit.warnings, depth.warnings), *trust.limits(audit)]
    if any(lines):
        yield Heading("How far to trust it")
        yield Items([Item("", line) for line in lines if line])


def _contracts(audit: Audit, depth: Depth) -> Iterator[Block]:
    drafts = [b.review.contract_draft for b in boundaries.weightiest(audit, depth.reasons)]
    if any(drafts):
        yield Heading("Drafted contracts")
        yield Paragraph([f"{findings.DRAFT_USE}."])
        yield Code(findings.as_one_draft(drafts), "yaml")


def _first(lines: list[str], limit: int) -> list[str]:
    if len(lines) <= limit + 1:
        return lines
    return [*lines[:limit], f"And {len(lines) - limit:,} more, in the HTML and JSON reports."]


def _more(number: int, noun: str) -> str:
    return f"The HTML and JSON reports have {count(number, noun)}." if number > 0 else ""
