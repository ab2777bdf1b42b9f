"""Synthetic Veridex records: the events and nodes of a run, in the order its runtime writes them.

`python -m tests.readers.veridex_runtime` writes them to fixtures/veridex/.
"""

import json
from copy import deepcopy

from tests.shared import ROOT

T0 = 1_780_000_000_000
TRANSFER = ("tc_1", "transfer_funds", {"to": "ACC-2", "amount": 500})
SECOND = ("tc_2", "transfer_funds", {"to": "ACC-3", "amount": 70})
APPROVER = "ana@bank.example"
CANARY = "CANARY-SECRET"


class Runtime:
    """Each method appends what the runtime would, and returns the runtime. `tick` 0 stops the clock."""

    def __init__(self, name="1", tick=1):
        self.id, self.tick, self.now, self.count = f"run_{name}_{T0}", tick, T0, 0
        self.events, self.nodes, self.edges, self.receipts = [], [], [], {}
        self.turns, self.decisions, self.calls = [], [], []
        self.turn, self.previous, self.state, self.turn_start = None, None, "running", 0
        self.node("actor", "proposal", None, ("agent", "treasury"), input="Move $500 to ACC-2")
        self.event("bootstrap_report_generated", report={"activePolicyCount": 0})
        self.event("run_started", input="Move $500 to ACC-2").hook("beforeRun")

    def _stamp(self, prefix, in_turn=True):
        self.now += self.tick
        self.count += 1
        turn = {"turnIndex": self.turn} if in_turn and self.turn is not None else {}
        return {"id": f"{prefix}_{self.count}", "runId": self.id, "timestamp": self.now, **turn}

    def event(self, kind, /, in_turn=True, **data):
        self.events.append({"type": kind, **self._stamp("evt", in_turn), "agentId": "treasury", "data": data})
        return self

    def hook(self, phase):
        return self.event("hook_executed", hookName=phase, phase=phase, durationMs=0)

    def node(self, kind, phase, relation, actor, status="success", top=None, **metadata):
        node = {"kind": kind, "phase": phase, **self._stamp("xnode", phase not in ("completion", "evidence"))}
        node |= {"status": status, "summary": kind, "metadata": metadata}
        self.nodes.append(
            node | {"actor": dict(zip(("type", "id", "label"), actor, strict=False))} | (top or {})
        )
        if self.previous:
            edge = {"from": self.previous, "to": node["id"], "relation": relation}
            self.edges.append({"id": f"xedge_{self.count}", "runId": self.id, "timestamp": self.now, **edge})
        self.previous = node["id"]
        return self

    def model(self, *calls):
        self.turn, self.calls, self.turn_start = len(self.turns), calls, len(self.events)
        kind = "tool_call" if calls else "final_answer"
        self.event("model_call_started", provider="acme", model="acme-1").event("token_streamed", token="Ok")
        self.event("model_call_completed", usage={"totalTokens": 40}, finishReason="stop")
        listed = {"toolCalls": [{"id": call[0], "name": call[1]} for call in calls]} if calls else {}
        top = {"proposalType": kind}
        self.node("proposal", "proposal", "triggered", ("model", "acme-1", "acme"), top=top, **listed)
        self.event("proposal_created", proposalType=kind, summary=kind)
        self.node("proposal", "validation", "validated_by", ("system", "runtime-validator"), top=top)
        self.event("proposal_validated", proposalType=kind, accepted=True)
        proposal = {"type": kind, "toolCalls": [_tool_call(call) for call in calls]}
        self.turns.append({"index": self.turn, "input": CANARY, "proposal": proposal, "approved": True})
        return self._store(None)

    def _store(self, result):
        self.turns[-1]["result"] = result
        if self.state == "running":
            self.turns[-1]["events"] = self.events[self.turn_start :]
        return self

    def propose(self, *calls):
        self.calls = calls or self.calls
        for _, name, arguments in self.calls:
            self.event("tool_proposed", toolName=name, arguments=arguments, safetyClass="financial")
        return self

    def ask(self, *calls):
        return self.model(*calls or [TRANSFER]).propose()

    def evaluate(self, verdict, reasons=(), node=True, **rules):
        said = {"verdict": verdict, "riskScore": 0 if verdict == "pass" else 1, "reasons": list(reasons)}
        checks = [{"ruleId": rule, "verdict": word} for rule, word in rules.items()]
        self.decisions.append({**said, "checks": checks})
        self.event("policy_evaluated", **said)
        if node:
            status = "blocked" if verdict == "block" else "success"
            self.node(
                "policy_decision", "policy", "validated_by", ("system", "policy-engine"), status, **said
            )
        return self._store({"blocked": True}) if verdict == "block" else self

    def resolve(self, approved=True, approver=APPROVER, node=True):
        self.event("approval_resolved", requestId="apr_1", approved=approved, approver=approver)
        if node:
            status = "success" if approved else "blocked"
            self.node(
                "approval", "approval", "approved_by", ("operator", approver), status, requestId="apr_1"
            )
        return self

    def execute(self, *calls, refused=(), failing=(), output="done"):
        results = []
        for call in calls or self.calls:
            self.hook("beforeToolExecute")
            success = call not in refused and call not in failing
            if call not in refused:
                self._invoke(call, success)
            result = {"success": success, "llmOutput": output if success else ""}
            results.append({"toolCall": _tool_call(call), "result": result, "durationMs": int(success)})
        for entry in results:
            name, success = entry["toolCall"]["name"], entry["result"]["success"]
            self.event("tool_executed", toolName=name, success=success, durationMs=entry["durationMs"])
        self._store(results)
        self.state = "running"
        return self

    def _invoke(self, call, success):
        key, top = f"{self.id}:{self.turn}:{call[0]}:{call[1]}", {"capabilityName": call[1]}
        status = "skipped" if key in self.receipts else "recorded" if success else "failed"
        self.event("capability_invoked", **top, idempotencyKey=key)
        started = "skipped" if status == "skipped" else "pending"
        self.node("capability", "execution", "invoked", ("tool", call[1]), started, top, idempotencyKey=key)
        ended = {"recorded": "success", "failed": "failure"}.get(status, status)
        self.node(
            "side_effect_receipt", "receipt", "recorded_as", ("system", "a"), ended, top, idempotencyKey=key
        )
        self.event("side_effect_receipt_recorded", **top, idempotencyKey=key, status=status)
        self.receipts[key] = {**top, "turnIndex": self.turn, "idempotencyKey": key, "status": status}
        self.receipts[key]["metadata"] = {"durationMs": int(success)}

    def pause(self):
        self.event("approval_requested", action="tool_call", reason="large amount")
        self.node(
            "approval", "approval", "approved_by", ("system", "approval-manager"), "pending", mode="human"
        )
        self._store({"blocked": True, "waitingForApproval": True})
        return self.event("run_checkpointed", state="waiting_for_approval")._close("waiting_for_approval")

    def new_process(self):
        self.events, self.previous = [], None
        return self

    def resume(self, *calls):
        return self.propose(*calls).evaluate("escalate").resolve().execute().resolve(node=False)

    def answer(self):
        self.model().event(
            "run_completed", False, state="completed", output="Sent.", turnCount=len(self.turns)
        )
        return self._close("completed")

    def fail(self):
        self.event("run_completed", False, state="failed").event("run_failed", error="blocked")
        return self._close("failed")

    def _close(self, state):
        self.state, status = state, "failure" if state == "failed" else "success"
        self.node("completion", "completion", "follows", ("system", "a"), status, {"summary": f"Run {state}"})
        self.node("evidence_bundle", "evidence", "recorded_as", ("system", "audit-emitter"), bundleId="b")
        return self.event("evidence_bundle_recorded", False, bundleId="b")

    def graph(self):
        receipts = list(self.receipts.values())
        return deepcopy({"runId": self.id, "nodes": self.nodes, "edges": self.edges, "receipts": receipts})

    def stored(self):
        run = {"id": self.id, "agentId": "treasury", "state": self.state, "input": "Move $500 to ACC-2"}
        return deepcopy({"run": run | {"turns": self.turns, "policyDecisions": self.decisions}})

    def result(self):
        return self.stored() | {"events": deepcopy(self.events), "executionGraph": self.graph()}

    def trace(self):
        record = {"id": f"trace_{self.id}", "runId": self.id, "agentId": "treasury", "tenantId": "bank"}
        return record | {"state": self.state, "turnCount": len(self.turns), "events": deepcopy(self.events)}


