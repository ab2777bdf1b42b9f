"""What `show`, `explain`, `stats` and `calls` work out. It is pure, and takes ties and results from the audit."""
