"""The Streamlit script that `boundary-audit ui` runs.

It is the only module in its folder, because Streamlit puts that folder first on `sys.path`.
"""

from auditor.dashboard.shell import main

main()
