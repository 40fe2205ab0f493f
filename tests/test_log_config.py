from core import log_config, paths


def make_chained_error(cell):
    try:
        try:
            float(cell)
        except ValueError as error:
            raise KeyError(cell) from error
    except KeyError as error:
        return error


def test_log_contains_error_types_and_traceback_but_no_cell_value():
    log_config.log_exception(make_chained_error("Mrs " + "Okafor"))
    log_text = log_config.get_log_path().read_text(encoding="utf-8")
    assert all(text in log_text for text in ("KeyError", "ValueError", "in make_chained_error"))
    assert "Okafor" not in log_text


def test_the_log_stays_small():
    for _launch in range(30):
        log_config.log_event("x" * 100_000)
    assert sum(file.stat().st_size for file in paths.get_log_directory().iterdir()) < 1_300_000
