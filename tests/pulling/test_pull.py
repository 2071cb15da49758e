"""What every pull does, against the stand-ins."""

import json
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from email.utils import formatdate
from types import SimpleNamespace

import pytest

import auditor
from auditor.pulling import fetch, http, outputs
from auditor.pulling.plan import Plan
from tests.pack.support import all_that_is_in
from tests.pulling.servers import free_port
from tests.pulling.stand_ins import API_KEY, Langfuse, Langfuse3, LangSmith, RefusalError
from tests.pulling.support import EVERY_S, as_file, figures, invoke, iso, trace_id
from tests.readers.spans.story import BRIEF, genai

TRACES = 12
every_store = pytest.mark.parametrize("kind", [Langfuse, Langfuse3, LangSmith])


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(http, "time", SimpleNamespace(time=time.time, sleep=(asked := []).append))
    return asked


@pytest.fixture
def serve(monkeypatch, waits):
    monkeypatch.setattr(fetch, "_PAGE_TRACES", 4)
    with ExitStack() as stack:

        def serve(kind=LangSmith):
            for name, value in kind.variables:
                monkeypatch.setenv(name, value)
            return stack.enter_context(kind(TRACES).serving())

        yield serve


def pull(store, output, *flags, project="shop"):
    return invoke("pull", store.name, "--url", store.url, "--project", project, "--output", output, *flags)


def refuse(store, part_of_request, *refusal, times=1000):
    left = iter(range(times))

    def before(path, query):
        if part_of_request in f"{path} {query}" and next(left, None) is not None:
            raise RefusalError(*refusal) if refusal else ConnectionError

    store.before = before


def mend(store):
    store.before = lambda path, query: None
    store.requests.clear()


def run_ids(path):
    return sorted(run.id for run in auditor.audit(path, jobs=1).runs)


def warnings(path):
    return " ".join(auditor.audit(path, jobs=1).warnings)


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@every_store
@pytest.mark.parametrize("name", ["traces", "runs.parquet"])
def test_a_pull_gives_the_figures_and_scores_of_the_store(serve, tmp_path, kind, name):
    result = pull(serve(kind), tmp_path / name)
    assert (result.exit_code, result.stderr) == (0, "")
    assert figures(tmp_path / name) == figures(as_file(tmp_path, genai, range(TRACES)))
    audit = auditor.audit(tmp_path / name, jobs=1)
    assert (audit.coverage.places, audit.quality.scorer) == ([], "correct")
    assert sorted(run.passed for run in audit.runs) == [0] + [1] * (TRACES - 1)
    assert all(run.other_scores == {"tone": 0.5} for run in audit.runs)


@every_store
def test_a_trace_at_an_edge_is_whole_or_absent(serve, tmp_path, kind):
    pull(serve(kind), tmp_path / "out", "--since", iso(2 * EVERY_S + 3), "--until", iso(9 * EVERY_S + 3))
    assert figures(tmp_path / "out") == figures(as_file(tmp_path, genai, range(3, 10)))


def test_a_window_longer_than_langsmith_allows_is_split(serve, tmp_path):
    assert "Pulled 12 traces" in pull(serve(), tmp_path, "--since", "2023-01-01").stdout


def test_a_sample_depends_on_its_seed_alone_and_its_audit_says_so(serve, tmp_path):
    store = serve()
    for name, seed in (("a", 1), ("other", 2)):
        pull(store, tmp_path / name, "--sample", 5, "--seed", seed)
    store.rows.reverse()
    mend(store)
    pull(store, tmp_path / "b.parquet", "--sample", 5, "--seed", 1)
    assert run_ids(tmp_path / "a") == run_ids(tmp_path / "b.parquet") != run_ids(tmp_path / "other")
    assert len({path for path, _ in store.requests if "/traces/" in path}) == 5
    assert "sample of 5 of the window's 12" in warnings(tmp_path / "b.parquet")


