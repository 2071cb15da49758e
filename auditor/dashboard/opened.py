"""An audit that is open in one browser tab, and the what-if on top of it."""

import threading
from collections.abc import Callable
from uuid import uuid4

import msgspec

from auditor.replay.script import Edge, Edges
from auditor.study import Choices, Study
from auditor.study.growth import Growth, context_growth
from reports.audit.document import Audit


class Opened:
    def __init__(
        self,
        label: str,
        audit: Audit,
        study: Study | None = None,
        folder: str = "",
        finish: Callable[[Audit], Audit] | None = None,
    ) -> None:
        """A saved audit has no study.

        `folder` is left out of the names of files, unless `finish` is given to prepare each audit.
        """
        self.label = label
        self.study = study
        self.choices = Choices()
        self._folder = folder
        self._finish = finish or self._relative
        self.original = self._finish(audit)
        self._latest = (self.choices, self.original)
        self._id = uuid4().hex
        # Streamlit answers a click in a new thread, while the last one may still be replaying.
        self._lock = threading.Lock()

    @property
    def is_what_if(self) -> bool:
        return self.choices != Choices()

    def audit(self) -> Audit:
        """With the choices made so far. The traces are not read again."""
        with self._lock:
            choices = self.choices
            if self.study is None or choices == Choices():
                return self.original
            if self._latest[0] != choices:
                self._latest = (choices, self._finish(self.study.audit(choices)))
            return self._latest[1]

    def growth(self, run: int, thread: int, edges: Edges) -> Growth:
        assert self.study
        with self._lock:
            return context_growth(self.study, run, thread, edges)

    def key(self, *parts: object) -> str:
        """For a widget, so that nothing chosen here carries over to the next audit."""
        return repr((self._id, *parts))

    def without_folder(self, text: str) -> str:
        return text.replace(self._folder, "") if self._folder else text

    def _relative(self, audit: Audit) -> Audit:
        if not self._folder:
            return audit
        spelt = msgspec.json.encode(self._folder)[1:-1]
        return msgspec.json.decode(msgspec.json.encode(audit).replace(spelt, b""), type=Audit)


def planned(audit: Audit) -> frozenset[Edge]:
    return frozenset((edge.parent, edge.child) for edge in audit.plan.collapse)
