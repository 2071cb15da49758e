"""The report as one page that loads nothing and runs nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reports import escape, numbers
from reports.audit.document import Audit
from reports.charts import bars, graph, scatter, svg, waterfall
from reports.outline import MAX_ACTIONS
from reports.wording import (
    assumed,
    boundaries,
    common,
    findings,
    outcomes,
    savings,
    source,
    tiles,
    totals,
    trust,
)

_OPEN_BOUNDARIES = 8  # the evidence of the others is a click away


def render(audit: Audit) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "templates"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        audit=audit,
        open_boundaries=boundaries.weightiest(audit, _OPEN_BOUNDARIES),
        max_actions=MAX_ACTIONS,
        numbers=numbers,
        common=common,
        assumed=assumed,
        source=source,
        boundaries=boundaries,
        findings=findings,
        outcomes=outcomes,
        savings=savings,
        tiles=tiles,
        totals=totals,
        trust=trust,
        svg=svg,
        bars=bars,
        graph=graph,
        scatter=scatter,
        waterfall=waterfall,
    )
    return environment.get_template("report.html").render()


def _as_text(value: object) -> Markup:
    """Stricter than Jinja's own escaping, which lets control characters through."""
    return value if isinstance(value, Markup) else Markup(escape.html(str(value)))
