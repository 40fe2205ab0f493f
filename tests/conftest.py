import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from core import formatting, i18n, paths

# The offscreen platform finds no fonts on Windows, where a desktop is always available.
if sys.platform != "win32":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Set before any test redirects the application directories, so that Numba compiles only once.
os.environ.setdefault("NUMBA_CACHE_DIR", str(paths.RESOURCES_DIRECTORY.parent / "build" / "numba"))
os.environ.pop(i18n.LANGUAGE_ENV_VAR, None)

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolate_directories(tmp_path_factory, monkeypatch):
    """Give each test an empty home directory, and reset the language and locale afterwards."""
    monkeypatch.setenv(paths.HOME_ENV_VAR, str(tmp_path_factory.mktemp("home")))
    yield
    i18n.set_language(i18n.ENGLISH)
    formatting.set_locale_format(formatting.LocaleFormat())
