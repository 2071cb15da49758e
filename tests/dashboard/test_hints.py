"""The command names its options, and the app names its boxes."""

import pickle

import pytest

from auditor.check.compare import check_against
from auditor.dashboard import boxes
from auditor.dashboard.inputs import Stored
from auditor.dashboard.opened import Inputs, Opened
from auditor.demo import DEMO_SYSTEM
from auditor.errors import InputError
from auditor.hints import Hint
from auditor.system.load import load_system
from tests.check.build import suite
from tests.dashboard.driver import App
from tests.reports import audits


def test_the_app_words_every_hint_without_an_option():
    assert set(boxes.WORDING) == set(Hint)
    assert not [words for words in boxes.WORDING.values() if "--" in words]


def test_an_error_keeps_both_wordings_and_leaves_the_users_text_alone(tmp_path):
    with pytest.raises(InputError) as raised:
        load_system([tmp_path / "{x} with --system", tmp_path / "y"])
    error = pickle.loads(pickle.dumps(raised.value))  # as from a worker process
    lines = [f"{tmp_path / name}: there is no such file or folder." for name in ("y", "{x} with --system")]
    assert str(error).split("\n") == [f"{line} Check the path given to --system." for line in lines]
    assert error.worded(boxes.WORDING).split("\n") == [
        f"{line} Check the path given under Descriptions." for line in lines
    ]


def test_the_page_names_the_right_box():
    assert "Give it under Descriptions." in App(arguments=[DEMO_SYSTEM]).alerts("error")
    app = App().upload([], Stored("t.json", b'{"resourceSpans": []}'))
    assert "give it under Traces." in app.alerts("error")


def test_a_check_is_worded_for_its_caller():
    def remedy(**wording):
        check = check_against(suite("b"), suite("a", scores=[1] * 6), **wording)
        return next(result for result in check.results if result.name == "quality").details[0]

    assert remedy().startswith("Give --scores")
    assert remedy(wording=boxes.WORDING).startswith("Open two saved audits with scores")


def test_the_summary_sends_no_one_to_an_appendix():
    crowd = audits.crowd(40)
    text = App(Opened(Inputs([("saved",)]), crowd)).text
    assert "32 others" in text
    assert "appendix" not in text
