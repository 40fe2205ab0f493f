"""The self-test's checks of the input and output file formats.

Each format needs particular libraries and data files, which a trimmed build could lack.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat

from core.cli import main as commands
from core.export.registry import get_export_formats
from core.io.writers.table_writer import write_table
from core.persistence.project_file import save_project
from core.project.project import Project
from gui import export_menu


def check_file_formats(project: Project, directory: Path) -> Iterator[tuple[str, str]]:
    """Yield `(check name, error message)` for each format. The message is empty on success."""
    project_path = directory / "项目 1.branchwise"
    save_project(project, project_path)
    for table_path in _write_tables(project, directory):
        predictions_path = directory / f"scored{table_path.suffix}.xlsx"
        yield (
            f"score {table_path.suffix}",
            _run_command("predict", project_path, table_path, "--out", predictions_path),
        )
    pyreadstat.write_sav(pd.DataFrame({"a": [1.0, 2.0]}), str(directory / "table.sav"))
    yield "read .sav", _run_command("inspect", directory / "table.sav")
    tree_project = project.select_model("tree")
    for suffix in dict.fromkeys(
        export_format.suffix
        for export_format in get_export_formats()
        if not export_format.get_unsupported_reason(tree_project)
    ):
        output_path = directory / f"export{suffix}"
        error_message = _run_command(
            "export", project_path, "--model", "tree", "--out", output_path
        )
        yield (
            f"export {suffix}",
            error_message or ("" if output_path.stat().st_size else "the file is empty"),
        )


def _write_tables(project: Project, directory: Path) -> Iterator[Path]:
    columns = project.dataset.table.columns
    names, cells = [column.name for column in columns], [column.cells[:200] for column in columns]
    table = pa.table(cells, names)
    lines = [",".join(row) for row in [names, *table.to_pandas().to_numpy()]]
    writers: dict[str, Callable[[Path], object]] = {
        ".xlsx": lambda path: write_table(path, names, cells),
        ".parquet": lambda path: pq.write_table(table, path),
        ".html": lambda path: table.to_pandas().to_html(path, index=False, encoding="utf-8"),
        ".csv": lambda path: path.write_text(",é\n".join([*lines, ""]), encoding="cp1252"),
    }
    for suffix, write_file in writers.items():
        write_file(directory / f"table{suffix}")
        yield directory / f"table{suffix}"


def _run_command(name: str, *argv: object) -> str:
    """Run the CLI command `name`, and return its exit status and stderr, or "" on success."""
    stderr = io.StringIO()
    with redirect_stdout(io.StringIO()), redirect_stderr(stderr):
        exit_status = commands.run_cli(
            name, [str(argument) for argument in argv], export_menu.render_export
        )
    return f"status {exit_status}: {stderr.getvalue()}" if exit_status else ""
