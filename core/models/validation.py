"""The error for model parameters that violate their representation's invariants."""


class InvalidModelError(ValueError):
    """A model's arrays are inconsistent with each other, or with its features or classes."""


def check_invariant(condition: object, message: str) -> None:
    """Raise `InvalidModelError` with `message` unless `condition` is true."""
    if not condition:
        raise InvalidModelError(message)
