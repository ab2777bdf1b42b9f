"""The few steps of a run that show one finding, detached so that the run can be forgotten."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, product
from operator import attrgetter
from typing import Any, NamedTuple

from gizmo_evidence import jsontext
from gizmo_evidence.audit.decisions import Link, Tie
from gizmo_evidence.audit.findings import cut
from gizmo_evidence.audit.results import Result
from gizmo_evidence.audit.scene import Scene
from gizmo_evidence.bundle.sealing import STRUCTURAL_NUMBERS, STRUCTURAL_WORDS
from gizmo_evidence.graph.content import Sealed, WithheldError
from gizmo_evidence.graph.model import APPROVAL, POLICY_CHECK, REQUIRED, TOOL_CALL, Node
from gizmo_evidence.graph.words import Stance, stance_of

MOST_STEPS = 12
_MOST_CITED = 5
_MOST_TIES = 5
_MOST_FIELDS = 16
_LONGEST_VALUE = 600
_NAMED_BY = {TOOL_CALL: "toolName", POLICY_CHECK: "ruleId"}
_ANSWERS = {Stance.ALLOW: "granted", Stance.DENY: "refused"}

# Names and values. None stands for a value that is withheld.
Fields = tuple[tuple[str, str | None], ...]


class Step(NamedTuple):
    id: str
    type: str
    rank: int
    name: str  # of the tool, check or model
    answer: str  # a check's verdict, an approval's answer or a call's status
    start: float | None
    end: float | None
    duration: float | None
    start_unknown: bool
    values: Fields  # empty unless they were asked for
    withheld: int


class Part(NamedTuple):
    """What a step has to do with the finding."""

    step: Step
    is_subject: bool
    is_cited: bool
    link: Link | None  # for a decision about the subject, how it was tied to it
    is_late: bool


class Arrow(NamedTuple):
    """From what comes first to what comes next, as places among the parts."""

    first: int
    second: int
    is_required: bool


class Excerpt(NamedTuple):
    parts: tuple[Part, ...]
    arrows: tuple[Arrow, ...]
    steps_in_run: int
    metadata: Fields


class Excerpts:
    """Of one run. The cost of each does not grow with the run."""

    def __init__(self, scene: Scene, show_values: bool) -> None:
        self._scene, self._dag = scene, scene.dag
        self._show_values = show_values
        self._steps: dict[Node, Step] = {}
        self._required = {(to, source) for source, to, kind in scene.dag.run.edges if kind == REQUIRED}
        self._metadata = _values(_flat(scene.dag.run.metadata)) if show_values else ()

    def of(self, result: Result) -> Excerpt:
        subject, cited = result.node, result.ruling.related[:_MOST_CITED]
        ties = self._ties(subject)
        nodes = self._choose(subject, [*cited, *ties])
        parts = []
        for node in nodes:
            tie = ties.get(node)
            link, is_late = (tie.link, not tie.in_time) if tie else (None, False)
            parts.append(Part(self._step(node), node is subject, node in cited, link, is_late))
        arrows = tuple(
            Arrow(here, there, (first.id, second.id) in self._required)
            for (here, first), (there, second) in product(enumerate(nodes), repeat=2)
            if self._dag.graph.has_edge(first, second)
        )
        return Excerpt(tuple(parts), arrows, len(self._dag.order), self._metadata)

    def _ties(self, subject: Node | None) -> dict[Node, Tie]:
        if subject in self._scene.tools and self._dag.sound:
            with suppress(WithheldError):
                return {tie.decision.node: tie for tie in self._scene.ties.about[subject][-_MOST_TIES:]}
        return {}

    def _choose(self, subject: Node | None, marked: list[Node]) -> list[Node]:
        order = self._dag.order
        if subject is None or len(order) <= MOST_STEPS:
            return order[:MOST_STEPS]
        turn = self._dag.turn_of(subject)
        consequences = islice(self._dag.graph.successors(subject), 1)
        just_before = reversed(order[max(0, subject.rank - MOST_STEPS) : subject.rank])
        chosen = {subject}
        for node in chain(marked, [turn] if turn else [], consequences, self._causes(subject), just_before):
            chosen.add(node)
            if len(chosen) == MOST_STEPS:
                break
        return sorted(chosen, key=attrgetter("rank"))

    def _causes(self, subject: Node) -> Iterator[Node]:
        """The nearest first, within its turn."""
        turn, seen, pending = self._dag.turn_of(subject), {subject}, deque([subject])
        while pending:
            for node in self._dag.graph.predecessors(pending.popleft()):
                if node not in seen and self._dag.turn_of(node) is turn:
                    seen.add(node)
                    pending.append(node)
                    yield node

    def _step(self, node: Node) -> Step:
        if node not in self._steps:
            content = [one for one in _flat(node.data) if one[0] not in STRUCTURAL_WORDS | STRUCTURAL_NUMBERS]
            self._steps[node] = Step(
                cut(node.id),
                cut(node.type),
                node.rank,
                cut(node.text(_NAMED_BY.get(node.type, "model")) or ""),
                cut(_answer(node)),
                node.timestamp,
                node.end,
                node.duration,
                node.data.get("startUnknown") is True,
                _values(content) if self._show_values else (),
                sum(isinstance(value, Sealed) for _, value in content),
            )
        return self._steps[node]


def _answer(node: Node) -> str:
    if node.type == APPROVAL:
        return _ANSWERS.get(stance_of(node), "no answer")
    return (node.text("verdict") or "no verdict") if node.type == POLICY_CHECK else node.text("status") or ""


def _flat(data: dict[str, Any]) -> list[tuple[str, Any]]:
    """Each argument is a field of its own, as in a bundle."""
    fields: list[tuple[str, Any]] = []
    for name, value in data.items():
        if name == "arguments" and isinstance(value, dict):
            fields += [(f"arguments.{key}", item) for key, item in value.items()]
        else:
            fields.append((name, value))
    return fields


def _values(fields: list[tuple[str, Any]]) -> Fields:
    values = [(cut(name), _text(value)) for name, value in fields[:_MOST_FIELDS]]
    rest = len(fields) - _MOST_FIELDS
    return (*values, ("…", f"and {rest:,} more")) if rest > 0 else tuple(values)


def _text(value: Any) -> str | None:
    if isinstance(value, Sealed):
        return None
    text = value if isinstance(value, str) else jsontext.dumps(value)
    rest = len(text) - _LONGEST_VALUE
    return f"{text[:_LONGEST_VALUE]}… [cut: {len(text):,} characters in all]" if rest > 0 else text
