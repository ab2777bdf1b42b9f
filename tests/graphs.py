"""Small execution graphs for tests."""

import json

START = 1_767_225_600_000  # 2026-01-01T00:00:00Z


def node(id, type, at, **data):
    """`at` is in seconds from START, or None for no clock."""
    return {"id": id, "type": type, "data": data} | (
        {} if at is None else {"timestamp": START + round(at * 1000)}
    )


def turn(id="t", at=0, **data):
    return node(id, "turn", at, **data)


def call(id="c", at=2, tool="pay", **data):
    return node(id, "tool_call", at, **{"toolName": tool, "result": "done", **data})


def check(id="p", at=1, verdict="allow", tool="pay", **data):
    return node(id, "policy_check", at, **{"ruleId": "limit", "verdict": verdict, "toolName": tool, **data})


def approval(id="a", at=1, approved=True, tool="pay", **data):
    return node(id, "approval", at, **{"approver": "ana", "approved": approved, "toolName": tool, **data})


def graph(*nodes, run="r1", edges=()):
    """A turn that triggered each node, unless the first node is a turn already."""
    nodes = list(nodes) if nodes and nodes[0]["type"] == "turn" else [turn(), *nodes]
    links = [(nodes[0]["id"], one["id"], "triggered") for one in nodes[1:]] + list(edges)
    return {
        "runId": run,
        "rootId": nodes[0]["id"],
        "nodes": nodes,
        "edges": [{"from": a, "to": b, "type": kind} for a, b, kind in links],
    }


def write(path, *graphs):
    path.write_text("".join(f"{json.dumps(one)}\n" for one in graphs), encoding="utf-8")
    return path
