"""The pipeline from traces to an audit, in four steps: read, measure, advise and assemble."""

from auditor.study.choices import Choices, Flags
from auditor.study.study import Study, open_study, study_of_runs

__all__ = ["Choices", "Flags", "Study", "open_study", "study_of_runs"]
