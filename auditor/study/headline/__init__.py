"""The decision, in a sentence with money in it."""
