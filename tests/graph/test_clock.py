import pytest

from gizmo_evidence.graph.clock import to_millis
from tests.graphs import START


@pytest.mark.parametrize(
    "spelling",
    [
        *(START, START // 1000, START * 1000, START * 10**6, float(START // 1000), str(START)),
        *(
            "2026-01-01",
            "2026/1/1",
            "2026-01-01 00:00:00 UTC",
            "2026-01-01t01:00:00+01:00",
            " 2026-01-01T00:00Z ",
        ),
    ],
)
def test_spellings_of_one_moment(spelling):
    assert to_millis(spelling) == START


@pytest.mark.parametrize("spelling", ["01/02/2026", "yesterday", True, -1, 10**21, [START]])
def test_what_is_no_moment_is_refused(spelling):
    with pytest.raises(ValueError, match="2026-01-31"):
        to_millis(spelling)
