"""Database servers for tests, each on a private socket in a temporary directory."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from core.export.sql.dialects import DIALECTS, NEWLINE_PLACEHOLDER
from core.io.table import ColumnType


def find_executable(name, *directories):
    """Return the path of the executable `name`, searching `directories` before `PATH`.

    Skip the test on Windows or if the executable is absent. Linux CI installs it, so fail there.
    """
    path = shutil.which(name, path=os.pathsep.join([*map(str, directories), os.environ["PATH"]]))
    if path and sys.platform != "win32":
        return path
    if os.environ.get("CI") == "true" and sys.platform == "linux":
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")


def _run_command(*argv, **options):
    process = subprocess.run(argv, capture_output=True, timeout=120, **options)
    assert process.returncode == 0, process.stderr.decode(errors="replace")[-1500:]
    return process.stdout.decode()


@contextmanager
def _create_server_directory():
    """Yield a temporary directory and the `subprocess` options for running a server in it.

    The path is short because socket paths have a length limit. Neither server runs as root, so
    under root the options select the user `nobody`.
    """
    with tempfile.TemporaryDirectory(prefix="db") as directory:
        process_options = {"cwd": directory}
        if os.geteuid() == 0:
            shutil.chown(directory, "nobody")
            process_options["user"] = "nobody"
        yield directory, process_options


@contextmanager
def _start_server(argv, client_argv, process_options):
    server = subprocess.Popen(
        argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **process_options
    )
    try:
        deadline = time.monotonic() + 60
        while subprocess.run(client_argv, input=b"SELECT 1;", capture_output=True).returncode:
            assert server.poll() is None and time.monotonic() < deadline, "the server did not start"
            time.sleep(0.1)
        yield lambda script: _run_command(*client_argv, input=script.encode())
    finally:
        server.terminate()
        server.wait(60)


class Database:
    def __init__(self, dialect, run, types, json_template):
        self.dialect, self._run, self._types, self._json_template = (
            DIALECTS[dialect],
            run,
            types,
            json_template,
        )

    def run_scoring_query(self, query, context, cells, as_text=False, types=None):
        """Run `query` on a table of `cells` and return the prediction and probabilities per row.

        `types` overrides the SQL type by column name.
        """
        dialect = self.dialect

        def format_literal(cell):
            return (
                "NULL"
                if cell is None
                else dialect.write_string(cell)
                if isinstance(cell, str)
                else repr(cell)
            )

        column_types = {
            name: ColumnType.TEXT if as_text else source.parse_spec.column_type
            for name, source in context.sources.items()
        }
        types = {
            name: self._types.get(column_type, "TEXT") for name, column_type in column_types.items()
        } | (types or {})
        column_definitions = [
            f"{dialect.quote_identifier(context.headers[name])} {types[name]}" for name in cells
        ]
        rows = enumerate(zip(*cells.values(), strict=True))
        values = ",".join(f"({index},{','.join(map(format_literal, row))})" for index, row in rows)
        result_names = [
            "row_index",
            "prediction",
            *(f"p({label})" for label in context.predictor.classes),
        ]
        select_list = self._json_template.format(
            ", ".join(map(dialect.quote_identifier, result_names))
        )
        script = (
            f"CREATE TEMPORARY TABLE data (row_index INTEGER, {', '.join(column_definitions)});\n"
            f"INSERT INTO data VALUES {values};\n"
            f"SELECT {select_list} FROM (\n{query.rstrip().removesuffix(';')}\n) AS scored;"
        )
        lines = self._run(script.replace(NEWLINE_PLACEHOLDER, "\n")).strip().split("\n")
        return [row[1:] for row in sorted(map(json.loads, lines))]


@contextmanager
def start_postgresql():
    bin_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, postgres, psql = (
        find_executable(name, *bin_directories) for name in ("initdb", "postgres", "psql")
    )
    with _create_server_directory() as (directory, process_options):
        data_directory = f"{directory}/data"
        _run_command(
            initdb,
            "-D",
            data_directory,
            "-U",
            "test",
            "-A",
            "trust",
            "-N",
            "-E",
            "UTF8",
            "--locale=C",
            **process_options,
        )
        server_argv = [
            postgres,
            "-D",
            data_directory,
            "-k",
            directory,
            "-h",
            "",
            "-F",
            "-c",
            "jit=off",
        ]
        client_argv = [
            psql,
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
            f"host={directory} user=test dbname=postgres client_encoding=UTF8",
        ]
        with _start_server(server_argv, client_argv, process_options) as run:
            types = {ColumnType.NUMBER: "double precision", ColumnType.DATE: "timestamp"}
            yield Database("postgresql", run, types, "json_build_array({})")


@contextmanager
def start_mariadb():
    server, client = find_executable("mariadbd", "/usr/sbin"), find_executable("mariadb")
    with _create_server_directory() as (directory, process_options):
        socket = f"--socket={directory}/socket"
        # With no accounts to look up, the server needs none of its own tables.
        server = [server, "--no-defaults", f"--datadir={directory}", socket, "--skip-networking"]
        server += ["--skip-grant-tables", "--skip-innodb", "--default-storage-engine=Aria"]
        client = [
            client,
            "--no-defaults",
            socket,
            "-BNr",
            "--binary-mode",
            "--default-character-set=utf8mb4",
        ]
        with _start_server(server, client, process_options) as run:
            run("CREATE DATABASE scoring CHARACTER SET utf8mb4;")
            types = {ColumnType.NUMBER: "DOUBLE", ColumnType.DATE: "DATETIME"}
            yield Database(
                "mysql", lambda script: run(f"USE scoring;\n{script}"), types, "JSON_ARRAY({})"
            )


def recalculate_workbooks(directory, paths):
    """Recalculate the workbooks at `paths` with LibreOffice and return the output paths."""
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    _run_command(
        find_executable("soffice"),
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        directory / "out",
        *paths,
    )
    return [directory / "out" / path.name for path in paths]
