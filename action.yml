name: boundary-audit check
description: Record your evals, and fail a change that breaks runs, costs more or scores worse.
inputs:
  command:
    description: The command that runs the evals, such as `pytest evals/`. It is split into words, without a shell.
    required: true
  baseline:
    description: The committed baseline.
    default: baseline.json
  system:
    description: The description or the project's folder, if the baseline was saved with one.
    default: ""
  scores:
    description: A file of scores that the command writes. pytest needs none.
    default: ""
  repeats:
    description: How many times to run the command.
    default: "1"
  check-options:
    description: More options for `check`, such as `--max-cost-increase 5% --strict`.
    default: ""
  history-branch:
    description: A branch that keeps one small file for each run on the default branch. It is created if missing.
    default: ""
  comment:
    description: Whether to keep one comment on the pull request.
    default: "true"
  name:
    description: Tells apart the comments, histories and reports of several checks in one repository.
    default: evals
  working-directory:
    description: Where the command runs. Paths are relative to it.
    default: .
  token:
    description: For the comment and the history. The evals do not get it.
    default: ${{ github.token }}
outputs:
  status:
    description: pass, fail, inconclusive, error or skipped.
    value: ${{ steps.report.outputs.status || steps.prepare.outputs.status }}
  result:
    description: The path of the result as JSON.
    value: ${{ steps.report.outputs.result }}
runs:
  using: composite
  # No expression may appear in a `run`: inputs reach the scripts only as variables.
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # the evals keep the project's own Python
    - id: prepare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AUDIT_PYTHON: ${{ steps.python.outputs.python-path }}
        AUDIT_NAME: ${{ inputs.name }}
        AUDIT_COMMAND: ${{ inputs.command }}
        AUDIT_BASELINE: ${{ inputs.baseline }}
        AUDIT_CHECK_OPTIONS: ${{ inputs.check-options }}
      run: '"$AUDIT_PYTHON" -E "$GITHUB_ACTION_PATH/action/prepare.py"'
    - id: cache
      if: steps.prepare.outputs.venv
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.prepare.outputs.venv }}
        key: ${{ steps.prepare.outputs.cache-key }}
    - id: install
      if: steps.prepare.outputs.venv && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        AUDIT_PYTHON: ${{ steps.python.outputs.python-path }}
        AUDIT_VENV: ${{ steps.prepare.outputs.venv }}
        AUDIT_VENV_PYTHON: ${{ steps.prepare.outputs.python }}
      run: |
        "$AUDIT_PYTHON" -I -m venv --clear "$AUDIT_VENV"
        "$AUDIT_VENV_PYTHON" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    # Saved at once, because a job that fails later would save nothing.
    - if: steps.prepare.outputs.venv && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.prepare.outputs.venv }}
        key: ${{ steps.prepare.outputs.cache-key }}
    - id: record
      if: steps.prepare.outputs.venv
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AUDIT_PYTHON: ${{ steps.prepare.outputs.python }}
        AUDIT_NAME: ${{ inputs.name }}
        AUDIT_COMMAND: ${{ inputs.command }}
        AUDIT_REPEATS: ${{ inputs.repeats }}
      run: '"$AUDIT_PYTHON" -E "$GITHUB_ACTION_PATH/action/record_evals.py"'
    - id: report
      if: steps.prepare.outputs.venv
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AUDIT_PYTHON: ${{ steps.prepare.outputs.python }}
        AUDIT_NAME: ${{ inputs.name }}
        AUDIT_EXIT_CODE: ${{ steps.record.outputs.exit-code }}
        AUDIT_BASELINE: ${{ inputs.baseline }}
        AUDIT_SYSTEM: ${{ inputs.system }}
        AUDIT_SCORES: ${{ inputs.scores }}
        AUDIT_CHECK_OPTIONS: ${{ inputs.check-options }}
        AUDIT_HISTORY_BRANCH: ${{ inputs.history-branch }}
        AUDIT_COMMENT: ${{ inputs.comment }}
        AUDIT_TOKEN: ${{ inputs.token }}
      run: '"$AUDIT_PYTHON" -E "$GITHUB_ACTION_PATH/action/report.py"'
    # Only the report is uploaded, since the traces hold prompts.
    - if: ${{ !cancelled() && steps.report.outputs.html }}
      uses: actions/upload-artifact@v4
      with:
        name: boundary-audit-${{ inputs.name }}
        path: ${{ steps.report.outputs.html }}
        overwrite: true
