"""A pack stands for its traces."""

import json
import shutil

import pytest

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.readers.pack import table
from auditor.readers.pack.key import KEY_VARIABLE
from auditor.rules.packs import NEEDS
from auditor.rules.registry import RULES
from benchmarks.read_runs import read_runs
from tests.pack.support import EVERY_FORMAT, audited, packed
from tests.readers.logs.claude_lines import Log, asking, child, tool
from tests.readers.logs.codex_lines import Rollout
from tests.readers.logs.support import write
from tests.readers.logs.test_codex_today import prompted
from tests.readers.samples import FIXTURES

DESCRIPTION = """
tools:
  Read: {arguments: {type: object, required: [limit]}}
  Deploy: {approval: Ask, effects: [write]}
agents:
  main: {delegates: [Explore]}
  Explore:
    returns: {type: object}
    acceptance: pytest
    paths: {read: [docs/]}
"""


def session(folder, name="s1", start=0, calls=3):
    log = Log(name).says(start, f"Task {start}.")
    for at in range(calls):
        log.call(start + at + 0.25, f"{name}-{at}", 1000 + start + 100 * at)
    return write(folder, {f"{name}.jsonl": log})


def rules(audit):
    return {each["rule"]: each for each in audit["rules"]}


@pytest.fixture
def project(tmp_path):
    log = asking().result(8, "t1", "It is in parse.py.", agentId="a1", status="completed")
    log.call(9, "m2", 1100, tool("q", "Ask")).result(10, "q", "denied")
    log.call(11, "m3", 1200, tool("d", "Deploy")).result(12, "d").call(13, "m4", 1300)
    (tmp_path / "system.yaml").write_text(DESCRIPTION)
    return write(tmp_path / "logs", {"s1.jsonl": log, "agent-a1.jsonl": child()}), tmp_path / "system.yaml"


def test_the_demo(tmp_path):
    assert audited(packed(DEMO_TRACES, tmp_path / "p"), DEMO_SYSTEM) == audited(DEMO_TRACES, DEMO_SYSTEM)


def test_every_format_with_its_gaps_and_coverage(tmp_path, monkeypatch):
    monkeypatch.setattr("auditor.readers.batches.BATCH_BYTES", 5000)
    monkeypatch.setattr(table, "GROUP_BYTES", 5000)
    mess = write(
        tmp_path / "mess", {"notes.json": {"a": 1}, "agent-a9.jsonl": child("a9").copy_as("s9", "a9")}
    )
    (mess / "cut.jsonl").write_text('{"run": "x", "agent": "a", "input_tokens": 5}\n{"run": \n')
    traces = [*EVERY_FORMAT, mess]
    clean = audited(traces)
    assert all(clean["coverage"][kind] for kind in ("skipped_lines", "unrelated_files", "unlinked_threads"))
    assert audited(packed(traces, tmp_path / "p")) == clean
    assert len(list(table.split((tmp_path / "p").read_bytes())[1])) > 2


def test_real_logs_and_how_much_smaller_they_get(corpus, tmp_path):
    logs = corpus / "public" / "claude-code"
    assert audited(packed(logs, tmp_path / "p")) == audited(logs)
    assert sum(path.stat().st_size for path in logs.rglob("*.jsonl")) > 50 * (tmp_path / "p").stat().st_size


def test_an_anonymous_pack_gives_the_same_figures_and_findings(tmp_path):
    def figures(audit):
        findings = [(each["rule"], each["agent"], each["count"]) for each in audit["findings"]]
        verdicts = [(each["child"], each["verdict"], each["gates"]) for each in audit["boundaries"]]
        return audit["totals"], audit["plan"]["after"], verdicts, findings

    pack = packed(DEMO_TRACES, tmp_path / "p", anonymous=True)
    assert figures(audited(pack, DEMO_SYSTEM)) == figures(audited(DEMO_TRACES, DEMO_SYSTEM))


