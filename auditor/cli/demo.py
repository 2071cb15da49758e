"""`boundary-audit demo`."""

from pathlib import Path

import click

from auditor.cli import options
from auditor.cli.audit import show
from auditor.cli.target import format_for
from reports.formats import BY_ENDING


@click.command("demo", short_help="Audit a bundled code-review system of six agents.")
@options.collapse
@options.model
@options.report_format
@options.full
@options.output
def command(
    collapse: tuple[str, ...],
    models: dict[str, str],
    report_format: str | None,
    full: bool,
    output: Path | None,
) -> None:
    """Audit a bundled code-review system of six agents.

    Its traces are of a real framework, run against a scripted model.
    """
    from auditor.api import audit
    from auditor.demo import DEMO_SYSTEM, DEMO_TRACES, as_demo

    report_format = report_format or format_for(output, BY_ENDING)
    result = audit(DEMO_TRACES, DEMO_SYSTEM, collapse=collapse or None, models=models)
    show(as_demo(result), report_format, output, full=full)
