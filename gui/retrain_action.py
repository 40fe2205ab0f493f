"""The action "File → Update with new data", which retrains the project on a newer file."""

from functools import partial

from PySide6.QtWidgets import QWidget

from core.i18n import _
from core.io.loader import READABLE_SUFFIXES, read_table
from core.prediction.retraining import RetrainingResult, retrain_project
from core.progress import Progress
from gui.project_store import ProjectStore
from gui.widgets import dialogs
from gui.widgets.notices import NoticeActions


def retrain_on_new_data(window: QWidget, store: ProjectStore) -> None:
    """Prompt for a table and retrain on it in the background. Opening a project cancels this."""
    title = _("Choose the newer file, which replaces the table")
    if not (path := dialogs.prompt_open_path(window, title, {_("Tables"): READABLE_SUFFIXES})):
        return
    project = store.project

    def run_retraining(progress: Progress) -> tuple[RetrainingResult, str]:
        new_table = read_table(path, progress=progress.make_subrange(0, 0.05))
        result = retrain_project(project, new_table, progress.make_subrange(0.05, 1))
        return result, result.format_headline()

    job = store.run_task(
        _("Training again on {file}…").format(file=path.name),
        run_retraining,
        lambda task_result: _on_retrained(store, *task_result),
    )
    store.project_opened.connect(job.cancel_task)


def _on_retrained(store: ProjectStore, result: RetrainingResult, headline: str) -> None:
    updated_project = result.updated_project
    if store.project is not result.previous_project:
        # Keep the history recorded during retraining, such as a test set access.
        merged_project = updated_project.with_history_from(store.project)
        updated_project = merged_project.with_run(updated_project.required_run).select_model(
            updated_project.selected_name
        )
    store.set_project(updated_project, _("Update with new data"))
    store.navigate_to("summary")
    messages = [headline, *(finding.message for finding in result.findings[:3])]
    actions: NoticeActions = [
        (_("See the columns"), partial(store.navigate_to, "clean")),
        (_("Undo"), store.undo_change),
    ]
    store.show_notification("\n".join(messages), "warning" if result.findings else "good", actions)
