"""An audit that is open in one browser tab, and the user's experimental changes to it (the what-if)."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace

from auditor.dashboard.inputs import Input, relative_to
from auditor.dashboard.picked import Picked
from auditor.replay.script import Edges
from auditor.study import Choices, Study
from auditor.study.growth import Growth, context_growth
from gates.thresholds import Thresholds
from gates.words import listed
from reports.audit.change import ChangeSpec
from reports.audit.document import Audit
from reports.homes import without_folders
from reports.withheld import without_withheld

_AUDITS_KEPT = 4  # a page needs two: the recommendation and the what-if


class Inputs(NamedTuple):
    """The paths and uploads that an audit was opened from."""

    places: Sequence[tuple[str, ...]]  # the parts of each path that was opened
    traces: Sequence[str] = ()
    systems: Sequence[Input] = ()  # uploads among them stay in memory, for a patch
    folders: Sequence[str] = ()  # the app's own folders, which are stripped from displayed paths
    notes: Sequence[str] = ()  # what was read, or not read, that the user may not expect

    def label(self, depth: int = 1, most: int = 2) -> str:
        """Name at most `most` of the inputs, each by the last `depth` parts of its path."""
        return listed(["/".join(parts[-depth:]).replace("//", "/") for parts in self.places], most)

    def hiding(self, text: str) -> str:
        """Remove the app's own folders, such as the one that holds uploads, from the paths in `text`."""
        return relative_to(text, self.folders)


class WhatIf(Struct, frozen=True):
    """The changes and settings that the user is trying out.

    A field that is `None` keeps its default: the roadmap's changes, or the description's settings.
    """

    picked: Picked | None = None
    thresholds: Thresholds | None = None
    runs_per_month: float | None = None


class Opened:
    """An open audit and the user's what-if on it, with a cache of the audits that recent what-ifs made."""

    def __init__(
        self,
        source: Inputs,
        audit: Audit,
        study: Study | None = None,
        finish: Callable[[Audit], Audit] = lambda audit: audit,
    ) -> None:
        """Store the audit and the study that can recompute it.

        `study` is `None` for a saved audit. `finish` post-processes `audit` and every recomputed audit.
        """
        self.source, self.label = source, source.label()
        self.study = study
        self.original = finish(audit)
        self.what_if = WhatIf()
        self.added: list[ChangeSpec] = []  # the user's own changes stay on offer once they are unticked
        self._finish = finish
        self._made: deque[tuple[Choices, Audit]] = deque(maxlen=_AUDITS_KEPT)
        self._id = uuid4().hex
        # Streamlit handles a click in a new thread, while the previous thread may still be replaying runs.
        self._lock = threading.Lock()

    @property
    def is_what_if(self) -> bool:
        return self.what_if != WhatIf()

    @property
    def lacks_traces(self) -> bool:
        return self.study is not None and not self.original.totals.runs

    def audit(self) -> Audit:
        """Return the audit with the user's what-if applied, if any. The traces are not read again."""
        picked = self.what_if.picked
        return self.audit_with(self._settings() if picked is None else self.choices(picked))

    def shown(self) -> Audit:
        """Return the current audit for display, without withheld figures or the folders above its inputs."""
        return without_folders(without_withheld(self.audit()))

    def recommended(self) -> Audit:
        """Return the audit with the user's thresholds and runs per month, but not the selected changes."""
        return without_withheld(self.audit_with(self._settings()))

    def roadmap(self) -> Picked:
        """Return the roadmap's steps in the form that holds a user's selection of changes."""
        assert self.study
        audit = self.recommended()
        return Picked.of(
            (audit.parse_change(step.change) for step in audit.roadmap.steps), self.study.context
        )

    def picked(self) -> Picked:
        """Return the changes that the user ticked, or else the roadmap's."""
        return self.what_if.picked or self.roadmap()

    def tried(self) -> Audit:
        """Return an audit whose `plan` is the selected changes, even if they are just the roadmap's."""
        return without_withheld(self.audit_with(self.choices(self.picked())))

    def in_force(self) -> Edges:
        """Return the (parent, child) pairs that the user's selection, or else the roadmap, collapse."""
        return self.tried().plan.edges

    def choices(self, picked: Picked) -> Choices:
        assert self.study
        return replace(self._settings(), changes=picked.specs(self.study.context), follows_advice=False)

    def growth(self, run: int, thread: int, edges: Edges) -> Growth:
        """Return the prompt sizes of one thread, as logged and with the boundaries `edges` collapsed.

        `run` is an index into the study's runs, and `thread` an index into that run's threads.
        """
        assert self.study
        with self._lock:
            return context_growth(self.study, run, thread, edges)

    def key(self, *parts: object) -> str:
        """Return a widget key made of `parts` and an id that is unique to this open audit.

        The id keeps a widget's value from carrying over to the next audit.
        """
        return repr((self._id, *parts))

    def _settings(self) -> Choices:
        return Choices(thresholds=self.what_if.thresholds, runs_per_month=self.what_if.runs_per_month)

    def audit_with(self, choices: Choices) -> Audit:
        """Return the audit recomputed with the changes and settings in `choices`, from the cache if possible.

        An audit that was loaded from a saved file cannot be recomputed, and is returned as it is.
        """
        if self.study is None or choices == Choices():
            return self.original
        with self._lock:
            made = next((cached for cached in self._made if cached[0] == choices), None)
            if made:
                self._made.remove(made)
            self._made.append(made or (choices, self._finish(self.study.audit(choices))))
            return self._made[-1][1]
