"""Collapse an agent that Python source calls as a tool. The source is never imported or run.

`patcher` runs the steps: `boundary` and `wrapper` check that a collapse is safe, `prompt` and `tools` give
the parent what the child had, `delegation` and `unused` remove the rest, and `verify` reads the result again.
"""
