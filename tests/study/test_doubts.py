"""Each check fires on figures that cannot be true, and stays quiet beside them."""

import json
import re
from contextlib import suppress

import pytest
from msgspec.structs import replace

import auditor
from auditor.changes.trim_prompt import TrimPrompt
from auditor.model import Thread
from auditor.replay.baseline import Comparer
from auditor.replay.script import Latency
from reports.audit.findings import Evidence
from reports.formats import render
from reports.wording.doubts import doubt_sentences, doubts_about, is_withheld
from tests.readers.logs import claude_lines as claude
from tests.readers.logs.codex_lines import Rollout
from tests.readers.logs.support import write
from tests.readers.spans import build as spans
from tests.scenes import (
    START_S,
    Replay,
    ask,
    asking,
    cached,
    call,
    changes,
    cross,
    run,
    study,
    work,
    worked_example,
)

COLLAPSE = asking({("lead", "child")})


def codes(audit, subject="audit", key=None):
    return [doubt.code for doubt in doubts_about(audit, subject, key)]


def alone(*calls, id="alone"):
    return run([Thread("lead", list(calls))], id=id)


def with_child(first_tokens, child_starts_s=1):
    lead = [call(0, 2_000, 200, ask()), call(child_starts_s + 2, 2_500, 100)]
    child = [
        call(child_starts_s, first_tokens, 50, work(), line=7),
        call(child_starts_s + 1, first_tokens + 500, 300),
    ]
    threads = [Thread("lead", lead), Thread("child", child)]
    return run(threads, [cross(0, 1, threads, asked_at=0, line=3)])


def test_a_sound_audit_has_no_doubts():
    assert study([replace(worked_example(cache=True), id=str(n)) for n in range(3)]).audit().doubts == []


@pytest.mark.parametrize("name", ["text", "markdown", "html", "csv"])
def test_a_report_gives_the_reason_in_place_of_a_withheld_saving(name):
    audit = study([with_child(60_000), alone(call(0, 2_000, 100))]).audit(COLLAPSE)
    report = " ".join(render(audit, name, full=True).split())
    assert "cannot be priced" in audit.decision.headline and audit.plan.savings.cost_usd
    assert name == "csv" or "would add 60,000 tokens" in report.partition("The three gates")[0]
    assert not re.search(
        r"(adds|saves) \$|-0\.\d", report.partition("<body>")[2] if name == "html" else report
    )


def test_a_report_shows_no_bill_if_most_of_it_is_impossible():
    audit = study([alone(call(0, 900_000, 100))]).audit()
    page = render(audit, "text")
    assert is_withheld(audit, "audit") and "The bill is withheld" in page
    assert "$" not in audit.decision.headline and "WHERE THE MONEY GOES: an unknown cost" in page


def test_a_report_shows_no_time_that_was_not_worked():
    audit = study([with_child(1_000, child_starts_s=90_000)]).audit(COLLAPSE)
    assert is_withheld(audit, "audit", figure="time")
    assert not re.search("faster|slower", audit.decision.headline + render(audit, "text"))


def test_a_collapse_that_adds_a_history_to_runs_without_the_child_is_withheld():
    audit = study([with_child(60_000), alone(call(0, 2_000, 100))]).audit(COLLAPSE)
    (doubt,) = doubts_about(audit, "boundary", "lead:child")
    assert (doubt.code, doubt.agent, doubt.place) == ("changes_other_runs", "child", Evidence("trace", 3))
    assert is_withheld(audit, "plan") and not is_withheld(audit, "audit")
    (sentence,) = doubt_sentences(audit.doubts)
    assert sentence.startswith("The saving is withheld: collapsing child would add 60,000 tokens")
    assert sentence.endswith("(see trace:3).")


@pytest.mark.parametrize(
    "runs",
    [
        [with_child(20_000), alone(call(0, 2_000, 100))],
        [with_child(60_000), run([Thread("other", [call(0, 2_000, 100)])], id="other")],
    ],
    ids=["plausible", "its parent always uses it"],
)
def test_long_instructions_are_no_doubt(runs):
    assert study(runs).audit(COLLAPSE).doubts == []


def test_more_overflows_than_runs_that_use_the_child_are_withheld():
    full = [alone(call(0, 2_000, 100), call(1, 99_000, 100), id=str(n)) for n in range(3)]
    audit = study([with_child(5_000), *full]).audit(COLLAPSE)
    (doubt,) = doubts_about(audit, "plan", figure="overflow_runs")
    assert (doubt.code, doubt.found, doubt.limit) == ("count_not_caused", 3, 1)
    assert "3 runs would overflow, but the change is about only 1" in doubt_sentences([doubt])[0]


