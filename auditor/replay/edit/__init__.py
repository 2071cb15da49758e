"""The edits of a script that changes are made of."""
