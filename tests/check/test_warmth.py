"""Runs are served by a small model of a provider's prefix cache, so the truth is known."""

import pytest
from msgspec.structs import replace

import auditor
from auditor.check.pairing import pair, runs_in
from auditor.check.priced import price, price_day
from auditor.check.warmth import as_cold
from auditor.model import Crossing, ModelCall, Run, Thread
from auditor.pricing import Pricer
from auditor.study.run_record import run_record
from reports.check.formats import render
from tests.check.build import audit, boundary, check, result

PRICER = Pricer({})
BLOCK_TOKENS = 128


class Provider:
    """A prompt is a list of blocks of 128 tokens. An entry appears when its call ends."""

    def __init__(self, model="gpt-4.1", writes=None):
        self.model, self.writes, self.entries, self.now_s = model, writes, {}, 1.78e9

    def call(self, prompt):
        prefixes = [tuple(prompt[:size]) for size in range(8, len(prompt) + 1)]
        hits = [len(each) for each in prefixes if self.entries.get(each, float("inf")) <= self.now_s]
        for each in prefixes:
            self.entries.setdefault(each, self.now_s + 1)
        size, read = len(prompt) * BLOCK_TOKENS, max(hits, default=0) * BLOCK_TOKENS
        written = size - read if self.writes else 0
        long = written if self.writes == "1h" else 0
        self.now_s += 1
        return ModelCall(self.model, None, self.now_s - 1, self.now_s, size, read, written, long, 50)

    def thread(self, agent, task, *, turns=1, rules=20, stamp=False, brief=(), logged=True):
        standing = [f"{agent} rule {n}" for n in range(rules)]
        opening = [*brief, *(f"{task} {n}" for n in range(20))]
        calls = [
            self.call([f"{self.now_s}"] * stamp + standing + opening + [f"{task} result"] * 6 * turn)
            for turn in range(turns)
        ]
        blocks = [(hash(line), 4 * BLOCK_TOKENS) for line in standing] if logged else []
        return Thread(agent, calls, standing=blocks, opening_chars=len(opening) * 4 * BLOCK_TOKENS)


def one_call(provider, case, **options):
    return [provider.thread("lead", case, **options)]


def loop(provider, case, **options):
    return [provider.thread("lead", case, turns=6, **options)]


def team(provider, case, **options):
    return [provider.thread(name, f"{case} {name}", turns=2, **options) for name in ("lead", "a", "b")]


def fan_out(provider, case, **options):
    return [provider.thread("worker", f"{case} part {n}", **options) for n in range(4)]


def parallel(provider, case, **options):
    start_s, threads = provider.now_s, []
    for n in range(4):
        provider.now_s = start_s
        threads.append(provider.thread("worker", f"{case} part {n}", **options))
    return threads


def shared_document(provider, case, **options):
    return fan_out(provider, case, brief=[f"{case} page {n}" for n in range(80)], **options)


def recorded(shape, provider, *, empties=False, **options):
    runs = []
    for case in map("c{}".format, range(6)):
        if empties:
            provider.entries.clear()
        run = Run(f"{provider.now_s}", [], shape(provider, case, **options), case_id=case)
        runs.append(run_record(run, PRICER))
    return audit(runs)


def warm(shape, provider=None, **options):
    provider = provider or Provider()
    recorded(shape, provider, **options)
    return recorded(shape, provider, **options)


def cold(shape, provider=None, **options):
    return recorded(shape, provider or Provider(), empties=True, **options)


def cold_costs(before, after):
    sample = as_cold(pair(*(price(side, PRICER, price_day(side)) for side in (before, after)))[0])
    return [[run.cost_usd for run in runs_in(side)] for side in (sample.before, sample.after)]


def billed(side):
    return [run.cost_usd for run in price(side, PRICER, price_day(side))]


@pytest.mark.parametrize("shape", [one_call, loop, team, fan_out, parallel])
@pytest.mark.parametrize("writes", [None, "5m", "1h"])
def test_a_repeated_recording_reprices_to_what_a_cold_one_costs(shape, writes):
    model = "claude-sonnet-4-5" if writes else "gpt-4.1"
    truth = cold(shape, Provider(model, writes))
    before, after = cold_costs(warm(shape, Provider(model, writes)), truth)
    assert before == pytest.approx(billed(truth))
    assert after == billed(truth)