def test_a_later_change_is_not_blamed_for_the_overflow_of_an_earlier_one():
    replay = Replay(with_child(99_000))
    collapsed = replay.after(*changes("lead>child"))
    trimmed = TrimPrompt(("lead",), 10).apply(collapsed, replay.calibration)
    comparer = Comparer(replay.baseline)
    assert comparer.saving(replay.script, trimmed).fullness.overflows
    assert not comparer.saving(collapsed, trimmed).fullness.overflows


def test_hours_in_which_nothing_ran_are_no_time_and_no_saving():
    audit = study([with_child(1_000, child_starts_s=90_000)]).audit(COLLAPSE)
    (doubt,) = doubts_about(audit, "audit")
    assert (doubt.code, doubt.agent, doubt.place.line) == ("time_not_worked", "child", 7)
    assert is_withheld(audit, "audit", figure="time") and is_withheld(audit, "plan", figure="time")
    assert not is_withheld(audit, "plan")
    assert "for 25 h no model call or tool was running" in doubt_sentences(audit.doubts)[0]


def test_a_collapse_that_adds_far_more_time_than_all_the_work_took(tmp_path, monkeypatch):
    """An absurd fit, such as half a second for each uncached token, must not reach a report."""
    root = claude.asking().result(8, "t1", "It is in parse.py.", agentId="a1").call(10, "m2", 1100)
    kid = claude.child().says(1_000, "And the lexer?").call(1_005, "a1-3", 1000)
    logs = write(tmp_path, {"s.jsonl": root, "a.jsonl": kid})
    assert codes(auditor.audit(logs, collapse="Explore", jobs=1), "plan") == []
    monkeypatch.setattr("auditor.replay.learn.fits._latency", lambda rows: Latency(0.0, 0.0, 0.5))
    audit = auditor.audit(logs, collapse="Explore", jobs=1)
    assert codes(audit, "plan") == ["time_beyond_work"] and is_withheld(audit, "plan", figure="time")
    assert "over twice what all the work took" in doubt_sentences(audit.doubts)[0]


@pytest.mark.parametrize("end_s", [None, START_S + 90_000], ids=["untimed", "timed"])
def test_a_slow_tool_is_work(end_s):
    scene = alone(call(0, 2_000, 100, replace(work(), end_s=end_s)), call(90_000, 2_500, 100))
    assert study([scene]).audit().doubts == []


@pytest.mark.parametrize(("estimated_calls", "withheld"), [(1, []), (5, [False]), (20, [True])])
def test_a_bill_that_is_largely_our_estimate(estimated_calls, withheld):
    calls = [call(n, 2_000, 100, estimated=n >= 10, line=n) for n in range(10 + estimated_calls)]
    doubts = study([alone(*calls)]).audit().doubts
    assert [(doubt.code, doubt.withheld, doubt.place.line) for doubt in doubts] == [
        ("mostly_estimated", flag, 10) for flag in withheld
    ]


@pytest.mark.parametrize(("chore_tokens", "expected"), [(100, []), (9_000, [("harness_work", "titles", 4)])])
def test_a_large_catch_all_cause(chore_tokens, expected):
    chore = Thread("titles", [call(1, chore_tokens, 1, line=4)], housekeeping=True)
    audit = study([run([Thread("lead", [call(0, 2_000, 100)]), chore])]).audit()
    assert [(doubt.name, doubt.agent, doubt.place.line) for doubt in audit.doubts] == expected
    assert all("calls by titles" in sentence for sentence in doubt_sentences(audit.doubts))


@pytest.mark.parametrize("fields", [{"cached": 2_001}, {"reasoning_tokens": 101}])
def test_a_part_that_is_larger_than_its_whole(fields):
    assert codes(study([alone(call(0, 2_000, 100, **fields))]).audit()) == ["counts_disagree"]


@pytest.mark.parametrize(("total_tokens", "expected"), [(1_030, []), (1_530, ["counts_disagree"])])
def test_counts_that_do_not_add_up_to_the_logs_own_total(total_tokens, expected, tmp_path):
    log = Rollout("root").says(0, "Go.").answers(1, 1_000)
    log[-1]["payload"]["info"]["last_token_usage"]["total_tokens"] = total_tokens
    assert codes(auditor.audit(write(tmp_path, {"root.jsonl": log}), jobs=1)) == expected


def test_a_span_whose_counts_do_not_add_up_to_its_total(tmp_path):
    counts = {"prompt": 1_000, "completion": 100, "total": 400}
    attributes = {"llm.model_name": "gpt-4.1"} | {f"llm.token_count.{key}": n for key, n in counts.items()}
    request = spans.inference("LLM", "chat", 1, 2, attributes=attributes)
    spans.write(tmp_path / "spans.json", spans.otlp(spans.flat(spans.agent("lead", 0, 3, request))))
    assert codes(auditor.audit(tmp_path, jobs=1)) == ["counts_disagree"]


