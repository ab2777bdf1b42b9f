"""Results as text, JSON, CI formats and pages. Nothing here prints."""
