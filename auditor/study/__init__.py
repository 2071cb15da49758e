"""The pipeline from traces to an audit, in four steps: read, measure, advise and assemble."""

from auditor.study.choices import Choices, parse_flags
from auditor.study.study import Study, open_study, study_of_runs

__all__ = ["Choices", "Study", "open_study", "parse_flags", "study_of_runs"]
