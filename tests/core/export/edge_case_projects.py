"""Small random projects with edge-case names and values, and every preprocessing step."""

from dataclasses import replace
from functools import cache

import numpy as np
from hypothesis import strategies as st

from core.evaluation.decision_rule import DecisionRule
from core.export.context import ExportContext
from core.io.loader import build_table_from_columns
from core.io.options import ReadOptions
from core.io.table import ColumnType, normalize_text
from core.learners.base import SearchBudget
from core.models.model import Model
from core.models.tree.ensemble import LEAF, NODE, TreeEnsemble
from core.prediction.predictor import Predictor
from core.preprocessing import column_steps as steps
from core.preprocessing.features import ImputationStrategy
from core.preprocessing.recipe import Recipe
from core.preprocessing.transforms import DATE_PARTS
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from core.training.config import CalibrationMethod, TrainingConfig

ROW_COUNT = 160
NAMES = ('select "x"', "年龄 [y]", "it's <b> `z`", "a--b /* ?", "Größe\\ %s {0}")
CATEGORIES = (
    *('O\'Neil \\ "B"', "<18 & ≥65", "基础", "École  normale", "ecole normale", "ΟΔΟΣ", "a*", "ab"),
    *("Съешь ещё этих мягких французских булок", "=SORT(A1) _x0041_", "x\n'; --", "${a} $(b) 🙂"),
)
CLASSES = ('b "left"', "A's 是", "ward 10", "ward 2\\")

_CHARACTERS = st.one_of(
    st.sampled_from("'\"`\\[]{}()%$*?~=;,-#_ \n\téÉßΣς是🙂"),
    st.characters(categories=("Lu", "Ll", "Nd", "P", "S"), max_codepoint=0x4FF),
)
_TEXTS = st.text(_CHARACTERS, max_size=7).map(lambda text: f"q{text}q")


def draw_distinct_texts(size):
    return st.lists(_TEXTS, min_size=size, max_size=size, unique_by=normalize_text).map(tuple)


def make_columns(seed, names, categories, classes):
    rng = np.random.default_rng(seed)

    def mask_randomly(values):
        return [None if rng.random() < 0.12 else value for value in values]

    def format_timestamps(days):
        return [str(np.datetime64(int(day * 86_400), "s")).replace("T", " ") for day in days]

    category_codes, latent_values = (
        rng.integers(len(categories), size=ROW_COUNT),
        rng.normal(size=(4, ROW_COUNT)),
    )
    start_days, grade_codes = rng.uniform(-900, 900, ROW_COUNT), rng.integers(4, size=ROW_COUNT)
    columns = {
        names[0]: mask_randomly(
            np.where(rng.random(ROW_COUNT) < 0.1, -999, latent_values[0].round(2))
        ),
        names[1]: mask_randomly(
            [
                categories[code] if code % 3 else f" {categories[code].lower()}"
                for code in category_codes
            ]
        ),
        names[2]: mask_randomly(1e-9 * latent_values[1]),
        names[3]: mask_randomly(1.7e9 + (3 * latent_values[2]).round() / 2),
        names[4]: mask_randomly([f"${1500 * abs(value):,.2f}" for value in latent_values[3]]),
        "grade": mask_randomly([("1", "2.5", "10", "unknown")[code] for code in grade_codes]),
        "post code": mask_randomly(
            [("00123", "04500", "99001")[code % 3] for code in category_codes + grade_codes]
        ),
        "member": mask_randomly(latent_values[2] > latent_values[3]),
        "plan": mask_randomly(
            [("basic", "Plus", "pro", "gone")[code] for code in rng.integers(4, size=ROW_COUNT)]
        ),
        "joined": mask_randomly(format_timestamps(start_days)),
        "left": mask_randomly(
            format_timestamps(np.floor(start_days) + rng.integers(60, size=ROW_COUNT))
        ),
    }
    signal = (
        latent_values.T @ rng.normal(size=4)
        + rng.normal(size=len(categories))[category_codes]
        + start_days / 900
    )
    signal += rng.normal(size=ROW_COUNT) + np.array([cell is None for cell in columns["plan"]])
    columns["outcome"] = [
        classes[code] for code in signal.argsort().argsort() * len(classes) // ROW_COUNT
    ]
    return columns


@cache
def _get_table(*args):
    return build_table_from_columns(
        make_columns(*args), options=ReadOptions(kinds={"grade": ColumnType.CATEGORY})
    )


def get_project(
    model_name,
    seed=0,
    calibration=CalibrationMethod.AUTOMATIC,
    names=NAMES,
    categories=CATEGORIES,
    classes=CLASSES[:2],
):
    return _get_trained_project(
        model_name, calibration, _get_table(seed, names, categories, classes)
    )


