"""Class balancing of the training rows of one fold. Validation rows are never modified."""

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.findings import Finding
from core.formatting import format_count
from core.i18n import _, ngettext
from core.learners.training_data import Resampling, TrainingData
from core.preprocessing.dataset import Dataset
from core.training.config import BalancingMethod, TrainingConfig

MAX_SMOTE_SEEDS = 5000
"""The limit on source rows per class. The neighbor search is quadratic in their number."""
MAX_SMOTE_CELLS = 200_000_000
"""imbalanced-learn holds all neighbors of all synthetic rows at once, with a cell per category."""


def balance_classes(
    data: TrainingData, balancing: BalancingMethod, training_config: TrainingConfig
) -> Resampling | None:
    """Return the resampling or class weights that `balancing` specifies for `data`.

    Return None if `balancing` is NONE, `data` has a single class, or SMOTE has no class to enlarge.
    """
    class_counts = np.bincount(data.y, minlength=data.class_count)
    if balancing is BalancingMethod.NONE or (class_counts > 0).sum() < 2:
        return None
    all_indices, empty_x, empty_y = np.arange(len(data.y)), data.x[:0], data.y[:0]
    oversampled_counts = np.where(
        class_counts > 0,
        np.maximum(class_counts, round(training_config.sampling_ratio * class_counts.max())),
        0,
    )
    if balancing is BalancingMethod.WEIGHTS:
        class_weights = (
            oversampled_counts
            / np.maximum(class_counts, 1)
            * class_counts.sum()
            / oversampled_counts.sum()
        )
        return Resampling(all_indices, empty_x, empty_y, class_weights)
    if balancing is BalancingMethod.SMOTE:
        # A class with a single row has no neighbor to interpolate with.
        target_counts = {
            int(class_index): int(oversampled_counts[class_index])
            for class_index in np.flatnonzero(
                (class_counts > 1) & (oversampled_counts > class_counts)
            )
        }
        if not target_counts:
            return None
        neighbor_count = min(
            training_config.neighbor_count, int(class_counts[list(target_counts)].min()) - 1
        )
        return Resampling(all_indices, *_generate_smote_rows(data, target_counts, neighbor_count))

    from imblearn.over_sampling import RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    undersampled_counts = np.minimum(
        class_counts, round(class_counts[class_counts > 0].min() / training_config.sampling_ratio)
    )
    is_oversampling = balancing is BalancingMethod.OVERSAMPLE
    sampling_strategy = {
        class_index: (oversampled_counts if is_oversampling else undersampled_counts)[class_index]
        for class_index in np.flatnonzero(class_counts)
    }
    sampler_class = RandomOverSampler if is_oversampling else RandomUnderSampler
    sampler = sampler_class(sampling_strategy=sampling_strategy, random_state=data.seed)
    return Resampling(sampler.fit_resample(all_indices[:, None], data.y)[0][:, 0], empty_x, empty_y)


def check_smote_neighbors(
    dataset: Dataset, fold_train_indices: list[IntArray], training_config: TrainingConfig
) -> list[Finding]:
    """Return a finding if SMOTE is used and a fold has too few rows of a class for
    `neighbor_count`.
    """
    class_counts = np.array(
        [
            np.bincount(dataset.y[indices], minlength=len(dataset.classes))
            for indices in fold_train_indices
        ]
    )
    min_counts = np.where(class_counts > 1, class_counts, training_config.neighbor_count + 1).min(
        axis=0
    )
    if (
        BalancingMethod.SMOTE not in training_config.balancing.methods
        or min_counts.min() > training_config.neighbor_count
    ):
        return []
    message = ngettext(
        "A fold has only {rows} rows of “{label}”, so oversampling uses {n} neighbour there.",
        "A fold has only {rows} rows of “{label}”, so oversampling uses {n} neighbours there.",
        int(min_counts.min()) - 1,
    )
    label = dataset.classes[min_counts.argmin()]
    text = message.format(rows=format_count(min_counts.min()), label=label, n=min_counts.min() - 1)
    return [Finding("neighbours", None, text)]


def _generate_smote_rows(
    data: TrainingData, target_counts: dict[int, int], neighbor_count: int
) -> tuple[FloatArray, IntArray]:
    """Return `(x, y)` of the synthetic rows that bring each class to its `target_counts` entry.

    `x` is in the original units. Its values are NaN about as often as those of their class:
    otherwise a missing value would become a predictor of the majority class.
    """
    from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC

    synthetic_counts = {
        class_index: count - int((data.y == class_index).sum())
        for class_index, count in target_counts.items()
    }
    encoded_width = sum(len(feature.labels) or 1 for feature in data.features)
    if max(synthetic_counts.values()) * neighbor_count * encoded_width > MAX_SMOTE_CELLS:
        raise UserError(
            _("This table has too many rows and categories for SMOTE. Try class weights.")
        )
    seed_data = data.subsample_per_class(MAX_SMOTE_SEEDS)
    seed_x, seed_y = seed_data.fit_x, seed_data.fit_y
    target_counts = {
        class_index: int((seed_y == class_index).sum()) + count
        for class_index, count in synthetic_counts.items()
    }

    is_categorical = np.array([feature.is_categorical for feature in data.features])
    numeric_x = np.ma.masked_invalid(seed_x[:, ~is_categorical])
    center, scale = numeric_x.mean(axis=0).filled(0), numeric_x.std(axis=0).filled(0)
    scale[scale == 0] = 1
    is_missing = np.ma.getmaskarray(numeric_x)
    has_missing = is_missing.any(axis=0)
    category_codes = np.nan_to_num(seed_x[:, is_categorical], nan=-1)
    smote_input = np.hstack(
        [((numeric_x - center) / scale).filled(0), is_missing[:, has_missing], category_codes]
    )
    numeric_count = numeric_x.shape[1]

    options = {
        "sampling_strategy": target_counts,
        "k_neighbors": neighbor_count,
        "random_state": data.seed,
    }
    if numeric_count == smote_input.shape[1]:
        sampler = SMOTE(**options)
    elif numeric_count:
        sampler = SMOTENC(list(range(numeric_count, smote_input.shape[1])), **options)
    else:
        sampler = SMOTEN(**options)
    synthetic_x, y = (
        np.asarray(array)[len(smote_input) :] for array in sampler.fit_resample(smote_input, seed_y)
    )

    synthetic_numeric = synthetic_x[:, :numeric_count].astype(float) * scale + center
    synthetic_missing, synthetic_codes = np.hsplit(
        synthetic_x[:, numeric_count:].astype(float), [has_missing.sum()]
    )
    synthetic_numeric[:, has_missing] = np.where(
        synthetic_missing == 1, np.nan, synthetic_numeric[:, has_missing]
    )
    x = np.empty((len(y), len(is_categorical)))
    x[:, ~is_categorical] = synthetic_numeric
    x[:, is_categorical] = np.where(synthetic_codes < 0, np.nan, synthetic_codes)
    return x, y
