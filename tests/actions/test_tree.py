import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from gizmo_evidence.actions import (
    ActionTree,
    get_action_id,
    get_execution_id,
    get_parent_action_id,
    is_streaming_action,
    is_streaming_delta,
    is_terminal_execution,
    render_tree,
    select_action_tree,
    select_action_tree_state,
    select_actions,
    select_root_ids,
)

STARTED = "RUNTIME_EXECUTION_STARTED"


def action(name, parent=None, kind=None):
    return {"type": kind or name.upper(), "meta": {"actionId": name, "parentActionId": parent}}


def filled(*actions, **options):
    tree = ActionTree(**options)
    for one in actions:
        tree.dispatch(one)
    return tree


def losses(tree):
    state = select_action_tree_state(tree)
    return {cause: count for cause, count in state["dropped"].items() if count}, state["incomplete"]


def test_selectors_agree_on_a_tree_and_its_dump():
    tree = filled(action("z"), action("b", "z"), action("a", "z"), action("other"))
    for state in (tree, json.loads(json.dumps(tree.dump(), sort_keys=True)), tree.dump()["actionTree"]):
        assert list(select_actions(state)) == ["z", "b", "a", "other"]
        assert select_root_ids(state) == ["z", "other"]
        assert render_tree(select_action_tree(state)) == "Z\n├── B\n└── A\nOTHER"
    assert losses(tree) == ({}, False)


def test_a_state_without_a_tree_is_refused():
    with pytest.raises(ValueError, match="no action tree"):
        select_actions({"agent": {}})


def test_tap_sanitises_a_copy_and_cannot_move_it():
    def tap(seen):
        seen["payload"].clear()
        return {"type": seen["type"]}

    original = action("b", "a") | {"payload": {"secret": 1}}
    assert select_actions(filled(original, tap=tap)) == {"b": action("b", "a")}
    assert original["payload"] == {"secret": 1}


def test_what_tap_drops_is_counted():
    tree = ActionTree(tap=lambda _: None)
    assert tree.dispatch({"type": "AGENT_MODEL_STREAM_DELTA"}) is None
    assert losses(tree) == ({"streaming": 1}, False)
    tree.dispatch({"type": "POLICY_CHECK"})
    assert losses(tree) == ({"streaming": 1, "tap": 1}, True)


@pytest.mark.parametrize("seed", range(20))
def test_max_actions_agrees_with_the_obvious_way(seed):
    chance = random.Random(seed)
    limit = chance.randint(1, 12)
    tree, parents = ActionTree(max_actions=limit), {}
    for number in range(150):
        # Parents may be gone, still to come, or the action itself.
        parents[str(number)] = chance.choice([None, str(number + chance.randint(-8, 2))])
        tree.dispatch(action(str(number), parents[str(number)]))
        doomed = {next(iter(parents))} if len(parents) > limit else set()
        while doomed:
            parents = {name: parent for name, parent in parents.items() if name not in doomed}
            doomed = {name for name, parent in parents.items() if parent in doomed}
        assert list(select_actions(tree)) == list(parents)
    assert losses(tree) == ({"maxActions": 150 - len(tree)}, True)


def test_reset_is_off_by_default():
    actions = action("a", kind=STARTED), action("b", "a"), action("c", kind=STARTED)
    assert len(filled(*actions)) == 3
    tree = filled(*actions, reset_on_execution_started=True)
    assert (list(select_actions(tree)), losses(tree)) == (["c"], ({"reset": 2}, True))
    assert select_action_tree(tree)[0]["incomplete"] is True


def test_listeners_hear_stored_actions_until_they_leave():
    tree, heard = ActionTree(tap=lambda seen: None if seen["type"] == "B" else seen), []
    unsubscribe = tree.subscribe(lambda seen: heard.append((seen["type"], len(select_actions(tree)))))
    tree.dispatch(action("a"))
    tree.dispatch(action("b"))
    unsubscribe()
    unsubscribe()
    tree.dispatch(action("c"))
    assert heard == [("A", 1)]


def test_bad_input():
    with pytest.raises(ValueError, match="at least 1"):
        ActionTree(max_actions=0)
    with pytest.raises(ValueError, match="needs a `type`"):
        filled({"payload": 1})
    with pytest.raises(ValueError, match="is taken"):
        filled(action("a"), action("a"))


def test_threads_get_distinct_ids():
    tree = filled(action("action-1"), max_actions=50)
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(tree.dispatch, [{"type": "A"}] * 1000))
    assert len(ids - {"action-1"}) == 1000 and losses(tree) == ({"maxActions": 951}, True)


def test_orphans_and_loops_are_shown_once():
    tree = filled(action("a", "b"), action("b", "a"), action("c", "gone"))
    assert render_tree(select_action_tree(tree)) == "C\nA\n└── B"


def test_ignored_actions_give_way_to_their_children():
    nodes = select_action_tree(filled(action("a"), action("b", "a"), action("c", "b"), action("d", "a")))
    assert render_tree(nodes) == "A\n├── B\n│   └── C\n└── D"
    assert render_tree(nodes, ignore_actions=["b"]) == "A\n├── C\n└── D"
    assert render_tree(nodes, ignore_actions=["A", "B"]) == "C\nD"


def test_a_type_cannot_drive_the_terminal():
    assert render_tree([{"type": "A\n\x1b[2J"}]) == "A\\n\\x1b[2J"


def test_depth_needs_no_recursion():
    tree = filled(*(action(str(n), str(n - 1)) for n in range(3000)), max_actions=3000)
    assert render_tree(select_action_tree(tree)).count("\n") == 2999
    tree.dispatch(action("last"))
    assert len(tree) == 1


@pytest.mark.parametrize(
    ("kind", "answers"),
    [
        ("AGENT_MODEL_STREAM_DELTA", (True, True, False)),
        ("AGENT_MODEL_STREAM_STARTED", (False, True, False)),
        ("AGENT_MODEL_REQUESTED", (False, False, False)),
        (STARTED, (False, False, False)),
        ("runtime_execution_aborted", (False, False, True)),
        (None, (False, False, False)),
    ],
)
def test_predicates(kind, answers):
    predicates = is_streaming_delta, is_streaming_action, is_terminal_execution
    assert tuple(predicate({"type": kind}) for predicate in predicates) == answers


def test_accessors_prefer_meta():
    accessors = get_action_id, get_parent_action_id, get_execution_id
    top = {"id": 1, "parentId": 0, "executionId": "e"}
    meta = {"actionId": "a", "parentActionId": "p", "executionId": "x"}
    assert [get(top) for get in accessors] == ["1", "0", "e"]
    assert [get(top | {"meta": meta}) for get in accessors] == ["a", "p", "x"]
    assert [get({"meta": 3}) for get in accessors] == [None] * 3
