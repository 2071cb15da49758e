"""The data model that readers build from traces. It holds sizes, names and probe results, but no text."""

from auditor.model.gaps import Gap, GapKind, Gaps
from auditor.model.observed import Answer, Block, Brief, Outcome, PromptPart, ToolCall
from auditor.model.run import EMBEDDINGS, Aspect, Crossing, Kind, Media, ModelCall, Run, Thread
from auditor.model.stated import Stated, price_tier

__all__ = [
    "EMBEDDINGS",
    "Answer",
    "Aspect",
    "Block",
    "Brief",
    "Crossing",
    "Gap",
    "GapKind",
    "Gaps",
    "Kind",
    "Media",
    "ModelCall",
    "Outcome",
    "PromptPart",
    "Run",
    "Stated",
    "Thread",
    "ToolCall",
    "price_tier",
]
