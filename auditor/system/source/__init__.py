"""Find the agents and boundaries in Python source, without importing or running any of it.

`python` resolves names and follows code. `frameworks` has one file for each framework, which says what its
calls mean. `wiring` joins the two, and `read` names the agents.
"""
