"""The structs of a saved audit.

Tokens, dollars and seconds are sums over all runs, unless a field's name says otherwise.
"""
