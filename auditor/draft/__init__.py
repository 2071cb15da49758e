"""Draft a description from traces, and from a system's existing definitions and source."""

from auditor.draft.document import draft_description
from auditor.draft.survey import Survey, survey_traces

__all__ = ["Survey", "draft_description", "survey_traces"]
