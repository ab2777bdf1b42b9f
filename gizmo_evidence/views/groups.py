"""Findings of one kind, together: a long list is shown as a few of each, with counts."""

from dataclasses import dataclass, field

from gizmo_evidence.audit.findings import Finding
from gizmo_evidence.audit.reasons import Outcome
from gizmo_evidence.pipeline.gate import BASELINED, TOLERATED, Gated

# The most pressing first.
STANDINGS = ("fail", "inconclusive", "warning", "baselined", "tolerated", "waived")


@dataclass(slots=True)
class Group:
    standing: str
    first: list[Finding] = field(default_factory=list)
    count: int = 0


def standing_of(finding: Finding, excuse: str | None) -> str:
    if excuse:
        return {BASELINED: "baselined", TOLERATED: "tolerated"}[excuse]
    return (
        "warning" if finding.severity == "warning" and finding.outcome != Outcome.WAIVED else finding.outcome
    )


def grouped(gated: Gated, kept: int) -> list[Group]:
    """By standing, rule, reason and tool. Each group keeps its first `kept` findings."""
    groups: dict[tuple[str, str, str, str | None], Group] = {}
    for finding in gated.audit.findings():
        standing = standing_of(finding, gated.gate.excuse(finding))
        key = (standing, finding.rule, finding.reason, finding.tool)
        group = groups.get(key) or groups.setdefault(key, Group(standing))
        group.count += 1
        if len(group.first) < kept:
            group.first.append(finding)
    # What stopped the audit comes before what it found.
    return sorted(
        groups.values(), key=lambda one: (one.first[0].reason != "unreadable", STANDINGS.index(one.standing))
    )
