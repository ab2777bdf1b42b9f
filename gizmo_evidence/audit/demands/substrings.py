"""Which of many values occur in a text, in time that does not grow with their number."""

from collections import defaultdict

_HEAD_SIZES = (8, 4, 2, 1)
# Searching a text for this many values costs about as much as one pass over it in Python.
_SEARCHES_PER_PASS = 100


class Substrings:
    """Each value is filed under its first few characters, and compared only where those occur."""

    def __init__(self, values: set[str]) -> None:
        self._values = values
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for value in values:
            size = next(size for size in _HEAD_SIZES if size <= len(value))
            self._lengths[value[:size]].add(len(value))
        self._sizes = set(map(len, self._lengths))

    def within(self, text: str) -> set[str]:
        if len(self._values) <= _SEARCHES_PER_PASS * len(self._sizes):
            return {value for value in self._values if value in text}
        return self._values.intersection(
            text[start : start + length]
            for size in self._sizes
            for start in range(len(text) - size + 1)
            if (head := text[start : start + size]) in self._lengths
            for length in self._lengths[head]
        )
