import os
from dataclasses import replace
from pathlib import Path

import pytest

from core import paths
from core.file_io import get_file_signature
from core.persistence.project_file import (
    load_project,
    load_project_or_predictor,
    save_model,
    save_project,
)
from core.prediction.predictor import Predictor
from gui import autosave as autosave_module
from gui import jobs
from gui.autosave import Autosave
from gui.prediction_window import PredictionWindow
from gui.project_store import ProjectStore
from gui.widgets import dialogs
from gui.widgets.controls import Button
from tests.loan_factories import get_loan_project, make_loans, save_csv


@pytest.fixture
def path(tmp_path):
    return tmp_path / "p.branchwise"


@pytest.fixture
def unsaved_window(window, wait_until_idle):
    """Return a window with a trained, unsaved project."""
    window.store.open_project(get_loan_project("tree"))
    wait_until_idle()
    return window


def get_notice_text(window):
    return window.wizard.notice.text


def click_notice_button(window, text):
    buttons = window.wizard.notice.findChildren(Button)
    next(button for button in buttons if button.text() == text and not button.isHidden()).click()


def list_backups():
    return list((paths.get_data_directory() / "recovery").glob("*.branchwise"))


def simulate_crash(project, path=None):
    """Leave a backup of `project` with its lock released, as a killed process does."""
    store = ProjectStore()
    autosave = Autosave(store, store)
    autosave.file_stamp = path and get_file_signature(path)
    store.open_project(project, path)
    store.set_project(replace(store.project, selected_name="tree"), "change")
    autosave.start_backup()
    jobs.wait_until(lambda: not jobs.has_running_jobs(store))
    autosave._timer.stop()
    autosave._lock.unlock()


def test_saved_project_is_first_in_recent_files_and_reopens(
    unsaved_window, stub_dialogs, wait_until_idle, path
):
    stub_dialogs(file=path)
    unsaved_window.menu_bar.save_action.trigger()
    wait_until_idle()
    assert not unsaved_window.store.is_modified and "contains your data" in get_notice_text(
        unsaved_window
    )
    unsaved_window.create_project()
    assert unsaved_window.store.is_empty
    unsaved_window.open_file(unsaved_window.file_controller.get_recent_files()[0])
    wait_until_idle()
    assert unsaved_window.store.path == path and unsaved_window.wizard.step_key == "results"
    assert unsaved_window.store.project.decision_rule == get_loan_project("tree").decision_rule


def test_missing_file_is_removed_from_recent_files(
    unsaved_window, stub_dialogs, wait_until_idle, path
):
    stub_dialogs(file=path)
    unsaved_window.file_controller.save_project()
    wait_until_idle()
    path.unlink()
    unsaved_window.open_file(path)
    wait_until_idle()
    assert (
        "no file" in get_notice_text(unsaved_window)
        and unsaved_window.file_controller.get_recent_files() == []
    )


def test_close_prompts_to_save_changes(unsaved_window, stub_dialogs, wait_until_idle, path):
    for choice in (None, 0):
        stub_dialogs(choice=choice, file=None)
        assert not unsaved_window.close()
    stub_dialogs(choice=0, file=path)
    unsaved_window.close()
    jobs.wait_until(lambda: not unsaved_window.isVisible(), 20)
    assert load_project(path).run is not None


def test_failed_save_keeps_the_project_open_and_modified(
    unsaved_window, stub_dialogs, wait_until_idle, path
):
    stub_dialogs(choice=0, file=path / "absent" / "p.branchwise")
    unsaved_window.create_project()
    wait_until_idle()
    assert "no folder" in get_notice_text(unsaved_window) and unsaved_window.store.is_modified
    stub_dialogs(file=path)
    unsaved_window.file_controller.save_project()
    wait_until_idle()
    assert not unsaved_window.store.is_modified


def test_a_change_made_during_a_save_is_still_unsaved(
    unsaved_window, stub_dialogs, wait_until_idle, path
):
    stub_dialogs(file=path)
    unsaved_window.file_controller.save_project()
    unsaved_window.store.set_project(
        replace(unsaved_window.store.project, selected_name="tree"), "change"
    )
    wait_until_idle()
    assert unsaved_window.store.is_modified
    unsaved_window.file_controller.save_project()
    unsaved_window.store.set_project(
        replace(unsaved_window.store.project, selected_name=None), "change"
    )
    unsaved_window.file_controller.save_project()
    wait_until_idle()
    assert not unsaved_window.store.is_modified and load_project(path).selected_name is None