def test_a_description_given_at_packing_is_checked(project, tmp_path):
    logs, system = project
    assert audited(packed(logs, tmp_path / "p", system), system) == audited(logs, system)


@pytest.mark.parametrize("at_packing", [None, DESCRIPTION.replace("limit", "offset")])
def test_what_needed_text_for_another_description_is_not_checked(project, tmp_path, at_packing):
    logs, system = project
    (tmp_path / "then.yaml").write_text(at_packing or "agents: {}")
    clean, found = (
        rules(audited(logs, system)),
        rules(audited(packed(logs, tmp_path / "p", tmp_path / "then.yaml"), system)),
    )
    lost = {"invalid-arguments"}
    lost |= set() if at_packing else {"approval-missing", "return-schema-violation", "unverified-completion"}
    assert {name for name in clean if clean[name]["status"] == "found" != found[name]["status"]} == lost
    for name in (name for name in clean if clean[name] != found[name]):
        assert found[name]["status"] == "not_checked" and "not given at packing" in found[name]["reason"]


def test_paths_are_not_checked_in_an_anonymous_pack(project, tmp_path):
    logs, system = project
    pack = packed(logs, tmp_path / "p", system, anonymous=True)
    assert rules(audited(logs, system))["path-out-of-scope"]["status"] == "found"
    for path in (pack, packed(pack, tmp_path / "again", system)):
        status = rules(audited(path, system))["path-out-of-scope"]
        assert (status["status"], "anonymous" in status["reason"]) == ("not_checked", True)


def test_beside_traces_a_finding_stands_and_says_what_it_leaves_out(project, tmp_path):
    logs, system = project
    pack = packed(session(tmp_path / "other", "s2", 100), tmp_path / "p")
    status = rules(audited([logs, pack], system))["invalid-arguments"]
    assert (status["status"], "Not checked in 1 run" in status["reason"]) == ("found", True)


def test_the_rules_that_a_pack_may_not_answer_exist():
    assert NEEDS.keys() <= RULES.keys()


def test_names_are_merged_when_auditing_but_spans_are_read_when_packing(tmp_path):
    pack = packed(FIXTURES / "logs" / "codex", tmp_path / "p")
    (tmp_path / "s.yaml").write_text("agents: {}\ntraces: {merge: {explorer: scout}, join_by: session.id}")
    audit = audited(pack, tmp_path / "s.yaml")
    assert [each["child"] for each in audit["boundaries"]] == ["scout"]
    assert any("join_by" in warning for warning in audit["warnings"])


@pytest.mark.parametrize("anonymous", [False, True])
def test_each_run_counts_once_beside_its_traces_and_other_packs(tmp_path, monkeypatch, anonymous):
    first = packed(EVERY_FORMAT, tmp_path / "first", anonymous=anonymous)
    monkeypatch.setenv(KEY_VARIABLE, "the key of another machine, no secret")
    second = packed(EVERY_FORMAT, tmp_path / "second", anonymous=anonymous)
    clean = audited(EVERY_FORMAT)
    assert audited([first, *EVERY_FORMAT, second]) == clean
    both = audited([first, second])
    assert (both["totals"], both["coverage"]["files_read"]) == (
        clean["totals"],
        clean["coverage"]["files_read"],
    )


@pytest.mark.parametrize("anonymous", [False, True])
def test_of_a_session_that_has_grown_the_longer_counts(tmp_path, anonymous):
    logs = session(session(tmp_path / "logs"), "s2", 100)
    monday = packed(logs, tmp_path / "monday", anonymous=anonymous)
    (logs / "s2.jsonl").unlink()
    session(session(logs, calls=5), "s3", 200)
    for friday in (logs, packed(logs, tmp_path / "friday", anonymous=anonymous)):
        audit = audited([monday, friday])
        assert (audit["totals"]["runs"], audit["totals"]["model_calls"]) == (3, 11)
        assert (audit["coverage"]["files_read"], audit["coverage"]["doubtful_records"]) == (3, 0)