def _tool_call(call):
    return dict(zip(("id", "name", "arguments"), call, strict=True))


def paused(runtime):
    return runtime.ask().evaluate("escalate").pause()


SCENARIOS = {
    "allow": lambda r: r.ask().evaluate("pass").execute().answer(),
    "deny": lambda r: r.ask().evaluate("block").fail(),
    "escalate-approve": lambda r: paused(r).resume().answer(),
    "escalate-reject": lambda r: paused(r).resolve(False, node=False).fail(),
    "escalate-auto": lambda r: (
        r.ask().evaluate("escalate").resolve(True, "system:auto_allow").execute().answer()
    ),
    "ran-despite-block": lambda r: r.ask().evaluate("block").execute().answer(),
    "two-calls": lambda r: r.ask(TRANSFER, SECOND).evaluate("pass").execute().answer(),
    "resumed-elsewhere": lambda r: paused(r).new_process().resume().answer(),
    "second-turn-unchecked": lambda r: r.ask().evaluate("pass").execute().ask().execute().answer(),
    "paused": paused,
}


def fixtures():
    runs = {name: play(Runtime(str(number))) for number, (name, play) in enumerate(SCENARIOS.items(), 1)}
    return {f"{name}.json": run.result() for name, run in runs.items()} | {
        "trace-record.json": SCENARIOS["escalate-approve"](Runtime("11")).trace(),
        "runtime-graph.json": SCENARIOS["resumed-elsewhere"](Runtime("12")).graph(),
    }


def one_step_a_line(value):
    text = json.dumps(value, separators=(",", ":"))
    for opening in ("[{", ",{"):
        for key in ('"type":', '"kind":', '"id":"xedge', '"index":'):
            text = text.replace(opening + key, f"{opening[0]}\n  {{{key}")
    return text + "\n"


if __name__ == "__main__":
    for file_name, content in fixtures().items():
        (ROOT / "fixtures" / "veridex" / file_name).write_text(one_step_a_line(content), encoding="utf-8")
