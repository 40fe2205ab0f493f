import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import main
from core.cli import inspect
from core.cli.output import print_json


def run_python(*arguments, **env_overrides):
    environment = {name: value for name, value in (os.environ | env_overrides).items() if value}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)


def test_user_error_prints_one_line_and_exits_with_2(capsys, tmp_path):
    assert main.main(["inspect", str(tmp_path / "absent.csv"), "--json"]) == 2
    captured = capsys.readouterr()
    assert captured.out == ""
    assert "absent.csv" in captured.err
    assert captured.err.count("\n") == 1


def test_json_is_strict_and_accepts_numpy_values(capsys):
    print_json({"a": np.array([1.5, np.nan]), "b": (np.int64(2), float("inf"))})
    assert capsys.readouterr().out == '{"a": [1.5, null], "b": [2, null]}\n'


def test_json_is_utf8_with_the_same_keys_whatever_the_console_and_the_language(tmp_path):
    (tmp_path / "t.csv").write_text("色泽,b\n青绿,1\n乌黑,2\n", encoding="utf-8")
    arguments = (main.__file__, "inspect", tmp_path / "t.csv", "--json")
    process = run_python(*arguments, PYTHONIOENCODING="cp1252", BRANCHWISE_LANGUAGE="zh_CN")
    column = json.loads(process.stdout.decode("utf-8"))["columns"][1]
    assert (column["name"], column["kind"]) == ("b", "number")
    assert "色泽".encode() in process.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a screen")
def test_missing_display_error_lists_the_headless_commands():
    process = run_python(main.__file__, DISPLAY="", WAYLAND_DISPLAY="", QT_QPA_PLATFORM="")
    assert process.returncode == 2
    assert b"no screen" in process.stderr
    assert b"inspect, train, explain, predict" in process.stderr


def test_mistyped_command_is_not_treated_as_a_file(capsys):
    assert main.main(["trian", "table.csv"]) == 2
    assert "Did you mean “train”?" in capsys.readouterr().err


def test_empty_window_imports_no_heavy_library():
    script = (
        "import sys; from gui import app; app.start_offscreen(); app.MainWindow().show();"
        "print(*sorted({'pandas', 'sklearn', 'scipy', 'numba', 'pyqtgraph'} & set(sys.modules)))"
    )
    process = run_python("-c", script, PYTHONPATH=os.pathsep.join(sys.path))
    assert (process.returncode, process.stdout.strip()) == (0, b"")


def test_interrupt_cancels_workers_before_the_stack_unwinds(monkeypatch):
    cancelled_states = []

    def run_until_interrupted(_arguments, progress):
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            cancelled_states.append(progress.cancel_event.is_set())

    monkeypatch.setattr(inspect, "run_command", run_until_interrupted)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert main.main(["inspect", "unused.csv"]) == 130
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert cancelled_states == [True]


def test_predict_module_does_not_import_training_libraries():
    script = "import sys, core.cli.predict; print(*sys.modules)"
    process = run_python("-c", script, PYTHONPATH=os.pathsep.join(sys.path))
    assert process.returncode == 0
    assert not {"scipy.stats", "sklearn"} & set(process.stdout.decode().split())
