from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import auditor
from auditor.pricing import Pricer
from auditor.study.design.loads import sketch_of
from auditor.study.design.runs import make_runs
from auditor.system.model import Agent, System, Workload
from reports.formats import render
from tests.conftest import ROOT
from tests.system.loading import errors, load, write

PANEL = ROOT / "fixtures" / "descriptions" / "review-panel.yaml"
FOUR = ["docs", "performance", "style", "tests"]
# Input costs $10 and output $100 a million tokens, as in the replay's worked example.
PAIR = """
models:
  m: {input_usd_per_mtok: 10, output_usd_per_mtok: 100}
agents:
  lead:
    model: m
    tools: []
    delegates: [child]
    workload: {turns: 2, instructions_tokens: 1900, brief_tokens: 100, reports_tokens: 100, caches: false}
  child:
    tools: []
    workload: {turns: 2, instructions_tokens: 1040, brief_tokens: 200, reads_tokens: 3000, writes_tokens: 50,
               reports_tokens: 300, caches: false}
"""


def audited(folder, text, **options):
    return auditor.audit(system=write(folder, "system.yaml", text), jobs=1, **options)


def runs_of(folder, text):
    system = load(folder, text)
    return make_runs(sketch_of(system), {}, Pricer(system.models))


def test_the_worked_example_of_the_replay(tmp_path):
    (run,) = runs_of(tmp_path, PAIR)
    calls = [(call.input_tokens, call.output_tokens) for call in run.calls()]
    assert calls == [(2000, 200), (2500, 100), (1240, 50), (4290, 300)]
    audit = audited(tmp_path, PAIR)
    assert audit.plan.before.cost_per_run_usd == pytest.approx(0.1653)
    assert audit.boundaries[0].gates.compression.measurements["ratio"] == pytest.approx(3050 / 300, abs=0.01)


def test_nothing_passes_for_a_measurement(tmp_path):
    audit = audited(tmp_path, PAIR.replace("{turns: 2, instructions_tokens: 1040", "{per_run: 0.3, turns: 2"))
    assert (audit.totals.runs, audit.totals.cost_usd, audit.runs) == (0, None, [])
    assert [each.cost_usd for each in audit.agents] == [None, None]
    (boundary,) = audit.boundaries
    assert (boundary.savings.interval, boundary.gates.compression.confidence) == (None, "low")
    assert "it rests on assumed workloads" in boundary.provisional
    assert audit.decision.headline.startswith("As assumed")
    for name in ("text", "markdown"):
        assert "assumed" in (page := render(audit, name).lower())
        assert "as logged" not in page


def test_ranges_in_give_ranges_out_and_say_where_the_verdict_turns(tmp_path):
    audit = audited(tmp_path, PAIR.replace("reads_tokens: 3000", "reads_tokens: [1000, 9000]"))
    cost = audit.assumed.cost_per_run_usd
    assert (cost.low, cost.value, cost.high) == pytest.approx((0.1453, 0.1853, 0.2253))
    (boundary,) = audit.assumed.boundaries
    (point,) = boundary.turns_at
    assert (boundary.verdict, boundary.is_firm) == ("keep", False)
    assert (point.agent, point.key, point.side, point.in_range) == ("child", "reads_tokens", "below", True)
    assert point.value == pytest.approx(2950, abs=60)  # with its 50 of output, ten times its report
    for reads, keeps in ((point.value * 0.95, False), (point.value * 1.05, True)):
        other = audited(tmp_path, PAIR.replace("reads_tokens: 3000", f"reads_tokens: {reads}"))
        assert (other.boundaries[0].verdict == "keep") == keeps


def test_a_verdict_that_turns_only_at_a_corner_is_not_firm(tmp_path):
    text = PAIR.replace("reads_tokens: 3000", "reads_tokens: [4200, 5800]")
    (boundary,) = audited(
        tmp_path, text.replace("reports_tokens: 300", "reports_tokens: [300, 480]")
    ).assumed.boundaries
    assert (boundary.is_firm, [each.in_range for each in boundary.turns_at]) == (False, [False])


