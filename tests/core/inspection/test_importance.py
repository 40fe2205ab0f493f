import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats.contingency import association, crosstab
from sklearn.inspection import permutation_importance as sklearn_permutation_importance
from sklearn.linear_model import LogisticRegression

from core.errors import CancelledError, UserError
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.metrics import Metric
from core.inspection.associations import ColumnAssociations
from core.inspection.drop_column_importance import evaluate_column_subset
from core.inspection.impurity_importance import compute_impurity_importance, describe_disagreement
from core.inspection.odds_ratios import compute_odds_ratios
from core.inspection.permutation_importance import (
    PermutationImportance,
    compute_permutation_importance,
    compute_score_drops,
    merge_column_groups,
)
from core.progress import Progress
from tests.factories import make_customers, make_project
from tests.inspection_factories import (
    MODEL_NAMES,
    EstimatorAdapter,
    get_correlated_project,
    get_trained_project,
)


def make_sklearn_permutations(row_count, repeat_count):
    """Return the permutations that scikit-learn applies, with shape (repeat_count, row_count).

    scikit-learn shuffles one index array in place and applies it to the already permuted column.
    """
    rng = np.random.RandomState(np.random.RandomState(0).randint(np.iinfo(np.int32).max + 1))
    indices, permutation, permutations = np.arange(row_count), np.arange(row_count), []
    for _repeat in range(repeat_count):
        rng.shuffle(indices)
        permutation = permutation[indices]
        permutations.append(permutation)
    return np.array(permutations)


@pytest.mark.parametrize(
    ("model_name", "class_count", "scoring"),
    [
        *((model_name, 2, "roc_auc") for model_name in MODEL_NAMES),
        ("blend", 3, "roc_auc_ovr"),
        ("boosting", 3, "f1_macro"),
        ("blend", 2, "neg_log_loss"),
    ],
)
def test_score_drops_match_sklearn_for_the_same_permutations(model_name, class_count, scoring):
    predictions = get_trained_project(class_count).required_run[model_name].validation
    predictions = replace(
        predictions, model_subsets=predictions.model_subsets[:1], stored_probabilities=None
    )
    x, indices = (
        predictions.dataset.x[predictions.row_indices],
        np.arange(len(predictions.row_indices)),
    )
    estimator = EstimatorAdapter(predictions.model_subsets[0].model, class_count)
    expected = sklearn_permutation_importance(
        estimator, x, predictions.y_true, scoring=scoring, n_repeats=3, random_state=0
    )
    groups, permutations = (
        [[column] for column in range(x.shape[1])],
        make_sklearn_permutations(len(x), 3),
    )
    score_drops = compute_score_drops(
        predictions, indices, groups, permutations, Metric.from_name(scoring), DecisionRule(1)
    )
    assert score_drops == pytest.approx(expected.importances, abs=1e-9)


def test_rows_are_scored_out_of_fold_and_a_group_is_permuted_jointly():
    predictions = get_trained_project().required_run["forest"].validation
    x, indices = (
        predictions.dataset.x[predictions.row_indices],
        np.arange(len(predictions.row_indices)),
    )
    x_permuted = x.copy()
    x_permuted[:, [1, 2]] = x[::-1, [1, 2]]
    x_by_fold = np.split(x_permuted, [len(predictions.model_subsets[0].row_indices)])
    probabilities = np.vstack(
        [
            model_subset.model.predict_proba(x_fold)
            for model_subset, x_fold in zip(predictions.model_subsets, x_by_fold, strict=True)
        ]
    )
    metric = Metric("neg_brier_score")
    score_drops = compute_score_drops(
        predictions, indices, [[1, 2]], indices[None, ::-1], metric, DecisionRule(1)
    )
    assert score_drops[0, 0] == pytest.approx(
        predictions.compute_score(metric)
        - metric.compute_score(predictions.y_true, probabilities, 1)
    )


