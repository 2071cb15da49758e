"""`boundary-audit record`"""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.cli import options
from auditor.cli.console import tell
from auditor.cli.target import protect_inputs
from auditor.errors import InputError

if TYPE_CHECKING:
    from auditor.recording import Recording

_WHY_NOTHING_CAME = """\
In Python, `record` turns on Pydantic AI, Google ADK and any instrumentor that is installed, such as
openinference-instrumentation-langchain. They all need opentelemetry-sdk.
Any other program has to export OpenTelemetry over HTTP, not gRPC. An endpoint that is set in code or in a
settings file outranks ours, and a container cannot reach it."""
_NO_BOOTSTRAP = """No Python process was recorded. If the command runs Python, it must not use -I or -E, and
must keep the variables PYTHONPATH and BOUNDARY_AUDIT_RECORDING. Write PYTHONPATH=$PYTHONPATH:src."""
_SDK_DISABLED = "OTEL_SDK_DISABLED is set, which turns off the tracing of programs other than Python."


@click.command(
    "record",
    short_help="Run your evals, and keep their traces and outcomes.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="FOLDER", required=True, help="For the traces."
)
@click.option("--append", is_flag=True, help="Add to an earlier recording in the folder.")
@click.option("--replace", is_flag=True, help="Delete an earlier recording in the folder.")
@click.option(
    "--repeats", type=click.IntRange(min=1), default=1, metavar="N", help="Run the command N times."
)
@click.option(
    "--no-instrument", is_flag=True, help="Turn nothing on in Python: keep only what the command exports."
)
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
    repeats: int,
    no_instrument: bool,
    baseline: Path | None,
    systems: tuple[str, ...],
    scores: str | None,
) -> None:
    """Run COMMAND and keep its OpenTelemetry spans, then exit with its code.

    A Python project needs no edits and no collector. Under pytest, each test is a named, scored case.
    """
    if (systems or scores) and not baseline:
        raise click.UsageError("--system and --scores only serve --save-baseline.")
    protect_inputs(baseline, [*systems, *filter(None, [scores])])
    if baseline and not baseline.parent.is_dir() and baseline.parent != output:
        raise click.UsageError(f"{baseline} cannot be written: there is no folder {baseline.parent}.")

    from auditor.recording import record
    from auditor.recording.environment import claude_code_settings_with_a_collector

    if systems:  # a fault in the description should show before the evals are paid for
        from auditor.system.load import load_system

        load_system(systems)
    if settings := claude_code_settings_with_a_collector(os.environ, None):
        tell(f"warning: {settings} names another collector, so Claude Code's tracing was not turned on.")
    done = record(
        words, output, append=append, replace=replace, repeats=repeats, instrument=not no_instrument
    )
    for line in (*_warnings(done), *_summary(done, output)):
        tell(line)
    if baseline and (done.exit_code or not done.is_complete):
        flags = [*(f"--system={path}" for path in systems), *([f"--scores={scores}"] if scores else [])]
        remedy = shlex.join(["boundary-audit", "audit", str(output), *flags, "--output", str(baseline)])
        why = "The command failed" if done.exit_code else "Spans were lost"
        message = f"{why}, so no baseline was saved. To save one all the same: {remedy}"
        if not done.exit_code:  # a baseline with losses would excuse the same losses later
            raise InputError(message)
        tell(message)
    elif baseline:
        _save(output, baseline, systems, scores)
    raise click.exceptions.Exit(done.exit_code)


def _warnings(done: "Recording") -> Iterator[str]:
    from reports.numbers import count

    for subject, error in done.faults.items():
        yield f"warning: {subject} could not be traced: {error}"
    for reason, requests in done.refused.items():
        yield f"warning: the spans of {count(requests, 'request')} are lost: {reason}."
    if done.lost_spans:
        yield f"warning: {count(done.lost_spans, 'span')} started and never arrived. Was a process killed?"
    if done.outlived:
        yield "warning: a process outlived the command, so its later spans are lost. Wait for it, or stop it."
    if without_span := done.untraced_requests + done.unreported_responses:
        requests_said = count(without_span, "model request")
        remedy = (
            f"Run: {done.install_command}"
            if done.install_command
            else "Check that tracing is on, and that each model client has an instrumentor."
        )
        yield f"warning: no span has the tokens of {requests_said}, so the bill may be too low. {remedy}"


def _summary(done: "Recording", output: Path) -> Iterator[str]:
    from reports.numbers import count

    if not done.spans:
        yield "warning: no span arrived, so there is nothing to audit."
        if done.is_complete and not done.install_command and (done.cases or not done.exit_code):
            yield _WHY_NOTHING_CAME
            if not done.python_processes:
                yield _NO_BOOTSTRAP
            if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
                yield _SDK_DISABLED
        return
    yield f"Recorded {count(done.spans, 'span')} in {output}."
    if traced := [case for case in done.cases if case.spans]:
        names = {case.name for case in traced}
        runs = f" in {count(len(traced), 'run')}" if len(traced) > len(names) else ""
        outcomes = Counter(case.outcome for case in traced).most_common()
        tally = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes)
        yield f"{count(len(names), 'case')}{runs}: {tally}."
    if unseen := {case.name for case in done.cases if case.outcome == "failed" and not case.spans}:
        yield f"warning: {count(len(unseen), 'test')} failed without making a span, and cannot be scored."


def _save(traces: Path, baseline: Path, systems: tuple[str, ...], scores: str | None) -> None:
    """Audit the recorded traces, save the whole audit as the baseline, and print its totals."""
    from auditor.api import audit
    from auditor.check.baseline import save_baseline
    from reports.numbers import count
    from reports.wording import outcomes, totals

    result = audit(traces, systems, scores=scores)
    save_baseline(result, baseline, whole=True)
    saved = f"Saved {count(result.totals.runs, 'run')} as {baseline}. {totals.logged(result.totals)}"
    tell(f"{saved} {outcomes.failures(result)}".strip())
