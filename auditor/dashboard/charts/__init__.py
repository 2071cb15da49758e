"""The charts that need a run's calls, which a saved audit does not hold. They match the report's style."""
