"""Write runs to a pack (one small Parquet file without their text), and summarise what the file holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from auditor.errors import NothingToAuditError
from auditor.files.output import write_file
from auditor.model import Gap, Run
from auditor.probes.needs import needs_of
from auditor.readers.batches import Batch, assemble_groups
from auditor.readers.collect import Collected, collect
from auditor.readers.pack import table
from auditor.readers.pack.conceal import Concealer
from auditor.readers.pack.key import pack_key
from auditor.readers.pack.read import About
from auditor.system.model import System
from auditor.workers import Workers

_MOST_REASONS = 5


@dataclass
class Pack:
    """A summary of the pack file that was written: its counts, and the names that it holds."""

    runs: int = 0
    model_calls: int = 0
    tool_calls: int = 0
    agents: set[str] = field(default_factory=set)
    tools: set[str] = field(default_factory=set)  # called, or only offered
    models: set[str] = field(default_factory=set)
    commands: set[str] = field(default_factory=set)  # slash commands and skills that runs start with
    providers: set[str] = field(default_factory=set)
    price_tiers: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)  # frameworks and coding agents, with their versions
    metrics: set[str] = field(default_factory=set)  # of eval scores
    # The reasons why input was not used, as stored in the pack.
    notes: list[str] = field(default_factory=list)
    files_read: int = 0
    gaps: list[Gap] = field(default_factory=list)  # the input that was not used, under the files' real names
    size_bytes: int = 0
    anonymous: bool = False
    described: bool = False  # the pack holds the outcomes of checks that a description asked for
    # Where the secret key of the pack's hashes is kept; None if it could not be saved.
    key_place: str | None = None


def write_pack(
    traces: Sequence[str | Path], output: str | Path, system: System, workers: Workers, *, anonymous: bool
) -> Pack:
    """Read the traces, write their runs to the pack `output`, and return a summary of it.

    `anonymous` also replaces paths, file names and ids.
    """
    pack_key()  # a bad key must not be found only after the reading
    return pack_collected(collect(traces, system, workers), output, system, workers, anonymous=anonymous)


def pack_collected(
    collected: Collected, output: str | Path, system: System, workers: Workers, *, anonymous: bool
) -> Pack:
    """Write the runs in traces that have already been read to the pack `output`, and return a summary of it.

    `anonymous` also replaces paths, file names and ids. The batches in `collected` are emptied as they are
    packed. Raises `NothingToAuditError` if they hold no run.
    """
    key = pack_key()
    made, writer = Pack(anonymous=anonymous, key_place=key.place), table.Writer()
    task = partial(_pack_batch, system, key.secret, anonymous)
    for batch, (rows, part) in zip(
        collected.batches, workers.map(task, collected.batches, "Packing"), strict=True
    ):
        batch.clear()
        writer.add(rows)
        collected.gaps.extend(part.gaps)
        _add(made, part)
    made.files_read, made.gaps = collected.files_read, list(collected.gaps)
    if not made.runs:
        reasons = [f"{gap.file}: {gap.reason}." for gap in made.gaps[:_MOST_REASONS]]
        raise NothingToAuditError("\n".join(["no run was found, so nothing was written.", *reasons]))
    concealer = Concealer(key.secret, anonymous=anonymous)
    gaps = sorted(
        replace(gap, file=concealer.path(gap.file), reason=concealer.without_accounts(gap.reason))
        for gap in made.gaps
    )
    made.notes = sorted({gap.reason for gap in gaps})
    needs = {str(aspect): digests for aspect, digests in needs_of(system).items()}
    about = About(collected.files_read, collected.formats, gaps, anonymous, needs)
    data = writer.finish(msgspec.json.encode(about).decode())
    write_file(output, data)
    made.size_bytes, made.described = len(data), bool(needs)
    return made


def _pack_batch(system: System, secret: bytes, anonymous: bool, batch: Batch) -> tuple[bytes, Pack]:
    """Assemble one batch of parsed traces into runs. Return their serialised rows and a summary of them.

    The runs' fingerprints are hashed with the key `secret`, and with `anonymous` their paths and ids are too.
    """
    groups, gaps = assemble_groups(batch, system)
    runs = [run for group in groups for run in group]
    concealer, part = Concealer(secret, anonymous=anonymous, priced_by_name=system.models), Pack(gaps=gaps)
    for run in runs:
        concealer.conceal(run)
        _add(part, _contents(run))
    return table.to_batch(runs), part


def _contents(run: Run) -> Pack:
    """Return the counts and names that one run contributes to a pack's summary."""
    calls = list(run.calls())
    called = Counter(tool.name for thread in run.threads for tool in thread.tool_calls())
    offered = (name for thread in run.threads for name in thread.offered_tools or ())
    agents = [
        *(thread.agent for thread in run.threads),
        *(crossing.agent for crossing in run.crossings),
        run.expected_route,
    ]
    models = [*(call.model for call in calls), *(total.model for total in run.stated)]
    defined = (part.name for thread in run.threads for part in thread.prompt_parts if part.kind == "tool")
    return Pack(
        runs=1,
        model_calls=len(calls),
        tool_calls=called.total(),
        agents=_named(agents),
        tools={*called, *offered, *defined},
        models=_named(models),
        commands=_named([run.task]),
        providers=_named([call.provider for call in calls]),
        price_tiers=_named([call.price_tier for call in calls]),
        metrics=set(run.scores),
        programs=_named([" ".join(filter(None, (run.stack, run.stack_version)))]),
    )


def _named(names: list[str | None]) -> set[str]:
    return set(filter(None, names))


def _add(whole: Pack, part: Pack) -> None:
    whole.runs += part.runs
    whole.model_calls += part.model_calls
    whole.tool_calls += part.tool_calls
    whole.agents |= part.agents
    whole.tools |= part.tools
    whole.models |= part.models
    whole.commands |= part.commands
    whole.providers |= part.providers
    whole.price_tiers |= part.price_tiers
    whole.metrics |= part.metrics
    whole.programs |= part.programs
