"""Lock-free caches on immutable instances."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")


class cached_property(Generic[R]):
    """A `functools.cached_property` without the lock that all instances share in Python 3.11."""

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> R:
        if instance is None:
            raise AttributeError(self._compute.__name__)
        # If two threads compute the value concurrently, both return the one stored first.
        return cast(
            "R", instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))
        )


class KeyedCacheMixin:
    """Adds a cache of computed values by key, which lives as long as the instance."""

    @cached_property
    def _cache(self) -> dict[object, Any]:
        return {}

    def get_or_compute(self, key: object, compute: Callable[[], T]) -> T:
        """Return the value cached under `key`, calling `compute` on a cache miss.

        The result of `compute` must depend only on this instance and `key`.
        """
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(T, self._cache[key])
