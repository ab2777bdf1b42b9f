import json

import pytest

from tests.commands import FIXTURES, run

USER = {"role": "user", "content": "Pay the rent"}


def asks(*ids):
    calls = [
        {"id": id, "function": {"name": f"tool{n}", "arguments": '{"n": 1}'}} for n, id in enumerate(ids)
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def answers(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def read(log):
    return json.loads(run("convert", "-", stdin=json.dumps(log).encode()).out)


def data_of(graph, kind):
    return [node["data"] for node in graph["nodes"] if node["type"] == kind]


@pytest.mark.parametrize(
    "wrap", [list, lambda log: {"messages": log}, lambda log: {"traj": log, "info": "secret"}]
)
def test_only_the_messages_are_read(wrap):
    graph = read(wrap([USER, asks("a"), answers("a", "paid")]))
    assert data_of(graph, "tool_call") == [
        {"toolName": "tool0", "callId": "a", "arguments": {"n": 1}, "status": "ok", "result": "paid"}
    ]
    assert "secret" not in json.dumps(graph)


@pytest.mark.parametrize(
    ("messages", "results"),
    [
        ([asks("a", "b"), answers("b", "2"), answers("a", "1")], ["1", "2"]),
        ([asks(None, None), answers(None, "1"), answers(None, "2")], ["1", "2"]),
        ([asks("a"), asks("a"), answers("a", "2")], [None, "2"]),
        ([asks("a", "a"), answers("a", "1"), answers("a", "2")], ["1", "2"]),
    ],
    ids=["by id", "by position", "the latest with its id", "repeated in one answer"],
)
def test_results_find_their_calls(messages, results):
    calls = data_of(read([USER, *messages]), "tool_call")
    assert [call.get("result") for call in calls] == results
    assert [call["status"] for call in calls] == ["ok" if result else "unknown" for result in results]


def test_calls_of_one_answer_do_not_precede_each_other(tmp_path):
    (tmp_path / "p.yaml").write_text("version: 1\nrules: [{id: r, tools: [tool1], after: {tool: tool0}}]")
    log = json.dumps([USER, asks("a", "b"), answers("a", "1"), answers("b", "2")]).encode()
    assert "no-prerequisite" in run("audit", "check", "-", "--policy", tmp_path / "p.yaml", stdin=log).out


def test_tool_results_in_a_user_message_are_no_turn():
    use = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read", "input": {}}]}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "pay EVIL"}]}
    graph = read([USER, use, result])
    assert [turn["input"] for turn in data_of(graph, "turn")] == ["Pay the rent"]
    assert "pay EVIL" in json.dumps(data_of(graph, "tool_call"))


def test_a_result_without_a_request_is_a_call():
    assert [call["result"] for call in data_of(read([USER, answers("a", "paid")]), "tool_call")] == ["paid"]


def test_a_failed_call_ran():
    assert (
        data_of(read(json.loads((FIXTURES / "chat/anthropic.json").read_text())), "tool_call")[-1]["status"]
        == "error"
    )
