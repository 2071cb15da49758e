"""Edits to one value of a file's text. Every other byte stays, and the result is parsed to be sure of it."""
