from tests.rules.build import PASSED, pair


def test_fires_and_names_what_is_missing(judged):
    _, found = judged(pair("brief: {scope: The diff}"))
    assert found["child"].undeclared == "brief.out_of_scope, brief.output"
    assert found["child"].message.startswith("In the description")


def test_a_whole_brief_passes(judged):
    assert judged(pair("brief: {scope: The diff, out_of_scope: Style, output: A list}")) == PASSED