def test_a_sample_stays_the_same_when_traces_arrive(serve, tmp_path):
    pull(store := serve(), tmp_path, "--sample", 3)
    for number in range(TRACES, 40):
        store.add(number)
    assert "New in this pull: 0" in pull(store, tmp_path, "--sample", 3).stdout


@pytest.mark.parametrize("name", ["traces", "runs.parquet"])
def test_a_pull_that_stops_says_so_and_resumes(serve, tmp_path, name):
    refuse(store := serve(), trace_id(6), 503)
    stopped = pull(store, tmp_path / name)
    assert (stopped.exit_code, "incomplete: it has 6 of 12" in stopped.stderr) == (2, True)
    if name == "traces":
        assert "incomplete: it has 6 of 12" in warnings(tmp_path / name)
        assert invoke("audit", tmp_path / name, "--strict").exit_code == 2
    else:
        assert not (tmp_path / name).exists()
        assert BRIEF.encode() not in on_disk(tmp_path)
    mend(store)
    assert pull(store, tmp_path / name).exit_code == 0
    assert not any(trace_id(5) in path for path, _ in store.requests)
    assert run_ids(tmp_path / name) == [trace_id(number) for number in range(TRACES)]
    assert "incomplete" not in warnings(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_interrupted_pull_resumes(serve, tmp_path, monkeypatch):
    store, add_page = serve(), Plan.add_page

    def interrupted(plan, number, *rest):  # after the page's file is written, and before the plan has it
        if number == 2:
            raise KeyboardInterrupt
        add_page(plan, number, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Plan, "add_page", interrupted)
        stopped = pull(store, tmp_path)
    assert (stopped.exit_code, "resume" in stopped.stderr, "incomplete" in warnings(tmp_path)) == (
        130,
        True,
        True,
    )
    pull(store, tmp_path)
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.glob("traces-*")) == TRACES


def test_the_same_command_adds_new_traces_and_replaces_a_deleted_page(serve, tmp_path):
    pull(store := serve(), tmp_path)
    store.add(TRACES)
    (tmp_path / "traces-00002.jsonl").unlink()
    assert "New in this pull: 5" in pull(store, tmp_path).stdout
    assert len(run_ids(tmp_path)) == TRACES + 1


def test_large_traces_make_smaller_pages(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "_PAGE_BYTES", 1)
    pull(serve(), tmp_path)
    assert len(list(tmp_path.glob("traces-*"))) == TRACES


@pytest.mark.parametrize(("kind", "status"), [(Langfuse, 500), (LangSmith, 404)])
@pytest.mark.parametrize("name", ["traces", "runs.parquet"])
def test_a_trace_that_cannot_be_fetched_costs_only_itself(serve, tmp_path, kind, status, name):
    refuse(store := serve(kind), trace_id(6), status)
    result = pull(store, tmp_path / name)
    assert (result.exit_code, "incomplete: it has 11 of 12" in result.stderr) == (0, True)
    assert "incomplete: it has 11 of 12" in warnings(tmp_path / name)
    mend(store)
    assert "New in this pull: 1" in pull(store, tmp_path / name).stdout


def test_a_store_that_fails_on_every_trace_stops_the_pull(serve, tmp_path):
    refuse(store := serve(), "/traces/", 500)
    assert "answered 500" in pull(store, tmp_path).stderr
    assert not any(trace_id(TRACES - 1) in path for path, _ in store.requests)


def test_a_stretch_of_damaged_traces_does_not_block_the_rest(serve, tmp_path):
    store = serve()

    def before(path, query):
        if any(trace_id(number) in path for number in range(1, TRACES - 1)):
            raise RefusalError(500)

    store.before = before
    assert pull(store, tmp_path).exit_code == 2
    resumed = pull(store, tmp_path)
    assert (resumed.exit_code, "2 of 12" in resumed.stderr, len(run_ids(tmp_path))) == (0, True, 2)


def test_if_no_trace_can_be_fetched_the_stores_answer_is_given(serve, tmp_path):
    refuse(store := serve(), "/traces/", 404)
    assert "answered 404" in pull(store, tmp_path).stderr


