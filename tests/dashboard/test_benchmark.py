from auditor.dashboard.opening import open_inputs
from benchmarks.made_up_system import agent_names, write_traces
from benchmarks.what_if import measure


def test_the_benchmark_can_make_each_of_its_changes(tmp_path, capsys):
    measure(open_inputs([str(write_traces(tmp_path / "traces.jsonl", agent_names(6), 20))], []))
    assert len(capsys.readouterr().out.splitlines()) == 1 + 10