def test_importance_is_per_source_column_and_higher_for_grouped_correlated_columns():
    project = get_correlated_project().select_model("logistic")
    assert len(project.dataset.features) == 8
    ungrouped = compute_permutation_importance(
        project.evaluation_predictions, Metric(), project.decision_rule
    )
    assert sorted(ungrouped.names) == ["age", "months", "noise", "plan", "signed", "spend"]
    assert ungrouped.score_drops.shape == (6, 15)
    groups = ColumnAssociations.from_predictions(
        project.final_model_predictions
    ).find_correlated_groups()
    grouped = compute_permutation_importance(
        project.evaluation_predictions, Metric(), project.decision_rule, groups
    )
    assert grouped.names[0] == "age + months"
    assert grouped.means[0] > 1.5 * ungrouped.means[0]


def test_cancel_stops_permutation_importance():
    project, cancel_event = get_trained_project(), threading.Event()
    cancel_event.set()
    with pytest.raises(CancelledError):
        compute_permutation_importance(
            project.evaluation_predictions,
            Metric(),
            project.decision_rule,
            (),
            Progress(cancel_event=cancel_event),
        )


def test_overlapping_column_groups_are_merged():
    assert merge_column_groups("abcde", ["ba", "de", "cb", "az"]) == (("d", "e"), ("a", "b", "c"))


def test_association_is_pearson_for_numbers_and_cramer_for_categories():
    columns = make_customers(500, has_missing=False)
    columns["tier"] = np.where(
        columns["noise"] > 1, "odd", np.where(columns["plan"] == "pro", "a", "b")
    )
    columns["outlay"] = np.where(columns["noise"] > 0, np.nan, columns["spend"] * 2)
    predictions = make_project(columns).train_models().final_model_predictions
    associations = ColumnAssociations.from_predictions(predictions)
    assert associations.strengths[0, 1] == pytest.approx(
        abs(np.corrcoef(columns["age"], columns["spend"])[0, 1]), abs=1e-4
    )
    contingency_table = crosstab(columns["plan"], columns["tier"]).count
    assert associations.strengths[2, 4] == pytest.approx(association(contingency_table), abs=1e-4)
    assert associations.find_most_correlated("spend") == ("outlay", pytest.approx(1, abs=1e-4))
    assert associations.find_most_correlated("age") is None


def test_impurity_importance_is_the_fraction_of_gini_decrease_per_column():
    columns = {"a": [0] * 40 + [1] * 40, "b": [0, 1] * 40, "outcome": ["n"] * 40 + ["n", "y"] * 20}
    param_grids = {"tree": {"max_depth": (2,), "criterion": ("gini",)}}
    split_config = replace(make_project(columns).split_config, test_fraction=0)
    project = make_project(
        columns, split=split_config, param_grids=param_grids, exact_grid_learners=("tree",)
    ).train_models()
    # The first split lowers the Gini impurity from 0.375 to 0.25, and the second to 0.
    importances = compute_impurity_importance(project.result.model, project.dataset.features)
    assert sorted(importances.values()) == pytest.approx([1 / 3, 2 / 3])
    assert (
        compute_impurity_importance(
            get_trained_project().required_run["svm"].model, get_trained_project().dataset.features
        )
        == {}
    )


def test_disagreement_names_the_column_on_which_both_importances_differ():
    score_drops = np.array([[0.2], [0.001]])
    importance = PermutationImportance(
        (("age",), ("noise",)),
        score_drops,
        Metric(),
        get_trained_project().evaluation_predictions,
        10,
    )
    assert describe_disagreement(importance, {"age": 0.6, "noise": 0.4}).startswith(
        "noise has 40% of the imp"
    )
    assert describe_disagreement(importance, {"age": 0.95, "noise": 0.05}) == ""


