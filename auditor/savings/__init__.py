"""Price changes on runs, and choose among them."""
