"""Check that a trial really measures the patch. A problem gives an error or a note, never a verdict."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import PurePosixPath

from auditor.errors import InputError
from auditor.trials import provider
from auditor.trials.copies import Copies
from auditor.trials.folder import Attempt
from auditor.trials.journal import Journal
from auditor.trials.request import Request
from auditor.trials.schedule import ARMS, Arm
from auditor.trials.secrets import is_env_file
from auditor.trials.stops import InvalidRunsError
from gates.words import listed
from reports.audit.change import ChangeSpec
from reports.numbers import count
from reports.trial.document import Note

MOST_SILENT_CASES = 5  # the most cases that may run with no model call seen, as they may spend unwatched
_FAILING_CASES = 10  # if so many fail with none passing, the evals are taken to be broken
_REPLAY_CASES = 5  # so many cases are checked for answers replayed from a response cache
_TEST_FOLDERS = {"test", "tests", "eval", "evals", "evaluation", "evaluations"}
_TEST_SETTINGS = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml"}


def check_patch(request: Request, copies: Copies, patch: bytes, cases: list[str]) -> Iterator[Note]:
    """Yield a note if the applied patch is empty, or edits a file that the eval command names.

    Raises `InputError` if it edits the evals, would put a secret in the trial's folder, or is not empty but
    changes no file. `cases` are the eval cases' ids, which tell the test files.
    """
    files = copies.patched_files
    if tests := [name for name in files if _is_of_the_evals(PurePosixPath(name), request, cases)]:
        raise InputError(
            f"the patch edits the evals ({listed(tests)}), so the arms would not be judged alike. Make that "
            "edit in the project first, or leave it out of the patch."
        )
    if any(map(is_env_file, files)) and copies.secrets.masked(patch) != patch:
        raise InputError(
            "the patch quotes a secret from an .env file, and it would be saved with the trial. Move the "
            "setting that it changes to a file with no secrets."
        )
    if not patch.strip():
        yield Note("empty_patch")
    elif not files:
        raise InputError(
            "the patch changes no file of the project. Make it with `git diff` in the project's folder."
        )
    words = {part for word in request.command for part in word.split()}
    if named := [name for name in files if words & {name, f"./{name}"}]:
        yield Note("command_patched", named)


def check_first_recording(journal: Journal, cases: int, output: str) -> None:
    """Raise `InvalidRunsError` if the runs made before the patch show that the evals are unfit for a trial.

    That is so if none logged a model call, each has a call with no token counts, or enough ran and none
    passed. `cases` is the number of cases in the suite, and `output` the command's last output, for the
    message.
    """
    if not (measured := journal.measured("first")):
        failed = all(attempt.status != "passed" for attempt in journal.finished("first"))
        cause = (
            "Each of them failed, so make the evals pass first."
            if failed
            else ("Select only the evals that call a model, and check that `record` gets their spans.")
        )
        raise InvalidRunsError(
            f"no span of a model call arrived from {count(len(journal.finished('first')), 'case')}. "
            f"{cause}{output}"
        )
    if all(journal.reading(attempt).unlogged_calls for attempt in measured):
        raise InvalidRunsError(
            "in every case, a model call logged no token counts, so the spend cannot be watched. If the "
            "client streams, have it ask for usage, as with OpenAI's stream_options={'include_usage': True}."
        )
    _check_baseline(journal.finished("first"), cases, output)


def check_pairs(journal: Journal, cases: list[str], output: str) -> None:
    """Raise `InvalidRunsError` if the runs of these cases cannot show what the patch does.

    That is so if all unpatched runs fail, a response cache replays answers, or the patched arm logs no model
    call. `output` is the command's last output, for the message.
    """
    _check_baseline(journal.finished("before"), len(cases), output)
    for case in cases[:_REPLAY_CASES]:
        _check_replay(journal, [run for run in journal.finished("first", *ARMS) if run.case == case])
    passed = [run for run in journal.finished("after") if run.status == "passed"]
    silent = [run for run in passed if not journal.reading(run).run and _called_before(journal, run)]
    if len(silent) >= min(MOST_SILENT_CASES, len(cases)) and not journal.measured("after"):
        raise InvalidRunsError(
            "the patched copy passes its cases, but no span of a model call arrived from it, so its cost is "
            "unknown. Check that the patch neither turns tracing off nor replays stored answers."
        )


def is_change_seen(journal: Journal, cases: list[str]) -> bool:
    """Whether the patched and unpatched runs of these eval cases differ in anything that the model is given.

    That covers first prompts, agents, models, instructions, tools, and the results of equal tool calls.
    """
    wanted = set(cases)
    before, after = (
        [journal.reading(run) for run in journal.finished(arm) if run.case in wanted] for arm in ARMS
    )
    if frozenset().union(*(run.setup for run in before)) != frozenset().union(*(run.setup for run in after)):
        return True
    results = {call: result for run in before for call, result in run.tool_results.items()}
    return any(
        results.get(call, result) != result for run in after for call, result in run.tool_results.items()
    )


def unpatched(journal: Journal, copies: Copies, cases: list[str]) -> Note | None:
    """Return a note if the runs of these eval cases show that the patch was not in use, and else `None`.

    The signs are that a collapsed agent is still called, or that the patch edits only Python files, none was
    imported, and the model was given the same in both arms.
    """
    before, after = (_boundaries(journal, arm) for arm in ARMS)
    names = {name for boundary in before for name in boundary}
    texts = journal.progress.change.changes if journal.progress.change else []
    specs = [ChangeSpec.parse(text, names) for text in texts]
    collapsed = {agent for spec in specs if spec.edit == "collapse" for agent in spec.agents}
    gone = {child for _, child in before - after}
    if kept := sorted(collapsed.intersection(child for _, child in before & after) - gone):
        return Note("still_delegates", kept)
    files = copies.patched_files
    is_code = bool(files) and all(name.endswith(".py") for name in files)
    if (
        is_code
        and journal.measured("after")
        and not (journal.progress.imported_patch or is_change_seen(journal, cases))
    ):
        return Note("not_imported", files)
    return None


def _is_of_the_evals(path: PurePosixPath, request: Request, cases: list[str]) -> bool:
    if request.cases_file and request.cases_file.resolve() == request.project / path:
        return True
    # A node id starts at pytest's root, which may be a folder inside the project.
    test_files = set() if request.cases_file else {case.partition("::")[0] for case in cases}
    return (
        path.name in _TEST_SETTINGS
        or not _TEST_FOLDERS.isdisjoint(path.parts[:-1])
        or any(f"/{path}".endswith(f"/{name}") for name in test_files)
        or (bool(request.cases_file) and (path.match("test_*.py") or path.match("*_test.py")))
    )


def _check_baseline(finished: list[Attempt], cases: int, output: str) -> None:
    scored = [attempt for attempt in finished if attempt.status != "skipped"]
    is_enough = len(scored) >= _FAILING_CASES or len({attempt.case for attempt in finished}) >= cases
    if scored and is_enough and all(attempt.status != "passed" for attempt in scored):
        raise InvalidRunsError(
            f"without the patch, the evals failed in all of {count(len(scored), 'run')}, so they cannot "
            f"show a loss of quality. Make some of them pass, and run the trial again.{output}"
        )


def _check_replay(journal: Journal, runs: list[Attempt]) -> None:
    """Raise `InvalidRunsError` if one of `runs`, all of one eval case, got its answers from a response cache.

    Equal token counts with no response id in common only add a note to the journal.
    """
    for earlier, later in combinations(runs, 2):
        old, new = (_usage(journal, run) for run in (earlier, later))
        is_same_arm = (earlier.stage == "after") == (later.stage == "after")
        is_replayed = is_same_arm and old and not new and later.status == "passed"
        if old & new:  # the ids alone could come from a conversation that the case starts with
            old_ids, new_ids = (provider.response_ids(journal.folder.traces(run)) for run in (earlier, later))
            is_replayed = bool(old_ids & new_ids)
            if is_same_arm and old == new and not is_replayed:
                journal.note(Note("same_usage"))
        if is_replayed:
            raise InvalidRunsError(
                f"a response cache replayed the model's answers: the second run of {later.case} got no "
                "new ones. Turn off the cache, or the recorded cassettes, and run the trial again."
            )


def _usage(journal: Journal, attempt: Attempt) -> set[tuple[str, int, int]]:
    run = journal.reading(attempt).run
    return {
        (line.agent, line.usage.input_tokens, line.usage.output_tokens) for line in (run.lines if run else [])
    }


def _called_before(journal: Journal, attempt: Attempt) -> bool:
    before = journal.result("before", attempt.case, attempt.repeat)
    return bool(before and journal.reading(before).run)


def _boundaries(journal: Journal, arm: Arm) -> set[tuple[str, str]]:
    return {boundary for run in journal.finished(arm) for boundary in journal.reading(run).boundaries}
