"""Find agents and boundaries in a tree of spans. Nothing here knows a file format or a tracing convention."""
