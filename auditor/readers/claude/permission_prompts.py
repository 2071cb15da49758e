"""A permission prompt leaves no record. A tool that took longer than it can run was waiting at one."""

LONGEST_RUN_S = {
    **dict.fromkeys(("ExitPlanMode", "EnterPlanMode"), 0),
    **dict.fromkeys(("Read", "Edit", "MultiEdit", "Write", "NotebookEdit"), 30),
    **dict.fromkeys(("Glob", "Grep"), 120),
    **dict.fromkeys(("Bash", "WebFetch", "WebSearch"), 630),  # a shell command is stopped after ten minutes
}
