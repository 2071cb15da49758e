"""Check our bill against the totals that a log states, whatever its format.

`remainder` bills the tokens that only a total shows, `compare` reports what still differs, and `learn` infers
the prices of an unlisted model from the log's costs.
"""