@pytest.mark.parametrize("shape", [one_call, loop, team, fan_out, parallel, shared_document])
@pytest.mark.parametrize("logged", [True, False])
def test_instructions_that_earlier_cases_cached_reprice_to_cold(shape, logged):
    truth = cold(shape, logged=logged)
    before, after = cold_costs(recorded(shape, Provider(), logged=logged), truth)
    assert before == pytest.approx(billed(truth))
    assert after == billed(truth)


def test_a_fork_reads_its_parents_cache_as_its_own():
    provider = Provider()
    parent = provider.thread("lead", "task", turns=2)
    fork = replace(provider.thread("lead", "task"), agent="fork", standing=[(1, 10)])
    record = run_record(Run("r", [], [parent, fork], [Crossing(0, "fork", 1, "fork")]), PRICER)
    assert [each.usage[0].inherited_read_tokens for each in record.agents] == [0, 0]


def test_unchanged_code_does_not_fail_against_a_warm_baseline():
    done = check(warm(one_call), cold(one_call))
    cost = result(done)
    assert cost.measured.change > 2
    assert (done.passed, cost.status, cost.warmth, cost.cold.change) == (True, "inconclusive", True, 0)
    assert "depends on cache warmth" in done.headline
    assert "The baseline read 100% of its input" in done.headline
    assert "On a cold cache" in render(done, "text")


def test_a_warm_cache_is_no_saving():
    done = check(cold(loop), warm(loop))
    assert done.status == "pass"
    assert "so it is no saving" in done.headline
    assert "a run" not in done.headline


@pytest.mark.parametrize("shape", [loop, fan_out, shared_document])
@pytest.mark.parametrize("baseline", [warm, cold])
def test_a_timestamp_that_breaks_caching_within_a_run_fails(shape, baseline):
    assert result(check(baseline(shape), cold(shape, stamp=True))).status == "fail"


def test_longer_prompts_fail_against_a_warm_baseline_and_both_figures_are_given():
    cost = result(check(warm(one_call), cold(one_call, rules=44)))
    assert cost.status == "fail"
    assert "priced as cold, cost per run rose 58%" in cost.details[-1]


def test_a_rise_that_a_warm_cache_hides_does_not_pass():
    assert result(check(cold(one_call), warm(one_call, rules=44))).status == "inconclusive"


def test_cost_per_pass_allows_for_warmth_too():
    before, after = (
        audit([replace(run, score=1.0, passed=1.0) for run in side.runs])
        for side in (warm(one_call), cold(one_call))
    )
    assert check(before, after, max_cost_per_pass_increase=0.1).passed


def test_a_baseline_that_did_not_record_warmth_is_compared_as_billed():
    def older(run):
        [agent] = run.agents
        return replace(
            run, agents=[replace(agent, usage=[replace(agent.usage[0], inherited_read_tokens=None)])]
        )

    cost = result(check(audit(list(map(older, warm(one_call).runs))), cold(one_call)))
    assert cost.status == "fail"
    assert "a warm cache cannot be allowed for" in cost.details[-1]


def test_the_explanation_keeps_a_warm_start_apart_from_a_lost_cache():
    unchanged = check(warm(loop), cold(loop))
    assert [(part.label, part.cost_usd) for part in unchanged.explanation] == [
        ("colder start", pytest.approx(unchanged.change_usd))
    ]
    broken = check(warm(loop), cold(loop, stamp=True))
    assert [part.label for part in broken.explanation[:2]] == ["lost cache", "colder start"]
    assert sum(part.cost_usd for part in broken.explanation) == pytest.approx(broken.change_usd)


def test_a_warm_cache_does_not_confirm_a_prediction():
    before = replace(cold(loop), boundaries=[boundary("lead", "gone", saves=0.3)])
    saving = check(before, warm(loop)).collapse.savings[0]
    assert (saving.title, saving.measured_share) == ("Cold cost", 0)


@pytest.mark.parametrize("framework", ["pydantic-ai", "langgraph", "google-adk-nocontent"])
def test_recordings_whose_cache_was_emptied_before_each_run_inherit_nothing(corpus, framework):
    done = auditor.audit(corpus / "recorded" / framework / "retry-cache" / "delegated.jsonl.xz", jobs=1)
    rows = [row for run in done.runs for agent in run.agents for row in agent.usage if row.cache_read_tokens]
    assert {row.inherited_read_tokens for row in rows} == {0}
