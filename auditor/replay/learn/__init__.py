"""What the runs teach about models, prompts and harnesses, for the replay to use."""
