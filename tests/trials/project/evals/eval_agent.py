import os

import pytest
from app.agent import answer


@pytest.mark.parametrize("case", range(int(os.environ["CASES"])))
def test_answer(case):
    assert answer(case)
