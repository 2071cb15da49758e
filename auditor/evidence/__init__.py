"""Derive from runs and descriptions the facts that the gates and the rules need."""
