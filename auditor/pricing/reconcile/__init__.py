"""Holds our bill against what a log says of its own, in any format.

`remainder` bills what only a total shows, `compare` reports what still differs, and `learn` takes the rates
of an unlisted model from the log's dollars.
"""
