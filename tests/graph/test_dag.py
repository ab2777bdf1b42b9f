import pytest

from tests.commands import run
from tests.graphs import call, check, graph, write

SOUND = graph(check(), call())


def problems(tmp_path, *graphs):
    done = run("validate", write(tmp_path / "t.jsonl", *graphs), "--format", "json")
    assert done.code == (3 if done.json["findings"] else 0)
    return {finding["reason"]: finding["message"] for finding in done.json["findings"]}


def test_validate_applies_no_rule(tmp_path):
    assert problems(tmp_path, graph(call())) == {}


@pytest.mark.parametrize(
    ("damaged", "reason", "named"),
    [
        (
            graph(check(), call(), edges=[("p", "c", "triggered"), ("c", "p", "produced")]),
            "cycle",
            "p -> c -> p",
        ),
        (graph(call(), edges=[("c", "c", "triggered")]), "cycle", "c -> c"),
        (graph(call(), edges=[("t", "c", "required")]), "cycle", "t -> c -> t"),
        (graph(call(), edges=[("c", "gone", "required")]), "dangling-edge", "gone"),
        (graph(call(), call(tool="other")), "duplicate-id", "the id c"),
        (graph(call(), edges=[("t", "c", "likes")]), "unknown-type", "likes"),
        (SOUND | {"rootId": "gone"}, "missing-root", "gone"),
        (SOUND | {"incomplete": True}, "lost-records", "lost"),
    ],
)
def test_a_problem_is_named(tmp_path, damaged, reason, named):
    found = problems(tmp_path, damaged)
    assert list(found) == [reason]
    assert named in found[reason]


def test_a_guard_inside_its_call_is_no_cycle(tmp_path):
    assert (
        problems(tmp_path, graph(check(), call(), edges=[("c", "p", "triggered"), ("c", "p", "required")]))
        == {}
    )


def test_a_node_delivered_twice_counts_once(tmp_path):
    done = run("validate", write(tmp_path / "t.jsonl", graph(call(), call())), "--format", "json")
    assert (done.code, done.json["summary"]["nodes"]["tool_call"]) == (0, 1)


def test_a_node_that_no_edge_reaches_is_audited(tmp_path):
    done = run(
        "audit", "check", write(tmp_path / "t.jsonl", graph(call()) | {"edges": []}), "--format", "json"
    )
    assert [finding["reason"] for finding in done.json["findings"]] == ["missing"]
