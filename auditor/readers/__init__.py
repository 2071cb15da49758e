"""The trace formats, and the steps that collect files and link their records into runs."""
