# Copy to .github/workflows/, and put the address of your copy of boundary-audit in place of YOUR-ORG.
name: Agent check
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pipx install "git+https://github.com/YOUR-ORG/boundary-audit"
      - run: pip install -r examples/evals/requirements.txt
      - name: Record
        run: boundary-audit record --output traces -- python examples/evals/run.py
      - name: Check
        if: ${{ !cancelled() }}
        run: >
          boundary-audit check traces --baseline examples/evals/baseline.json
          --scores scores.json --output check.md
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('check.md') != '' }}
        run: cat check.md >> "$GITHUB_STEP_SUMMARY"
      # --edit-last replaces the Actions bot's newest comment. Drop both flags if other workflows comment too.
      - name: Comment, unless it comes from a fork, whose token cannot
        if: ${{ !cancelled() && hashFiles('check.md') != '' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --body-file check.md --edit-last --create-if-none
