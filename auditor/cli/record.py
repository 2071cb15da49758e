"""`boundary-audit record`"""

import shlex
from pathlib import Path

import click

from auditor.cli import options
from auditor.cli.console import tell
from auditor.cli.target import protect_inputs
from auditor.errors import InputError

_NOTHING_CAME = """warning: no span arrived. The command has to export OpenTelemetry over HTTP, not gRPC.
In Python, install opentelemetry-sdk and opentelemetry-exporter-otlp-proto-http, and run this first:

    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider, export
    provider = TracerProvider()
    provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)

Then switch on the framework's spans:
    Pydantic AI        Agent.instrument_all()
    LangGraph          LangChainInstrumentor().instrument(), of openinference-instrumentation-langchain
    OpenAI Agents SDK  OpenAIAgentsInstrumentor().instrument(), of openinference-instrumentation-openai-agents
    Google ADK         nothing more
An endpoint that is set in code or in a settings file outranks ours, and a container cannot reach it."""


@click.command(
    "record",
    short_help="Run your evals, and keep the traces that they export.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="FOLDER", required=True, help="For the traces."
)
@click.option("--append", is_flag=True, help="Add to an earlier recording in the folder.")
@click.option("--replace", is_flag=True, help="Delete an earlier recording in the folder.")
@click.option(
    "--save-baseline",
    "baseline",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="AUDIT.json",
    help="If the command succeeds, save the audit for `check`, with any --system and --scores.",
)
@options.system
@options.scores
def command(
    words: tuple[str, ...],
    output: Path,
    append: bool,
    replace: bool,
    baseline: Path | None,
    systems: tuple[str, ...],
    scores: str | None,
) -> None:
    """Run COMMAND with a receiver for its OpenTelemetry spans, and exit with its code.

    It listens on a loopback port and sets the standard variables, so no collector is needed.
    """
    if (systems or scores) and not baseline:
        raise click.UsageError("--system and --scores only serve --save-baseline.")
    protect_inputs(baseline, [*systems, *filter(None, [scores])])
    if baseline and not baseline.parent.is_dir() and baseline.parent != output:
        raise click.UsageError(f"{baseline} cannot be written: there is no folder {baseline.parent}.")

    from auditor.recording import record
    from reports.numbers import count

    if systems:  # a fault in it should show before the evals are paid for
        from auditor.system.load import load_system

        load_system(systems)
    done = record(words, output, append=append, replace=replace)
    for reason, requests in done.refused.items():
        tell(f"warning: the spans of {count(requests, 'request')} are lost: {reason}.")
    if done.spans:
        tell(f"Recorded {count(done.spans, 'span')} in {output}.")
    elif not done.refused:
        tell(_NOTHING_CAME)
    if baseline and (done.exit_code or done.refused):
        flags = [*(f"--system={each}" for each in systems), *([f"--scores={scores}"] if scores else [])]
        remedy = shlex.join(["boundary-audit", "audit", str(output), *flags, "--output", str(baseline)])
        why = "The command failed" if done.exit_code else "Spans were lost"
        message = f"{why}, so no baseline was saved. To save one all the same: {remedy}"
        if not done.exit_code:  # a baseline with losses would excuse the same losses later
            raise InputError(message)
        tell(message)
    elif baseline:
        _save(output, baseline, systems, scores)
    raise click.exceptions.Exit(done.exit_code)


def _save(traces: Path, baseline: Path, systems: tuple[str, ...], scores: str | None) -> None:
    from auditor.api import audit
    from auditor.saved import save_audit
    from reports.numbers import count
    from reports.wording import outcomes, totals

    result = audit(traces, systems, scores=scores)
    save_audit(result, baseline)
    saved = f"Saved {count(result.totals.runs, 'run')} as {baseline}. {totals.logged(result.totals)}"
    tell(f"{saved} {outcomes.failures(result)}".strip())
