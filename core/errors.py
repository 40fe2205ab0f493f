"""Exceptions for expected failures, as opposed to internal errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.i18n import _


class UserError(Exception):
    """An error that the user can fix. Its message is a complete, user-visible sentence."""


class CancelledError(Exception):
    """Raised when the user has cancelled the operation."""


def describe_out_of_memory() -> str:
    """Return the translated message for a `MemoryError`."""
    return _("This computer ran out of memory. Close other programs, or use fewer rows.")


@contextmanager
def translate_thread_errors() -> Iterator[None]:
    """Convert the `RuntimeError` of a failed thread stack allocation to `MemoryError`."""
    try:
        yield
    except RuntimeError as error:
        raise MemoryError from error
