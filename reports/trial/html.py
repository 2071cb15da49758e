"""Render a trial as one HTML page, with no scripts and no external resources."""

from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader

from reports import escape
from reports.charts import svg
from reports.outline import Block, Heading, Items, Paragraph
from reports.trial import chart, headline, outline
from reports.trial.document import Trial
from reports.wording.common import Table, sentences

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


def render(trial: Trial) -> str:
    plot = chart.paired_cases(trial)
    lede = sentences(headline.estimate(trial), headline.price(trial), headline.next_step(trial))
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _element("title", f"Trial: {trial.name}"),
        f"<style>\n{_style()}\n</style>\n</head>\n<body>\n<main>",
        f'<p class="masthead"><span><b>Trial</b>{_element("strong", trial.name)}</span></p>',
        _element("h1", headline.verdict(trial)),
        _element("p", lede.replace("`", ""), ' class="lede"'),
        _lay_out(outline.result(trial)),
        f"{_element('h2', chart.CAPTION)}\n<figure>{plot}</figure>" if plot else "",
        _lay_out(outline.details(trial)),
        "</main>\n</body>\n</html>\n",
    ]
    return "\n".join(filter(None, lines))


@cache
def _style() -> str:
    return Environment(loader=PackageLoader("reports.html")).get_template("report.css").render(svg=svg)


def _lay_out(blocks: Iterable[Block]) -> str:
    return "\n".join(filter(None, map(_markup, blocks)))


def _markup(block: Block) -> str:
    match block:
        case Heading(text):
            return _element("h2", text)
        case Paragraph(lines):
            return "".join(_element("p", line) for line in lines)
        case Items(items) if items:
            return f"<ul>{''.join(_element('li', item.text) for item in items)}</ul>"
        case Table(head, rows, figures):
            body = "\n".join(_row("td", row, figures) for row in rows)
            table = f"<table><thead>{_row('th', head, figures)}</thead><tbody>\n{body}</tbody></table>"
            return f'<div class="scroll">{table}</div>'
    return ""


def _row(tag: str, cells: list[str], figures: tuple[int, ...]) -> str:
    marked = (
        _element(tag, cell, ' class="figure"' if at in figures else "") for at, cell in enumerate(cells)
    )
    return f"<tr>{''.join(marked)}</tr>"


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escape.html(text)}</{tag}>"
