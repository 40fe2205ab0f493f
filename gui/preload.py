"""Background loading of the heavy libraries while the user is choosing a file."""

import gc
import time
from collections.abc import Callable, Iterator

from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QObject, QTimer

from core.progress import Progress
from gui import jobs, page_registry

_SAMPLE_ROW_COUNT = 60
_TIME_SLICE_SECONDS = 0.02


def start_preload(window: QObject) -> None:
    """Import the libraries, then the pages, then compile the Numba kernels, without blocking."""
    job = jobs.Job(window)

    def start_compilation() -> None:
        # Library objects are never freed, and a full collection would pause to traverse them.
        gc.freeze()
        job.start_task(_compile_kernels, lambda _result: gc.freeze())

    job.start_task(_load_libraries, lambda _result: _load_pages(window, start_compilation))


def _load_libraries(progress: Progress) -> None:
    """Import the data and export modules. Runs on a worker thread."""
    # Other jobs can start between the two groups.
    for import_modules in progress.track_items((_import_data_modules, _import_export_modules)):
        jobs.import_modules_exclusively(import_modules)


def _import_data_modules() -> None:
    import core.data_checks.runner
    import core.io.loader  # noqa: F401


def _import_export_modules() -> None:
    import core.export.registry
    import core.export.report.outline  # noqa: F401


def _compile_kernels(progress: Progress) -> None:
    """Compile the tree traversal kernels by training a tiny project. Runs on a worker thread.

    Only the first launch compiles them; later launches load them from the cache.
    """
    from core.data_checks.runner import make_default_recipe
    from core.inspection.permutation_importance import compute_permutation_importance
    from core.inspection.split_candidates import SplitExplanation
    from core.io.loader import build_table_from_columns
    from core.learners.base import SearchBudget
    from core.project.project import Project
    from core.project.tree_operations import build_project_tree, get_node_split_config
    from core.training.config import TrainingConfig

    table = build_table_from_columns(
        {
            "x": [row % 7 for row in range(_SAMPLE_ROW_COUNT)],
            "kind": ["pqr"[row % 3] for row in range(_SAMPLE_ROW_COUNT)],
            "y": ["a" if row % 7 + row % 4 > 4 else "b" for row in range(_SAMPLE_ROW_COUNT)],
        }
    )
    param_grids = {"forest": {"n_estimators": (4,)}}
    training_config = TrainingConfig(
        model_names=("tree", "forest"),
        search_budget=SearchBudget.QUICK,
        is_nested=False,
        param_grids=param_grids,
    )
    project = Project(
        table, make_default_recipe(table, "y"), training_config=training_config
    ).train_models(progress)
    project = project.select_model("tree")
    SplitExplanation(
        build_project_tree(project, progress=progress), 0, get_node_split_config(project)
    ).describe_choice()
    compute_permutation_importance(
        project.evaluation_predictions,
        training_config.metric,
        project.decision_rule,
        progress=progress,
    )


def _load_pages(window: QObject, on_success: Callable[[], None]) -> None:
    """Import the pages in time slices, then call `on_success`.

    Runs on the main thread, because PySide initializes its classes without a lock.
    """
    timer, steps = QTimer(window, interval=10), _iter_import_steps()

    def run_time_slice() -> None:
        deadline = time.monotonic() + _TIME_SLICE_SECONDS
        for _step in steps:
            if time.monotonic() > deadline:
                return
        timer.stop()
        on_success()

    timer.timeout.connect(run_time_slice)
    timer.start()


def _iter_import_steps() -> Iterator[object]:
    # pyqtgraph would initialize every Qt class at once, which is most of its import time.
    for module in (QtCore, QtGui, QtWidgets):
        for name in dir(module):
            yield getattr(module, name, None)
    import pyqtgraph

    yield pyqtgraph
    for load_page in (
        *page_registry.STEP_LOADERS.values(),
        *page_registry.TAB_LOADERS.values(),
    ):
        yield load_page()
    from gui import results_page

    yield results_page
