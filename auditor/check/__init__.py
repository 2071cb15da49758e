"""Compare an audit with a saved one.

This file imports nothing, so that importing one module of the package does not load the others.
"""
