"""`boundary-audit fix`."""

from pathlib import Path

import click

from auditor.cli import options
from auditor.cli.console import deliver, progress_bar, tell
from auditor.cli.target import Target, protect_inputs


@click.command("fix", short_help="Print a patch that makes the changes, and say how to try it.")
@options.traces
@options.system
@click.option(
    "--collapse",
    metavar="A,B",
    multiple=True,
    help="Add these collapses. PARENT:CHILD is one boundary; a name is all those into that agent.",
)
@click.option(
    "--steps",
    metavar="all|1,3",
    help="Patch these steps of the roadmap, by the numbers that `audit` prints, in place of the default.",
)
@options.model
@options.change
@click.option(
    "--output", "-o", type=Target(), help="Write the patch to this file instead of standard output."
)
@click.option("--work-order", type=Target(), help="Also write the work order to this file, in Markdown.")
@options.jobs
@options.scheduler
def command(
    traces: tuple[str, ...],
    systems: tuple[str, ...],
    collapse: tuple[str, ...],
    steps: str | None,
    models: dict[str, str],
    changes: tuple[str, ...],
    output: Path | None,
    work_order: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Print a patch for the project that --system names, for `git apply`. It changes no file there.

    By default the patch holds the findings' mechanical remedies and the roadmap's steps that need no eval.
    What it does, what is left to do by hand, and the trial go to standard error.
    """
    from auditor.api import fix
    from auditor.fixing.work_order import UnsafePlanError, as_text

    if work_order and (str(work_order) == "-" or (output and output.resolve() == work_order.resolve())):
        raise click.UsageError(
            "--work-order needs a file of its own, so that `git apply` gets only the patch."
        )
    for target in (output, work_order):
        protect_inputs(target, [*traces, *systems])
    try:
        with progress_bar() as progress:
            result = fix(
                traces,
                systems,
                collapse=collapse,
                models=models,
                changes=changes,
                steps=steps,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
    except UnsafePlanError as error:
        if work_order:  # overwrite any earlier work order, which could be mistaken for this run's
            deliver(error.work_order, work_order)
        raise
    if work_order:
        deliver(result.work_order, work_order)
    deliver(result.patch, output)
    for warning in result.warnings:
        tell(f"warning: {warning}")
    tell(as_text(result).rstrip("\n"))
