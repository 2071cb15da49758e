"""Render an audit as one HTML page, with no scripts and no external resources."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reports import escape, numbers
from reports.audit.document import Audit
from reports.charts import graph, money, scatter, svg, waterfall
from reports.charts import roadmap as roadmap_chart
from reports.homes import without_folders
from reports.outline import MAX_ACTIONS
from reports.wording import (
    assumed,
    basis,
    bill,
    boundaries,
    common,
    doubts,
    findings,
    roadmap,
    savings,
    scorecard,
    source,
    totals,
    trial,
    trust,
)

_OPEN_BOUNDARIES = 2  # how many boundaries start expanded; the others open on a click


def render(audit: Audit) -> str:
    audit = without_folders(audit)
    unlogged = boundaries.without_log(audit)
    templates = environment()
    templates.globals.update(
        audit=audit,
        open_boundaries=boundaries.to_print(audit, _OPEN_BOUNDARIES),
        logged=[boundary for boundary in audit.boundaries if boundary not in unlogged],
        max_actions=MAX_ACTIONS,
        numbers=numbers,
        common=common,
        assumed=assumed,
        source=source,
        boundaries=boundaries,
        doubts=doubts,
        findings=findings,
        basis=basis,
        bill=bill,
        scorecard=scorecard,
        trial=trial,
        roadmap=roadmap,
        savings=savings,
        totals=totals,
        trust=trust,
        where_it_goes=money.where_it_goes,
        waterfall_of=roadmap_chart.waterfall,
        graph=graph,
        scatter=scatter,
        waterfall=waterfall,
    )
    return templates.get_template("report.html").render()


def environment() -> Environment:
    """Return the Jinja environment for the HTML templates, which escapes every value."""
    templates = Environment(
        loader=PackageLoader(__name__, "templates"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(svg=svg)
    return templates


def _as_text(value: object) -> Markup:
    """Escape a template's value unless it is markup. Jinja's own escaping lets control characters through."""
    return value if isinstance(value, Markup) else Markup(escape.html(str(value)))