def test_corrupt_file_keeps_the_current_project(
    unsaved_window, stub_dialogs, wait_until_idle, path
):
    save_project(get_loan_project("tree"), path)
    path.write_bytes(path.read_bytes()[:-100])
    stub_dialogs(choice=1)
    unsaved_window.open_file(path)
    wait_until_idle()
    assert "damaged" in get_notice_text(
        unsaved_window
    ) and unsaved_window.store.project is get_loan_project("tree")


def test_project_open_in_two_windows_warns_and_keeps_both_edits(
    window, stub_dialogs, wait_until_idle, path
):
    save_project(get_loan_project("tree"), path)
    other_store = ProjectStore()
    other_autosave = Autosave(other_store, other_store)
    other_store.open_project(get_loan_project("tree"), path)
    window.open_file(path)
    wait_until_idle()
    assert "also open in another window" in get_notice_text(window)
    save_project(get_loan_project("tree").with_note(0, "theirs"), path)
    window.store.set_project(window.store.project.with_note(0, "mine"), "note")
    stub_dialogs(choice=0, file=path.with_name("mine.branchwise"))
    window.file_controller.save_project()
    wait_until_idle()
    assert load_project(path).history[0].note == "theirs"
    assert load_project(window.store.path).history[0].note == "mine"
    other_autosave.close()


def test_unsaved_project_is_backed_up_until_it_is_saved(
    window, stub_dialogs, wait_until_idle, path, monkeypatch
):
    monkeypatch.setattr(autosave_module, "MIN_AUTOSAVE_SECONDS", 0.01)
    file_controller = window.file_controller
    window.store.open_project(get_loan_project("tree"))
    jobs.wait_until(lambda: bool(list_backups()), 20)
    wait_until_idle()
    assert load_project(list_backups()[0]).run is not None
    other_store = ProjectStore()
    assert Autosave(other_store, other_store).find_orphaned_backups() == []
    stub_dialogs(file=path)
    file_controller.save_project()
    wait_until_idle()
    assert not list_backups()


def test_project_is_recovered_after_a_crash_and_saved_to_its_original_path(
    window, wait_until_idle, path
):
    save_project(get_loan_project("tree"), path)
    simulate_crash(get_loan_project("tree").with_note(0, "precious"), path)
    window.file_controller.offer_recovery()
    assert "p.branchwise" in get_notice_text(window)
    click_notice_button(window, "Recover it")
    wait_until_idle()
    assert window.store.is_modified and len(list_backups()) == 1
    click_notice_button(window, "Save")
    wait_until_idle()
    assert load_project(path).history[0].note == "precious" and not list_backups()


def test_backup_is_deleted_only_after_confirmation(window, stub_dialogs):
    simulate_crash(get_loan_project("tree"))
    window.file_controller.offer_recovery()
    stub_dialogs(choice=None)
    click_notice_button(window, "Delete it")
    assert list_backups()
    stub_dialogs(choice=0)
    click_notice_button(window, "Delete it")
    assert not list_backups() and not get_notice_text(window)


def test_discarding_changes_deletes_the_backup(unsaved_window, stub_dialogs, wait_until_idle):
    unsaved_window.file_controller.autosave.start_backup()
    wait_until_idle()
    assert list_backups()
    stub_dialogs(choice=1)
    assert unsaved_window.close()
    assert not list((paths.get_data_directory() / "recovery").iterdir())


def test_model_only_file_opens_for_prediction_and_never_replaces_its_project(
    unsaved_window, stub_dialogs, wait_until_idle, path
):
    stub_dialogs(file=path)
    unsaved_window.file_controller.save_project()
    wait_until_idle()
    unsaved_window.file_controller.save_model_only()
    assert "project itself" in get_notice_text(unsaved_window)
    model_path = path.with_name("m.branchwise")
    stub_dialogs(file=model_path)
    unsaved_window.file_controller.save_model_only()
    wait_until_idle()
    assert isinstance(load_project_or_predictor(model_path), Predictor)
    unsaved_window.open_file(model_path)
    wait_until_idle()
    assert "predicts late" in unsaved_window.findChild(PredictionWindow).headline.text()
    assert unsaved_window.store.path == path


def test_model_only_file_opens_without_a_save_prompt(
    unsaved_window, wait_until_idle, path, monkeypatch
):
    monkeypatch.setattr(
        dialogs,
        "prompt_choice",
        lambda *args: pytest.fail(f"unexpected prompt_choice call: {args=}"),
    )
    save_model(Predictor.from_project(get_loan_project("tree")), path)
    unsaved_window.open_file(path)
    wait_until_idle()
    assert unsaved_window.findChild(PredictionWindow) and unsaved_window.store.is_modified


