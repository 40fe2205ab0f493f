from dataclasses import replace
from pathlib import Path

from core.evaluation.decision_rule import DecisionPolicy
from core.io.loader import build_table_from_columns
from core.project.project import Project
from core.project.run_history import TestSetAccess
from gui.project_store import ProjectStore


def make_store():
    store = ProjectStore()
    store.open_project(
        Project(build_table_from_columns({"a": [1, 2], "y": ["x", "z"]})), Path("p.branchwise")
    )
    return store


def set_false_negative_cost(store, value, **options):
    store.set_project(
        store.project.with_policy(DecisionPolicy(false_negative_cost=value)),
        "Change a cost",
        **options,
    )


def test_undo_and_redo_restore_changes_and_a_new_change_clears_redo():
    store = make_store()
    set_false_negative_cost(store, 2)
    set_false_negative_cost(store, 3)
    store.undo_change()
    assert (store.project.policy.false_negative_cost, store.redo_text) == (2, "Change a cost")
    store.redo_change()
    assert store.project.policy.false_negative_cost == 3
    store.undo_change()
    set_false_negative_cost(store, 4)
    assert not store.redo_text


def test_merged_changes_are_undone_in_one_step():
    store = make_store()
    for value in range(2, 30):
        set_false_negative_cost(store, value, merge=True)
    assert store.is_modified
    store.undo_change()
    assert store.project.policy.false_negative_cost == 1
    assert not store.undo_text
    assert not store.is_modified


def test_setting_an_equal_project_is_a_no_op():
    store = make_store()
    set_false_negative_cost(store, 1)
    assert not store.is_modified
    assert not store.undo_text


def test_undo_keeps_test_set_accesses():
    store = make_store()
    set_false_negative_cost(store, 2)
    access = TestSetAccess("2024-04-03T10:00:00+00:00", 0, "tree", 0.5)
    store.set_project(replace(store.project, test_accesses=(access,)))
    store.undo_change()
    assert store.project.policy.false_negative_cost == 1
    assert store.project.test_accesses == (access,)


def test_opening_a_project_clears_undo_history():
    store = make_store()
    set_false_negative_cost(store, 2)
    store.open_project(None)
    assert store.is_empty
    assert not (store.undo_text or store.is_modified or store.path)
