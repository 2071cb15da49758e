"""Count runs and files once where the input mixes packs or conversions with other traces."""

from collections import Counter, defaultdict
from functools import partial

from auditor.model import Gaps
from auditor.readers.batches import Batch, assemble_groups
from auditor.readers.format import Packed
from auditor.readers.overlaps import Outline, Sighting, has_conversion, may_overlap, outline, repeats
from auditor.readers.pack.align import Prompts, aliases, prompts_of
from auditor.system.model import System
from auditor.workers import Workers

Repeat = tuple[Sighting, Sighting]  # a duplicate run that is left out, and the copy that is kept


def count_once(
    batches: list[Batch], packed: dict[str, Packed], system: System, workers: Workers, gaps: Gaps
) -> list[Repeat]:
    """Mark the runs that another input also holds, and remove from `batches` records that hold only those.

    Return a (duplicate, kept copy) pair for each. `packed` describes the packs in the input, by file name.
    The remaining records also get a map that makes prompt hashes comparable between packs.
    """
    if not may_overlap([group for batch in batches for group in batch]):
        return []
    sightings, prompts = [], []
    for batch, (found, seen) in zip(
        batches, workers.map(partial(_outline_batch, system), batches, "Comparing"), strict=True
    ):
        prompts.append(seen)
        for group, runs in zip(batch, found, strict=True):
            converted = has_conversion(packed[group.file].formats if group.file in packed else [group.format])
            sightings += [Sighting(run, group, place, converted) for place, run in enumerate(runs)]
    left_out = list(repeats(sightings, gaps))
    for repeat, _ in left_out:
        repeat.group.repeats.add(repeat.place)
    runs_in, alias = Counter(id(sighting.group) for sighting in sightings), aliases(prompts)
    for batch in batches:
        # Drop each group whose runs are all duplicates, or its gaps would still be reported.
        batch[:] = [group for group in batch if not 0 < len(group.repeats) == runs_in[id(group)]]
        for group in batch:
            group.aliases = alias
    return left_out


def _outline_batch(system: System, batch: Batch) -> tuple[list[list[Outline]], Prompts]:
    """Assemble a batch, and return what is needed to compare it with other inputs.

    That is, for each group of records, the id, first request and prompt sizes of each of its runs; and the
    hashed instructions and tool definitions, by (agent, hashing key's id).
    """
    found, _ = assemble_groups(batch, system)
    return [list(map(outline, runs)) for runs in found], prompts_of(run for runs in found for run in runs)


def coverage(
    format_of: dict[str, str],
    packed: dict[str, Packed],
    batches: list[Batch],
    left_out: list[Repeat],
    gaps: Gaps,
) -> tuple[int, list[str]]:
    """Return the number of files read and their sorted format names, and add the packs' own gaps to `gaps`.

    A pack counts as the original files that it was made from, less those that another input also has.
    `format_of` maps each file read to its format's name, and `left_out` is the result of `count_once`.
    """
    # For each pack, its original files that another input has too.
    twice: dict[str, set[str]] = defaultdict(set)
    for repeat, kept in left_out:
        if packs := [sighting for sighting in (repeat, kept) if sighting.group.file in packed]:
            twice[packs[0].group.file].update(packs[0].run.files)
    used = {group.file for batch in batches for group in batch}
    plain = {file: name for file, name in format_of.items() if file not in packed}
    files_read, formats = len(plain), set(plain.values())
    for name, pack in packed.items():
        if name in used:
            known = set(gaps) if twice[name] else set()
            gaps.extend(gap for gap in pack.gaps if gap not in known and gap.file not in twice[name])
            files_read += max(0, pack.files_read - len(twice[name]))
            formats.update(pack.formats)
    return files_read, sorted(formats)
