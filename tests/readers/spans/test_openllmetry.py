from tests.readers.spans.build import agent, agents, chat, run_of, span, tool


def test_a_nested_agent_whose_work_is_in_a_task_beside_it_is_one_subagent(tmp_path):
    work = chat(3, 4, (50, 5), asks=["read"]), tool("read", 4, 5), chat(5, 6, (70, 5))
    attributes = {"traceloop.span.kind": "task", "traceloop.entity.name": "reader"}
    task = span("execute_task reader", 3, 6, *work, attributes=attributes)
    delegation = tool("ask_reader", 2, 7, agent("reader", 2, 7), task)
    run = run_of(tmp_path, agent("lead", 0, 9, chat(0, 1, (90, 9), asks=["ask_reader"]), delegation))
    assert (agents(run), len(run.crossings)) == ([("lead", 1), ("reader", 2)], 1)
