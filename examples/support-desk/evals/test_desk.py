import pytest
from desk.agents import desk


@pytest.mark.parametrize("ticket", range(1, 31))
def test_the_reply_settles_everything(ticket):
    reply = desk.run_sync(f"Answer ticket {ticket}.").output

    for topic in ("request", "tone", "urgency", "policy"):
        assert f"{topic}: settled" in reply
