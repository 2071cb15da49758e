"""Patch Python source so that a parent does the work of a child agent that it calls as a tool.

The source is never imported or run. `patcher` runs the steps. `boundary` and `wrapper` check that the
collapse is safe, `prompt` and `tools` give the parent the child's instructions and tools, `delegation`
removes the call of the child, `unused` removes the code left unused, and `verify` analyses the patched
source.
"""
