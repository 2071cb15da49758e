"""`trial`: runs the evals with and without a patch, in pairs, and decides."""