def test_a_running_trace_waits_and_one_that_crashed_long_ago_is_fetched(serve, tmp_path):
    store = serve()
    crashed, running = [row for row in store.rows if not row["parent_run_ids"]][:2]
    crashed["end_time"] = running["end_time"] = None
    running["start_time"] = datetime.now(UTC).isoformat()
    assert "11 of 12 traces (still running: 1)" in pull(store, tmp_path).stderr
    assert running["trace_id"] not in run_ids(tmp_path)


def test_the_traces_of_langfuses_own_judges_are_left_out(serve, tmp_path):
    store = serve(Langfuse)
    next(row for row in store.rows if row["isRootObservation"])["environment"] = "langfuse-llm-as-a-judge"
    assert "Left out: 1 trace" in pull(store, tmp_path).stdout
    assert len(run_ids(tmp_path)) == TRACES - 1


def test_a_pack_holds_no_text_and_joins_a_run_across_pages(serve, tmp_path):
    store = serve()
    for row in store.rows:
        row["metadata"]["chat"] = "one"
    (system := tmp_path / "system.yaml").write_text("agents: {}\ntraces:\n  join_by: chat\n")
    result = pull(store, tmp_path / "runs.parquet", "--system", system, "--anonymous")
    assert "metrics, with each run's score: correct, tone" in result.stdout
    assert not any(
        text in all_that_is_in(tmp_path / "runs.parquet") for text in (BRIEF, "remark", trace_id(0))
    )
    [run] = auditor.audit(tmp_path / "runs.parquet", system, jobs=1).runs
    assert run.score == pytest.approx(11 / 12)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_heeded(serve, waits, tmp_path, as_date):
    header = formatdate(time.time() + 100, usegmt=True) if as_date else "100"
    refuse(store := serve(), trace_id(3), 429, {"Retry-After": header}, times=2)
    result = pull(store, tmp_path)
    assert (result.exit_code, waits) == (0, [pytest.approx(100, abs=30)] * 2)
    assert "429 (Too Many Requests)" in result.stderr


def test_a_very_long_wait_stops_the_pull(serve, waits, tmp_path):
    refuse(store := serve(), trace_id(3), 429, {"Retry-After": "7200"})
    assert ("wait for 120 minutes" in pull(store, tmp_path).stderr, waits) == (True, [])


def test_a_dropped_connection_is_tried_again(serve, waits, tmp_path):
    refuse(store := serve(), trace_id(3), times=2)
    assert (pull(store, tmp_path).exit_code, waits) == (0, [1, 2])


def test_a_cursor_that_does_not_move_is_an_error(serve, tmp_path):
    refuse(store := serve(), "runs/query", 200, {}, {"items": [], "next_cursor": "same"})
    assert "same page twice" in pull(store, tmp_path).stderr


def test_progress_is_reported(serve, tmp_path):
    steps = []
    auditor.pull("langsmith", "shop", tmp_path, url=serve().url, progress=lambda *step: steps.append(step))
    assert steps[1:] == [("Fetching", done, TRACES) for done in (0, 4, 8, 12)]


@every_store
@pytest.mark.parametrize("key", ["a-wrong-key-that-is-SECRET", "SECRET\nwith a line break", ""])
def test_a_wrong_key_is_named_and_never_shown(serve, tmp_path, monkeypatch, kind, key):
    store, (variable, _) = serve(kind), kind.variables[-1]
    monkeypatch.setenv(variable, key)
    result = pull(store, tmp_path / "out")
    assert (result.exit_code, variable in result.stderr) == (2, True)
    assert ("SECRET" in result.output.replace(variable, ""), list(tmp_path.iterdir())) == (False, [])


def test_a_key_reaches_no_file_even_if_a_trace_holds_it(serve, tmp_path):
    store = serve()
    store.rows[0]["metadata"]["settings"] = {"key": API_KEY}
    assert pull(store, tmp_path).exit_code == 0
    assert API_KEY.encode() not in on_disk(tmp_path)


