"""Benchmarks of command-line processes, each against an equivalent baseline script."""

import numpy as np
import pandas as pd
import pyreadstat
from sklearn.ensemble import RandomForestClassifier

from core.learners.registry import LEARNERS
from core.learners.training_data import TrainingData
from core.models.model import Model
from core.progress import NULL_PROGRESS
from tests.benchmarks import baselines
from tests.benchmarks.tables import SHAPES
from tests.benchmarks.timing import (
    print_header,
    print_row,
    time_baseline_script,
    time_branchwise,
    time_function,
)
from tests.factories import make_project

PARAM_GRIDS = {
    "tree": {
        "max_depth": [3, 5, 7, 10, 15],
        "min_samples_split": [10, 20, 50, 100],
        "min_samples_leaf": [5, 10, 25, 50],
        "criterion": ["gini", "entropy"],
    },
    "forest": {"n_estimators": [20, 40, 60], "max_depth": [4, 8]},
    "boosting": {"max_iter": [50, 100, 200, 300], "max_leaf_nodes": [8, 31]},
}
EXPORT_SUFFIXES = (".txt", ".json", ".py", ".sql", ".xlsx", ".joblib", ".png", ".html", ".pdf")
ALL_FORMATS_ROW_COUNT = 100_000


def _time_train_command(table_path, *options):
    project_path = table_path.with_suffix(".branchwise")
    return time_branchwise(
        "train", table_path, "--target", "outcome", "--out", project_path, *options
    )


def benchmark_import(directory, shape_names):
    print_header("Import and check-up, against the pandas reader alone")
    writers = {
        ".parquet": pd.DataFrame.to_parquet,
        ".xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="xlsxwriter"),
        ".sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
        ".dta": lambda frame, path: frame.to_stata(path, write_index=False),
    }
    for shape_name in shape_names or ("1k", "100k", "1m", "wide"):
        table_paths = [SHAPES[shape_name].write_csv(directory, shape_name)]
        for suffix, write in (
            writers.items() if SHAPES[shape_name].row_count == ALL_FORMATS_ROW_COUNT else ()
        ):
            table_paths.append(table_paths[0].with_suffix(suffix))
            write(SHAPES[shape_name].make_frame(), table_paths[-1])
        for table_path in table_paths:
            timing = time_branchwise("inspect", table_path, "--target", "outcome", "--json")
            print_row(
                table_path.name,
                timing,
                time_baseline_script(baselines.make_read_script(table_path.suffix), table_path),
            )


def benchmark_searches(directory, shape_names):
    print_header("The same search over 5 folds, against scikit-learn's")
    for shape_name in shape_names or ("30k",):
        table_path = SHAPES[shape_name].write_csv(directory, shape_name)
        searches = [
            *((model_name, "grid") for model_name in PARAM_GRIDS),
            ("tree", "random"),
            ("tree", "halving"),
        ]
        for model_name, search_strategy in searches:
            grid_options = [
                f"--grid={key}={','.join(map(str, values))}"
                for key, values in PARAM_GRIDS[model_name].items()
            ]
            timing = _time_train_command(
                table_path, "--model", model_name, "--search", search_strategy, *grid_options
            )
            baseline_timing = time_baseline_script(
                baselines.make_search_script(model_name, PARAM_GRIDS[model_name], search_strategy),
                table_path,
            )
            print_row(f"{shape_name}: {model_name}, {search_strategy}", timing, baseline_timing)


def benchmark_models(directory, shape_names):
    print_header("One model, tuned, against 5 folds and a fit of it untuned")
    for shape_name in shape_names or ("1k", "30k"):
        table_path = SHAPES[shape_name].write_csv(directory, shape_name)
        for model_name in LEARNERS:
            if model_name != "svm" or SHAPES[shape_name].row_count < 10_000:
                baseline_timing = model_name in baselines.MODEL_SOURCES and time_baseline_script(
                    baselines.make_cross_validation_script(model_name), table_path, directory / "m"
                )
                print_row(
                    f"{shape_name}: {model_name}",
                    _time_train_command(table_path, "--model", model_name),
                    baseline_timing,
                )


def benchmark_default_runs(directory, shape_names):
    print_header(
        "The default run, against its four models validated untuned", "GB", "Unpruned trees"
    )
    for shape_name in shape_names or [name for name in SHAPES if name != "30k"]:
        table_path = SHAPES[shape_name].write_csv(directory, shape_name)
        timing = _time_train_command(table_path)
        single_tree_timing = time_baseline_script(baselines.make_single_tree_script(), table_path)
        baseline_source = baselines.make_cross_validation_script(
            "tree", "logistic", "forest", "boosting"
        )
        baseline_timing = SHAPES[shape_name].row_count < 1_000_000 and time_baseline_script(
            baseline_source, table_path, directory / "m"
        )
        print_row(
            shape_name,
            timing,
            baseline_timing,
            f"{timing.peak_gigabytes:.1f}",
            f"{timing.seconds / single_tree_timing.seconds:.1f}",
        )


def benchmark_project_commands(directory, shape_names):
    print_header("Scoring, explaining and exporting")
    for shape_name in shape_names or ("1k", "100k"):
        table_path = SHAPES[shape_name].write_csv(directory, shape_name)
        small_table_path = SHAPES["1k"].write_csv(directory, "1k")
        project_path = table_path.with_suffix(".branchwise")
        _time_train_command(table_path)
        time_baseline_script(
            baselines.make_cross_validation_script("forest"), small_table_path, directory / "m"
        )
        predict_arguments = (
            "predict",
            project_path,
            table_path,
            "--model",
            "forest",
            "--out",
            directory / "scored.csv",
        )
        print_row(
            f"{shape_name}: predict",
            time_branchwise(*predict_arguments),
            time_baseline_script(baselines.make_prediction_script(), table_path, directory / "m"),
        )
        print_row(
            f"{shape_name}: predict --reasons", time_branchwise(*predict_arguments, "--reasons")
        )
        print_row(f"{shape_name}: explain", time_branchwise("explain", project_path, "--json"))
        for suffix in EXPORT_SUFFIXES:
            timing = time_branchwise(
                "export", project_path, "--model", "tree", "--out", directory / f"m{suffix}"
            )
            print_row(f"{shape_name}: export {suffix}", timing)


def benchmark_prediction(_directory, _shape_names):
    print_header("Scoring in memory, against predict_proba on the same forest")
    dataset = make_project(dict(SHAPES["100k"].make_frame())).prepare_data()[0]
    training_data = TrainingData(dataset.features, dataset.x[:10_000], dataset.y[:10_000], 2)
    params = LEARNERS["forest"].get_default_params()
    (raw_model,) = LEARNERS["forest"].fit(training_data, [params], NULL_PROGRESS)
    baseline_forest = RandomForestClassifier(**params, n_jobs=-1, random_state=0)
    baseline_forest.fit(training_data.ranked.ranks, training_data.y)
    x, ranks = np.tile(training_data.x, (10, 1)), np.tile(training_data.ranked.ranks, (10, 1))
    actual, timing = time_function(lambda: Model(raw_model).predict_proba(x), 5)
    expected, baseline_timing = time_function(lambda: baseline_forest.predict_proba(ranks), 5)
    np.testing.assert_allclose(actual, expected, atol=1e-9)
    print_row("100,000 rows, 100 trees", timing, baseline_timing)
