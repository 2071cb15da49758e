import pytest

from tests.rules.build import NOT_CHECKED, PASSED, Agent, Use, crossing

READ = Use("read_file", {"path": "./a.py"})
EDIT = Use("edit_file", {"path": "a.py", "old_string": "x", "new_string": "y"})
REFUSED = Use("Edit", {"file_path": "a.py"}, "<tool_use_error>File has not been read yet.", "error")


@pytest.mark.parametrize(
    "steps",
    [
        [EDIT],
        [[READ, EDIT]],
        [Use("read_file", {"path": "a.py"}, outcome="error"), EDIT],
        [Use("Write", {"file_path": "a.py"}, "The file a.py has been updated.")],
    ],
)
def test_fires(judged, steps):
    assert judged(None, crossing(*steps))[1]["child"].severity == "warning"


def test_a_finished_read_or_a_new_file_passes(judged):
    assert judged(None, crossing(READ, EDIT)) == PASSED
    assert judged(None, crossing(Use("Write", {"file_path": "a.py"}, "File created"), EDIT)) == PASSED


def test_refusals_by_the_harness_are_a_note_once_they_are_a_habit(judged):
    assert judged(None, crossing(REFUSED, READ, EDIT)) == PASSED
    assert judged(None, crossing(READ, [REFUSED] * 3)) == PASSED
    assert judged(None, crossing([REFUSED] * 9, READ, EDIT)) == PASSED
    assert judged(None, *[crossing(REFUSED, READ, EDIT)] * 3)[1]["child"].severity == "note"


def test_it_may_have_seen_the_file_another_way(judged):
    assert judged(None, crossing(Use("bash", {"command": "cat a.py"}), EDIT)) == NOT_CHECKED
    assert judged(None, crossing(EDIT, kind="fork")) == NOT_CHECKED
    assert judged(None, Agent("main", EDIT)) == NOT_CHECKED