@cache
def _get_trained_project(model_name, calibration, table):
    numeric_name, categorical_name, small_scale_name = table.names[:3]
    cleaning_steps = (
        steps.TreatAsMissing(numeric_name, (-999.0,)),
        steps.AddMissingIndicator(numeric_name),
        steps.ClipOutliers(numeric_name, 0.05),
        steps.ImputeMissing(small_scale_name, ImputationStrategy.MEDIAN),
        steps.GroupInfrequent(categorical_name, 9),
        steps.MergeCategories("plan", ("Plus", "pro"), "Paid"),
        steps.TreatAsMissing("plan", ("gone",)),
        steps.AddMissingIndicator("plan"),
        steps.AddMissingIndicator("left"),
        steps.ExtractDateParts("joined", DATE_PARTS),
        steps.AddDaysBetween("joined", "left"),
    )
    param_grids = {
        "tree": {"max_leaf_nodes": (40,), "min_samples_leaf": (1,)},
        "forest": {"n_estimators": (6,)},
        "boosting": {"max_iter": (8,), "min_samples_leaf": (4,)},
        "logistic": {"C": (1.0,)},
        "neural": {"hidden_layer_sizes": (5,), "max_iter": (5,)},
    }
    model_names = (
        ("logistic", "forest", "boosting", "blend") if model_name == "blend" else (model_name,)
    )
    training_config = TrainingConfig(
        model_names,
        calibration=calibration,
        search_budget=SearchBudget.QUICK,
        param_grids=param_grids,
        is_nested=False,
    )
    project = Project(
        table,
        Recipe("outcome", steps=cleaning_steps),
        DataSplitConfig(fold_count=2),
        training_config,
    )
    return project.train_models().select_model(model_name)


def make_context(project, decision_rule=None):
    predictor = Predictor.from_project(project)
    return ExportContext(
        replace(predictor, decision_rule=decision_rule or predictor.decision_rule),
        project.dataset.table,
    )


@cache
def get_context(model_name, classes=2, calibration=CalibrationMethod.AUTOMATIC, decision_rule=None):
    return make_context(
        get_project(model_name, 0, calibration, classes=CLASSES[:classes]), decision_rule
    )


@cache
def make_deep_tree_context(depth):
    """Return a context whose tree is a chain of `depth` splits on the non-missing branch."""
    context = get_context("tree")
    nodes = np.full(2 * depth + 1, np.array(LEAF, NODE))
    for level in range(depth):
        nodes[2 * level] = (-2 + 4 * level / depth, 0, 2 * level + 1, -1, 2, 0)
    positive_probabilities = np.linspace(0, 1, len(nodes))
    node_sizes = np.ones(len(nodes))
    tree = TreeEnsemble.from_single_tree(
        nodes,
        np.empty(0),
        np.column_stack([1 - positive_probabilities, positive_probabilities]),
        node_sizes,
        node_sizes,
    )
    return replace(context, predictor=replace(context.predictor, model=Model(tree)))


COSTS = DecisionRule(0, cost_matrix=((0, 2, 1.5), (7, 0, 1), (3, 4, 0)))
FORMULA_MODELS = {
    "a tree": lambda: get_context("tree"),
    "a calibrated tree of three classes": lambda: get_context("tree", 3, CalibrationMethod.SIGMOID),
    "a many-way tree": lambda: get_context("id3", 3, decision_rule=DecisionRule(1, 0.3)),
    "a deep tree": lambda: make_deep_tree_context(120),
    "a bare root": lambda: make_deep_tree_context(0),
    "logistic": lambda: get_context("logistic"),
    "logistic in steps": lambda: get_context("logistic", 2, CalibrationMethod.ISOTONIC),
    "logistic with costs": lambda: get_context("logistic", 3, decision_rule=COSTS),
    "calibrated logistic of four classes": lambda: get_context(
        "logistic", 4, CalibrationMethod.SIGMOID
    ),
}
"""Context factories for the models that both SQL and Excel exports support."""
BOOSTED_MODELS = {
    "boosting": lambda: get_context("boosting", 2, CalibrationMethod.SIGMOID),
    "boosting of three classes in steps": lambda: get_context(
        "boosting", 3, CalibrationMethod.ISOTONIC
    ),
}


def assert_same_predictions(context, data, probabilities, labels):
    np.testing.assert_allclose(
        np.array(probabilities, float), data.probabilities, rtol=0, atol=1e-9
    )
    sorted_probabilities = np.sort(data.probabilities, axis=1)
    is_near_tie = (sorted_probabilities[:, -1] - sorted_probabilities[:, -2] < 1e-12) & (
        sorted_probabilities[:, -1] != sorted_probabilities[:, -2]
    )
    expected = np.array(context.predictor.classes)[
        context.predictor.decision_rule.predict(data.probabilities)
    ]
    assert np.array(labels)[~is_near_tie].tolist() == expected[~is_near_tie].tolist()
