"""Which decisions a call answers to.

A wrapped function does not know the id that the model gave its call. It is tied to a decision
only where the arguments, or an id that the agent states, single that decision out. Every other
case is left to the audit, which matches by tool name and knows that to be weak evidence.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from gizmo_evidence import jsontext
from gizmo_evidence.graph.model import POLICY_CHECK
from gizmo_evidence.graph.words import Stance, fold, stance_of_approval, stance_of_verdict
from gizmo_evidence.jsontext import Object


@dataclass(slots=True, eq=False)
class Request:
    """A call that has been decided on, but not made."""

    turn: str | None
    call_id: str | None
    decisions: list[Object] = field(default_factory=list)
    arguments: Object = field(default_factory=dict)
    # Whether a call of its tool was under way when it was decided on.
    overlapped: bool = False


# By the names of their arguments, then by the values. A dict is a set that keeps its order.
_Index = dict[tuple[str, ...], dict[Hashable, dict[Request, None]]]


def _author(decision: Object) -> Hashable:
    data = decision["data"]
    return decision["type"], jsontext.comparable(data.get("ruleId", data.get("approver")))


def standing_refusal(decisions: Iterable[Object]) -> Object | None:
    """A refusal that its author has not taken back."""
    latest = {_author(decision): decision for decision in decisions}
    return next(filter(is_refusal, reversed(latest.values())), None)


def is_refusal(decision: Object) -> bool:
    if decision["type"] == POLICY_CHECK:
        return stance_of_verdict(decision["data"]["verdict"]) is Stance.DENY
    return stance_of_approval(decision["data"]["approved"]) is Stance.DENY


def is_about(decision: Object, call: Object) -> bool:
    """Whether the data of a decision, made in the body of a call, names no other call."""
    tool, call_id = decision.get("toolName"), decision.get("callId")
    same_tool = tool is None or fold(tool) == fold(call["toolName"])
    return same_tool and (call_id is None or call.get("callId", call_id) == call_id)


class Waiting:
    """The requests for one tool in one run."""

    def __init__(self) -> None:
        self._requests: dict[Request, None] = {}
        self._by_id: dict[str, Request] = {}
        # One index for each turn's requests with an id, and one for those without.
        self._by_arguments: defaultdict[tuple[str | None, bool], _Index] = defaultdict(dict)
        self._showing_id: defaultdict[str | None, list[tuple[Request, Object]]] = defaultdict(list)
        self._ids_called: set[str] = set()
        self._running = 0
        # When the latest call was seen: any; one without an id; one whose arguments no request covers.
        self._last_call = self._last_without_id = self._last_uncovered = 0.0

    def add(self, decision: Object, turn: str | None) -> None:
        call_id, arguments = decision["data"].get("callId"), decision["data"].get("arguments")
        request = self._by_id.get(call_id) or Request(turn, call_id)
        self._unindex(request)
        request.turn = turn
        request.decisions.append(decision)
        request.overlapped |= self._running > 0
        if isinstance(arguments, dict):
            request.arguments |= arguments
        self._requests[request] = None
        if call_id is not None:
            self._by_id[call_id] = request
            self._showing_id[turn].append((request, decision))
        if request.arguments:
            shapes, names, values = self._place(request)
            shapes.setdefault(names, {}).setdefault(values, {})[request] = None

    def start(self, call: Object, turn: str | None, passed: set[str], now: float) -> list[Object]:
        """The decisions that this call takes. Its data gains their call id, if it has none."""
        call_id = call.get("callId")
        taken = self._matching(call.get("arguments"), turn, (False,) if call_id else (False, True))
        if call_id in self._by_id:
            taken.append(self._by_id[call_id])
        for request in taken:
            del self._requests[request]
            if request.call_id is not None:
                self._unindex(self._by_id.pop(request.call_id))
                call["callId"] = request.call_id
        self._running += 1
        self._last_call = now
        if not any(request.arguments and passed <= request.arguments.keys() for request in taken):
            self._last_uncovered = now
        if "callId" in call:
            self._ids_called.add(call["callId"])
        return [decision for request in taken for decision in request.decisions]

    def end(self, call: Object, now: float) -> None:
        self._running -= 1
        if "callId" not in call:
            self._last_without_id = now

    def showing_id(self, turn: str | None) -> list[Object]:
        """The waiting decisions of a turn that have a call id. Each is given once."""
        return [decision for request, decision in self._showing_id.pop(turn, []) if request in self._requests]

    def refused(self) -> Iterator[tuple[Request, Object]]:
        """Each refused request that none of the calls, which have all ended, can have been."""
        for request in self._requests:
            refusal = standing_refusal(request.decisions)
            if refusal is None or request.call_id in self._ids_called:
                continue
            asked = request.decisions[0]["timestamp"]
            last_doubt = self._last_uncovered if request.arguments else self._last_call
            if (request.call_id and self._last_without_id < asked) or (
                not request.overlapped and last_doubt < asked
            ):
                yield request, refusal

    def _matching(self, arguments: object, turn: str | None, with_id: tuple[bool, ...]) -> list[Request]:
        """The requests whose arguments all hold in the call, unless they were made for several calls."""
        if not isinstance(arguments, dict):
            return []
        found: list[Request] = []
        for has_id in with_id:
            for names, by_values in self._by_arguments[turn, has_id].items():
                if all(name in arguments for name in names):
                    found += by_values.get(_values(arguments, names), ())
        for request in found:
            self._unindex(request)
        rivals = ["id" if request.call_id else _author(request.decisions[0]) for request in found]
        return found if len(set(rivals)) == len(rivals) else []

    def _place(self, request: Request) -> tuple[_Index, tuple[str, ...], Hashable]:
        names = tuple(sorted(request.arguments))
        shapes = self._by_arguments[request.turn, request.call_id is not None]
        return shapes, names, _values(request.arguments, names)

    def _unindex(self, request: Request) -> None:
        shapes, names, values = self._place(request)
        if request in shapes.get(names, {}).get(values, ()):
            del shapes[names][values][request]
            if not shapes[names][values]:
                del shapes[names][values]
            if not shapes[names]:
                del shapes[names]


def _values(arguments: Object, names: tuple[str, ...]) -> Hashable:
    return jsontext.comparable([arguments[name] for name in names])
