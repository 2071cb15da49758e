"""Rules that compare what agents did in the traces with what the description allows."""