def test_what_the_parent_holds_is_not_compression_and_is_not_read_again():
    audit = auditor.audit(system=PANEL, jobs=1)
    assert sorted(each.child for each in audit.plan.collapse) == FOUR
    style = next(each for each in audit.boundaries if each.child == "style")
    assert style.gates.compression.measurements["overlap_with_parent_tokens"] == pytest.approx(
        20_000, rel=0.01
    )
    again = auditor.audit(system=PANEL, collapse="", changes=[f"same-steps:{','.join(FOUR)}"], jobs=1)
    assert audit.plan.savings.cost_usd > 0 > again.plan.savings.cost_usd


def test_the_figures_in_the_docs():
    page = (ROOT / "docs" / "design.md").read_text(encoding="utf-8")
    readings = [[], *([f"{kind}:{','.join(FOUR)}"] for kind in ("checklist", "collapse", "same-steps"))]
    for changes in readings:
        plan = auditor.audit(system=PANEL, collapse="", changes=changes, jobs=1).plan
        assert f"| {plan.after.model_calls} | ${plan.after.cost_per_run_usd:.2f} |" in page


def crossings(runs):
    found = Counter((*run.boundary(each), each.kind) for run in runs for each in run.crossings)
    return {key: count / len(runs) for key, count in found.items()}


def test_handoffs_share_their_parents_runs_and_carry_its_conversation(tmp_path):
    sizes = "instructions_tokens: 500, reports_tokens: 100"
    runs = runs_of(
        tmp_path,
        f"""
        agents:
          triage: {{handoffs: [a, b], workload: {{{sizes}, brief_tokens: 300}}}}
          a: {{handoffs: [triage], workload: {{{sizes}}}}}
          b: {{workload: {{{sizes}}}}}
        """,
    )
    assert crossings(runs) == {("triage", "a", "handoff"): 0.5, ("triage", "b", "handoff"): 0.5}
    assert runs[0].threads[1].calls[0].input_tokens == 500 + 300 + 20


def test_a_loop_goes_round_as_often_as_it_is_assumed_to(tmp_path):
    (run,) = runs_of(
        tmp_path,
        """
        agents:
          writer: {after: [critic], workload: {per_run: 3}}
          critic: {after: [writer], workload: {per_run: 2}}
          publisher: {after: [writer], workload: {per_run: 1}}
        """,
    )
    assert [each.agent for each in run.threads] == [*["writer", "critic"] * 2, "writer", "publisher"]
    assert [each.parent for each in run.crossings] == [0, 1, 2, 3, 4]


def test_a_stage_after_several_runs_once_and_gets_all_their_reports(tmp_path):
    text = """
        x-load: &load {instructions_tokens: 100, reports_tokens: 400}
        agents:
          a: {workload: *load}
          b: {workload: *load}
          join: {after: [a, b], workload: *load}
    """
    (run,) = runs_of(tmp_path, text)
    assert [each.calls[0].input_tokens for each in run.threads if each.agent == "join"] == [900]
    assert len(audited(tmp_path, text).boundaries) == 2


def test_an_unpriced_model_gives_tokens_and_no_cost(tmp_path):
    audit = audited(tmp_path, PAIR.replace("model: m", "model: nobody-knows"))
    assert (audit.assumed.cost_per_run_usd, audit.assumed.tokens_per_run.value) == (None, 10_680)
    assert "takes 11,000 tokens" in audit.decision.headline


def test_a_guess_is_not_priced_and_a_default_is_marked(tmp_path):
    guessed = audited(tmp_path, PAIR.replace("reads_tokens", "guessed_reads_tokens"))
    assert (guessed.assumed, guessed.plan.before.cost_per_run_usd) == (None, None)
    assert "1 guess is not confirmed" in guessed.warnings[0]
    assumed = audited(tmp_path, PAIR.replace("instructions_tokens: 1040, ", "")).assumed
    assert assumed.agents[1].workload["instructions_tokens"].basis == "default"
    assert assumed.cost_per_run_usd.low < assumed.cost_per_run_usd.high


@pytest.mark.parametrize("typed", ["[9, 3]", "[1, 2, 3]", "3-5", "[4,000]", "-1", "4k"])
def test_a_mistyped_range_is_refused_with_its_line(tmp_path, typed):
    (message,) = errors(tmp_path, f"agents:\n  a:\n    workload:\n      reads_tokens: {typed}\n")
    assert message.startswith("4: agents.a.workload.reads_tokens: expected")


