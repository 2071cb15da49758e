"""An eval to run under `boundary-audit record`. It writes its scores to scores.json."""

from pathlib import Path

import logfire
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains
from pydantic_evals.reporting import EvaluationReportAdapter
from support import answer

logfire.configure(send_to_logfire=False, console=False, scrubbing=False)
logfire.instrument_pydantic_ai()

QUESTIONS = {
    "refund": "Can I have my money back?",
    "late-parcel": "Where is my parcel?",
    "new-address": "How do I change my address?",
    "invoice": "Can you send the invoice again?",
}
cases = [Case(name=name, inputs=question) for name, question in QUESTIONS.items()]
report = Dataset(name="support", cases=cases, evaluators=[Contains("handbook")]).evaluate_sync(
    answer, progress=False
)
Path("scores.json").write_bytes(EvaluationReportAdapter.dump_json(report))