def test_odds_ratios_match_an_unregularized_fit_in_source_units():
    columns = make_customers(600, has_missing=False)
    project = make_project(
        columns, "logistic", param_grids={"logistic": {"C": (1e6,)}}
    ).train_models()
    row_indices, plans = (
        project.final_model_predictions.row_indices,
        columns["plan"][project.final_model_predictions.row_indices],
    )
    names, counts = np.unique(plans, return_counts=True)
    reference_category = names[counts.argmax()]
    other_categories = [name for name in names if name != reference_category]
    numeric_columns = [columns[name][row_indices] for name in ("age", "spend", "noise")]
    design_matrix = np.column_stack(
        [*numeric_columns, *(plans == name for name in other_categories)]
    )
    reference_model = LogisticRegression(C=1e9, solver="newton-cholesky").fit(
        design_matrix, project.final_model_predictions.y_true
    )
    ratios = {
        odds_ratio.change_label: odds_ratio.ratio
        for odds_ratio in compute_odds_ratios(project.final_model_predictions, 1).ratios
    }
    expected = np.exp(reference_model.coef_[0] * [10, 100, 1, 1, 1, 1])
    change_labels = ["age: 10 more", "spend: 100 more", "noise: 1 more"]
    change_labels += [f"plan: {name}, not {reference_category}" for name in other_categories]
    assert ratios == pytest.approx(dict(zip(change_labels, expected, strict=True)), rel=0.02)
    assert compute_odds_ratios(project.final_model_predictions, 0).ratios[0].ratio == pytest.approx(
        1 / expected[0], rel=0.02
    )


def test_dropping_informative_columns_lowers_the_score_and_dropping_noise_does_not():
    project = get_correlated_project().select_model("logistic")

    def evaluate_subset(columns, keep_columns):
        return evaluate_column_subset(
            project.required_run, project.result, columns, keep_columns, Metric(), project.policy
        )

    assert evaluate_subset(["age", "months"], False).describe_result().endswith("That is worse.")
    assert (
        evaluate_subset(["noise"], False).describe_result().endswith("That is no clear difference.")
    )
    assert evaluate_subset(["noise"], True).score == pytest.approx(0.5, abs=0.1)
    with pytest.raises(UserError, match="no column"):
        evaluate_subset([], True)


def test_lead_within_permutation_noise_is_not_reported():
    def make_importance(*score_drops):
        return PermutationImportance(
            (("a",), ("b",)), np.array(score_drops), Metric("roc_auc"), None, 100
        )

    assert (
        make_importance([0.2, 0.22], [0.1, 0.1])
        .format_headline(True)
        .startswith("The model relies most on a:")
    )
    noisy = make_importance([0.0, 0.08], [0.01, 0.01])
    assert noisy.format_headline(True).startswith("No column clearly leads.")
    assert not describe_disagreement(noisy, {"a": 0.1, "b": 0.9})


def test_many_classes_are_permuted_on_a_smaller_sample(monkeypatch):
    monkeypatch.setattr("core.inspection.permutation_importance._MAX_CELL_COUNT", 8000)
    project = make_project(make_customers(2000, 20), "tree").train_models()
    importance = compute_permutation_importance(
        project.evaluation_predictions, Metric(), project.decision_rule
    )
    # 8,000 cells / 4 columns = 2,000 rows, halved because 20 classes are twice 10.
    assert (importance.row_count, len(project.evaluation_predictions.row_indices)) == (1000, 1600)


def test_top_columns_of_pure_noise_score_no_better_than_random():
    scores = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        columns = {f"x{index}": rng.normal(size=120) for index in range(40)}
        columns["outcome"] = rng.choice(["yes", "no"], 120)
        project = make_project(columns, "logistic", is_nested=False).train_models()
        run, result, metric = project.required_run, project.result, Metric()
        ranking = compute_permutation_importance(result.validation, metric, project.decision_rule)
        arguments = (run, result, ranking.get_top_columns(3), True, metric, project.policy)
        scores.append(
            [
                evaluate_column_subset(*arguments).score,
                evaluate_column_subset(*arguments, ranking=ranking).score,
            ]
        )
    selected_on_held_out_rows, selected_in_folds = np.mean(scores, axis=0)
    assert selected_on_held_out_rows > 0.62
    assert selected_in_folds == pytest.approx(0.5, abs=0.06)
