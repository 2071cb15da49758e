"""Detect a run that the input holds twice: in a log, in a conversion of that log, or in a pack.

The copies need share no id, so runs are compared by their requests. That takes an extra pass, which is made
only for input that mixes such forms.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from auditor.model import Gaps, Run
from auditor.readers.batches import Group
from auditor.readers.claude import CLAUDE
from auditor.readers.pack.conceal import ANONYMOUS
from auditor.readers.registry import FORMATS
from auditor.readers.spans import SPAN_FORMATS

_NAMED = {trace_format.name: trace_format for trace_format in FORMATS}
_SHARED = 0.9  # the share of requests in common; a converter may lose one, or a copy be cut short
_UNIQUE_ID_CHARS = 16
_CONVERTED_SLACK_S = 120.0


class Outline(Struct, array_like=True, gc=False):
    """The few facts about a run that are compared to detect a duplicate."""

    id: str
    stack: str | None
    files: list[str]
    first_s: float | None  # when its first request ended
    first_tokens: int
    prompts_tokens: list[int]  # of each request, sorted


class Sighting(NamedTuple):
    """One occurrence of a run in the input, with the group of records that it was assembled from."""

    run: Outline
    group: Group
    place: int  # the run's index among the runs of its group
    converted: bool  # the run comes from a conversion, or from a pack that was made from one


def outline(run: Run) -> Outline:
    calls = list(run.calls())
    first = next((call for call in calls if call.input_tokens), calls[0] if calls else None)
    first_s = (first.end_s or first.start_s) if first else None
    sizes = sorted(call.input_tokens for call in calls if call.input_tokens)
    return Outline(run.id, run.stack, run.files, first_s, (first.input_tokens or 0) if first else 0, sizes)


def origin(group: Group) -> object:
    """Return a key for a group's source: a pack's file name, or else the format's `assemble` function.

    Runs with the same key have already been deduplicated.
    """
    known = _NAMED[group.format]
    return group.file if known.second_hand == "packed" else known.assemble


def has_conversion(formats: Iterable[str]) -> bool:
    """Whether any of the named formats is converted from another kind of log."""
    return any(name in _NAMED and _NAMED[name].second_hand == "converted" for name in formats)


def may_overlap(groups: list[Group]) -> bool:
    """Whether the groups come from a mix of sources that could hold the same run twice."""
    origins = set(map(origin, groups))
    if {CLAUDE.assemble, SPAN_FORMATS[0].assemble} <= origins:
        return True  # Claude Code can write a session both as a log and as spans
    return any(_NAMED[group.format].second_hand for group in groups) and len(origins) > 1


def repeats(sightings: list[Sighting], gaps: Gaps) -> Iterator[tuple[Sighting, Sighting]]:
    """Yield (duplicate, kept copy) for each run that another source also holds.

    The copy with more requests is kept, or else the one that is not converted. A gap is added where the
    duplicate has requests that the kept copy lacks, and where two runs start alike and then differ.
    """
    kept: dict[object, dict[object, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
    matched: set[tuple[int, object]] = set()  # a run has at most one duplicate in each source
    for sighting in sorted(sightings, key=_preference):
        own, keys = origin(sighting.group), _keys(sighting.run)
        near = [
            other
            for key in keys
            for other_origin, others in kept[key].items()
            if other_origin != own
            for other in others
            if (id(other), own) not in matched
        ]
        same = (other for other in near if _is_same(sighting, other))
        if original := min(same, key=lambda other: _distance(sighting.run, other.run), default=None):
            matched.add((id(original), own))
            if not sighting.converted and (
                lost := len(sighting.run.prompts_tokens) - _shared(sighting.run, original.run)
            ):
                reason = (
                    "a run in it has requests that its fuller copy in another input lacks; they are left out"
                )
                gaps.add("doubtful_records", sighting.group.file, reason, count=lost)
            yield sighting, original
            continue
        if any(_start_alike(sighting.run, other.run) for other in near):
            reason = (
                "it starts as a run in another input does and then differs, so both are counted in full; "
                "if one is a branch of the other, pack their logs together"
            )
            gaps.add("doubtful_records", sighting.group.file, reason)
        for key in keys:
            kept[key][own].append(sighting)


def _preference(sighting: Sighting) -> tuple[int, bool, int, bool, bool, bool]:
    """Return a sort key that puts first the copy of a run to keep: the one with most distinct prompt sizes.

    Sizes are counted, since a converter may repeat one request's counts. Ties go, in order, to a copy that is
    not converted, has more requests, is not from a pack, is not from spans, and has its real id.
    """
    sizes = sighting.run.prompts_tokens
    is_spans = _NAMED[sighting.group.format] in SPAN_FORMATS
    is_packed = _NAMED[sighting.group.format].second_hand == "packed"
    return (
        -len(set(sizes)),
        sighting.converted,
        -len(sizes),
        is_packed,
        is_spans,
        bool(_id_kind(sighting.run)),
    )


def _keys(run: Outline) -> list[object]:
    """Return three keys, one of which copies of a run are likely to share.

    They are the run's id, its first request's (time, tokens), and a hash of all its prompt sizes.
    """
    return [run.id, (run.first_s, run.first_tokens), (hash(tuple(run.prompts_tokens)),)]


def _is_same(lesser: Sighting, fuller: Sighting) -> bool:
    """Whether two runs from different inputs are copies of one, going by ids, start times and prompt sizes.

    `fuller` is the copy that would be kept.
    """
    one, other = lesser.run, fuller.run
    shared = _shared(one, other)
    is_unique = len(one.id) >= _UNIQUE_ID_CHARS and not _id_kind(one)
    if one.id == other.id and (is_unique or _start_alike(one, other)):
        # With no request in common they are two parts of one session, unless a converter counts differently.
        return bool(shared) or not one.prompts_tokens or lesser.converted != fuller.converted
    if shared < _SHARED * len(one.prompts_tokens):
        return False
    if one.first_s == other.first_s and (one.id == other.id or _id_kind(one) != _id_kind(other)):
        return True
    if lesser.converted == fuller.converted:
        return False
    # A converter may make up its own id, and takes its times from other lines.
    same_stack = one.stack is not None and one.stack == other.stack
    if not (one.id == other.id or same_stack or one.prompts_tokens == other.prompts_tokens):
        return False
    if one.first_s and other.first_s:
        return abs(one.first_s - other.first_s) < _CONVERTED_SLACK_S and shared > (one.id != other.id)
    return shared > (0 if one.id == other.id else 2)


def _shared(one: Outline, other: Outline) -> int:
    """Return how many requests the two runs have in common, going by prompt size."""
    return (Counter(one.prompts_tokens) & Counter(other.prompts_tokens)).total()


def _distance(one: Outline, other: Outline) -> tuple[bool, bool, bool]:
    """Return a sort key that is smallest when the runs agree in id, then prompt sizes, then framework."""
    return one.id != other.id, one.prompts_tokens != other.prompts_tokens, one.stack != other.stack


def _id_kind(run: Outline) -> str:
    """Return the prefix that names the key with which a pack anonymised the run's id, or "" for a plain id.

    Only ids with the same prefix are comparable.
    """
    return found[0] if (found := ANONYMOUS.match(run.id)) else ""


def _start_alike(one: Outline, other: Outline) -> bool:
    """Whether both first requests have the same size and time. Whole seconds are too coarse to count."""
    is_exact = one.first_s is not None and not one.first_s.is_integer()
    return is_exact and (one.first_s, one.first_tokens) == (other.first_s, other.first_tokens)
