"""The result of a trial, and its renderings."""
