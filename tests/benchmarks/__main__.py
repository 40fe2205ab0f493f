"""Time Branchwise against baselines, and print Markdown tables. These are not tests.

python -m tests.benchmarks [PART ...] [SHAPE ...]
"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from core import paths
from tests.benchmarks.tables import SHAPES

PARTS = {
    "launch": ("window", "benchmark_launch"),
    "importing": ("commands", "benchmark_import"),
    "searches": ("commands", "benchmark_searches"),
    "models": ("commands", "benchmark_models"),
    "default_runs": ("commands", "benchmark_default_runs"),
    "handing_on": ("commands", "benchmark_project_commands"),
    "scoring": ("commands", "benchmark_prediction"),
    "window": ("window", "benchmark_window"),
    "explaining": ("inspection", "benchmark_inspection"),
    "trees": ("trees", "benchmark_trees"),
    "simulation": ("simulation", "run_simulation"),
}
"""Maps each command-line part name to `(module_name, function_name)`.

The function is called with a temporary directory and the requested keys of `SHAPES`. An empty list
selects the part's default shapes.
"""


def main(arguments):
    if unknown_arguments := set(arguments) - {*PARTS, *SHAPES}:
        sys.exit(
            f"{__doc__}\nParts: {' '.join(PARTS)}\nShapes: {' '.join(SHAPES)}\n"
            f"Unknown: {unknown_arguments}"
        )
    os.environ.setdefault("NUMBA_CACHE_DIR", str(paths.get_cache_directory() / "numba"))
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ[paths.HOME_ENV_VAR] = temporary_directory
        shape_names = [argument for argument in arguments if argument in SHAPES]
        for part_name in [argument for argument in arguments if argument in PARTS] or PARTS:
            module_name, function_name = PARTS[part_name]
            module = import_module(f"tests.benchmarks.{module_name}")
            getattr(module, function_name)(Path(temporary_directory), shape_names)


if __name__ == "__main__":
    main(sys.argv[1:])
