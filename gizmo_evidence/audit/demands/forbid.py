"""`forbid`: what the rule selects must not happen."""

from gizmo_evidence.audit.demands.base import Judge
from gizmo_evidence.audit.results import Ruling
from gizmo_evidence.graph.model import TOOL_CALL, Node
from gizmo_evidence.policy.model import Forbid


class ForbidJudge(Judge[Forbid]):
    def judge(self, node: Node) -> Ruling:
        happened = "was called" if node.type == TOOL_CALL else "occurred"
        return Ruling("forbidden", f"{happened}, which the policy forbids")
