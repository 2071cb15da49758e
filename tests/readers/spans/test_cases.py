import pytest

from auditor.evidence.outcomes import run_outcome
from auditor.probes.text import fingerprint
from tests.readers.spans.build import agent, agents, chat, flat, read, run_of, span


def case(name, start, *, error=None):
    task = span(
        "execute {task}",
        start,
        start + 2,
        agent("lead", start, start + 1, chat(start, start + 1, (100, 10))),
        error=error,
    )
    judge = agent("judge", start + 2, start + 3, chat(start + 2, start + 3, (900, 9)))
    evaluator = span("evaluator", start + 2, start + 3, judge, attributes={"evaluator_name": "LLMJudge"})
    marks = {"case_name": f"{name} [1/2]", "task_name": "task", "test.case.name": name}
    return span("case: {case_name}", start, start + 3, task, evaluator, attributes=marks)


def test_each_case_of_pydantic_evals_is_a_run_without_its_judge(tmp_path):
    whole = span("evaluate {name}", 0, 9, case("a", 0), case("b", 1, error="KeyError"), case("a", 5))
    runs, gaps = read(tmp_path, *flat(whole))
    assert [(run.case_id, run_outcome(run), agents(run)) for run in runs] == [
        ("a", "ok", [("lead", 1)]),
        ("b", "error", [("lead", 1)]),
        ("a", "ok", [("lead", 1)]),
    ]
    assert (len({run.id for run in runs}), [run.wall_s for run in runs], gaps) == (3, [3, 3, 3], [])


def test_the_standard_attribute_names_a_case_unless_the_description_names_another(tmp_path):
    def test():
        marks = {"test.case.name": "refund", "ours": "r-1"}
        return span("test", 0, 1, agent("lead", 0, 1, chat(0, 1, (100, 10))), attributes=marks)

    assert run_of(tmp_path, test()).case_id == "refund"
    assert run_of(tmp_path, test(), case_attribute="ours").case_id == "r-1"


def test_claude_codes_runs_pair_by_what_the_person_asked(tmp_path):
    def asked(task):
        request = span(
            "claude_code.llm_request", 0, 1, attributes={"model": "m", "input_tokens": 9, "output_tokens": 9}
        )
        return run_of(
            tmp_path, span("claude_code.interaction", 0, 1, request, attributes={"user_prompt": task})
        )

    assert (asked("Review it").prompt_print, asked("<REDACTED>").prompt_print) == (
        fingerprint("Review it"),
        None,
    )


@pytest.mark.parametrize(
    ("name", "marks", "kept"),
    [
        ("evaluator OutputEvaluator", {"gen_ai.evaluation.name": "OutputEvaluator"}, 1),
        ("Factuality", {"braintrust.span_attributes": '{"type": "score"}'}, 1),
        ("answer", {"gen_ai.evaluation.name": "relevance"}, 2),
        ("answer", {"braintrust.span_attributes": '{"type": "task"}'}, 2),
    ],
)
def test_a_judge_in_a_trace_of_its_own_is_no_run(tmp_path, name, marks, kept):
    other = span(name, 2, 3, agent("other", 2, 3, chat(2, 3, (900, 9))), attributes=marks)
    system = flat(agent("lead", 0, 1, chat(0, 1, (100, 10))))
    runs, gaps = read(tmp_path, *system, *flat(other, trace="1de4" * 8))
    assert (len(runs), bool(gaps)) == (kept, kept == 1)
