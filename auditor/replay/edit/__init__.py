"""The edits of a script from which changes are built."""
