"""`boundary-audit pull`"""

import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.cli import options
from auditor.cli.console import deliver, progress_bar, tell
from auditor.cli.group import INTERRUPTED

if TYPE_CHECKING:
    from auditor.pulling import Pull
    from auditor.workers import Progress

_LINE_EVERY_S = 10


@click.command("pull")
@click.argument(
    "store", type=click.Choice(["phoenix", "mlflow", "langfuse", "langsmith"], case_sensitive=False)
)
@click.option("--url", help="The store's base address.  [default: from the store's usual variable]")
@click.option("--project", metavar="NAME", required=True, help="The project, or MLflow's experiment.")
@click.option("--since", metavar="7d|DATE", help="The earliest start of a trace.  [default: no limit]")
@click.option("--until", metavar="1d|DATE", help="Traces must start before this.  [default: now]")
@click.option("--sample", type=click.IntRange(min=1), metavar="N", help="Fetch only N traces, at random.")
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the sample.")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    required=True,
    help="A folder, or a pack with no text if the name ends in .parquet.",
)
@options.system
@click.option("--anonymous", is_flag=True, help="In a pack, also replace paths and ids.")
def command(
    store: str,
    url: str | None,
    project: str,
    since: str | None,
    until: str | None,
    sample: int | None,
    seed: int,
    output: Path,
    systems: tuple[str, ...],
    anonymous: bool,
) -> None:
    """Fetch whole traces and their scores from a store.

    Keys come from the store's usual variables, such as PHOENIX_API_KEY. The same command resumes a pull that
    stopped. Dates are in UTC unless they have a zone.
    """
    if str(output) == "-":
        raise click.UsageError("Give --output a folder, or a name that ends in .parquet.")

    from auditor.api import pull
    from auditor.cli.pack import statement
    from reports.escape import terminal

    try:
        with progress_bar() as bar:
            result = pull(
                store,
                project,
                output,
                url=url,
                since=since,
                until=until,
                sample=sample,
                seed=seed,
                system=systems,
                anonymous=anonymous,
                progress=bar or _progress_lines(),
                notify=tell,
            )
    except KeyboardInterrupt:
        tell("Interrupted, so the pull is incomplete. Run the same command again to resume it.")
        raise click.exceptions.Exit(INTERRUPTED) from None
    if not result.is_complete:
        tell(f"warning: {_shortfall(result)}")
    lines = list(map(terminal, _summary(result, project)))
    if result.pack:
        lines += ["", statement(result.pack, output)]
    lines += ["", terminal(f"Next: boundary-audit audit {shlex.quote(str(output))}")]
    deliver("\n".join(lines) + "\n", None)


def _progress_lines() -> "Progress":
    """Return a progress callback that prints a line now and then, for logs with no terminal, as in CI."""
    last_s = time.monotonic()

    def show(label: str, done: int, total: int) -> None:
        nonlocal last_s
        if time.monotonic() - last_s >= _LINE_EVERY_S:
            last_s = time.monotonic()
            tell(f"{label}: {done:,} of {total:,} traces" if total else f"{label}: {done:,} traces")

    return show


def _summary(result: "Pull", project: str) -> Iterator[str]:
    from reports.numbers import count

    yield f"Pulled {count(result.fetched, 'trace')} of {project} from {result.store}, {result.window}."
    if result.chosen < result.listed:
        yield f"They are a random sample of the {result.listed:,} in that window."
    if result.new < result.fetched:
        yield f"New in this pull: {result.new:,}."
    yield f"With eval scores: {result.scored:,}."
    if result.judges:
        yield f"Left out: {count(result.judges, 'trace')} that {result.store}'s own evaluators made."


def _shortfall(result: "Pull") -> str:
    """Return the warning for an incomplete pull: how many traces are missing, and why."""
    causes = {
        "still running": result.running,
        f"not returned whole by {result.store}": result.chosen - result.fetched - result.running,
    }
    listed = "; ".join(f"{cause}: {traces:,}" for cause, traces in causes.items() if traces)
    return (
        f"the pull is incomplete: it has {result.fetched:,} of {result.chosen:,} traces ({listed}). "
        f"Run the same command again to try the rest. {result.last_refusal}"
    ).rstrip()