@pytest.mark.parametrize("anonymous", [False, True])
@pytest.mark.parametrize("differ", [{"run": "2"}, {"input_tokens": 11}, {"end": "2026-03-03T09:00:00Z"}])
def test_runs_that_only_look_alike_all_count(tmp_path, anonymous, differ):
    row = {"run": "1", "agent": "a", "model": "m", "input_tokens": 10, "end": "2026-03-02T09:00:00Z"}
    packs = []
    for name, content in (("a", row), ("b", row | differ)):
        (tmp_path / "t.jsonl").write_text(json.dumps(content))
        packs.append(packed(tmp_path / "t.jsonl", tmp_path / name, anonymous=anonymous))
    assert len(read_runs(packs)[0]) == 2


@pytest.mark.parametrize("anonymous", [False, True])
def test_copies_that_each_lack_something_count_once_with_a_warning(tmp_path, anonymous):
    monday = Log().call(0.25, "m1", 1000).call(2, "m2", 1100)
    friday = Log().call(0.25, "m1", 1000).call(60, "m3", 1200).call(61, "m4", 1300)
    packs = [
        packed(write(tmp_path / name, {"s.jsonl": log}), tmp_path / f"{name}.pack", anonymous=anonymous)
        for name, log in (("monday", monday), ("friday", friday))
    ]
    (run,), (gap,) = read_runs(packs)
    assert (len(list(run.calls())), gap.count, "left out" in gap.reason) == (3, 1, True)


def test_a_branch_that_was_packed_apart_is_reported(tmp_path):
    original = Log().call(0.25, "m1", 1000).call(2, "m2", 1100)
    branch = Log("s2").call(0.25, "m1", 1000).call(60, "m3", 1150)
    packs = [
        packed(write(tmp_path / n, {"s.jsonl": log}), tmp_path / f"{n}.pack")
        for n, log in (("a", original), ("b", branch))
    ]
    runs, (gap,) = read_runs(packs)
    assert (len(runs), "branch" in gap.reason) == (2, True)


def test_instructions_are_the_same_under_different_keys(tmp_path, monkeypatch):
    inputs = []
    for number in range(3):
        log = prompted(Rollout(f"r{number}")).says(0, "One.\nAnd two.\nAnd then three.", "developer")
        inputs.append(write(tmp_path / str(number), {"r.jsonl": log.answers(number + 1, 1000 + number)}))
        if number:
            monkeypatch.setenv(KEY_VARIABLE, str(number) * 32)
            inputs[-1] = packed(inputs[-1], tmp_path / f"{number}.pack")
    first, *others = (run.threads[0].standing for run in read_runs(inputs)[0])
    assert others == [first, first]
    assert read_runs(inputs[1:2])[0][0].threads[0].standing != first


@pytest.mark.parametrize("anonymous", [False, True])
def test_check_pairs_packs_that_were_made_with_one_key(tmp_path, monkeypatch, anonymous):
    def side(name):
        shutil.rmtree(tmp_path / "logs", ignore_errors=True)
        for start in range(0, 400, 100):
            session(tmp_path / "logs", f"{name}{start}", start)
        return auditor.audit(packed(tmp_path / "logs", tmp_path / name, anonymous=anonymous), jobs=1)

    baseline = side("before")
    assert "first prompt: 4 cases" in auditor.check_against(side("after"), baseline).pairing.sentence
    monkeypatch.setenv(KEY_VARIABLE, "the key of another machine, no secret")
    assert auditor.check_against(side("elsewhere"), baseline).pairing.sentence.startswith("Unpaired")


def test_the_check_says_why_a_pack_does_not_pair_with_traces(tmp_path, monkeypatch):
    traces = DEMO_TRACES
    before = auditor.audit(packed(traces, tmp_path / "p", anonymous=True), jobs=1)
    monkeypatch.setenv(KEY_VARIABLE, "the key of another machine, no secret")
    assert "the same key" in auditor.check_against(auditor.audit(traces, jobs=1), before).pairing.sentence