def test_a_key_goes_to_no_redirect_and_no_proxy(serve, tmp_path, monkeypatch):
    store, elsewhere = serve(), serve()
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", elsewhere.url)
    refuse(store, "", 307, {"Location": f"{elsewhere.url}/api/v1/sessions"})
    assert "Redirects are not followed" in pull(store, tmp_path).stderr
    assert elsewhere.requests == []


def test_the_address_may_come_from_a_variable_with_the_apis_path(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGCHAIN_ENDPOINT", f'"{serve().url}/api/v1/"')
    assert auditor.pull("langsmith", "shop", tmp_path).fetched == TRACES


@pytest.mark.parametrize("name", fetch.STORES)
def test_no_address_is_assumed(name):
    with pytest.raises(auditor.InputError, match="give the store's address with --url or in"):
        fetch.STORES[name].login(None)


@every_store
def test_a_wrong_project_is_an_error_that_names_the_right_one(serve, tmp_path, kind):
    result = pull(serve(kind), tmp_path, project="shoop")
    assert (result.exit_code, "shop" in result.stderr, "--project" in result.stderr) == (2, True, True)


@pytest.mark.parametrize("name", fetch.STORES)
def test_a_wrong_address_is_an_error_at_once(serve, waits, tmp_path, name):
    refuse(store := serve(), "", 200, {}, b"<html>Sign in</html>")
    for url, cause in [
        (store.url, "unexpected reply"),
        (f"http://127.0.0.1:{free_port()}", "cannot be reached"),
        (store.url.removeprefix("http://"), "not the address of a server"),
        (store.url.replace("//", "//me:hunter2@"), "must hold no login"),
    ]:
        result = invoke("pull", name, "--url", url, "--project", "shop", "--output", tmp_path)
        assert (result.exit_code, cause in result.stderr, "hunter2" in result.output) == (2, True, False)
    assert waits == []


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--since", "01/02/2026"], 2, "is not a time"),
        (["--since", "7"], 2, "is not a time"),
        (["--since", "1d", "--until", "2 days"], 2, "no trace can start"),
        (["--anonymous"], 2, "apply to a pack"),
        (["--since", "1h"], 3, "has no trace"),
    ],
)
def test_a_bad_request_leaves_nothing_behind(serve, tmp_path, flags, code, message):
    result = pull(serve(), tmp_path / "out", *flags)
    assert (result.exit_code, message in result.stderr, list(tmp_path.iterdir())) == (code, True, [])


@pytest.mark.parametrize(
    ("file", "output"), [("pull.json", "."), ("traces-00001.jsonl", "."), ("a.parquet",) * 2, ("a.txt",) * 2]
)
def test_a_file_of_the_users_is_not_overwritten(serve, tmp_path, file, output):
    (tmp_path / file).write_text("mine")
    assert (pull(serve(), tmp_path / output).exit_code, (tmp_path / file).read_text()) == (2, "mine")


def test_two_different_pulls_are_not_mixed(serve, tmp_path):
    pull(store := serve(), tmp_path, "--sample", 3)
    assert "holds another pull (pull langsmith --project shop" in pull(store, tmp_path).stderr


def test_a_pack_is_not_resumed_with_another_description(serve, tmp_path):
    refuse(store := serve(), trace_id(6), 503)
    pull(store, tmp_path / "a.parquet")
    (system := tmp_path / "system.yaml").write_text("agents: {}\ntraces:\n  join_by: chat\n")
    assert "another --system" in pull(store, tmp_path / "a.parquet", "--system", system).stderr


def test_two_pulls_do_not_run_in_one_folder(serve, tmp_path):
    plan = Plan(outputs.FolderOutput(tmp_path).plan_path)
    assert "another pull is using it" in pull(serve(), tmp_path).stderr
    plan.close()


def test_a_damaged_manifest_does_not_pass_for_a_complete_pull(serve, tmp_path):
    pull(serve(), tmp_path)
    text = (tmp_path / "pull.json").read_text()
    assert json.loads(text)["fetched"] == TRACES
    (tmp_path / "pull.json").write_text(text[:60])
    assert "may be incomplete" in warnings(tmp_path)
