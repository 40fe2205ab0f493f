import json
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import main
from core import runtime


def test_frozen_program_diverts_helper_process_before_parsing_arguments(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "argv", ["Branchwise", "--multiprocessing-fork"])
    monkeypatch.setattr(multiprocessing, "freeze_support", lambda: sys.exit("diverted"))
    with pytest.raises(SystemExit, match="diverted"):
        runpy.run_path(main.__file__, run_name="__main__")


def test_each_frozen_executable_has_its_own_numba_cache(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    cache_directories = []
    for executable in ("Branchwise.exe", "branchwise-cli.exe", "Branchwise.exe"):
        monkeypatch.setattr(sys, "executable", executable)
        monkeypatch.delenv("NUMBA_CACHE_DIR")
        runtime.configure_process()
        cache_directories.append(os.environ["NUMBA_CACHE_DIR"])
    assert cache_directories[0] == cache_directories[2] != cache_directories[1]


def test_qt_receives_the_paths_that_cocoa_would_send_as_open_file_events(tmp_path):
    (tmp_path / "launch.py").write_text(
        "import json; from gui import app; app.start_offscreen();"
        "print(json.dumps(app.Application.arguments()))"
    )
    process = subprocess.run(
        [sys.executable, "launch.py", "my table.csv", "--theme"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(main.__file__).parent)},
        capture_output=True,
        check=True,
    )
    qt_arguments = set(json.loads(process.stdout))
    assert {"launch.py", "my table.csv", str(tmp_path.resolve() / "launch.py")} <= qt_arguments
    assert "--theme" not in qt_arguments
