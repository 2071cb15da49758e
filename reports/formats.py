"""The output formats of an audit, by name. Each format's module is imported on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from reports.audit.document import Audit


class Format(NamedTuple):
    module: str
    function: str
    suffix: str
    media_type: str


FORMATS = {
    "text": Format("reports.text", "render", ".txt", "text/plain"),
    "json": Format("reports.saved", "dumps", ".json", "application/json"),
    "markdown": Format("reports.markdown", "render", ".md", "text/markdown"),
    "html": Format("reports.html", "render", ".html", "text/html"),
    "csv": Format("reports.csv", "render", ".csv", "text/csv"),
    "sarif": Format("reports.sarif", "render", ".sarif", "application/sarif+json"),
}
BY_ENDING = {spec.suffix: name for name, spec in FORMATS.items()}


def render(audit: "Audit", format: str, *, full: bool = False) -> str:
    """Render an audit in `format`, a key of `FORMATS`. The text ends with a line break; write it as UTF-8.

    The `text` format has only the summary page, unless `full`. Only `json` keeps the figures that failed a
    sanity check.
    """
    from reports.withheld import without_withheld

    chosen = FORMATS[format]
    audit = audit if format == "json" else without_withheld(audit)
    function: Callable[..., str] = getattr(import_module(chosen.module), chosen.function)
    return function(audit, full=full) if format == "text" else function(audit)
