"""Synthetic tables with a known dependence between rows. The target column is `y`."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit


def draw_labels(rng, log_odds):
    return np.where(rng.random(len(log_odds)) < expit(log_odds), "yes", "no")


def name_features(values):
    return {f"m{index}": column.round(3) for index, column in enumerate(values.T)}


def take_rows(columns, indices):
    return {name: np.asarray(values)[indices] for name, values in columns.items()}


def shuffle_rows(columns, seed=0):
    return take_rows(columns, np.random.default_rng(seed).permutation(len(columns["y"])))


def sort_rows(columns, *names):
    return take_rows(columns, np.lexsort([columns[name] for name in reversed(names)]))


def make_dates(day_offsets):
    return (np.datetime64("2021-03-01") + np.asarray(day_offsets).astype(int)).astype(str)


def make_independent_rows(row_count, seed=0, signal=1.0, intercept=-1.0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(row_count, 5))
    region = rng.choice(["north", "south", "east", "west"], row_count)
    log_odds = intercept + signal * (values[:, 0] - 0.6 * values[:, 1] + 0.5 * (region == "east"))
    age = rng.integers(20, 80, row_count)
    return {**name_features(values), "region": region, "age": age, "y": draw_labels(rng, log_odds)}


def make_subjects(subject_count, visit_count, seed=0, signal=0.5, noise=0.3):
    """Return the columns, in subject order with one target per subject, and each row's subject."""
    rng = np.random.default_rng(seed)
    subjects = np.arange(subject_count).repeat(visit_count)
    means = rng.normal(size=(subject_count, 7))
    values = means[subjects] + noise * rng.normal(size=(len(subjects), 7))
    labels = draw_labels(rng, signal * (means[:, 0] - 0.6 * means[:, 1]) - 0.5)
    return {**name_features(values), "y": labels[subjects]}, subjects


def make_sensor_series(row_count, seed=0, autocorrelation=0.96):
    """Return AR(1) features and an AR(1) target that is independent of them."""
    innovations = np.random.default_rng(seed).normal(size=(row_count + 200, 5))
    values = lfilter([1], [1, -autocorrelation], innovations, axis=0)[200:]
    labels = np.where(values[:, 4] > np.quantile(values[:, 4], 0.65), "yes", "no")
    return {**name_features(values[:, :4]), "y": labels}


def make_near_duplicates(row_count, seed=0, copy_fraction=1.0, change=0.02):
    """Return shuffled rows, some recurring with one cell changed, and each row's original."""
    rng = np.random.default_rng(seed)
    originals = np.append(np.arange(row_count), np.arange(int(copy_fraction * row_count)))
    columns = take_rows(make_independent_rows(row_count, seed, signal=0.4), originals)
    changed_columns = rng.integers(5, size=len(originals))
    for index in range(5):
        is_changed = (changed_columns == index) & (np.arange(len(originals)) >= row_count)
        columns[f"m{index}"] = (columns[f"m{index}"] + change * is_changed).round(3)
    order = rng.permutation(len(originals))
    return take_rows(columns, order), originals[order]


def make_drifting_rows(row_count, seed=0, slope=lambda time: 2.5 * np.cos(3 * np.pi * time)):
    """Return dated rows in which the effect of `m0` is `slope` of a time from 0 to 1."""
    rng = np.random.default_rng(seed)
    times, values = rng.random(row_count), rng.normal(size=(row_count, 4))
    labels = draw_labels(rng, slope(times) * values[:, 0] + 0.5 * values[:, 1] - 0.6)
    return {"seen": make_dates(1300 * times), **name_features(values), "y": labels}
