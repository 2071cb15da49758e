# Copy to .github/workflows/, and put the address of your copy of boundary-audit in place of YOUR-ORG.
name: Agent check
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: write # for the history; without one, `read` is enough
  pull-requests: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r examples/evals/requirements.txt
      - uses: YOUR-ORG/boundary-audit@main
        with:
          command: python examples/evals/run.py
          baseline: examples/evals/baseline.json
          scores: scores.json
          history-branch: audit-history