def test_a_design_that_is_too_large_is_refused(tmp_path):
    with pytest.raises(auditor.InputError, match="Check each `per_run`"):
        audited(tmp_path, "agents: {a: {workload: {per_run: 100000, turns: 50}}}")


def amounts(*values):
    return st.none() | st.sampled_from([(each, each) for each in values])


NAMES = st.lists(st.sampled_from("abcd"), max_size=2, unique=True)
WORKLOADS = st.builds(
    Workload,
    per_run=amounts(0, 0.5, 1, 3),
    turns=amounts(1, 2.5, 6),
    instructions_tokens=amounts(0, 900),
    reads_tokens=amounts(0, 7, 5000),
    shared_tokens=amounts(3, 2000, 9000),
    reports_tokens=amounts(0, 200),
)
AGENTS = st.builds(Agent, delegates=NAMES, handoffs=NAMES, after=NAMES, workload=WORKLOADS)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.fixed_dictionaries(dict.fromkeys("abcd", AGENTS)))
def test_any_wiring_gives_sound_runs(agents):
    sketch = sketch_of(System(agents))
    for run in make_runs(sketch, {}, Pricer()):
        assert all(each.parent < each.child and run.boundary(each) in sketch.edges for each in run.crossings)
        assert (
            max(Counter(each.parent for each in run.crossings if each.kind == "handoff").values(), default=0)
            <= 1
        )
        for thread in run.threads:
            assert all(call.input_tokens > 0 and call.output_tokens > 0 for call in thread.calls)
            read = sum(each.result_chars for each in thread.tool_calls() if each.role == "work") * 0.28
            assert read == 0 or read == pytest.approx(sketch.loads({})[thread.agent].reads_tokens, abs=3)


@pytest.mark.parametrize("per_run", [0.004, 0.0137, 0.0005])
def test_a_rare_agent_is_priced_at_its_rate(tmp_path, per_run):
    def audit_at(rate):
        return audited(
            tmp_path,
            PAIR.replace(
                "{turns: 2, instructions_tokens: 1040",
                f"{{per_run: {rate}, turns: 2, instructions_tokens: 1040",
            ),
        )

    audit = audit_at(per_run)
    child = audit.assumed.agents[1]
    assert child.crossings_per_run == pytest.approx(per_run, rel=0.01)
    assert child.cost_per_run_usd.value == pytest.approx(per_run * 0.0903, rel=0.01)
    assert audit.plan.before.cost_per_run_usd == pytest.approx(audit.assumed.cost_per_run_usd.value, rel=1e-4)
    saving_usd = audit.assumed.boundaries[0].saving_per_run_usd
    assert saving_usd < 0  # a collapse would add the child's instructions to every run
    assert saving_usd == pytest.approx(audit.boundaries[0].savings.cost_per_run_usd, rel=0.02)


def test_a_rate_that_is_too_small_to_price_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("auditor.study.design.casting._MAX_RUNS", 200)
    text = PAIR.replace("{turns: 2, instructions_tokens: 1040", "{per_run: 0.001, turns: 2")
    assert any("and not 0.001" in note for note in audited(tmp_path, text).assumed.notes)


def test_an_unpriced_design_is_not_said_to_be_worth_keeping(tmp_path):
    assert "keep the design" in audited(tmp_path, PAIR).decision.headline
    headline = audited(tmp_path, PAIR.replace("model: m", "model: nobody-knows")).decision.headline
    assert "keep the design" not in headline
    assert "no price" in headline


def test_a_large_design_searches_some_boundaries_and_gives_ranges_for_all(tmp_path, monkeypatch):
    monkeypatch.setattr("auditor.study.design.turning._THREAD_BUDGET", 10)
    text = """
        x-child: &child {tools: [], workload: {turns: 2, reads_tokens: [1000, 9000], reports_tokens: 300}}
        agents: {lead: {model: gpt-4.1, tools: [], delegates: [a, b, c]}, a: *child, b: *child, c: *child}
    """
    assumed = audited(tmp_path, text).assumed
    assert [bool(boundary.turns_at) for boundary in assumed.boundaries] == [True, False, False]
    assert all(boundary.saving_range_usd and not boundary.is_firm for boundary in assumed.boundaries)
    assert any("1 most expensive of 3" in note for note in assumed.notes)
