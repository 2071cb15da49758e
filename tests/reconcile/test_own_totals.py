"""Claude Code's own totals, from the log to the audit."""

import pytest

import auditor
from reports.wording.totals import scope
from tests.readers.logs.claude_lines import Log, asking, child, text
from tests.readers.logs.stream_lines import line, response
from tests.readers.logs.support import write

NEW = "claude-opus-5-6"
RATES = (4, 0.2, 20)  # plain, read and output


def spend(*prompts, rates=RATES, plain=0, output=0, **more):
    """Of calls as `Log.call` writes them, and of any more tokens."""
    counts = plain + 3 * len(prompts), sum(prompts) - 3 * len(prompts), output + 20 * len(prompts)
    cost_usd = sum(count * rate for count, rate in zip(counts, rates, strict=True)) / 1e6
    keys = ("inputTokens", "cacheReadInputTokens", "outputTokens")
    return dict(zip(keys, counts, strict=True)) | {"costUSD": cost_usd} | more


def close(log, used, model=NEW, started=1, **more):
    state = {
        "type": "cost-state",
        "sessionId": log.session,
        "startTime": started,
        "modelUsage": {model: used},
    }
    log.append(state | more)
    return log


def session(*prompts, name="s1", model=NEW):
    log = Log(name).says(0, "Go.")
    for second, prompt in enumerate(prompts, 1):
        log.call(second, f"m{prompt}", prompt, model=model)
    return log


def audit(folder, *logs, system=None):
    traces = write(folder / "traces", {f"{index}.jsonl": log for index, log in enumerate(logs)})
    if system:
        (folder / "system.yaml").write_text(f"version: 1\nagents: {{main: {{}}}}\nmodels: {system}\n")
    found = auditor.audit(traces, system and folder / "system.yaml", jobs=1)
    assert found.plan.before.cost_usd == pytest.approx(found.totals.cost_usd)  # the replay has the same bill
    return found


def costs(found):
    return {agent.name: agent.cost_usd for agent in found.agents}


def test_a_total_that_agrees_is_counted_and_not_mentioned(tmp_path):
    found = audit(tmp_path, close(session(1000, 2000), used := spend(1000, 2000)))
    own = found.coverage.reconciled
    assert (own.runs, own.differing_runs, found.warnings) == (1, 0, [])
    assert own.stated_usd == own.own_usd == found.totals.cost_usd == pytest.approx(used["costUSD"])


def test_a_title_is_in_the_cost_and_not_in_the_counts(tmp_path):
    found = audit(tmp_path, close(session(1000), used := spend(1000, plain=700, output=10)))
    assert found.totals.cost_usd == pytest.approx(used["costUSD"])
    assert (found.totals.model_calls, found.totals.input_tokens) == (1, 1000)
    assert (costs(found)["harness"], found.coverage.reconciled.remainder_tokens) == (
        pytest.approx(0.003),
        710,
    )
    assert found.coverage.differing_totals == 0


@pytest.mark.parametrize(("compacts", "agent", "gaps"), [(True, "harness", 0), (False, "unlogged", 1)])
def test_a_large_remainder_is_a_gap_unless_a_compaction_explains_it(tmp_path, compacts, agent, gaps):
    log = session(90_000)
    if compacts:
        log.add(5, "system", subtype="compact_boundary")
    found = audit(tmp_path, close(log.call(6, "m2", 5000, model=NEW), used := spend(90_000, 90_500, 5000)))
    assert (set(costs(found)), found.coverage.differing_totals) == ({"main", agent}, gaps)
    assert found.totals.cost_usd == pytest.approx(used["costUSD"])


def test_a_total_below_ours_is_a_gap_and_changes_nothing(tmp_path):
    found = audit(tmp_path, close(session(1000, 2000), spend(1000)))
    (place,) = found.coverage.places
    assert (place.kind, place.line) == ("differing_totals", 4)
    assert "1,000 input tokens of claude-opus-5-6 and its requests 3,000" in place.reason
    assert found.totals.cost_usd == pytest.approx(spend(1000, 2000)["costUSD"])


def test_the_total_of_a_session_that_went_on_is_not_compared(tmp_path):
    log = close(session(1000), spend(1000)).call(9, "later", 2000, model=NEW)
    assert audit(tmp_path, log).coverage.reconciled.runs == 0


