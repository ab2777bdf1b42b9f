"""Gizmo's action tree in Python. Unlike Gizmo's, it counts what it drops and says so in its dump."""

from gizmo_evidence.actions.action import (
    get_action_id,
    get_execution_id,
    get_parent_action_id,
    is_streaming_action,
    is_streaming_delta,
    is_terminal_execution,
)
from gizmo_evidence.actions.render import render_tree
from gizmo_evidence.actions.selectors import (
    select_action_tree,
    select_action_tree_state,
    select_actions,
    select_root_ids,
)
from gizmo_evidence.actions.tree import ActionTree

__all__ = [
    "ActionTree",
    "get_action_id",
    "get_execution_id",
    "get_parent_action_id",
    "is_streaming_action",
    "is_streaming_delta",
    "is_terminal_execution",
    "render_tree",
    "select_action_tree",
    "select_action_tree_state",
    "select_actions",
    "select_root_ids",
]
