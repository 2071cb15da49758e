"""List the traces of a time window, and fetch those that the output does not have yet."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from auditor.errors import InputError, NothingToAuditError
from auditor.packing import Pack
from auditor.pulling.http import Http, Notify, StatusError
from auditor.pulling.login import Login
from auditor.pulling.outputs import FolderOutput, Output, PackOutput
from auditor.pulling.plan import Plan, Request
from auditor.pulling.store import Listed, Store, Trace, score_value
from auditor.pulling.stores import STORES
from auditor.pulling.window import Window, window_of
from auditor.readers.pull_manifest import Manifest
from auditor.readers.spans.containers.pulled import PulledTrace
from auditor.system.model import System
from auditor.workers import Progress

_PAGE_TRACES = 50
_PAGE_BYTES = 32 * 1024 * 1024
_RUNNING_S = 3600  # a trace that has not ended after this long is taken to have crashed
_OF_ONE_TRACE = (404, 413, 422, 500)  # statuses that a deleted, damaged or huge trace can cause
_MOST_FAILURES = 10  # after this many in a row, the fault is the store's


@dataclass
class Pull:
    """The result of a pull: how many traces were listed, fetched and left out."""

    store: str
    window: Window
    listed: int = 0  # the traces that start in the window
    chosen: int = 0  # the traces to fetch: all those listed, or the sample
    fetched: int = 0
    new: int = 0  # fetched by this call
    scored: int = 0
    running: int = 0  # not fetched, since they have not ended
    judges: int = 0  # left out, since the store's own evaluators made them
    last_refusal: str = ""  # the last HTTP error that made the pull skip a single trace
    pack: Pack | None = None

    @property
    def is_complete(self) -> bool:
        return self.fetched == self.chosen


class PullStoppedError(InputError):
    """The pull failed partway. Repeating the same request resumes it."""


class _Started(Struct):
    """The request that began a pull, and its time window as resolved then. It is saved for resuming."""

    request: Request
    fingerprint: str
    since: datetime | None
    until: datetime
    is_listed: bool = False


def pull_traces(
    request: Request,
    path: Path,
    system: System,
    *,
    anonymous: bool = False,
    progress: Progress | None = None,
    notify: Notify | None = None,
) -> Pull:
    """Fetch the requested traces into the folder `path`, or into a pack if it ends in .parquet.

    The same request resumes an earlier pull. `system` and `anonymous` apply only to a pack. `notify` gets a
    message before each retry.
    """
    if (store_type := STORES.get(request.store.lower())) is None:
        raise InputError(f"{request.store!r} is not a store. Give one of {', '.join(STORES)}.")
    if request.sample is not None and request.sample < 1:
        raise InputError(f"--sample is {request.sample}. Give 1 or more.")
    window = window_of(request.since, request.until, datetime.now(UTC))
    login = store_type.login(request.url)
    request = replace(request, store=request.store.lower(), url=login.url)
    try:
        is_pack = path.suffix.lower() == ".parquet"
        if not is_pack and (anonymous or system != System()):
            raise InputError("--anonymous and --system apply to a pack. End --output in .parquet.")
        output = PackOutput(path, system, anonymous=anonymous) if is_pack else FolderOutput(path)
        with closing(Http(login, store_type.server, notify or (lambda message: None))) as http:
            store = store_type(http, request.project)
            with closing(Plan(output.plan_path)) as plan:
                started = _start(plan, output, _Started(request, output.fingerprint, *window))
                return _Puller(store, login, plan, output, started, progress).run()
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be written: {cause}. Choose another place.") from error


def _start(plan: Plan, output: Output, asked: _Started) -> _Started:
    """Return the earlier pull saved in `plan`, the pull's database, if `asked` repeats it, and else `asked`.

    Raises `InputError` if the output holds traces of another pull. On resuming, an age such as `7d` means the
    same moment as it did the first time.
    """
    output.check_pages(plan)
    saved = plan.setting("started")
    if saved is None:
        plan.clear()
        return asked
    started = msgspec.json.decode(saved, type=_Started)
    if started.request != asked.request or started.fingerprint != asked.fingerprint:
        if not plan.fetched()[0]:
            plan.clear()
            return asked
        fields = msgspec.structs.asdict(started.request)
        flags = " ".join(f"--{name} {value}" for name, value in fields.items() if value and name != "store")
        earlier = f"pull {started.request.store} {flags}"
        if started.request == asked.request:
            earlier = "by another release, or with another --system"
        place = output.plan_path if isinstance(output, PackOutput) else output.path
        raise InputError(
            f"{place} holds another pull ({earlier}). Repeat that one, delete it, or choose another --output."
        )
    if asked.request.until is None and asked.request.sample is None:
        started.until = asked.until
    return started


class _Puller:
    def __init__(
        self,
        store: Store,
        login: Login,
        plan: Plan,
        output: Output,
        started: _Started,
        progress: Progress | None,
    ) -> None:
        self._store, self._login, self._plan, self._output = store, login, plan, output
        self._started, self._request = started, started.request
        self._progress = progress or (lambda label, done, total: None)
        self._result = Pull(store.name, Window(started.since, started.until))
        self._result.fetched, self._result.scored = plan.fetched()
        self._failures, self._is_retrying = 0, False

    def run(self) -> Pull:
        result = self._result
        self._output.show(self._manifest(stopped=True))
        try:
            self._list()
            # Traces that failed in an earlier pull come last, so that they never block the others.
            for failed_earlier in (False, True):
                self._is_retrying = failed_earlier
                for wanted in self._plan.waiting(_PAGE_TRACES, failed_earlier=failed_earlier):
                    self._progress("Fetching", result.fetched, result.chosen)
                    self._save(self._fetch(wanted))
        except InputError as error:
            if not result.fetched and not result.last_refusal:
                self._discard()
                raise
            raise PullStoppedError(
                f"{error}\nThe pull is incomplete: it has {result.fetched:,} of {result.chosen:,} traces. "
                "Run the same command again to resume it."
            ) from None
        if not result.fetched:
            self._discard()
            raise NothingToAuditError(self._why_nothing())
        self._progress("Fetching", result.fetched, result.chosen)
        self._output.show(manifest := self._manifest(stopped=False))
        result.pack = self._output.finish(self._plan, manifest)
        return result

    def _list(self) -> None:
        result, sample = self._result, self._request.sample
        result.listed, result.chosen = self._plan.counts()
        if not (sample and self._started.is_listed):  # new traces would change the sample
            self._plan.add(self._in_window(), self._request.seed)
            if sample:
                self._plan.choose(sample)
        self._started.is_listed = True
        self._plan.save_setting("started", msgspec.json.encode(self._started))
        result.listed, result.chosen = self._plan.counts()

    def _in_window(self) -> Iterator[Listed]:
        for number, listed in enumerate(self._store.traces_in(self._result.window)):
            if number % 100 == 0:
                self._progress("Listing", number, 0)
            if listed.is_judge:
                self._result.judges += 1
            elif self._result.window.holds(listed.start_s):
                yield listed

    def _fetch(self, wanted: list[Listed]) -> Iterator[Trace]:
        size = self._store.traces_at_once
        started_s = {listed.id: listed.start_s for listed in wanted}
        for start in range(0, len(wanted), size):
            for trace in self._fetch_batch(wanted[start : start + size]):
                if not trace.ended and time.time() - started_s[trace.id] < _RUNNING_S:
                    self._result.running += 1
                elif trace.spans:
                    yield trace

    def _fetch_batch(self, wanted: list[Listed]) -> list[Trace]:
        """Fetch a batch of traces.

        If the request fails in a way that one trace can cause, the batch is retried in halves, so that only
        the bad trace is lost.
        """
        try:
            traces = self._store.fetch(wanted)
        except StatusError as error:
            if error.status not in _OF_ONE_TRACE:
                raise
            if half := len(wanted) // 2:
                return self._fetch_batch(wanted[:half]) + self._fetch_batch(wanted[half:])
            self._plan.note_failure(wanted[0].id)
            self._result.last_refusal = error.problem
            # A 404 does not count, since many traces may expire together.
            self._failures += error.status != 404
            if self._failures >= _MOST_FAILURES and not self._is_retrying:
                raise
            return []
        self._failures = 0
        return traces

    def _save(self, traces: Iterator[Trace]) -> None:
        """Write the traces to the output in batches of limited size, and mark them as fetched.

        API keys are masked. If the iterator raises, the traces that it has already given are still written.
        """
        page: list[tuple[PulledTrace, bytes]] = []
        try:
            for trace in traces:
                pulled = PulledTrace(self._store.name, trace.id, _mean_scores(trace), trace.info, trace.spans)
                line = self._login.without_keys(msgspec.json.encode(pulled))
                page.append((replace(pulled, spans=[]), line))
                if sum(len(line) for _, line in page) >= _PAGE_BYTES:
                    full, page = page, []
                    self._write_page(full)
        finally:
            if page:
                self._write_page(page)

    def _write_page(self, page: list[tuple[PulledTrace, bytes]]) -> None:
        number, scored = self._plan.next_page(), sum(bool(trace.scores) for trace, _ in page)
        digest = self._output.add_page(number, b"".join(line + b"\n" for _, line in page))
        self._plan.add_page(number, [trace.id for trace, _ in page], scored, digest)
        self._result.fetched += len(page)
        self._result.new += len(page)
        self._result.scored += scored
        self._output.show(self._manifest(stopped=True))

    def _manifest(self, *, stopped: bool) -> Manifest:
        result = self._result
        return Manifest(
            store=result.store,
            project=self._request.project,
            since=result.window.since,
            until=result.window.until,
            listed=result.listed,
            chosen=result.chosen,
            fetched=result.fetched,
            stopped=stopped,
        )

    def _discard(self) -> None:
        self._plan.delete()
        self._output.discard()

    def _why_nothing(self) -> str:
        result = self._result
        where = f"in {self._request.project!r} {result.window}"
        if not result.listed:
            return f"{result.store} has no trace {where}. Check --project, --since and --until."
        cause = "are still running" if result.running == result.chosen else "could not be fetched whole"
        return (
            f"the traces {where} {cause}, so nothing was written. {result.last_refusal or 'Try again later.'}"
        )


def _mean_scores(trace: Trace) -> dict[str, float]:
    values = defaultdict(list)
    for name, value in trace.scores:
        if (score := score_value(value)) is not None:
            values[name].append(score)
    return {name: fmean(values[name]) for name in sorted(values)}
