"""Editors that change one value in a file, keep every other byte, and parse the result to check it."""
