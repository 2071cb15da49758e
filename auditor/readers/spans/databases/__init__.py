"""The SQLite databases in which frameworks keep their sessions. Each reader makes spans of the records."""

from auditor.readers.spans.databases import adk, agno, mastra

DATABASES = (adk.CONTAINER, mastra.CONTAINER, agno.CONTAINER)
