import threading

import pytest

from core import parallel
from core.parallel import get_available_cpu_count, map_parallel


@pytest.mark.parametrize(
    ("cpu_count", "expected_counts"),
    [(1, [1] * 5), (2, [1, 1, 1, 1, 2]), (5, [1] * 5), (8, [2] * 5)],
)
def test_last_items_share_the_idle_cpus(monkeypatch, cpu_count, expected_counts):
    monkeypatch.setattr(parallel, "CPU_COUNT", cpu_count)
    assert list(map_parallel(lambda _item: get_available_cpu_count(), range(5))) == expected_counts
    assert get_available_cpu_count() == cpu_count


def test_thread_start_failure_raises_memory_error(monkeypatch):
    def fail_start(_thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(parallel, "CPU_COUNT", 2)
    monkeypatch.setattr(threading.Thread, "start", fail_start)
    with pytest.raises(MemoryError):
        list(map_parallel(abs, range(3)))