@pytest.mark.parametrize(("started", "second"), [(1, (1000, 2000)), (2, (2000,))])
def test_a_resumed_total_runs_on_or_starts_again(tmp_path, started, second):
    log = close(session(1000), spend(1000)).call(9, "later", 2000, model=NEW)
    own = audit(tmp_path, close(log, spend(*second), started=started)).coverage.reconciled
    assert (own.runs, own.differing_runs, own.remainder_tokens) == (1, 0, 0)


def test_the_history_in_a_forks_total_is_not_billed_again(tmp_path):
    one = close(session(1000, 2000), spend(1000, 2000))
    other = close(session(1000, 3000, name="s2"), spend(1000, 3000))
    found = audit(tmp_path, one, other)
    assert (found.totals.runs, found.totals.cost_usd) == (
        2,
        pytest.approx(spend(1000, 2000, 3000)["costUSD"]),
    )


def test_nor_is_the_history_in_the_total_of_a_stream(tmp_path):
    message = response(1, "m2", 2000, text("Done."))
    message["message"] |= {"model": NEW, "stop_reason": "end_turn"}
    found = audit(tmp_path, [message, line(2, "result", modelUsage={NEW: spend(1900, 2000)})])
    assert (set(costs(found)), found.coverage.differing_totals) == ({"main"}, 1)
    assert found.totals.cost_is_partial


def test_a_total_under_another_name_for_the_model_is_not_billed_twice(tmp_path):
    found = audit(tmp_path, close(session(1000), used := spend(1000), model="our-profile[1m]"))
    assert (found.totals.cost_usd, found.warnings) == (pytest.approx(used["costUSD"]), [])


def test_other_dollars_for_the_same_tokens_are_a_gap_unless_the_price_is_ones_own(tmp_path):
    log = close(session(100_000), spend(100_000, rates=(8, 0.4, 40)))
    assert "they say $0.0408 and we say $0.0204" in audit(tmp_path, log).warnings[-1]
    own_price = audit(tmp_path, log, system=f"{{{NEW}: {{input_usd_per_mtok: 1}}}}")
    assert own_price.coverage.differing_totals == 0


def test_fees_for_searches_are_named_and_are_no_difference(tmp_path):
    used = spend(1000, webSearchRequests=3)
    used["costUSD"] += 0.03
    found = audit(tmp_path, close(session(1000), used))
    assert (found.coverage.reconciled.fees_usd, found.coverage.differing_totals) == (0.03, 0)
    assert found.totals.cost_is_partial


def test_a_childs_log_with_fewer_tool_calls_than_its_parent_counted(tmp_path):
    found = audit(tmp_path, asking().result(8, "t1", agentId="a1", totalToolUseCount=4), child())
    assert "4 tool calls of Explore and its own log 1" in found.coverage.places[0].reason
    assert found.totals.cost_is_partial


def unlisted(**more):
    used = spend(1000, 2000, rates=(7, 0.7, 35))
    return close(session(1000, 2000, model="claude-next"), used, "claude-next", **more), used["costUSD"]


def test_an_unlisted_model_gets_the_rates_of_the_logs_dollars(tmp_path):
    log, cost_usd = unlisted()
    found = audit(tmp_path, log)
    (calibration,) = found.coverage.learnt_prices
    assert (
        calibration.input_usd_per_mtok,
        calibration.cache_read_usd_per_mtok,
        calibration.output_usd_per_mtok,
    ) == (
        7,
        0.7,
        35,
    )
    assert (found.totals.cost_usd, found.coverage.unpriced_share) == (pytest.approx(cost_usd), 0)
    assert ["own dollars" in warning for warning in found.warnings] == [True]


def test_dollars_that_claude_code_guessed_are_not_learnt(tmp_path):
    listed = close(session(1020, name="s2"), spend(1020))
    found = audit(tmp_path, unlisted(hasUnknownModelCost=True)[0], listed)
    assert (found.coverage.learnt_prices, found.coverage.unpriced_share) == ([], pytest.approx(3040 / 4080))


def test_a_key_of_models_that_matches_no_call_is_reported(tmp_path):
    found = audit(tmp_path, session(1000), system=f"{{anthropic/{NEW}: {{input_usd_per_mtok: 1}}}}")
    assert (
        f"matches no logged call, so it does not change their cost. The traces have {NEW}."
        in found.warnings[0]
    )


def test_the_harness_is_not_counted_as_an_agent(tmp_path):
    found = audit(tmp_path, close(session(1000, 2000), spend(1000, 2000, plain=300, output=10)))
    assert set(costs(found)) == {"main", "harness"}
    assert "1 agent," in scope(found)
