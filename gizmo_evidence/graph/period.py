"""A span of time that selects runs."""

from dataclasses import dataclass

from gizmo_evidence.errors import UsageError
from gizmo_evidence.graph.clock import parse_date, to_iso
from gizmo_evidence.graph.model import Run


@dataclass(frozen=True, slots=True)
class Period:
    """From `since` up to, but not including, `until`, in Unix milliseconds."""

    since: int | None = None
    until: int | None = None

    @classmethod
    def parse(cls, since: str | None, until: str | None) -> "Period":
        """Raises ValueError."""
        start, end = (None if t is None else round(parse_date(t).timestamp() * 1000) for t in (since, until))
        if start is not None and end is not None and start >= end:
            raise ValueError("the period is empty; it ends just before --until, so give a later one")
        return cls(start, end)

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None

    def __str__(self) -> str:
        ends = self.to_json()
        words = [f"{word} {ends[key]}" for word, key in (("from", "since"), ("until", "until")) if ends[key]]
        return " ".join(words) or "not limited"

    def to_json(self) -> dict[str, str | None]:
        ends = {"since": self.since, "until": self.until}
        return {name: None if moment is None else to_iso(moment) for name, moment in ends.items()}

    def holds(self, run: Run) -> bool:
        if not self:
            return True
        times = [node.timestamp for node in run.nodes if node.timestamp is not None]
        if not times:
            raise UsageError(
                f"{run.origin.source}:{run.origin.line}: this run has no timestamps, so no period can be "
                "applied; leave out --since and --until, and name the period's files instead"
            )
        return any(
            (self.since is None or self.since <= time) and (self.until is None or time < self.until)
            for time in times
        )
