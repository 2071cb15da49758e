"""`boundary-audit trial`."""

import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditor.cli import options
from auditor.cli.console import deliver, tell
from auditor.cli.group import INTERRUPTED

if TYPE_CHECKING:
    from auditor.trials.session import Status
    from reports.trial.document import Trial

_FILE = click.Path(dir_okay=False, path_type=Path)
_LINES_IN_A_LOG = 12  # the progress lines printed for each stage of a trial when there is no terminal


def _example(context: click.Context, _: click.Parameter, folder: Path | None) -> None:
    """Handle `--example`: write the example project to `folder`, print how to try it, and exit."""
    if folder is None:
        return
    from auditor.trials.example import missing_packages, write_example

    write_example(folder)
    python = shlex.quote(sys.executable)
    commands = [f"{python} -m pip install {' '.join(missing)}"] if (missing := missing_packages()) else []
    commands += [
        f"cd {shlex.quote(str(folder))}",
        "boundary-audit trial --system . --system prices.yaml --budget 5 --output trial/ "
        f"-- {python} -m pytest evals/",
    ]
    tell(f"Wrote an example to {folder}. Its model is scripted, so a trial needs no key and is free:\n")
    deliver("".join(f"    {line}\n" for line in commands), None)
    context.exit()


@click.command(
    "trial",
    short_help="Run your evals with and without a change, and measure what it saves.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--system",
    "systems",
    metavar="PATH",
    multiple=True,
    required=True,
    help="The project's folder. Repeat it to add a description, such as one with prices.",
)
@click.option(
    "--budget", "budget_usd", type=float, metavar="DOLLARS", required=True, help="The most to spend in all."
)
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    required=True,
    help="For the result, the patch and the traces. The same command resumes there.",
)
@click.option("--collapse", metavar="A,B", multiple=True, help="Try collapsing these subagents.")
@options.model
@options.change
@click.option("--steps", metavar="all|1,3", help="Try these steps of the roadmap.")
@click.option(
    "--traces", metavar="PATH", multiple=True, help="Make the patch from these, not from a new recording."
)
@click.option(
    "--patch", type=_FILE, metavar="FILE", help="Try a change of your own, as `git diff` prints it."
)
@click.option(
    "--cases",
    type=_FILE,
    metavar="FILE",
    help="For a command that is not pytest: one case a line, put in place of {case}. Exit code 0 is a pass.",
)
@click.option(
    "--unscored", is_flag=True, help="The command's outcome says nothing about the answer's quality."
)
@click.option(
    "--repeats", type=int, default=1, help="Run each case up to this often in each arm.  [default: 1]"
)
@click.option("--margin", type=float, default=0.1, help="The drop in pass rate to accept.  [default: 0.1]")
@click.option("--goal", type=click.Choice(["cost", "time"]), help="What the change is meant to reduce.")
@click.option(
    "--case-budget",
    "case_budget_usd",
    type=float,
    metavar="DOLLARS",
    help="Stop a case that costs more.  [default: a multiple of the most expensive so far]",
)
@click.option(
    "--case-timeout",
    "case_timeout_s",
    type=float,
    default=1800.0,
    metavar="SECONDS",
    help="Stop a case that takes longer.  [default: 1800]",
)
@click.option("--dry-run", is_flag=True, help="Print the plan, and call no model.")
@click.option("--strict", is_flag=True, help="Exit with 1 unless the verdict is adopt.")
@click.option(
    "--example",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    is_eager=True,
    expose_value=False,
    callback=_example,
    help="Write an example project with a scripted model, and exit.",
)
def command(
    words: tuple[str, ...],
    systems: tuple[str, ...],
    output: Path,
    unscored: bool,
    strict: bool,
    **arguments: Any,
) -> None:
    """Run COMMAND in two copies of a project, one of them patched, and say whether to adopt the patch.

    This calls your models, and spends up to --budget. With no change named, it records the evals once, audits
    them, and tries the roadmap. The project itself is never written to. It exits with 1 for `reject`.
    """
    from auditor.trials.run import trial
    from reports.outline import Paragraph
    from reports.text import lay_out
    from reports.trial import headline, outline

    def show_plan(planned: "Trial") -> None:
        if arguments["dry_run"]:
            deliver(lay_out(outline.plan(planned)), None)
        else:
            tell(lay_out(outline.plan(planned)))

    try:
        with _signals_as_interrupts(), _progress(arguments["budget_usd"]) as show_status:
            result = trial(
                words,
                systems,
                output=output,
                scored=not unscored,
                on_plan=show_plan,
                on_status=show_status,
                **arguments,
            )
    except KeyboardInterrupt:
        tell(f"Interrupted. Every finished case is kept in {output}, and the same command resumes there.")
        raise click.exceptions.Exit(INTERRUPTED) from None
    if arguments["dry_run"]:
        tell("This was a dry run: no model was called, and nothing was written.")
        return
    closing = [
        Paragraph([f"The report is {output / 'report.html'}."]),
        Paragraph([headline.summary(result, str(output))]),
    ]
    deliver(lay_out([*outline.result(result), *closing]), None)
    if result.verdict == "reject" or (strict and result.verdict != "adopt"):
        raise click.exceptions.Exit(1)


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM and SIGHUP within the block.

    A closed terminal or a cancelled CI job must also remove the project's copies, which hold secrets.
    """
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in heeded:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _progress(budget_usd: float) -> Iterator[Callable[["Status"], None]]:
    """Yield a callback that shows a trial's progress: one rewritten line on a terminal, a few in a log."""
    from reports.numbers import usd

    is_terminal = sys.stderr.isatty()
    shown: set[tuple[bool, int]] = set()

    def show(status: "Status") -> None:
        is_first = status.stage == "first"
        line = (
            f"{'First recording' if is_first else 'Pairs'}: {status.runs:,} of {status.planned_runs:,} runs, "
            f"{usd(status.spent_usd, exact=True)} of {usd(budget_usd, exact=True)} spent"
        )
        step = is_first, status.runs * _LINES_IN_A_LOG // max(1, status.planned_runs)
        if is_terminal:
            click.echo(f"\x1b[K{line}\r", nl=False, err=True)
        elif step not in shown:
            shown.add(step)
            tell(line)

    try:
        yield show
    finally:
        if is_terminal:
            click.echo("\x1b[K", nl=False, err=True)
