"""`trial`: run the evals with and without a patch, case by case, and decide whether to adopt it.

`session` runs a trial from start to end. `patching` gets the patch from `fix`, and `copies` holds the
project's unpatched and patched copies (the arms). `runner` starts each run of the eval command (`launch`)
through `record`, and `journal` stores the outcomes in the trial's `folder`. At each interim analysis (a look)
of the `schedule`, `guards` checks the runs, `pairs` matches them, and `decision` gives the verdict.
"""
