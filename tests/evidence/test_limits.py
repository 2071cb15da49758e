import pytest

from auditor.evidence.limits import suggested_limit


@pytest.mark.parametrize(
    ("finished", "limit"),
    [([], None), ([0], None), ([4], 6), ([10, 50], 75), ([2] * 40 + [31], 31), ([2] * 40 + [101], 110)],
)
def test_a_limit_leaves_room_and_stops_nothing_that_succeeded(finished, limit):
    assert suggested_limit(finished) == limit
