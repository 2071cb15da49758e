"""`boundary-audit init`"""

from pathlib import Path

import click

from auditor.cli import options
from auditor.cli.console import deliver, progress_bar, tell
from auditor.errors import InputError, NothingToAuditError


@click.command("init", short_help="Draft a description from traces or Python source.")
@options.traces
@options.system
@options.output
@options.jobs
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a description instead, for an editor.")
def command(
    traces: tuple[str, ...], systems: tuple[str, ...], output: Path | None, jobs: int | None, schema: bool
) -> None:
    """Draft a description from TRACES, or from a folder of Python source, with guesses to confirm."""
    if schema:
        from auditor.system.schema import json_schema

        if traces or systems:
            raise click.UsageError("--schema takes no traces and no --system.")
        _refuse_to_replace(output)
        deliver(f"{json_schema()}\n", output)
        return
    if not traces and not systems:
        raise click.UsageError(
            "Give traces, a folder of Python source, or --system with a Claude Code project."
        )
    _refuse_to_replace(output)

    from auditor.draft import Survey, draft_description, survey_traces
    from auditor.model import Gaps
    from auditor.system.load import for_stack, holds_source, load_system
    from auditor.workers import Workers

    # A folder may hold both, as where a script has saved its traces beside itself.
    sources = [path for path in traces if holds_source(Path(path))]
    traces = tuple(path for path in traces if not (path in sources and path.endswith(".py")))
    system = load_system([*sources, *systems], as_named=True)
    with progress_bar() as progress, Workers(jobs, progress=progress) as workers:
        survey, gaps = survey_traces(traces, system, workers) if traces else (Survey(), Gaps())
    system = for_stack(system, survey.stack)
    expects_runs = bool(set(traces) - set(sources))
    shown = [gap for gap in gaps if (gap.kind.startswith("skipped") if survey.runs else expects_runs)]
    for warning in (*system.warnings, *(f"{gap.file}: {gap.reason}" for gap in shown[:10])):
        tell(f"warning: {warning}")
    if len(shown) > 10:
        tell(f"warning: and {len(shown) - 10} more; `boundary-audit audit` lists them.")
    if expects_runs and not survey.runs:
        raise NothingToAuditError("No run was found. Check that the paths hold traces in a supported format.")
    deliver(draft_description(survey, system), output)


def _refuse_to_replace(output: Path | None) -> None:
    """Raise `InputError` if the output file has content: it may be a description that somebody worked on."""
    if output and output.is_file() and output.stat().st_size:
        raise InputError(f"{output}: exists already. Choose another name, or delete it first.")
