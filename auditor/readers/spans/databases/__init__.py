"""Read the SQLite databases in which frameworks keep their sessions, by making spans of the records."""

from auditor.readers.spans.databases import adk, agno, mastra

DATABASES = (adk.CONTAINER, mastra.CONTAINER, agno.CONTAINER)
