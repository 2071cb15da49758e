"""Measure from the runs what the replay needs to know about models, prompts and harnesses."""
