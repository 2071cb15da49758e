import pytest

from auditor.evidence.limits import suggested_limit, turn_limit
from auditor.system.model import System
from tests.rules.build import Use, build, crossing


@pytest.mark.parametrize(
    ("finished", "limit"),
    [([], None), ([0], None), ([4], 6), ([10, 50], 75), ([2] * 40 + [31], 31), ([2] * 40 + [101], 110)],
)
def test_a_limit_leaves_room_and_stops_nothing_that_succeeded(finished, limit):
    assert suggested_limit(finished) == limit


def test_only_the_agents_logged_successes_set_its_turn_limit():
    tasks = [crossing(Use("a")), crossing(*[Use("a")] * 30, outcome="limit"), crossing(logged=False)]
    runs = [build(task, System()) for task in tasks]
    assert (turn_limit(runs, "child"), turn_limit(runs, "lead")) == (3, None)
