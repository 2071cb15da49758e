"""The kinds of change whose savings can be estimated. docs/changes.md says how to add one."""

from collections.abc import Iterable

from auditor.changes import (
    add_boundary,
    cache,
    cap_results,
    collapse,
    compact,
    drop_repeated_reads,
    drop_tools,
    limit_turns,
    merge_siblings,
    model,
    parallel,
    remove,
    trim_prompt,
    use_code,
)
from auditor.changes.change import Change, Changes
from auditor.changes.context import ChangeContext

# Changes are applied in this order, whichever way they were given. It is the roadmap's order too:
# changes that the model cannot see, then structure, then context, and last the choice of model.
KINDS: list[type[Change]] = [
    cache.SetCache,
    parallel.Parallel,
    remove.Remove,
    collapse.Checklist,
    collapse.SameSteps,
    collapse.Collapse,
    merge_siblings.MergeSiblings,
    use_code.UseCode,
    drop_tools.DropTools,
    drop_repeated_reads.DropRepeatedReads,
    trim_prompt.TrimPrompt,
    cap_results.CapResults,
    add_boundary.AddBoundary,
    limit_turns.LimitTurns,
    compact.Compact,
    model.ChangeModel,
]


# The kinds proposed for runs made up from a description. Other kinds need real tools, times or failures.
_FOR_A_DESIGN = (cache.SetCache, collapse.Collapse, merge_siblings.MergeSiblings, model.ChangeModel)


def kinds_to_propose(context: ChangeContext) -> list[type[Change]]:
    return [kind for kind in KINDS if not context.is_assumed or kind in _FOR_A_DESIGN]


def in_order(changes: Iterable[Change]) -> Changes:
    """Return the changes without duplicates, in the order in which they must be applied."""
    return tuple(sorted(dict.fromkeys(changes), key=lambda change: KINDS.index(type(change))))


__all__ = ["KINDS", "Change", "Changes", "in_order", "kinds_to_propose"]
