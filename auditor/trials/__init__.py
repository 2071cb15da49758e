"""`trial`: runs the evals with and without a patch, in pairs, and decides.

A `session` conducts it. `patching` gets the patch from `fix`, and `copies` holds the two arms. The `runner`
starts each `launch` through `record`, and the `journal` keeps the runs in the trial's `folder`. At each look
of the `schedule`, the `guards` check the runs, `pairs` matches them, and `decision` gives the verdict.
"""
