"""Telling the developer, once, that something was not recorded as they meant it to be."""

import warnings


class RecordingWarning(RuntimeWarning):
    """Something was not recorded, or not in the run that it belongs to."""


# Python's own memory of warnings is wiped whenever any library touches the filters.
_given: set[str] = set()


def warn_once(message: str) -> None:
    if message not in _given:
        _given.add(message)
        warnings.warn(f"gizmo-evidence: {message}", RecordingWarning, stacklevel=2)
