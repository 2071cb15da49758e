import pytest

from tests.rules.build import NOT_CHECKED, PASSED, Use, crossing


def calls(number):
    return crossing(*[Use("find")] * (number - 1))


def test_fires(judged):
    finding = judged(None, calls(3), calls(4), calls(4), calls(12))[1]["child"]
    assert "1 of 4 uses: up to 12 model calls, against a median of 4" in finding.message
    assert [at.run for at in finding.evidence] == ["run3"]


@pytest.mark.parametrize("lengths", [(4, 4, 11), (2, 2, 9), (30, 30, 40)])
def test_it_must_be_both_long_and_unusual(judged, lengths):
    assert judged(None, *map(calls, lengths)) == PASSED


def test_two_crossings_have_no_median_to_speak_of(judged):
    assert judged(None, calls(1), calls(50)) == NOT_CHECKED


def test_one_that_finished_without_looping_is_told_only_as_a_costly_pattern(judged):
    usual = [calls(4)] * 12
    varied = crossing(*[Use("find", {"page": page}) for page in range(11)])
    assert judged(None, *usual, varied) == PASSED
    assert judged(None, *usual * 4, *[varied] * 3) == PASSED
    assert judged(None, *usual, *[varied] * 3)[1]["child"].severity == "note"
    assert judged(None, *usual, calls(12))[1]["child"].severity == "warning"
