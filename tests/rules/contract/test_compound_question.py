import pytest

from tests.rules.build import PASSED, pair


@pytest.mark.parametrize(
    "question",
    [
        "Is the change safe, and should we merge it?",
        "Is it safe? Is it fast?",
        "Decide whether it is a bug and who should fix it.",
        "Parse the diff and decide whether to merge it",
        "Run the tests, then write a summary",
        "Find the bug. Fix it.",
    ],
)
def test_fires_as_a_note(judged, question):
    assert judged(pair(f"question: '{question}'"))[1]["child"].severity == "note"


@pytest.mark.parametrize(
    "question",
    [
        "Are the tests and docs complete?",
        "Which files are new and are untested?",
        "Decide whether to rebase and merge the branch",
        "Does it parse the diff and report the errors?",
        "List the commits and review comments",
        "Find code that opens a file and write-locks it",
    ],
)
def test_a_plain_and_is_one_decision(judged, question):
    assert judged(pair(f"question: '{question}'")) == PASSED
