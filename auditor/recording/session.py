"""The state of a recording in progress: it stores the spans that arrive, and counts those that are lost."""

import re
import secrets
import shlex
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.readers.spans import recorded_cases
from auditor.recording import messages
from auditor.recording.cases import Case, Cases
from auditor.recording.otlp import JSON_FILE, BadRequestError, ReceivedSpan, json_line
from auditor.recording.result import Arrival, CaseOutcome, CaseResult, Recording
from auditor.recording.store import Store

CRASHED = "The process ended during the test."
_TOKEN_COUNT = re.compile(rb'"key": ?"[^"]*(?:token|usage)')


@dataclass
class Plan:
    """The options of a recording session. They are documented as the arguments of `record`."""

    select: list[str] | None = None
    is_listing: bool = False
    on_spans: Callable[[Arrival], None] | None = None
    on_case: Callable[[CaseResult], None] | None = None
    stop: threading.Event | None = None
    case: str | None = None
    repeats: int = 1
    instrument: bool = True


class Session:
    """A recording in progress, which stores each span with its case and counts those that are lost.

    Its public methods may be called from any thread. They run one at a time, and so do the callbacks.
    """

    def __init__(self, store: Store, plan: Plan) -> None:
        self.spans = 0
        self.listed: list[str] | None = None
        self.stopped_for_packages = False
        self.callback_error: BaseException | None = None
        self._store, self._plan = store, plan
        self._lock = threading.RLock()
        self._is_closed = False
        self._cases = Cases()
        self._ended: list[Case] = []
        self._files_outside_cases: set[Path] = set()
        self._refused: Counter[str] = Counter()
        self._announced: set[tuple[str, str]] = set()  # the spans that a bootstrap has said it will send
        self._awaited: dict[tuple[str, str], tuple[Case | None, object]] = {}  # with their case and sender
        self._gone: set[object] = set()  # the senders that have disconnected
        self._has_token_counts = False
        self._python_processes = 0
        self._model_requests = 0
        self._untraced: list[messages.ModelRequest] = []
        self._unreported: list[messages.Unreported] = []
        self._faults: dict[str, str] = {}
        self._imported: set[str] = set()

    @property
    def must_stop(self) -> bool:
        is_asked = self._plan.stop is not None and self._plan.stop.is_set()
        return is_asked or self.stopped_for_packages or self.callback_error is not None

    def add_exported(self, spans: list[ReceivedSpan], ending: str, lane: str) -> None:
        """Store spans that came over OTLP, except those that our code in Python processes sends directly.

        `ending` is the file suffix for their encoding. `lane` identifies the pytest process that sent them,
        and is "" for any other sender.
        """
        with self._lock:
            by_case = defaultdict(list)
            for span in spans:
                if (span.trace_id, span.span_id) not in self._announced:
                    case = self._cases.assign(lane, span.trace_id, span.start_ns)
                    by_case[case].append(span.encode(case.attributes if case else {}))
                    self._has_token_counts = True  # unknown, so no package is blamed for their absence
            for case, records in by_case.items():
                self._write(case, ending, records)

    def refuse(self, reason: str) -> None:
        with self._lock:
            self._refused[reason] += 1

    def answer(self, message: messages.Message, sender: object) -> dict[str, Any]:
        """Handle a message from one of the command's Python processes, and return the reply.

        The reply is `{"stop": bool}`, except that a starting pytest gets `is_inside_a_case`, `is_listing` and
        `select`. `sender` identifies the connection, so that spans still due from it count as lost once it
        closes.
        """
        with self._lock:
            match message:
                case messages.Hello():
                    self._python_processes += 1
                case messages.SpanStarted(lane, trace_id, span_id):
                    self._announced.add((trace_id, span_id))
                    self._awaited[trace_id, span_id] = (
                        self._cases.assign(lane, trace_id, time.time_ns()),
                        sender,
                    )
                case messages.SpanEnded():
                    self._add_span(message)
                case messages.ModelRequest():
                    self._note_request(message)
                    return {"stop": self.must_stop or self._plan.is_listing}
                case messages.Unreported():
                    self._unreported.append(message)
                case messages.PytestStarted(lane):
                    is_inside = bool(self._cases.running(lane))
                    plan = self._plan
                    return {
                        "is_inside_a_case": is_inside,
                        "is_listing": plan.is_listing,
                        "select": plan.select,
                    }
                case messages.Listed(_, names):
                    self.listed = [*(self.listed or ()), *names]
                case messages.CaseStarted(lane, name) if not self.must_stop:
                    self.start_case(name, lane)
                case messages.CaseEnded(lane, outcome, failure):
                    self.end_cases(outcome, failure, lane)
                case messages.Imported(_, files):
                    self._imported.update(files)
                case messages.Fault(_, subject, error):
                    self._faults.setdefault(subject, error)
            return {"stop": self.must_stop}

    def disconnect(self, sender: object) -> None:
        with self._lock:
            self._gone.add(sender)

    def start_case(self, name: str, lane: str = "") -> None:
        with self._lock:
            self.end_cases("failed", CRASHED, lane)
            self._cases.start(name, lane)

    def end_cases(self, outcome: CaseOutcome, failure: str = "", lane: str | None = None) -> None:
        """End the eval case running in the pytest process `lane`, or in every process if that is `None`.

        `failure` is the text of its failure. A `failed` outcome becomes `interrupted` if the recording is
        being stopped.
        """
        with self._lock:
            for case in self._cases.running(lane):
                self._end(case, "interrupted" if outcome == "failed" and self.must_stop else outcome, failure)

    def close(self, exit_code: int, *, outlived: bool, interrupted: bool) -> Recording:
        with self._lock:
            self._is_closed = True
            try:
                if self.stopped_for_packages:  # so that the same command can be run again
                    self._store.delete_new()
                else:  # even if nothing came, the old runs must not pass for new ones
                    self._store.delete_replaced()
                    self._mark_losses(outlived)
            except OSError as error:
                raise InputError(
                    f"{error.filename or self._store.folder}: {error.strerror}. Record again."
                ) from None
            untraced = [request for request in self._untraced if not self._may_be_traced(request)]
            unreported = [
                message.responses for message in self._unreported if not self._may_be_traced(message)
            ]
            return Recording(
                exit_code,
                self.spans,
                sorted(self._store.files),
                dict(self._refused),
                cases=[self._result(case, lambda _: True) for case in self._ended],
                lost_spans=len(self._awaited),
                outlived=outlived,
                interrupted=interrupted,
                untraced_requests=len(untraced),
                unreported_responses=sum(unreported),
                missing_packages=_missing_packages(untraced),
                install_command=_install_command(untraced),
                faults=self._faults,
                python_processes=self._python_processes,
                imported=sorted(map(Path, self._imported)),
            )

    def _may_be_traced(self, message: messages.ModelRequest | messages.Unreported) -> bool:
        """Whether the project's own tracing may have recorded a model call that `message` says had no span.

        That is so if the project has tracing, and some span that we received may hold token counts.
        """
        return message.project_has_tracing and self._has_token_counts

    def _add_span(self, message: messages.SpanEnded) -> None:
        case, _ = self._awaited.pop((message.trace_id, message.span_id), (None, None))
        line = json_line(message.resource, message.scope, message.span, case.attributes if case else {})
        self._has_token_counts = self._has_token_counts or bool(_TOKEN_COUNT.search(line))
        try:
            self._write(case, JSON_FILE, [line])
        except BadRequestError as error:
            self.refuse(str(error))

    def _note_request(self, request: messages.ModelRequest) -> None:
        if not request.expects_span:
            self._untraced.append(request)
        # A project with tracing of its own may cover the request in a way that we do not know.
        if request.missing and not request.project_has_tracing and not self._model_requests:
            self.stopped_for_packages = True
        self._model_requests += 1

    def _write(self, case: Case | None, ending: str, records: list[bytes]) -> None:
        if self._is_closed:
            raise BadRequestError(503, "sent after the recording had ended")
        files = case.files if case else self._files_outside_cases
        try:
            files.add(self._store.append(case.number if case else None, ending, b"".join(records)))
        except OSError as error:
            if case:
                case.refused_spans += len(records)
            raise BadRequestError(507, f"could not be written: {error.strerror}") from None
        self.spans += len(records)
        if case:
            case.spans += len(records)
            self._write_outcome(case)
        arrival = Arrival(case.name if case else None, case.id if case else None, len(records), sorted(files))
        self._call(self._plan.on_spans, arrival)

    def _end(self, case: Case, outcome: CaseOutcome, failure: str) -> None:
        case.outcome, case.end_ns = outcome, time.time_ns()
        self._write_outcome(case)
        case.failure = failure
        self._ended.append(case)
        # A span may outlast its test, so it is lost only once its process has gone.
        self._call(self._plan.on_case, self._result(case, lambda sender: sender in self._gone))

    def _result(self, case: Case, has_gone: Callable[[object], bool]) -> CaseResult:
        assert case.outcome and case.end_ns
        undelivered = sum(owner is case and has_gone(sender) for owner, sender in self._awaited.values())
        return CaseResult(
            case.name,
            case.id,
            case.outcome,
            case.failure,
            (case.end_ns - case.start_ns) / 1e9,
            case.spans,
            sorted(case.files),
            case.refused_spans + undelivered,
        )

    def _write_outcome(self, case: Case) -> None:
        """Write a case's outcome as a span, so that it stays with the traces wherever they are copied."""
        if case.outcome is None or not case.spans or case.is_outcome_written:
            return
        span = {
            "traceId": secrets.token_hex(16),
            "spanId": secrets.token_hex(8),
            "name": case.name,
            "startTimeUnixNano": str(case.start_ns),
            "endTimeUnixNano": str(case.end_ns),
        }
        line = json_line([], None, span, {**case.attributes, recorded_cases.OUTCOME: case.outcome})
        try:
            case.files.add(self._store.append(case.number, JSON_FILE, line))
            case.is_outcome_written = True
        except OSError as error:
            self.refuse(f"could not be written: {error.strerror}")

    def _mark_losses(self, outlived: bool) -> None:
        """Write a marker span with no id for each way in which spans were refused or never delivered.

        `outlived` adds one for a process that was still running after the command. The audit counts such a
        span as a skipped line, so `check` sees the loss.
        """
        marks: list[tuple[Case | None, str]] = [(None, reason) for reason in self._refused]
        marks += [
            (case, "started and never delivered")
            for case in dict.fromkeys(case for case, _ in self._awaited.values())
        ]
        if outlived:
            marks.append((None, "a process outlived the command"))
        for case, reason in marks:
            line = json_line([], None, {"name": f"lost: {reason}"}, {})
            # The mark goes with its case, so that deleting the files of a case deletes it too.
            if case and case.files:
                self._store.append(case.number, JSON_FILE, line)
            elif not (case and case.outcome == "interrupted"):
                self._store.append(None, f"-lost{JSON_FILE}", line)

    def _call(self, callback: Callable[[Any], None] | None, value: object) -> None:
        if callback and self.callback_error is None:
            try:
                callback(value)
            except BaseException as error:  # `record` raises it, once the command has stopped
                self.callback_error = error


def _missing_packages(requests: Sequence[messages.ModelRequest]) -> list[str]:
    return list(dict.fromkeys(package for request in requests for package in request.missing))


def _install_command(requests: Sequence[messages.ModelRequest]) -> str | None:
    installer = next((request.installer for request in requests if request.missing), None)
    return shlex.join([*installer, *_missing_packages(requests)]) if installer else None
