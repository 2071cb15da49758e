"""Prices a design: from each agent's workload it makes runs, which are then studied like real ones."""
