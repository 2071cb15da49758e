"""Run a command and save its OpenTelemetry spans, with no collector and no edit to the project.

The code in `bootstrap/` runs inside the command's Python processes. `receiver` listens to it and to OTLP
exporters, and passes the spans to `session`, which assigns them to eval cases (`cases`) and writes them to
the output folder (`store`).
"""

import os
import re
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from auditor.errors import InputError
from auditor.recording.child import Child
from auditor.recording.environment import keeping_the_bootstrap, with_bootstrap
from auditor.recording.receiver import receiving
from auditor.recording.result import Arrival, CaseResult, Recording
from auditor.recording.session import CRASHED, Plan, Session
from auditor.recording.store import Store

__all__ = ["Arrival", "CaseResult", "MissingPackagesError", "Recording", "is_pytest", "list_cases", "record"]

_PYTEST = re.compile(r"(^|[\s/\\]|-m)py\.?test(\.exe|-[\d.]+)?($|\s)")
_LOG_LINES_SHOWN = 20


class MissingPackagesError(InputError):
    """The command was stopped before its first model request, which could not have been recorded."""

    def __init__(self, recording: Recording) -> None:
        self.packages = recording.missing_packages
        faults = "".join(
            f"{subject} could not be traced: {error}\n" for subject, error in recording.faults.items()
        )
        super().__init__(
            f"{faults}the command was stopped before it called a model, because the call could not be "
            f"recorded. Install what is missing, and run it again:\n\n    {recording.install_command}"
        )


def record(
    command: Sequence[str],
    output: str | Path,
    *,
    append: bool = False,
    replace: bool = False,
    repeats: int = 1,
    instrument: bool = True,
    cwd: str | Path | None = None,
    env: Mapping[str, str] | None = None,
    log: str | Path | None = None,
    select: Sequence[str] | None = None,
    case: str | None = None,
    on_spans: Callable[[Arrival], None] | None = None,
    on_case: Callable[[CaseResult], None] | None = None,
    stop: threading.Event | None = None,
) -> Recording:
    """Run `command` `repeats` times, and keep its spans in the folder `output`.

    Args:
        append, replace: One of these is needed if the folder holds an earlier recording. Calls that run at
            the same time need a folder each.
        instrument: If false, only keep what the command exports by itself, and make no cases of its tests.
        cwd, env: The command's folder, and variables to add to ours. A PYTHONPATH here is kept.
        log: A file to which the command's output is appended. The command then has no standard input.
        select: Run only these of pytest's node ids (see `list_cases`), in this order, even after a failure.
            Under xdist, they are handed out in this order. An id that is not collected gets no result.
        case: Make the whole command one case of this name, which passes if the exit code is 0.
        on_spans, on_case: Called once spans are on disk, and once a case has ended. `audit(x.files)` gives
            the cost so far. They are called from other threads, one at a time, and the process that caused
            the call waits for it. An exception in one stops the command, and is raised here.
        stop: Set this, from a callback or any thread, to stop the command's whole process group. Python
            processes start no further model request. A case that is cut short ends as `interrupted`. If it
            is given, the group is also killed at the end, and Python processes do not outlive a killed caller
            beyond their next model request.

    On the main thread, Ctrl-C and SIGTERM are passed on to the command, and the result is `interrupted`.
    Raises `InputError` for bad input. `MissingPackagesError` is one, with the install command.
    """
    _check(command)
    if repeats < 1:
        raise InputError("--repeats must be at least 1.")
    plan = Plan(
        select=None if select is None else list(dict.fromkeys(select)),
        on_spans=on_spans,
        on_case=on_case,
        stop=stop,
        case=case,
        repeats=repeats,
        instrument=instrument,
    )
    session = Session(Store(Path(output), append=append, replace=replace), plan)
    return _run(command, session, plan, cwd, env, log)


def is_pytest(command: Sequence[str]) -> bool:
    """Whether the command names pytest, as `uv run pytest` and `python -m pytest` do."""
    return any(_PYTEST.search(word) for word in command)


def list_cases(
    command: Sequence[str], *, cwd: str | Path | None = None, env: Mapping[str, str] | None = None
) -> list[str]:
    """Return the node ids of the tests that a pytest command would run, in order, without running them.

    Raises `InputError`, with the end of pytest's output, if they cannot be collected or there are none.
    """
    _check(command)
    plan = Plan(is_listing=True, stop=threading.Event())
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "output.log")
        session = Session(Store(Path(folder), append=False, replace=False), plan)
        recording = _run(command, session, plan, cwd, env, log)
        if recording.interrupted:
            raise KeyboardInterrupt
        if recording.exit_code or not session.listed:
            output = "\n".join(log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:])
            raise InputError(
                f"pytest listed no tests (exit code {recording.exit_code}). It printed:\n{output}"
            )
    return list(dict.fromkeys(session.listed))


def _check(command: Sequence[str]) -> None:
    if isinstance(command, str) or not command:
        raise InputError("give the command as a list of words, such as ['pytest', 'evals/'].")


def _run(
    command: Sequence[str],
    session: Session,
    plan: Plan,
    cwd: str | Path | None,
    env: Mapping[str, str] | None,
    log: str | Path | None,
) -> Recording:
    folder, log_file = Path(cwd) if cwd else None, Path(log) if log else None
    inherited = {**os.environ, **({"PWD": str(folder.absolute())} if folder else {}), **(env or {})}
    supervised = plan.stop is not None
    exit_code, outlived, interrupted = 0, False, False
    with receiving(session) as receiver:
        variables = with_bootstrap(
            inherited, receiver.port, folder, instrument=plan.instrument, supervised=supervised
        )
        for _ in range(plan.repeats):
            with Child(is_detached=supervised or log_file is not None) as child:
                if plan.case is not None:
                    session.start_case(plan.case)
                child.start(keeping_the_bootstrap(command), variables, folder, log_file)
                code = child.wait(lambda: session.must_stop)
                outlived |= child.wait_for_stragglers(
                    lambda: bool(receiver.python_processes), lambda: session.spans
                )
                if supervised:
                    child.kill()
                receiver.settle(is_brief=supervised and not outlived)
                interrupted = child.was_signalled or session.must_stop
                if interrupted:
                    session.end_cases("interrupted")
                elif plan.case is not None:
                    session.end_cases("failed" if code else "passed", f"Exit code {code}." if code else "")
                else:
                    session.end_cases("failed", CRASHED)
            exit_code = code if interrupted else exit_code or code
            if interrupted or not session.spans:
                break
        recording = session.close(exit_code, outlived=outlived, interrupted=interrupted)
    if session.callback_error:
        raise session.callback_error
    if session.stopped_for_packages:
        raise MissingPackagesError(recording)
    return recording
