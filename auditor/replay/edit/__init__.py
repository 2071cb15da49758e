"""The basic edits of a run's script, from which each kind of change is built."""