def test_an_output_beyond_the_window_is_doubted_too():
    assert codes(study([alone(call(0, 2_000, 800_000))]).audit()) == ["beyond_window"]


def test_a_call_beyond_its_window_withholds_the_bill_and_every_saving():
    audit = study([alone(call(0, 2_000, 100), call(1, 800_000, 100, line=9))]).audit()
    (doubt,) = audit.doubts
    assert (doubt.code, doubt.name, doubt.place.line) == ("beyond_window", "large", 9)
    assert is_withheld(audit, "audit") and is_withheld(audit, "roadmap")
    assert "too large for the window of large" in doubt_sentences(audit.doubts)[0]


@pytest.mark.parametrize(
    "scene",
    [
        run([Thread("lead", [call(0, 800_000, 100)], window_tokens=1_000_000)]),
        alone(call(0, 800_000, 100, model="claude-sonnet-4-5")),
    ],
    ids=["the log states a larger window", "the model has a price for long prompts"],
)
def test_a_window_may_be_larger_than_listed(scene):
    assert study([scene]).audit().doubts == []


def cached_for_an_hour(n, misses):
    calls = cached([call(10 * at, 20_000 + 100 * at, 10, model="claude-sonnet-4-6") for at in range(10)])
    for at, logged in enumerate(calls):
        logged.cache_read_tokens = 0 if at in misses else logged.cache_read_tokens
        logged.cache_write_tokens = logged.cache_write_1h_tokens = (
            logged.input_tokens - logged.cache_read_tokens
        )
    return alone(*calls, id=str(n))


@pytest.mark.parametrize(("misses", "expected"), [((), []), ((2, 4, 6), ["within_error"])])
def test_a_saving_from_the_cache_that_is_smaller_than_the_backtests_error(misses, expected):
    runs = [cached_for_an_hour(n, misses) for n in range(4)]
    audit = study(runs).audit(asking(changes=["cache:lead=5m"]))
    assert audit.plan.savings.cost_usd > 0
    assert codes(audit, "plan") == expected
    assert all("less than our error" in sentence for sentence in doubt_sentences(audit.doubts))


# These have placeholder output counts, warm-ups, text without counts, or sums of requests.
EXPECTED_IN_CORPUS = {
    "claude-code/ai4curation__ai-blame": {"mostly_estimated", "catch_all_cause"},
    "claude-code/iansherr__claude-code-log": {"mostly_estimated"},
    "field/unread-mastra-store": {"catch_all_cause"},
    "langsmith/langchain-ai__langsmith-sdk": {"mostly_estimated"},
    "openinference/strands-agents__evals": {"catch_all_cause"},
}


def test_the_checks_find_only_what_is_known_of_real_projects(corpus):
    found = {}
    for folder in [*corpus.glob("public/*/*/"), *corpus.glob("harness/*/*/"), *corpus.glob("field/*/")]:
        with suppress(auditor.NothingToAuditError):
            if folder.parent.name not in ("agent-definitions", "LICENSES"):
                doubts = auditor.audit(folder, jobs=1).doubts
                found[f"{folder.parent.name}/{folder.name}"] = {doubt.code for doubt in doubts}
    assert len(found) > 40
    assert {name: codes for name, codes in found.items() if codes} == EXPECTED_IN_CORPUS


@pytest.mark.parametrize("part", ["recorded", "changes", "real"])
def test_the_checks_withhold_nothing_from_the_recordings_and_the_real_pairs(corpus, part):
    paths = [*corpus.glob(f"{part}/*/*/delegated.*"), *corpus.glob(f"{part}/*/*/before.*")]
    found = {str(path.relative_to(corpus)): auditor.audit(path, jobs=1).doubts for path in paths}
    assert len(found) > 10
    assert {name: doubts for name, doubts in found.items() if any(doubt.withheld for doubt in doubts)} == {}


def test_the_checks_withhold_only_the_impossible_from_the_inputs_that_were_once_misread(corpus):
    cases = map(json.loads, (corpus / "cases.jsonl").read_text().splitlines())
    inputs = {
        (tuple(case["files"]), tuple(case.get("collapse", ())))
        for case in cases
        if case["group"].startswith("faults") and case["files"]
    }
    withheld = []
    for files, collapse in sorted(inputs):
        with suppress(auditor.InputError):  # some are refused, or need their description
            audit = auditor.audit([corpus / name for name in files], collapse=collapse or None, jobs=1)
            withheld += [(files, doubt.code) for doubt in audit.doubts if doubt.withheld]
    # That input has a call of 3.5 million tokens to a model with a window of one million.
    assert withheld == [(("faults/check-runaway-passes/after.jsonl",), "beyond_window")]
