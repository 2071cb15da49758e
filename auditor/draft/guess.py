"""Guess tool effects and agent aliases from names alone. The guesses are only for a person to confirm."""

import re
from collections import defaultdict
from collections.abc import Collection

from auditor.system.grants import mcp_parts
from auditor.system.model import Effect
from auditor.system.problems import nearest

_READS = """
    analyze browse check count crawl describe diff download fetch find get grep inspect lint list load look
    lookup query read retrieve scan scrape search show view
"""
_SENDS = "book charge deploy email forward notify pay post publish push refund reply send share submit upload"
_WRITES = """
    add append apply cancel close commit create delete edit editor insert merge modify move patch put remove
    rename save set store transition update upsert write
"""
_SHELLS = "bash cmd command eval exec interpreter python repl script shell terminal"
_CHECKS = "check checks lint linter test tests"
_OUTSIDE = "browse browser crawl external http internet news online public scrape url web webpage website"
_BY_ADDRESS = "browse browser crawl http scrape url webpage website"
_FROM_STRANGERS = "comment email inbox issue mail message ticket"
_PURE = "calculate calculator convert format parse"


def guess_effects(tool: str) -> list[Effect] | None:
    parts = mcp_parts(tool)
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", parts[1] if parts else tool)
    words = re.findall(r"[a-z]+", spaced.lower())

    def has(choices: str) -> bool:
        return any(word in words or f"{word}s" in words for word in choices.split())

    # The first verb decides, since `get_post` and `post_search_results` hold the same words.
    verbs = next(
        (group for word in words for group in (_READS, _SENDS, _WRITES) if word in group.split()), None
    )
    if verbs == _SENDS or (verbs == _WRITES and has(_FROM_STRANGERS)):
        return ["write", "send"]
    if verbs == _WRITES:
        return ["write"]
    if has(_OUTSIDE):
        return ["read_untrusted", "send"] if has(_BY_ADDRESS) else ["read_untrusted"]
    if verbs == _READS or has(_CHECKS):
        return ["read_private", "read_untrusted"] if has(_FROM_STRANGERS) else ["read_private"]
    if has(_SHELLS) or (has("run execute") and has("code")):
        return ["execute"]
    return [] if has(_PURE) else None


def guess_merges(seen: Collection[str], described: Collection[str]) -> dict[str, str]:
    """Guess which agent names in the traces are respellings or numbered copies of one agent.

    `seen` has the names in the traces, and `described` those in the description. The result maps a name or a
    glob to the agent that it means, such as `{"worker_[0-9]*": "worker"}`, for the `traces.merge` key.
    """
    merges, copies = {}, defaultdict(list)
    unseen = set(described) - set(seen)
    for name in sorted(set(seen) - set(described)):
        if match := nearest(name.rpartition(":")[2], unseen, cutoff=0.9):
            merges[name] = match
        elif numbered := re.fullmatch(r"(\w[\w -]*?)([-_ ]?)\d+", name):
            copies[numbered[1], numbered[2]].append(name)
    return merges | {f"{stem}{gap}[0-9]*": stem for (stem, gap), names in copies.items() if len(names) > 1}
