"""Files that a system already has, read as a part of its description. None is imported or run."""
