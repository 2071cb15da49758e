"""Answers support tickets."""
