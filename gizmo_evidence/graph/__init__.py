"""The execution graph: all that the audit knows of a run."""