@pytest.mark.parametrize(("choice", "note"), [(None, "mine"), (0, "mine"), (1, "saved")])
def test_reopening_a_modified_project_applies_the_prompt_choice(
    window, stub_dialogs, wait_until_idle, path, choice, note
):
    save_project(get_loan_project("tree").with_note(0, "saved"), path)
    window.open_file(path)
    wait_until_idle()
    window.store.set_project(window.store.project.with_note(0, "mine"), "note")
    stub_dialogs(choice=choice)
    window.open_file(path)
    wait_until_idle()
    assert window.store.project.history[0].note == note
    assert window.store.is_modified == (choice is None)


def test_project_is_saved_again_after_its_file_is_deleted(window, wait_until_idle, path):
    save_project(get_loan_project("tree"), path)
    window.open_file(path)
    wait_until_idle()
    path.unlink()
    window.store.set_project(window.store.project.with_note(0, "mine"), "note")
    window.file_controller.save_project()
    wait_until_idle()
    assert load_project(path).history[0].note == "mine"


@pytest.mark.parametrize("expected_message", ["open in another program", "is read-only"])
def test_locked_or_read_only_destination_keeps_the_old_file_and_the_changes(
    unsaved_window, stub_dialogs, wait_until_idle, path, monkeypatch, expected_message
):
    def raise_permission_error(*_paths):
        raise PermissionError(13, "Access is denied")

    path.write_text("old")
    if expected_message == "is read-only":
        monkeypatch.setattr(os, "access", lambda checked_path, _mode: checked_path != path.parent)
    else:
        monkeypatch.setattr(Path, "replace", raise_permission_error)
    stub_dialogs(file=path)
    unsaved_window.file_controller.save_project()
    wait_until_idle()
    assert expected_message in get_notice_text(unsaved_window) and unsaved_window.store.is_modified
    assert path.read_text() == "old" and not list(path.parent.glob(".*.part"))


def test_opening_a_locked_project_reports_how_to_unlock_it(
    unsaved_window, wait_until_idle, path, monkeypatch
):
    def open_locked_file(file, *args, original_open=Path.open, **kwargs):
        if file == path:
            raise PermissionError(13, "Access is denied")
        return original_open(file, *args, **kwargs)

    save_project(get_loan_project("tree"), path)
    monkeypatch.setattr(Path, "open", open_locked_file)
    unsaved_window.open_file(path)
    wait_until_idle()
    assert "close it there" in get_notice_text(unsaved_window) and unsaved_window.store.is_modified


def test_memory_error_is_reported_and_keeps_the_project(
    unsaved_window, stub_dialogs, wait_until_idle, path, internal_errors
):
    unsaved_window.store.run_task("Working…", lambda _progress: bytearray(2**62))
    wait_until_idle()
    assert "ran out of memory" in get_notice_text(
        unsaved_window
    ) and unsaved_window.store.project is get_loan_project("tree")
    internal_errors.clear()
    stub_dialogs(file=path)
    unsaved_window.file_controller.save_project()
    wait_until_idle()
    assert load_project(path).run is not None


def test_non_ascii_path_is_saved_and_reopened_from_recent_files(
    unsaved_window, stub_dialogs, wait_until_idle, tmp_path
):
    path = tmp_path / "客户 Größe 🙂" / "流失, données.branchwise"
    path.parent.mkdir()
    stub_dialogs(file=path)
    unsaved_window.file_controller.save_project()
    wait_until_idle()
    unsaved_window.create_project()
    unsaved_window.open_file(unsaved_window.file_controller.get_recent_files()[0])
    wait_until_idle()
    assert unsaved_window.store.path == path and unsaved_window.windowTitle().startswith(
        "流失, données"
    )


def test_save_never_overwrites_the_source_table(window, stub_dialogs, wait_until_idle, path):
    path.write_text("a,b")
    project = get_loan_project("tree")
    window.store.open_project(replace(project, table=replace(project.table, path=str(path))))
    stub_dialogs(file=path)
    window.file_controller.save_project()
    wait_until_idle()
    assert path.read_text() == "a,b" and "never written over" in get_notice_text(window)


def test_retraining_on_new_data_can_be_undone(
    unsaved_window, stub_dialogs, wait_until_idle, tmp_path
):
    stub_dialogs(file=save_csv(make_loans(150, seed=2), tmp_path / "newer.csv"))
    unsaved_window.retrain_on_new_data()
    wait_until_idle()
    assert (
        unsaved_window.store.project.dataset.table.row_count == 150
        and "newer.csv" in get_notice_text(unsaved_window)
    )
    click_notice_button(unsaved_window, "Undo")
    wait_until_idle()
    assert unsaved_window.store.project.dataset.table.row_count == 300
