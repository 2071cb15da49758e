import pytest

from auditor.model import Crossing, ModelCall, Thread
from auditor.readers.resumed import share_resumed
from auditor.readers.transcripts import Node


@pytest.mark.parametrize(
    ("starts_s", "ends_by_task_s"),
    [
        ((5, 25, 35), [[10, 20], [30], [40]]),
        ((None, None, 25), [[10, 20], [], [30, 40]]),
        ((None, None, None), [[10, 20, 30, 40], [], []]),
    ],
)
def test_each_call_of_a_resumed_child_is_in_one_task(starts_s, ends_by_task_s):
    child = Node(Thread("helper", [ModelCall("m", end_s=end_s) for end_s in (10, 20, 30, 40)]))
    parent = Node(Thread("lead"), [(Crossing(0, "helper", start_s=start_s), child) for start_s in starts_s])
    _, *tasks = share_resumed([parent, child])
    assert [[call.end_s for call in task.thread.calls] for task in tasks] == ends_by_task_s
