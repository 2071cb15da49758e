"""Match lines of agents' instructions between runs that were hashed with different pack keys, or none.

Otherwise an agent's instructions would seem to differ from pack to pack, and would be taken for task
material. Lines are matched by their lengths, where several in a row agree.
"""

from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import product

from auditor.model import Block, Run
from auditor.readers.pack.conceal import key_tag

# The hash and size of each line of a standing prompt, by agent name and the tag of the key that hashed it.
Prompts = dict[tuple[str, int], list[Block]]
_IN_A_ROW = 3
_MOST_VARIANTS = 4


def prompts_of(runs: Iterable[Run]) -> Prompts:
    """Map (agent, hashing key's id) to the first instructions and tool definitions found for that pair.

    They are given as a (hash, length) for each line or tool. Packs may be hashed with different secret keys,
    and `key_tag` gives a key's id.
    """
    found: Prompts = {}
    for run in runs:
        for thread in run.threads:
            if thread.standing:
                found.setdefault((thread.agent, key_tag(max(thread.standing)[0])), thread.standing)
    return found


def aliases(found: Iterable[Prompts]) -> dict[int, int]:
    """Map the hashes of prompt lines to those that the same lines have under another secret key.

    `found` holds agents' prompts by (agent, key's id). The key with the lowest id wins, so that equal lines
    of an agent end up with one hash, whichever pack they come from.
    """
    variants: dict[str, dict[int, list[list[Block]]]] = defaultdict(lambda: defaultdict(list))
    for prompts in found:
        for (agent, tag), blocks in prompts.items():
            known = variants[agent][tag]
            if len(known) < _MOST_VARIANTS and blocks not in known:
                known.append(blocks)
    alias: dict[int, int] = {}
    for by_tag in variants.values():
        first, *others = (by_tag[tag] for tag in sorted(by_tag))
        for theirs, ours in product((blocks for key_variants in others for blocks in key_variants), first):
            for one, other in _same_lines(theirs, ours):
                if key_tag(one) > key_tag(other):
                    alias.setdefault(one, other)
    for one in sorted(alias):  # lower keys first, so that a chain is already resolved
        alias[one] = alias.get(alias[one], alias[one])
    return alias


def apply_aliases(run: Run, alias: dict[int, int]) -> None:
    for thread in run.threads:
        thread.standing = [
            (alias.get(fingerprint, fingerprint), chars) for fingerprint, chars in thread.standing
        ]


def _same_lines(one: list[Block], other: list[Block]) -> Iterable[tuple[int, int]]:
    """Yield the pair of fingerprints of each line that two prompts seem to share, going by line lengths."""
    matcher = SequenceMatcher(
        None, [chars for _, chars in one], [chars for _, chars in other], autojunk=False
    )
    for at, other_at, size in matcher.get_matching_blocks():
        if size >= min(_IN_A_ROW, len(one)):
            yield from ((one[at + step][0], other[other_at + step][0]) for step in range(size))
