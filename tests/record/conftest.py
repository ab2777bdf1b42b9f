import warnings

import pytest

from gizmo_evidence import record
from gizmo_evidence.record import notices


@pytest.fixture(autouse=True)
def unexpected_warnings_fail():
    notices._given.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("error", record.RecordingWarning)
        yield
