"""Readers of a system's existing files, such as agent definitions. Nothing is imported or run."""
