"""The Action's step that records the evals. It has no token and never fails.

The next step judges the evals' exit code.
"""

import runner


def main() -> None:
    options = [f"--output={runner.work_folder() / 'traces'}", f"--repeats={runner.given('repeats') or 1}"]
    done = runner.boundary_audit("record", *options, "--", *runner.words("command"))
    runner.set_output("exit-code", done.returncode)


if __name__ == "__main__":
    main()
