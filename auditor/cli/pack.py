"""`boundary-audit pack`"""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.cli import options
from auditor.cli.console import deliver, progress_bar, tell
from auditor.cli.target import Target, protect_inputs

if TYPE_CHECKING:
    from auditor.packing import Pack

_MOST_WARNINGS = 10
_WIDTH = 100


@click.command("pack")
@options.traces
@click.option("--output", "-o", type=Target(), required=True, help="The file to write, such as runs.parquet.")
@options.system
@click.option("--anonymous", is_flag=True, help="Also replace paths, file names and ids.")
@options.jobs
@options.scheduler
def command(
    traces: tuple[str, ...],
    output: Path,
    systems: tuple[str, ...],
    anonymous: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Write the runs in TRACES to one small file with no text.

    Every command takes that file in place of the traces.
    """
    if not traces:
        raise click.UsageError("Give the traces to pack.")
    if str(output) == "-":
        raise click.UsageError("A pack is not text. Give --output the name of a file.")
    protect_inputs(output, (*traces, *systems))

    from auditor.api import pack

    with progress_bar() as progress:
        made = pack(
            traces, output, systems, anonymous=anonymous, jobs=jobs, scheduler=scheduler, progress=progress
        )
    shown = [gap for gap in made.gaps if gap.kind.startswith("skipped")]
    for gap in shown[:_MOST_WARNINGS]:
        tell(f"warning: {gap.file}: {gap.reason}")
    if len(shown) > _MOST_WARNINGS:
        tell(f"warning: and {len(shown) - _MOST_WARNINGS:,} more; an audit of the pack lists them.")
    text = statement(made, output)
    if output.is_file() and not str(output).startswith("/dev/"):
        deliver(f"{text}\n", None)
    else:  # the pack itself may have gone to standard output
        tell(text)


def statement(made: "Pack", output: Path) -> str:
    """Return the text that tells the user what the pack holds, escaped and wrapped for a terminal."""
    from reports.escape import terminal

    return "\n".join(_wrapped(terminal(line)) for line in _statement(made, output))


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip(" -")))
    return textwrap.fill(
        line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _statement(made: "Pack", output: Path) -> Iterator[str]:
    """Yield the lines that say what a pack holds. Every name is listed, for whoever must approve the file."""
    from auditor.readers.pack.key import KEY_VARIABLE
    from reports.numbers import count

    size = f"{made.size_bytes / 1e6:.1f} MB" if made.size_bytes >= 1e6 else f"{made.size_bytes / 1e3:.0f} KB"
    yield (
        f"Wrote {output} ({size}): {count(made.runs, 'run')} from {count(made.files_read, 'file')}, with "
        f"{count(made.model_calls, 'model call')} and {count(made.tool_calls, 'tool call')}."
    )
    yield from ("", "It holds:", "- token counts, costs, times, outcomes, and the length of each text")
    named = {
        "agents": made.agents,
        "tools": made.tools,
        "models": made.models,
        "providers": made.providers,
        "price tiers": made.price_tiers,
        "commands": made.commands,
        "programs": made.programs,
        "metrics, with each run's score": made.metrics,
    }
    yield from (
        f"- the names of {kind}: {', '.join(sorted(names))}" for kind, names in named.items() if names
    )
    private = "the paths that tools used, the names of trace files, the ids of runs and eval cases, and the "
    private += "field names of subagents' JSON answers"
    if made.anonymous:
        yield f"- meaningless stand-ins for {private}"
    else:
        yield f"- {private} (--anonymous replaces these)"
    yield "- fingerprints, which show that two texts are equal; without the key they confirm no guess"
    if made.described:
        yield "- the outcomes of the description's checks, in the description's own words"
    if made.gaps:
        yield f"- {count(len(made.gaps), 'note')} on input that was not used, each with its place, saying:"
        yield from (f"  - {note}" for note in made.notes)
    yield ""
    yield "It holds no prompt, answer or tool result, and of tools' arguments nothing but those paths."
    yield "It is a Parquet file, so any tool for those can show all that is in it."
    if made.key_place:
        yield f"The key is in {made.key_place}, and not in the pack. Do not send it."
    else:
        yield f"The key could not be kept. To pair runs with later packs, set {KEY_VARIABLE} and pack again."
