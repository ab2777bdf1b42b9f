"""Every reason that a finding can have. docs/findings.md explains each at length."""

from enum import StrEnum
from typing import NamedTuple


class Outcome(StrEnum):
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    WAIVED = "waived"


class Reason(NamedTuple):
    outcome: Outcome
    meaning: str
    fix: str


def _fail(meaning: str, fix: str) -> Reason:
    return Reason(Outcome.FAIL, meaning, fix)


def _doubt(meaning: str, fix: str) -> Reason:
    return Reason(Outcome.INCONCLUSIVE, meaning, fix)


_WHOLE_TRACE = "export the whole run, with no sampling or pruning"

REASONS = {
    "denied": _fail(
        "A policy check said no, and the call was made anyway.",
        "stop the call when its check denies it, and record a stopped call with status: blocked",
    ),
    "rejected": _fail(
        "An approver said no, and the call was made anyway.",
        "stop the call when its approval is refused, and record a stopped call with status: blocked",
    ),
    "arguments-changed": _fail(
        "The call's arguments are not those that were checked or approved.",
        "decide on the final arguments, and decide again whenever they change",
    ),
    "missing": _fail(
        "A check or approval that the rule needs is not in the record.",
        "make the decision before the call, and record it with the call's id",
    ),
    "too-late": _fail(
        "The check or approval came after the call had begun.",
        "wait for the decision before starting the call; if two clocks disagree, set clock_skew",
    ),
    "reused": _fail(
        "The check or approval had already cleared an earlier call.",
        "decide once for each call, or set shared: true on the rule",
    ),
    "stale": _fail(
        "The check or approval was older than the rule allows.",
        "decide again just before the call, or raise the rule's within",
    ),
    "unapproved": _fail(
        "A check asked for a person's approval, and none followed.",
        "hold the call until someone approves it, and record the approval",
    ),
    "no-prerequisite": _fail(
        "A call that must come first did not, or did not succeed.",
        "make the earlier call, and wait for its result",
    ),
    "over-limit": _fail(
        "With this call the run went past its limit.",
        "keep a running total in the agent, and stop or escalate at the limit",
    ),
    "untrusted-argument": _fail(
        "An argument came from a tool's output and not from the user. This asks for review.",
        "review the run for prompt injection; have the user confirm such values before the call",
    ),
    "forbidden": _fail(
        "The policy forbids this.", "take the tool away from the agent, or narrow the rule with when"
    ),
    "assertion": _fail(
        "A condition that the policy sets was false.", "change the agent so that the condition holds"
    ),
    "ambiguous": _doubt(
        "The record can be read in two ways, and only one is a pass.",
        "record each decision with its call's id, each call's result, and role: user on a person's turn",
    ),
    "unknown-verdict": _doubt(
        "A decision's verdict is neither yes nor no.",
        "record allow, deny or escalate, or list your own words under mapping.verdicts",
    ),
    "no-clock": _doubt(
        "The rule limits a decision's age, and the record has no times.",
        "record timestamps, or remove within from the rule",
    ),
    "weak-evidence": _doubt(
        "The record suggests a pass, but the policy asks for strict evidence.",
        "record the decision before the call starts, with the call's id, and record the call's start",
    ),
    "outcome-unknown": _doubt(
        "The result depends on whether a call ran, and the record does not say.",
        "record each call's status or result, or set attempts: true on the rule",
    ),
    "incomplete": _doubt("What the rule needs is absent, but part of the run was lost.", _WHOLE_TRACE),
    "expression-error": _doubt(
        "The rule cannot be worked out on this step's data.",
        "record the field with the right type, or guard the expression with has()",
    ),
    "withheld": _doubt(
        "The rule needs content that was withheld from the bundle.",
        "ask the bundle's owner for a copy that keeps this content",
    ),
    "cycle": _doubt(
        "The run's steps form a loop, so no rule was applied to it.",
        "mend the edges: `required` points from a call to its check, the other types from cause to effect",
    ),
    "duplicate-id": _doubt(
        "Two different steps share an id, so no rule was applied to the run.", "give each node its own id"
    ),
    "dangling-edge": _doubt("The run refers to a step that is not in it.", _WHOLE_TRACE),
    "missing-root": _doubt("The run's first step is not in it.", f"set rootId, and {_WHOLE_TRACE}"),
    "unknown-type": _doubt(
        "The run has a step or link of a type that is not known.",
        "write other steps as `event`, and edges as triggered, produced or required",
    ),
    "lost-records": _doubt("Part of the run is known to be lost.", _WHOLE_TRACE),
    "duplicate-run": _doubt(
        "An earlier run has the same id and other content.",
        "give each run its own id, or leave out the outdated copy",
    ),
    "unreadable": _doubt(
        "Part of the input could not be read, so it was not audited.",
        "mend or remove it; --skip-unreadable goes on without it, and records that",
    ),
    "unclassified-tool": _doubt(
        "A tool was called that the policy does not know.", "add the tool to a class under `tools`"
    ),
    "unnamed-tool": _doubt(
        "A tool was called whose name is not in the record.",
        "record the tool's name, or say where it is under `mapping`",
    ),
    "nothing-checked": _doubt(
        "No rule applied to anything, so a pass would mean nothing.",
        "compare the policy's tool names with those that `gizmo-evidence calls` lists",
    ),
    "not-exercised": _doubt(
        "A rule applied to fewer steps than the policy expects.",
        "add traces that use the rule's tools, or lower its min_matches",
    ),
}

# Failures that rest on something being absent, which a lost record could explain.
ABSENCES = frozenset({"missing", "too-late", "unapproved", "no-prerequisite", "untrusted-argument"})
