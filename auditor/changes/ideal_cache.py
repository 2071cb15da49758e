"""An assumption about the logs: threads whose cached tokens are not logged cache as well as they could."""

from typing import ClassVar

from auditor.changes.change import Change
from auditor.replay.caching import with_ideal_cache
from auditor.replay.calibration import Calibration
from auditor.replay.script import Script


class IdealCache(Change, frozen=True):
    kind: ClassVar[str] = "ideal-cache"

    def acts_on(self, script: Script) -> bool:
        return any(each and each.sized and not each.cache.reported for each in script.threads)

    def apply(self, script: Script, learnt: Calibration) -> Script:
        unknown = ((at, each) for at, each in script.of(script.by_agent) if not each.cache.reported)
        return script.with_threads({at: with_ideal_cache(each) for at, each in unknown})
