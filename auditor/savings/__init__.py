"""Pricing changes on runs, and choosing among them."""
