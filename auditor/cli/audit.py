"""`boundary-audit audit`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.cli import options
from auditor.cli.console import deliver, progress_bar, tell
from auditor.cli.target import format_for, protect_inputs
from auditor.errors import InputError
from reports.formats import BY_ENDING, render

if TYPE_CHECKING:
    from reports.audit.document import Audit


@click.command("audit", short_help="Explain the bill, score each boundary and give a roadmap.")
@options.traces
@options.system
@options.collapse
@options.model
@options.change
@options.report_format
@options.full
@options.output
@options.scores
@click.option("--trial", metavar="FOLDER", help="Give this trial's measured result in place of the estimate.")
@click.option("--strict", is_flag=True, help="Exit with 2 if a line or a trace file was skipped.")
@options.jobs
@options.scheduler
def command(
    traces: tuple[str, ...],
    systems: tuple[str, ...],
    collapse: tuple[str, ...],
    models: dict[str, str],
    changes: tuple[str, ...],
    report_format: str | None,
    full: bool,
    output: Path | None,
    scores: str | None,
    trial: str | None,
    strict: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Break the bill down by cause, score each boundary on the three gates, and price a roadmap of changes.

    TRACES are files or folders, recognised by content, or one saved audit to show again.
    With only --system, it reviews the design, and prices it if the agents have workloads.
    """
    from auditor.api import audit

    protect_inputs(output, [*traces, *systems, *filter(None, [scores])])
    report_format = report_format or format_for(output, BY_ENDING)
    with progress_bar() as progress:
        result = audit(
            traces,
            systems,
            collapse=collapse or None,
            models=models,
            changes=changes,
            scores=scores,
            trial=trial,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    show(result, report_format, output, full=full)
    if strict:
        refuse_skipped(result)


def refuse_skipped(audit: "Audit") -> None:
    """Raise `InputError` if any line or file of the input was skipped, as `--strict` demands."""
    if audit.coverage.skipped_lines or audit.coverage.skipped_files:
        raise InputError("--strict: part of the input was skipped; the warnings say where.")


def show(audit: "Audit", report_format: str, output: Path | None, *, full: bool) -> None:
    """Write the report to `output` or standard output, and the audit's warnings to standard error.

    `full` adds the appendix to a text report. The warnings are not repeated if a text report on the terminal
    already has them.
    """
    if report_format == "json" and not sys.stdout.isatty():
        from reports.saved import encoded

        deliver(encoded(audit), output)
    else:
        deliver(render(audit, report_format, full=full), output)
    includes_warnings = report_format == "text" and (full or not audit.totals.runs)
    if not (includes_warnings and output is None and sys.stdout.isatty()):
        for warning in audit.warnings:
            tell(f"warning: {warning}")
    if report_format in ("json", "csv"):  # these formats give the totals even if they failed a sanity check
        from reports.wording.doubts import doubt_sentences

        for sentence in doubt_sentences(
            doubt for doubt in audit.doubts if doubt.withheld and doubt.subject == "audit"
        ):
            tell(f"warning: {sentence}")
