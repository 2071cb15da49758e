"""The sections after page one in the text and Markdown reports: settings, evidence and method."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gates.words import listed
from reports.audit.document import Audit, Boundary
from reports.numbers import count
from reports.outline import MAX_ACTIONS, Block, Code, Heading, Item, Items, Paragraph
from reports.wording import (
    assumed,
    basis,
    bill,
    boundaries,
    findings,
    roadmap,
    savings,
    scorecard,
    source,
    totals,
    trust,
)
from reports.wording.common import Section, sentences


class Depth(NamedTuple):
    """How many rows, reasons, rules and warnings a report format shows. The rest are only counted."""

    rows: int
    reasons: int
    rules: int
    warnings: int
    remedies: bool  # whether to show findings' remedies, what moves into a parent, and drafted contracts


def appendix(audit: Audit, depth: Depth) -> list[Block]:
    return [
        *_steps(audit),
        Heading("Appendix", 1),
        *_sections([*assumed.sections(audit), bill.section(audit), totals.plan_section(audit)], depth),
        *_boundaries(audit, depth),
        *_actions(audit),
        *_sections(source.sections(audit), depth),
        *_findings(audit, depth),
        *_trust(audit, depth),
        *(_contracts(audit, depth) if depth.remedies else ()),
    ]


def _steps(audit: Audit) -> Iterator[Block]:
    if audit.roadmap.steps and (route := roadmap.recommended(audit)):
        yield Heading("What to set")
        items = [
            Item(
                f"{step.title} ({step.basis})",
                "",
                (roadmap.effect(audit, step), step.setting, sentences(step.detail, *step.notes)),
            )
            for step in route.steps
        ]
        yield Items(items, numbered=True)


def _sections(sections: list[Section], depth: Depth) -> Iterator[Block]:
    for section in sections:
        tables, lines = [table for table in section.tables if table.rows], list(filter(None, section.lines))
        if tables or lines:
            yield Heading(section.title)
        for table in tables:
            yield table._replace(rows=table.rows[: 2 * depth.rows])
            yield Paragraph([_more(len(table.rows) - 2 * depth.rows, "more row")])
        yield Items([Item("", line) for line in _first(lines, depth.rows)])


def _boundaries(audit: Audit, depth: Depth) -> Iterator[Block]:
    if not audit.boundaries:
        return
    unlogged = boundaries.without_log(audit)
    shown = boundaries.weightiest(audit, depth.rows, unlogged)
    parent = boundaries.only_parent(audit.boundaries)
    named = [(boundaries.title(b) if parent is None else b.child, b) for b in shown]

    yield Heading("The verdicts, and their reasons")
    if len(shown) > len(
        [row for row in scorecard.rows(audit) if row.boundary]
    ):  # page one had no room for all these rows
        yield scorecard.table(audit, scorecard.rows(audit, depth.rows))
    yield from _reasons(named, audit.thresholds.compression_ratio, depth)
    yield Paragraph([boundaries.no_log_note(unlogged)])


def _reasons(named: list[tuple[str, Boundary]], line: float, depth: Depth) -> Iterator[Block]:
    """Yield a bulleted list of the verdicts' reasons. Boundaries with the same reasons share an item.

    `named` pairs each boundary with its label, `line` is the read-to-reported token ratio that the
    compression gate asks for, and `depth` limits the items. Unknown verdicts come first, since they ask the
    reader for something.
    """
    names_by_text = defaultdict(list)
    for name, boundary in sorted(named, key=lambda pair: pair[1].verdict != "unknown"):
        moves = "; ".join(move.rstrip(".") for move in boundary.review.moves_into_parent)
        texts = (
            sentences(boundaries.reason(boundary, line), boundaries.provisional(boundary)),
            boundaries.to_settle(boundary),
            f"Moves into the parent: {moves}." if moves and depth.remedies else "",
        )
        names_by_text[texts].append(name)
    items = []
    for (reason, *notes), names in names_by_text.items():
        label = names[0] if len(names) == 1 else f"{listed(names, 4)} (each)"
        items.append(Item("" if reason.startswith(f"{label} ") else label, reason, tuple(notes)))
    yield Items(items[: depth.reasons])
    if items[depth.reasons :]:
        yield Paragraph(["The HTML and JSON reports give the other reasons."])


def _actions(audit: Audit) -> Iterator[Block]:
    others = roadmap.other_options(audit)
    if not others:
        return
    yield Heading(roadmap.OTHER_OPTIONS)
    items = [
        Item(
            f"{action.title.rstrip('.')} ({roadmap.basis_of(action.needs_eval)})",
            "",
            (
                sentences(savings.summary(action.savings), savings.at_volume(action.savings)),
                sentences(savings.likely_sentence(action.savings), savings.findings(action.savings)),
                savings.sampling_interval(action.savings, cost_only=True)
                if savings.sign_in_doubt(action.savings) or action.savings.sampled_runs
                else "",
                sentences(action.detail, savings.overflow(action.savings)),
            ),
        )
        for action in others[:MAX_ACTIONS]
    ]
    yield Items(items)
    footnote = savings.footnote(basis.span(audit), len(items), "option")
    yield Paragraph([footnote, _more(len(others) - len(items), "smaller option")])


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
    lines = [*_first(audit.warnings, depth.warnings), trust.backtest(audit), *trust.limits(audit)]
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
    """Return the first `limit` lines and a line that counts the rest. A single extra line is kept."""
    if len(lines) <= limit + 1:
        return lines
    return [*lines[:limit], f"And {len(lines) - limit:,} more, in the HTML and JSON reports."]


def _more(number: int, noun: str) -> str:
    return f"The HTML and JSON reports have {count(number, noun)}." if number > 0 else ""
