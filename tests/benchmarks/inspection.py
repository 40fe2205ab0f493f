"""Benchmarks of forest inspection, against `sklearn.inspection` with every CPU core."""

import os
from dataclasses import replace

import numpy as np
from sklearn import inspection
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from core.evaluation.decision_rule import DecisionRule
from core.evaluation.metrics import Metric
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.inspection.partial_dependence import compute_partial_dependence
from core.inspection.permutation_importance import REPEAT_COUNT, compute_permutation_importance
from core.inspection.reason_codes import compute_reason_codes
from core.inspection.shapley import make_synthetic_background
from core.learners.sklearn_conversion import convert_sklearn_trees, extract_tree_arrays
from core.learners.training_data import TrainingData
from core.models.model import Model
from tests.benchmarks.timing import compare_with_baseline, print_header, print_row, time_function
from tests.factories import make_project

ROW_COUNT, FEATURE_COUNT, TREE_COUNT, VALIDATION_ROW_COUNT = 8000, 18, 400, 2000


def benchmark_inspection(_directory, _shape_names):
    print_header(
        f"Explaining {VALIDATION_ROW_COUNT:,} held-out rows of {ROW_COUNT:,} × {FEATURE_COUNT}"
        f" with {TREE_COUNT} trees"
    )
    _benchmark_forest_inspection()
    _benchmark_threshold_drag()


def _benchmark_forest_inspection():
    x, y = make_classification(
        ROW_COUNT, FEATURE_COUNT, n_informative=8, flip_y=0.1, random_state=0
    )
    dataset = make_project(
        {**{f"x{index}": values for index, values in enumerate(x.T)}, "outcome": y}
    ).prepare_data()[0]
    x = dataset.x
    train_indices = np.arange(VALIDATION_ROW_COUNT, ROW_COUNT)
    validation_indices = np.arange(VALIDATION_ROW_COUNT)
    forest = RandomForestClassifier(TREE_COUNT, n_jobs=-1, random_state=0).fit(
        x[train_indices], y[train_indices]
    )
    # A second fit on ranks is convertible, and has the same splits on the training rows.
    ranked = TrainingData(dataset.features, x[train_indices], y[train_indices], 2).ranked
    rank_forest = RandomForestClassifier(TREE_COUNT, n_jobs=-1, random_state=0).fit(
        ranked.ranks, y[train_indices]
    )
    ensemble = convert_sklearn_trees(
        [extract_tree_arrays(estimator.tree_) for estimator in rank_forest], ranked
    )
    model = Model(replace(ensemble, scale=1 / TREE_COUNT))
    predictions = PredictionSet(
        dataset, DataSubset.VALIDATION, (ModelSubset(model, validation_indices),)
    )

    top_feature_index = int(forest.feature_importances_.argmax())
    grid = {
        top_feature_index: compute_partial_dependence(predictions, top_feature_index, 1).grid.values
    }
    actual, expected = compare_with_baseline(
        "Partial dependence with ICE",
        lambda: compute_partial_dependence(predictions, top_feature_index, 1),
        lambda: inspection.partial_dependence(
            forest, x[validation_indices], [top_feature_index], custom_values=grid, kind="both"
        ),
    )
    assert np.abs(actual.average - expected.average[0]).max() < 0.005
    actual, expected = compare_with_baseline(
        "Permutation importance",
        lambda: compute_permutation_importance(predictions, Metric(), DecisionRule(1)),
        lambda: inspection.permutation_importance(
            forest,
            x[validation_indices],
            y[validation_indices],
            scoring="roc_auc",
            n_repeats=REPEAT_COUNT,
            random_state=0,
        ),
    )
    assert np.abs(np.sort(actual.means) - np.sort(expected.importances_mean)).max() < 0.005

    background = make_synthetic_background(model, dataset.features, x[train_indices])
    _reason_codes, timing = time_function(
        lambda: compute_reason_codes(
            model, dataset.features, x[validation_indices], background, y[validation_indices]
        ),
        3,
    )
    print_row("Three reasons for each row", timing)


def _benchmark_threshold_drag():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from gui import jobs, theme
    from gui.app import Application
    from gui.main_window import MainWindow
    from tests.inspection_factories import get_correlated_project, make_predictions

    rng, project = np.random.default_rng(0), get_correlated_project()
    probabilities = rng.beta(1, 3, 1_000_000)
    predictions = make_predictions(
        (rng.random(len(probabilities)) < probabilities).astype(int), probabilities
    )
    application = Application.instance() or Application()
    theme.apply_theme(theme.LIGHT)
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    window.store.open_project(project.with_result(replace(project.result, validation=predictions)))
    window.store.navigate_to("threshold")
    jobs.wait_until(lambda: not jobs.has_running_jobs() and window.wizard.current_page.is_idle, 120)
    thresholds = iter(np.linspace(0.1, 0.9, 81).round(2).tolist())

    def move_threshold():
        window.wizard.current_page.chart.threshold_moved.emit(next(thresholds))
        application.processEvents()

    milliseconds = 1000 * time_function(move_threshold, 81)[1].seconds
    print(f"\nMoving the threshold at a million rows redraws the window in {milliseconds:.1f} ms.")
    jobs.cancel_all_tasks(60)
    window.hide()
