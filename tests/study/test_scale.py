"""What keeps a large audit quick must not change it."""

import pytest

import auditor
from auditor.errors import InputError
from auditor.model.compressed import CompressedList
from auditor.savings import search
from auditor.study import read as intake
from benchmarks.made_up_system import agent_names, write_traces


def test_candidates_that_are_tried_in_groups_give_the_same_plan(tmp_path, monkeypatch):
    path = write_traces(tmp_path / "traces.jsonl", agent_names(30), 3)
    one_by_one = auditor.audit(path).plan
    monkeypatch.setattr(search, "_MOST_TRIES", 6)
    in_groups = auditor.audit(path).plan
    assert len(one_by_one.collapse) > 12
    assert (in_groups.collapse, in_groups.savings) == (one_by_one.collapse, one_by_one.savings)


def test_nesting_beyond_the_limit_is_refused_with_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "MAX_DEPTH", 5)
    path = tmp_path / "traces.jsonl"
    assert len(auditor.audit(write_traces(path, agent_names(5), 1, fan_out=1)).boundaries) == 4
    assert len(auditor.audit(write_traces(path, agent_names(9), 1)).boundaries) == 8
    with pytest.raises(InputError, match=r"traces.jsonl:\d+: agents are nested more than 5 deep"):
        auditor.audit(write_traces(path, agent_names(6), 1, fan_out=1))


@pytest.mark.parametrize("length", [0, 127, 128, 300])
def test_a_squeezed_list_gives_back_what_it_was_given(length):
    items = [(str(number), number / 7) for number in range(length)]
    squeezed = CompressedList(list[tuple[str, float]])
    squeezed.extend(items)
    assert (list(squeezed), len(squeezed), bool(squeezed)) == (items, length, length > 0)
