"""The `Audit` document, and the reports that format it. A report computes no figure of its own."""
