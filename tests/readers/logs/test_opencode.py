import lzma
import sqlite3
import zipfile
from contextlib import closing

import pytest

from auditor.files.input_file import InputFile
from auditor.files.sqlite import open_database
from auditor.model import Gaps
from auditor.probes import fingerprint
from tests.readers.logs.opencode_messages import (
    database,
    envelope,
    family,
    insert,
    kid,
    reply,
    session,
    step,
    task,
    tool,
    user,
)
from tests.readers.logs.support import START_S, inputs, only_run, read, totals, without_places


def alone(folder, *messages):
    return only_run(folder, {"s.json": session("root", *messages)})


def test_a_child_and_its_answer(tmp_path):
    run = only_run(tmp_path, family())
    assert [(t.agent, inputs(t)) for t in run.threads] == [("main", [1000, 1200]), ("explore", [500, 600])]
    (crossing,) = run.crossings
    assert (crossing.outcome, crossing.asked_at, crossing.tool_at, crossing.returned_at) == ("ok", 0, 0, 1)
    assert (crossing.answer.chars, crossing.answer.fingerprint) == (
        len(envelope("kid")),
        fingerprint("It is in parse.py."),
    )
    assert (run.stack, run.stack_version, run.workdir) == ("opencode", "1.19.5", "/repo")
    assert (run.wall_s, run.prompt_print) == (7, fingerprint("Fix the parser."))


def test_a_request_has_its_cache_and_its_cost_and_ends_before_its_tools(tmp_path):
    call = only_run(tmp_path, family()).threads[0].calls[0]
    assert (call.input_tokens, call.cache_read_tokens, call.cache_write_tokens) == (1000, 890, 100)
    assert (call.stated_usd, call.end_s - START_S) == (0.001, 1)


@pytest.mark.parametrize(
    ("total", "model", "output"),
    [(1050, "gpt-5", 50), (1030, "gpt-5", 30), (None, "gpt-5", 30), (None, "gemini-2.5-pro", 50)],
)
def test_reasoning_is_counted_once(tmp_path, total, model, output):
    parts = step(0, 1000, reasoning=20, total=total)
    (call,) = alone(tmp_path, reply(0, 1000, parts=parts, modelID=model)).calls()
    assert (call.output_tokens, call.reasoning_tokens) == (output, 20)


def test_a_message_of_several_steps_is_several_requests(tmp_path):
    run = alone(tmp_path, reply(0, 700, parts=[*step(0, 500, tool(1, 2)), *step(2, 700)]))
    assert [(c.input_tokens, c.start_s - START_S) for c in run.calls()] == [(500, 0), (700, 2)]


@pytest.mark.parametrize(
    ("name", "ending", "failed"), [("APIError", "error", 1), ("MessageAbortedError", "interrupted", 0)]
)
def test_a_request_that_was_not_served_is_no_call(tmp_path, name, ending, failed):
    (thread,) = alone(tmp_path, reply(0, 500), reply(2, 0, parts=[], error={"name": name})).threads
    assert (inputs(thread), thread.ending, thread.failed_requests) == ([500], ending, failed)


def test_a_summary_is_housekeeping(tmp_path):
    asked = user(2, type="compaction", auto=False)
    run = alone(tmp_path, reply(0, 9000), asked, reply(2, 9100, summary=True), user(4), reply(4, 800))
    assert [(t.housekeeping, inputs(t)) for t in run.threads] == [(False, [9000, 800]), (True, [9100])]
    assert [(c.compacted, c.compacted_on_request) for c in run.threads[0].calls] == [
        (False, False),
        (True, True),
    ]


def test_a_command_starts_a_child_without_a_request(tmp_path):
    asked = user(0, type="subtask", command="review")
    root = session("root", asked, reply(0, 0, parts=[task(1, 6)]), reply(6, 1200))
    run = only_run(tmp_path, {"root.json": root, "kid.json": kid()})
    (crossing,) = run.crossings
    assert (run.task, totals(run)[0], crossing.asked_at, crossing.returned_at) == ("/review", 3, None, 0)


def test_a_resumed_child_is_a_second_crossing(tmp_path):
    root = session("root", reply(0, 1000, task(1, 6)), reply(6, 1200, task(7, 10)), reply(10, 1400))
    run = only_run(tmp_path, {"root.json": root, "kid.json": kid(user(8, "Again."), reply(8, 700))})
    assert [inputs(run.threads[each.child]) for each in run.crossings] == [[500, 600], [700]]


