"""From a run to its script."""
