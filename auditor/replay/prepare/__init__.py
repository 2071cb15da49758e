"""Convert a logged run into its script."""