def test_a_child_in_the_background_answers_in_a_message(tmp_path):
    launch = task(1, 1, metadata={"sessionId": "ses_kid", "background": True})
    notice = user(6, envelope("kid"), synthetic=True)
    root = session("root", reply(0, 1000, launch), reply(1, 1100), notice, reply(6, 1200))
    (crossing,) = only_run(tmp_path, {"root.json": root, "kid.json": kid()}).crossings
    assert (crossing.background, crossing.outcome, crossing.returned_at) == (True, "ok", 2)


def test_an_interrupted_child_is_found_by_its_time(tmp_path):
    stopped = task(1, 6, status="error", error="Tool execution aborted", metadata={})
    run = only_run(tmp_path, {"root.json": session("root", reply(0, 1000, stopped)), "kid.json": kid()})
    assert [(each.outcome, each.child) for each in run.crossings] == [("interrupted", 1)]


def test_either_side_alone(tmp_path):
    (crossing,) = only_run(tmp_path / "root", {"root.json": family()["root.json"]}).crossings
    (run,), (gap,) = read(tmp_path / "kid", {"kid.json": kid()})
    assert (crossing.child, totals(run)[:2], gap.kind) == (None, (2, 1100), "unlinked_threads")


def test_a_fork_is_billed_for_what_it_added(tmp_path):
    fork = session("fork", user(0), reply(0, 1000, task(1, 6)), reply(6, 1200), user(60), reply(60, 1300))
    runs, gaps = read(tmp_path, family() | {"fork.json": fork})
    assert ([(totals(run)[1], len(run.crossings)) for run in runs], gaps) == ([(3300, 1), (1300, 0)], [])


def test_an_odd_message_costs_only_itself(tmp_path):
    (run,), (gap,) = read(tmp_path, {"s.json": session("root", reply(0, 500), reply(2, 600, tokens="many"))})
    assert (totals(run)[0], gap.kind) == (1, "skipped_lines")


@pytest.mark.parametrize("form", ["plain", "xz", "zip", "beside its exports"])
def test_the_database_gives_what_the_exports_do(tmp_path, form):
    folder = tmp_path / "db"
    folder.mkdir()
    path = database(folder / "opencode.db", *family().values())
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    data = path.read_bytes()
    if form == "xz":
        path.write_bytes(lzma.compress(data))
    elif form == "zip":
        with zipfile.ZipFile(path, "w") as zipped:
            zipped.writestr("opencode.db", data)
    run = only_run(folder, family() if form == "beside its exports" else None)
    assert without_places([run]) == without_places([only_run(tmp_path / "exports", family())])


def test_the_database_is_left_as_it_was_and_its_latest_changes_are_read(tmp_path):
    path = database(tmp_path / "opencode.db", family()["root.json"])
    with closing(sqlite3.connect(path)) as running:
        running.execute("PRAGMA journal_mode = WAL")
    before = path.read_bytes()
    assert totals(only_run(tmp_path))[0] == 2
    assert list(tmp_path.iterdir()) == [path]
    with closing(sqlite3.connect(path)) as running:
        insert(running, kid())
        running.commit()
        assert totals(*read(tmp_path)[0])[0] == 4
        assert path.read_bytes() == before


@pytest.mark.parametrize("statement", ["SELECT * FROM credential", "DELETE FROM session"])
def test_nothing_but_reading_the_named_tables_is_possible(tmp_path, statement):
    gaps = Gaps()
    with open_database(InputFile(str(database(tmp_path / "opencode.db")), gaps), ["session"]) as connection:
        connection.execute(statement)
    assert ["SQLITE_AUTH" in gap.reason for gap in gaps] == [True]


def test_a_cut_database_and_sessions_in_a_newer_table_are_gaps(tmp_path):
    path = database(tmp_path / "opencode.db", *family().values())
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("INSERT INTO session_message VALUES ('ses_new', 'assistant')")
    (_,), (gap,) = read(tmp_path)
    assert "newer table" in gap.reason
    path.write_bytes(path.read_bytes()[:5000])
    runs, (gap,) = read(tmp_path)
    assert (runs, gap.kind) == ([], "skipped_files")
