"""Cancellation of native fits that have no callback."""

import os
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from core.errors import CancelledError
from core.learners import cart
from core.learners.cancellation import run_cancellable_fit
from core.learners.registry import LEARNERS
from core.learners.training_data import TrainingData
from core.progress import Progress
from tests.factories import make_customers, make_project

TIMEOUT_SECONDS = 60
CANCEL_SLOW_FIT_SOURCE = """
import sys, threading
import numpy as np
from sklearn.svm import SVC
import main
from core.cli import inspect
from core.learners.cancellation import run_cancellable_fit

def run_slow_fit(arguments, progress):
    rng = np.random.default_rng(0)
    x, y = rng.random((30_000, 50)), rng.integers(2, size=30_000)
    threading.Timer(1, progress.cancel_event.set).start()
    run_cancellable_fit(lambda: SVC(C=1e6).fit(x, y), progress)

inspect.run_command = run_slow_fit
sys.exit(main.main())
"""


def make_noise_data(row_count):
    rng = np.random.default_rng(0)
    feature = make_project(make_customers(60)).prepare_data()[0].features[0]
    return TrainingData(
        (feature,) * 8, rng.random((row_count, 8)), rng.integers(2, size=row_count), 2
    )


@pytest.mark.parametrize(
    ("learner_name", "owner", "function_name"),
    [("tree", cart, "build_sklearn_tree"), ("svm", SVC, "fit")],
)
def test_cancel_returns_while_fit_runs_and_leaves_its_input_unchanged(
    monkeypatch, learner_name, owner, function_name
):
    learner, progress, inputs = LEARNERS[learner_name], Progress(), []
    release_event, finished_event = threading.Event(), threading.Event()

    def cancel_and_block(_first_argument, x, *_args, **_kwargs):
        inputs.extend([x, x.copy()])
        progress.cancel_event.set()
        release_event.wait(TIMEOUT_SECONDS)
        finished_event.set()

    monkeypatch.setattr(owner, function_name, cancel_and_block)
    with pytest.raises(CancelledError):
        list(learner.fit(make_noise_data(50), [learner.get_default_params()], progress))
    assert not finished_event.is_set()
    release_event.set()
    np.testing.assert_array_equal(*inputs)


def test_discarded_native_fit_does_not_delay_or_crash_process_exit():
    process = subprocess.run(
        [sys.executable, "-c", CANCEL_SLOW_FIT_SOURCE, "inspect", "unused.csv"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 130


def test_fit_does_not_start_after_cancel():
    progress, calls = Progress(), []
    progress.cancel_event.set()
    with pytest.raises(CancelledError):
        run_cancellable_fit(lambda: calls.append("fit"), progress)
    assert not calls


def test_exception_in_fit_reaches_caller():
    with pytest.raises(ZeroDivisionError):
        run_cancellable_fit(lambda: 1 / 0, Progress())


def test_cancel_is_detected_during_feature_preparation():
    training_data = replace(make_noise_data(50), progress=Progress())
    training_data.progress.cancel_event.set()
    with pytest.raises(CancelledError):
        next(LEARNERS["logistic"].fit(training_data, [{"C": 1.0}], Progress()))


def test_new_svm_fit_waits_for_a_discarded_one(monkeypatch):
    learner, release, started = LEARNERS["svm"], threading.Event(), []
    data = make_noise_data(50)

    def block(*_args, **_kwargs):
        started.append(threading.current_thread())
        progress.cancel_event.set()
        release.wait(TIMEOUT_SECONDS)

    monkeypatch.setattr(SVC, "fit", block)
    for _attempt in range(2):
        progress = Progress()
        timer = threading.Timer(0.3, progress.cancel_event.set)
        if started:
            timer.start()
        with pytest.raises(CancelledError):
            list(learner.fit(data, [learner.get_default_params()], progress))
    timer.join()
    release.set()
    started[0].join()
    assert len(started) == 1
