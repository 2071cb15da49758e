"""Everything that can be priced. A kind of change is one file here, and one line in `KINDS`."""

from auditor.changes.add_boundary import AddBoundary
from auditor.changes.change import Change, Changes
from auditor.changes.collapse import Collapse
from auditor.changes.drop_repeated_reads import DropRepeatedReads
from auditor.changes.limit_turns import LimitTurns
from auditor.changes.merge_siblings import MergeSiblings
from auditor.changes.model import ChangeModel
from auditor.changes.use_code import UseCode

KINDS: list[type[Change]] = [
    ChangeModel,
    Collapse,
    MergeSiblings,
    DropRepeatedReads,
    UseCode,
    LimitTurns,
    AddBoundary,
]

__all__ = ["KINDS", "Change", "Changes"]
