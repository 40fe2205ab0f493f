import threading

from core import parallel
from core.caching import KeyedCacheMixin, cached_property
from core.parallel import map_parallel


def test_cached_property_does_not_block_other_instances(monkeypatch):
    monkeypatch.setattr(parallel, "CPU_COUNT", 2)
    barrier = threading.Barrier(2, timeout=30)

    class BlockingValue:
        @cached_property
        def value(self):
            return barrier.wait()

    instances = [BlockingValue(), BlockingValue()]
    values = list(map_parallel(lambda instance: instance.value, instances))
    assert sorted(values) == [0, 1] and [instance.value for instance in instances] == values


def test_keyed_cache_computes_once_per_instance_and_key():
    first, second, values = KeyedCacheMixin(), KeyedCacheMixin(), iter(range(4))
    requests = [(first, "a"), (first, "a"), (first, "b"), (second, "a")]
    assert [cache.get_or_compute(key, lambda: next(values)) for cache, key in requests] == [
        0,
        0,
        1,
        2,
    ]
